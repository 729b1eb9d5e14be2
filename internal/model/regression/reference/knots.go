package reference

import (
	"math"
	"slices"
)

const (
	maxKnotsPerInput = 32
	// maxDenseKnots bounds the knots of several inputs together, but each input has at least 2.
	maxDenseKnots = 128
	// splitHysteresis is the factor by which a split must gain more than the matching merge loses.
	splitHysteresis = 1.5
	// minSplitWeight is the interior weight that an interval needs before it is split.
	minSplitWeight = 1.0
)

// knot is one point of an input's piecewise-linear curve. A row at the fraction f of the way to
// the next knot has the basis value φ = 1 − f here and φ = f there.
type knot struct {
	x, value float64
	gradient float64 // Σ weight·φ·residual about the current curve
	noise    float64 // mean |residual| of the rows near x, before they were learned
	weight   float32 // Σ weight·φ
	interior float32 // Σ weight·f·(1 − f) up to the next knot; 0 if that interval has no rows
}

// location is an input value's position among the knots: fraction of the way from the knot at
// index to the next. Beyond the outer knots, fraction is outside [0, 1].
type location struct {
	index    int
	fraction float64
}

// knotLimit returns the most knots that each of inputCount inputs has.
func knotLimit(inputCount int) int {
	if inputCount == 1 {
		return maxKnotsPerInput
	}
	return max(min(maxDenseKnots/inputCount, 8+maxKnotsPerInput/inputCount), 2)
}

// locate finds x among at least 2 knots.
func locate(knots []knot, x float64) location {
	index := 0
	for count := len(knots) - 1; count > 1; {
		half := count / 2
		// A multiplication, unlike a branch, is not mispredicted on random x.
		isRight := 0
		if knots[index+half].x <= x {
			isRight = 1
		}
		index += isRight * half
		count -= half
	}
	left, right := knots[index].x, knots[index+1].x
	return location{index, (x - left) / (right - left)}
}

func (l location) isInside() bool { return l.fraction >= 0 && l.fraction <= 1 }

// clamp limits the fraction to margin intervals beyond the outer knots.
func (l location) clamp(margin float64) location {
	if l.fraction < -margin {
		l.fraction = -margin
	} else if l.fraction > 1+margin {
		l.fraction = 1 + margin
	}
	return l
}

func (l location) interpolateValue(knots []knot) float64 {
	left := knots[l.index].value
	return left + l.fraction*(knots[l.index+1].value-left)
}

func (l location) interpolateNoise(knots []knot) float64 {
	left := knots[l.index].noise
	return left + l.clamp(0).fraction*(knots[l.index+1].noise-left)
}

// computeLeverage returns about 1 / the number of rows near the location. It is very large in an
// interval wider than minGap that has no rows, and more than one interval beyond the outer knots.
func (l location) computeLeverage(knots []knot, minGap float64) float64 {
	const tiny = 1e-9
	f, left, right := l.fraction, &knots[l.index], &knots[l.index+1]
	if !(f >= -1 && f <= 2) {
		return 1 / tiny
	}
	leverage := (1-f)*(1-f)/(float64(left.weight)+tiny) + f*f/(float64(right.weight)+tiny)
	if bridge := f * (1 - f); bridge > 0 && right.x-left.x > minGap {
		// Evenly spread rows give an interior weight of a third of an end's weight. Far less means that
		// the rows are all near the ends.
		interior := 3 * float64(left.interior)
		if end := float64(min(left.weight, right.weight)) / 4; interior < end {
			interior *= interior * interior / (end * end)
		}
		leverage += bridge / (interior + tiny)
	}
	return leverage
}

// computeBend returns how far the line through an inner knot's neighbours is above it, and the
// fraction of the way between them at which it lies.
func computeBend(knots []knot, i int) (bend, fraction float64) {
	left, right := &knots[i-1], &knots[i+1]
	fraction = (knots[i].x - left.x) / (right.x - left.x)
	return left.value + fraction*(right.value-left.value) - knots[i].value, fraction
}

// mergeInterior returns the interior weight of the interval that removing knots[i] would leave.
func mergeInterior(knots []knot, i int) float64 {
	f := (knots[i].x - knots[i-1].x) / (knots[i+1].x - knots[i-1].x)
	return float64(knots[i-1].interior)*f*f + float64(knots[i].interior)*(1-f)*(1-f) + float64(knots[i].weight)*f*(1-f)
}

