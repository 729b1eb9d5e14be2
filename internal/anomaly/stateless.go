package anomaly

import "math"

// BatchScorer scores rows that have no history, as spikes in Gaussian noise. It knows only the
// resolution of the batch's values.
type BatchScorer struct {
	repeats   repeatHistory
	lastValue float64
	hasValue  bool
}

// AddValue adds one value of the batch.
func (b *BatchScorer) AddValue(value float64) {
	if b.hasValue && value != b.lastValue {
		b.repeats.addRun(1, math.Abs(value-b.lastValue))
	}
	b.lastValue, b.hasValue = value, true
}

// Score returns the score of a residual from expected, whose distribution is Student-t with this scale.
func (b *BatchScorer) Score(residual, expected, scale, degreesOfFreedom float64) float64 {
	limit := spikeThreshold * max(scale*ComputeScaleInflation(degreesOfFreedom), b.repeats.computeFloor(expected))
	return min(math.Abs(residual)/limit, maxMagnitude)
}

// ComputeScaleInflation returns the factor on a Student-t scale that keeps the probability of
// reaching spikeThreshold under about one in a million.
func ComputeScaleInflation(degreesOfFreedom float64) float64 {
	if !(degreesOfFreedom < spikeSurprise) {
		return 1
	}
	degreesOfFreedom = max(degreesOfFreedom, 1)
	return max(math.Sqrt(degreesOfFreedom*math.Expm1(spikeSurprise/degreesOfFreedom))/spikeThreshold, 1)
}
