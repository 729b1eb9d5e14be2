package literal

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

// layouts are tried after the date and the time have been joined by T. Each also takes a fraction
// of a second.
var layouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// ParseTimestamp returns the Unix nanoseconds of an RFC 3339 time, of the same with a space or
// with no zone, or of an epoch number whose size tells its unit. A time with no zone is in zone.
func ParseTimestamp(text string, zone *time.Location) (nanos int64, ok bool) {
	text = strings.TrimSpace(text)
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return parseEpoch(text)
	}
	var buffer [48]byte
	joined := append(buffer[:0], text...)
	if len(joined) > 10 && (joined[10] == ' ' || joined[10] == 't') {
		joined[10] = 'T'
	}
	if last := len(joined) - 1; joined[last] == 'z' {
		joined[last] = 'Z'
	}
	// RFC 3339 has a parser of its own, several times as fast as any other layout's.
	if zone == time.UTC && len(joined) >= 19 && !strings.ContainsAny(text[16:], "Zz+-") {
		joined = append(joined, 'Z')
	}
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, unsafe.String(&joined[0], len(joined)), zone); err == nil {
			return UnixNanos(t)
		}
	}
	return 0, false
}

// UnixNanos returns t in Unix nanoseconds, and whether that fits in an int64.
func UnixNanos(t time.Time) (int64, bool) {
	const limit = math.MaxInt64 / 1_000_000_000
	return t.UnixNano(), t.Unix() > -limit && t.Unix() < limit
}

// epochUnit returns the nanoseconds in the unit that puts a number of this size between 1973
// and 5138, or a second for a smaller one.
func epochUnit(size float64) int64 {
	unit := int64(time.Second)
	for limit := 1e11; size >= limit && unit > 1; limit *= 1000 {
		unit /= 1000
	}
	return unit
}

func parseEpoch(text string) (int64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	unit := epochUnit(math.Abs(number))
	if err != nil || !(math.Abs(number)*float64(unit) < 9.22e18) {
		return 0, false
	}
	// A float cannot hold every nanosecond, so read the whole part as an integer where there is one.
	if whole, fraction, _ := strings.Cut(text, "."); whole != "" && !strings.ContainsAny(text, "eEpP") {
		if count, err := strconv.ParseInt(whole, 10, 64); err == nil {
			part := 0.0
			if fraction != "" {
				part, _ = strconv.ParseFloat(text[len(whole):], 64)
			}
			return count*unit + int64(math.Round(math.Copysign(part, number)*float64(unit))), true
		}
	}
	whole, part := math.Modf(number)
	return int64(whole)*unit + int64(math.Round(part*float64(unit))), true
}

// LooksLikeEpoch reports whether a number, read as a timestamp, falls between 1990 and 2100.
func LooksLikeEpoch(number float64) bool {
	const year1990, year2100 = 631152000, 4102444800
	seconds := number * float64(epochUnit(number)) / 1e9
	return seconds > year1990 && seconds < year2100
}