// computeDistance approximates the summed distance of interval i's rows from their nearest knot.
// Minimising its total gives a knot density proportional to the square root of the row density.
func computeDistance(knots []knot, i int) float64 {
	return float64(knots[i].interior) * (knots[i+1].x - knots[i].x)
}

// findCheapestMerge returns the inner knot whose removal costs least, and that cost. A knot at
// which the curve bends by more than noise costs more.
func findCheapestMerge(knots []knot, noise float64) (index int, cost float64) {
	index, cost = 1, math.Inf(1)
	for i := 1; i < len(knots)-1; i++ {
		width := knots[i+1].x - knots[i-1].x
		bend, _ := computeBend(knots, i)
		bend /= noise
		loss := mergeInterior(knots, i)*width - computeDistance(knots, i-1) - computeDistance(knots, i)
		loss *= 1 + min(bend*bend, 100)
		if loss < cost {
			index, cost = i, loss
		}
	}
	return index, cost
}

// shouldSplit reports whether a knot at l, which is inside its interval, is worth a merge elsewhere.
func shouldSplit(knots []knot, l location, noise float64) bool {
	width := knots[l.index+1].x - knots[l.index].x
	distance := min(l.fraction, 1-l.fraction) * width
	// In a gap that an outlying x has left, the rows are near one end, not the middle.
	needed := 0.3 * width
	if l.fraction < 0.5 && l.index > 0 {
		needed = min(needed, 2*(knots[l.index].x-knots[l.index-1].x))
	} else if l.fraction > 0.5 && l.index+2 < len(knots) {
		needed = min(needed, 2*(knots[l.index+2].x-knots[l.index+1].x))
	}
	total := computeDistance(knots, l.index)
	if distance < needed || total < 4*minSplitWeight*distance {
		return false
	}
	_, cost := findCheapestMerge(knots, noise)
	return total/2 > splitHysteresis*cost
}

// extendRange returns the position of a new outer knot that covers x. It leaves room beyond x, so
// that an input that keeps growing seldom needs another.
func extendRange(knots []knot, x float64) float64 {
	last := len(knots) - 1
	count := min(last, 4)
	low, high := knots[0].x, knots[last].x
	if x < low {
		return min(x, low-min(1.25*(knots[count].x-low)/float64(count), (high-low)/4))
	}
	return max(x, high+min(1.25*(high-knots[last-count].x)/float64(count), (high-low)/4))
}

// insertKnot adds a knot at x, on the current curve, and returns the knots and its index.
func insertKnot(knots []knot, x float64) ([]knot, int) {
	l := locate(knots, x)
	added := knot{x: x, value: l.clamp(2).interpolateValue(knots), noise: l.interpolateNoise(knots)}
	index := l.index + 1
	switch {
	case l.fraction < 0:
		index = 0
	case l.fraction > 1:
		index = len(knots)
	default:
		// Assume that the interval's rows are uniform. Each of its ends then has 3·interior of weight from them.
		left, right, f := &knots[l.index], &knots[index], float32(l.fraction)
		fromLeft, fromRight := min(3*left.interior, left.weight)*(1-f), min(3*left.interior, right.weight)*f
		left.weight -= fromLeft
		right.weight -= fromRight
		added.weight, added.interior = fromLeft+fromRight, left.interior*(1-f)
		left.interior *= f
	}
	return slices.Insert(knots, index, added), index
}

// removeKnot deletes the inner knot at index i, and gives its rows to its neighbours.
func removeKnot(knots []knot, i int) []knot {
	left, right := &knots[i-1], &knots[i+1]
	f := (knots[i].x - left.x) / (right.x - left.x)
	left.interior = float32(mergeInterior(knots, i))
	left.absorb(float64(knots[i].weight)*(1-f), knots[i].noise)
	right.absorb(float64(knots[i].weight)*f, knots[i].noise)
	return slices.Delete(knots, i, i+1)
}

// absorb adds rows of this total weight and mean |residual|.
func (k *knot) absorb(weight, noise float64) {
	if total := float64(k.weight) + weight; total > 0 {
		k.noise += (noise - k.noise) * weight / total
		k.weight = float32(total)
	}
}
