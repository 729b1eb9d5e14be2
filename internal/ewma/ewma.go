// Package ewma implements a bias-corrected exponentially weighted moving average.
package ewma

// Mean is an exponentially weighted mean. It divides by its accumulated weight, so it needs no
// initial value.
type Mean struct {
	Value  float64
	Weight float64 // the effective number of values
}

// Add includes x in a mean whose weight converges to memory, and returns the new mean.
func (m *Mean) Add(x, memory float64) float64 {
	m.Value = FlushToZero(m.Value + (x-m.Value)*AdvanceWeight(&m.Weight, memory))
	return m.Value
}

// CapWeight limits the effective number of past values to maxWeight.
func (m *Mean) CapWeight(maxWeight float64) { m.Weight = min(m.Weight, maxWeight) }

// Snapshot is the stored form of a Mean: its value, then its weight.
type Snapshot [2]float64

// Snapshot returns the stored form of m.
func (m *Mean) Snapshot() Snapshot { return Snapshot{m.Value, m.Weight} }

// Restore returns the Mean that s was taken from.
func (s Snapshot) Restore() Mean { return Mean{Value: s[0], Weight: s[1]} }

// AdvanceWeight counts one more value in weight, and returns that value's fraction of the mean.
func AdvanceWeight(weight *float64, memory float64) float64 {
	*weight += 1 - *weight/memory
	return 1 / *weight
}

// FlushToZero returns 0 for a nearly subnormal x, on which arithmetic would be slow.
func FlushToZero(x float64) float64 {
	if -1e-290 < x && x < 1e-290 {
		return 0
	}
	return x
}

// MinMod returns the argument of smaller magnitude if a and b have the same sign, and otherwise 0.
func MinMod(a, b float64) float64 {
	switch {
	case a > 0 && b > 0:
		return min(a, b)
	case a < 0 && b < 0:
		return max(a, b)
	}
	return 0
}

// Clamp limits x to [−limit, limit].
func Clamp(x, limit float64) float64 {
	if x > limit {
		return limit
	}
	if x < -limit {
		return -limit
	}
	return x
}
