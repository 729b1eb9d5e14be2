package report

import (
	"math"
	"slices"
)

// interval is a closed range of numbers. The zero value is empty.
type interval struct {
	low, high float64
	isSet     bool
}

func newInterval(low, high float64) interval { return interval{low, high, true} }

// maxMagnitude keeps widths, margins and sums finite.
const maxMagnitude = 1e280

func clampMagnitude(v float64) float64 { return max(-maxMagnitude, min(v, maxMagnitude)) }

// include extends the interval to contain v, unless v is NaN.
func (r *interval) include(v float64) {
	switch {
	case r.contains(v), math.IsNaN(v):
	case !r.isSet:
		*r = newInterval(clampMagnitude(v), clampMagnitude(v))
	default:
		r.low, r.high = min(r.low, clampMagnitude(v)), max(r.high, clampMagnitude(v))
	}
}

func (r interval) union(other interval) interval {
	if other.isSet {
		r.include(other.low)
		r.include(other.high)
	}
	return r
}

func (r interval) contains(v float64) bool { return r.isSet && r.low <= v && v <= r.high }
func (r interval) width() float64          { return r.high - r.low }
func (r interval) magnitude() float64      { return max(math.Abs(r.low), math.Abs(r.high)) }

// interpolate returns the point at a fraction of the width.
func (r interval) interpolate(fraction float64) float64 { return r.low + r.width()*fraction }

// findBin returns which of binCount equal bins contains v, or the nearest.
func (r interval) findBin(v float64, binCount int) int {
	if r.width() <= 0 {
		return 0
	}
	return int(max(0, min((v-r.low)/r.width()*float64(binCount), float64(binCount-1))))
}

// pad widens the interval by a fraction of its width on each side. The result is wide enough to draw.
func (r interval) pad(fraction float64) interval {
	const minRelativeWidth, minWidth = 1e-12, 1e-200
	margin := r.width() * fraction
	if r.width() <= max(minRelativeWidth*r.magnitude(), minWidth) {
		margin = 0.05 * r.magnitude()
		if margin <= minWidth {
			margin = 1
		}
	}
	return newInterval(r.low-margin, r.high+margin)
}

// extendRange widens the interval toward other, by at most a fraction of its own width on each side.
func (r interval) extendRange(other interval, fraction float64) interval {
	if !r.isSet || !other.isSet {
		return r.union(other)
	}
	limit := r.pad(fraction)
	return newInterval(max(min(other.low, r.low), limit.low), min(max(other.high, r.high), limit.high))
}

// selectAxisRange returns all, unless outliers such as a sentinel value would compress the typical
// values to less than a tenth of the axis.
func selectAxisRange(typical, all interval) interval {
	if typical.width() == 0 || all.width() <= 10*typical.width() {
		return all
	}
	return typical.extendRange(all, 0.5)
}

// findCentralRange returns the range of values without a fraction at each end. It sorts values.
func findCentralRange(values []float64, tailFraction float64) (r interval) {
	slices.Sort(values)
	if len(values) > 0 {
		tail := int(tailFraction * float64(len(values)))
		r.include(values[tail])
		r.include(values[len(values)-1-tail])
	}
	return r
}

// mean accumulates an arithmetic mean.
type mean struct{ sum, count float64 }

func (m *mean) add(v float64) {
	m.sum += clampMagnitude(v)
	m.count++
}

func (m mean) merge(other mean) mean { return mean{m.sum + other.sum, m.count + other.count} }

// value returns 0 for an empty mean.
func (m mean) value() float64 { return m.sum / max(m.count, 1) }

type xy struct{ x, y float64 }
