package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// The units of the time axis, which is in Unix seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// formatFixed formats a number with thousands separators, and never as a negative zero.
func formatFixed(v float64, decimals int) string {
	text := strconv.FormatFloat(math.Abs(v), 'f', decimals, 64)
	integer, _, _ := strings.Cut(text, ".")
	for i := len(integer) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	if v < 0 && strings.ContainsAny(text, "123456789") {
		return "−" + text
	}
	return text
}

// FormatCount formats a count with thousands separators.
func FormatCount(count int) string { return formatFixed(float64(count), 0) }

// FormatPercent formats part/total with one decimal.
func FormatPercent(part, total int) string {
	return formatFixed(100*float64(part)/float64(total), 1) + "%"
}

// formatValue formats a measurement to the precision of four significant digits of scale, so that
// rounding noise such as 1e-101 beside values near 1,000 is shown as 0.
func formatValue(v, scale float64) string {
	const maxDecimals = 9
	decimals := 3 - decimalExponent(scale)
	switch {
	case math.Abs(v) < math.Pow10(-max(decimals, 0))/2:
		return "0"
	case math.Abs(v) >= 1e15 || decimals > maxDecimals:
		return strings.Replace(strconv.FormatFloat(v, 'e', 3, 64), "-", "−", 2)
	}
	return formatFixed(v, max(decimals, 0))
}

func formatScore(score float64) string { return formatValue(score, max(score, 10)) }

// decimalExponent returns floor(log10(v)), tolerating a rounding error in v.
func decimalExponent(v float64) int { return int(math.Floor(math.Log10(v) + 1e-9)) }

// formatDuration formats seconds in at most two units.
func formatDuration(seconds float64) string {
	units := []struct {
		name    string
		seconds float64
	}{{"d", day}, {"h", hour}, {"min", minute}, {"s", 1}}
	for i, unit := range units[:len(units)-1] {
		next := units[i+1]
		rounded := math.Round(seconds/next.seconds) * next.seconds
		if seconds < unit.seconds {
			continue
		}
		text := formatFixed(math.Floor(rounded/unit.seconds), 0) + " " + unit.name
		if remainder := math.Mod(rounded, unit.seconds); remainder > 0 {
			text += fmt.Sprintf(" %.0f %s", remainder/next.seconds, next.name)
		}
		return text
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func convertToTime(seconds float64, zone *time.Location) time.Time {
	return time.UnixMilli(int64(math.Round(seconds * 1e3))).In(zone)
}

const maxNameLength = 120 // in characters

func truncateName(text string) string {
	if truncated := fmt.Sprintf("%.*s", maxNameLength, text); len(truncated) < len(text) {
		return truncated + "…"
	}
	return text
}
