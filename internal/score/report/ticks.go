package report

import (
	"math"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/plot"
)

// selectTickStep returns a round step that divides width into about count parts. gonum aims at three
// labels and need not include zero, so it is asked only for the step of a shorter range.
func selectTickStep(width float64, count int) float64 {
	target := width / float64(count)
	for span := 3 * target; ; span *= 0.75 {
		ticks := plot.DefaultTicks{}.Ticks(0, span)
		if step := ticks[1].Value - ticks[0].Value; step <= 1.75*target { // the major ticks come first
			return step
		}
	}
}

func newNumberTicker(count int) plot.TickerFunc {
	return func(low, high float64) []plot.Tick {
		return listTicks(newInterval(low, high), 0, selectTickStep(high-low, count), "")
	}
}

// newPercentTicker always has a tick at 100%.
func newPercentTicker(count int) plot.TickerFunc {
	return func(low, high float64) []plot.Tick {
		return listTicks(newInterval(low, high), 100, selectTickStep(high-low, count), "%")
	}
}

func newIntegerTicker(count int) plot.TickerFunc {
	return func(low, high float64) []plot.Tick {
		return listTicks(newInterval(low, high), 0, math.Ceil(selectTickStep(high-low, count)-1e-9), "")
	}
}

// listTicks labels the values that are a multiple of step from origin.
func listTicks(values interval, origin, step float64, suffix string) (ticks []plot.Tick) {
	for i := math.Ceil((values.low - origin) / step); origin+i*step <= values.high; i++ {
		v := origin + i*step
		ticks = append(ticks, plot.Tick{Value: v, Label: formatTick(v, step, values.magnitude()) + suffix})
	}
	return ticks
}

func formatTick(v, step, magnitude float64) string {
	// The decimals that show step in a unit; a step such as 2.5 needs one more than its exponent implies.
	countDecimals := func(unit float64) int {
		exponent := decimalExponent(step / unit)
		if mantissa := step / unit / math.Pow10(exponent); math.Abs(mantissa-math.Round(mantissa)) > 0.01 {
			exponent--
		}
		return max(0, -exponent)
	}
	switch {
	case math.Abs(v) < step/1000:
		return "0"
	case magnitude >= 1e12 || magnitude < 1e-4:
		return strconv.FormatFloat(v, 'g', 1+countDecimals(math.Pow10(decimalExponent(magnitude))), 64)
	case step >= 1e8:
		return formatFixed(v/1e9, countDecimals(1e9)) + "G"
	case step >= 1e5:
		return formatFixed(v/1e6, countDecimals(1e6)) + "M"
	}
	return formatFixed(v, countDecimals(1))
}

// timeTickSteps are the spacings of time ticks below a month, in seconds.
var timeTickSteps = []float64{
	0.001, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 4 * day, 7 * day, 14 * day,
}

// newTimeTicker labels round wall-clock times on an axis of Unix seconds.
func newTimeTicker(maxCount int, zone *time.Location) plot.TickerFunc {
	return func(low, high float64) (ticks []plot.Tick) {
		index, _ := slices.BinarySearch(timeTickSteps, (high-low)/float64(maxCount))
		if index == len(timeTickSteps) {
			return listMonthTicks(low, high, maxCount, zone)
		}
		step := timeTickSteps[index]
		first := math.Ceil((low + findZoneOffset(low, zone)) / step)
		for i := range maxCount + 1 {
			wallTime := (first + float64(i)) * step
			v := wallTime - findZoneOffset(wallTime-findZoneOffset(low, zone), zone)
			if low <= v && v <= high {
				ticks = append(ticks, plot.Tick{Value: v, Label: formatTimeTick(convertToTime(v, zone), step)})
			}
		}
		return ticks
	}
}

// findZoneOffset returns the zone's UTC offset at a time, both in seconds.
func findZoneOffset(seconds float64, zone *time.Location) float64 {
	_, offset := convertToTime(seconds, zone).Zone()
	return float64(offset)
}

func formatTimeTick(at time.Time, step float64) string {
	switch {
	case step < 1:
		return at.Format("15:04:05.000")
	case step < minute:
		return at.Format(time.TimeOnly)
	case at.Hour()+at.Minute() == 0:
		return at.Format("2 Jan")
	}
	return at.Format("15:04")
}

var monthTickSteps = []int{1, 2, 3, 4, 6, 12, 2 * 12, 5 * 12, 10 * 12, 20 * 12, 50 * 12, 100 * 12, 200 * 12}

func listMonthTicks(low, high float64, maxCount int, zone *time.Location) (ticks []plot.Tick) {
	index, _ := slices.BinarySearch(monthTickSteps, int(math.Ceil((high-low)/float64(maxCount)/(30.5*day))))
	step, layout := monthTickSteps[min(index, len(monthTickSteps)-1)], "Jan 2006"
	if step >= 12 {
		layout = "2006"
	}
	for month := convertToTime(low, zone).Year() * 12 / step * step; ; month += step {
		at := time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, zone)
		v := float64(at.Unix())
		if v > high {
			return ticks
		}
		if v >= low {
			ticks = append(ticks, plot.Tick{Value: v, Label: at.Format(layout)})
		}
	}
}
