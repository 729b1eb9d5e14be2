package reference

import "math"

const (
	// targetMissRate is the fraction of rows that may be isolated misses before the scale is widened.
	targetMissRate = 0.025
	// inflationStep is what one isolated miss adds to tails.inflation, and maxInflation is its limit.
	inflationStep, maxInflation = 0.1, 7
	// minMissCount isolated misses show that a step of t by its resolution is noise.
	minMissCount = 3
	// maxIsolatedFault is the guard.fault below which a rejected row is not part of a fault.
	maxIsolatedFault = 0.1
)

// tails widens the scale of a key whose noise is mostly zero, such as a sparse count or a clipped
// value. A robust scale would shrink to 0 there, and then reject every row that has any noise.
// Unlike a fault, such noise shows as isolated misses: rejected rows between accepted ones.
type tails struct {
	previous   float64 // the last t
	resolution float64 // the least change of t, or 0 if it has never changed
	inflation  float64 // the scale is multiplied by 1 + inflation
	missCount  uint8   // of isolated misses, up to minMissCount
	isPending  bool    // the last row is an isolated miss if the next is accepted
}

func (s *tails) observe(t float64, isRejected bool, fault float64) {
	if change := math.Abs(t - s.previous); change > 0 && (change < s.resolution || s.resolution == 0) {
		s.resolution = change
	}
	switch {
	case isRejected:
	case s.isPending:
		s.inflation = min(s.inflation+inflationStep, maxInflation)
		s.missCount = min(s.missCount+1, minMissCount)
	case s.inflation > 0:
		s.inflation = max(s.inflation-inflationStep*targetMissRate, 0)
	}
	s.previous, s.isPending = t, isRejected && fault < maxIsolatedFault
}

// widen returns scale with the allowance for isolated misses.
func (s *tails) widen(scale float64) float64 {
	scale *= 1 + s.inflation
	// The standard deviation of a rounding error is the resolution over √12.
	if floor := 0.29 * s.resolution; s.missCount == minMissCount && scale < floor {
		return floor
	}
	return scale
}
