package anomaly

import "math"

// computeTailScore returns the least score of a row, from the tails of the key's own z-scores. Public
// labels omit many clear outliers, so the classifier alone would let some pass on clean noise.
func (s *Scorer) computeTailScore(in *Input, features *Features) float64 {
	computeSpikeRatio := func(signal int, usesPeaks bool) float32 {
		ratios := features[signal*scaleCount:]
		ratio := min(features[sizeFeatures+signal]+logNormalLimit-logSpikeThreshold, ratios[quantileTailScale])
		if usesPeaks {
			ratio = min(ratio, ratios[medianPeak]-logDistinctRatio, ratios[thirdPeak], ratios[recentPeak])
		}
		return ratio
	}
	// Far from a regression's reference model, a fault is one however often it recurs. A value that
	// mostly repeats itself has no tail to extrapolate.
	usesPeaks := !in.isRegression() || s.repeats.isMostlyConstant()
	// Once the baseline is established, it must show a deviation too.
	innovation := computeSpikeRatio(innovationSignal, true)
	if s.blockCount*blockRowCount > maxDayRowCount {
		innovation = min(innovation, features[sizeFeatures+baselineSignal])
	}

	fast := features[fastSignal*scaleCount:]
	shift := min(features[sizeFeatures+fastSignal]+logNormalLimit-logSpikeThreshold+logDistinctRatio, fast[medianPeak]-logDistinctRatio)
	if usesPeaks {
		shift = min(shift, fast[thirdPeak]-logDistinctRatio, fast[highestPeak])
	}
	return math.Exp(float64(max(computeSpikeRatio(baselineSignal, usesPeaks), innovation, shift)))
}

// computeBiasScore returns the least score of a row in a regression whose recent rows are all on one
// side of the reference model, though none of them is far from it.
func (s *Scorer) computeBiasScore(in *Input, m *measurement, features *Features) float64 {
	if !in.isRegression() || s.excursion.isHidden(in.Expected, spikeThreshold*m.deviation) {
		return 0
	}
	peakRatio := math.Exp(float64(features[slowSignal*scaleCount+thirdPeak]))
	return min(m.signals[slowSignal]/(NormalLimit/2.0), peakRatio/DistinctRatio)
}

// computeScoreLimit returns the most that a row can score, given what already explains its deviation.
func (s *Scorer) computeScoreLimit(in *Input, m *measurement) float64 {
	// A row that both the prediction and the baseline allow is no anomaly, whatever its ratios.
	limit := max(m.signals[innovationSignal], m.signals[baselineSignal]) / (spikeThreshold / 2.0)
	limit = min(limit, s.computeRoutineLimit(in, m), s.computeNoiseLimit(in, m))
	if s.excursion.isHidden(in.Expected, spikeThreshold*m.deviation) {
		limit = min(limit, m.signals[baselineSignal]/spikeThreshold)
	}
	return limit
}

// computeNoiseLimit judges a time series by its present noise once that has risen far above the
// scales. The peak lags, so that the rise itself alerts.
func (s *Scorer) computeNoiseLimit(in *Input, m *measurement) float64 {
	scales, volatility := &s.scales[localSignal], s.filters.volatility
	if in.isRegression() || computeLog(volatility) <= scales.longMean+logMaxPeakRatio {
		return maxMagnitude
	}
	peak := math.Exp(float64(scales.peaks[m.side].statistics[recentPeak]))
	return max(m.signals[localSignal], m.signals[residualSignal]) / (DistinctRatio * min(peak, NormalLimit*volatility))
}

// computeRoutineLimit returns the most that a row can score. A deviation is routine in two cases:
//   - One like it occurred at this time a week ago, and two days have reached its value: a scheduled job.
//   - One like it occurred at this time yesterday, and its value is a usual level: a change of schedule.
func (s *Scorer) computeRoutineLimit(in *Input, m *measurement) float64 {
	if s.slots == nil {
		return maxMagnitude
	}
	slotNumber := computeSlotNumber(in.WallTime)
	daily, weekly := s.slots.findPrecedent(slotNumber, 1, m.side), s.slots.findPrecedent(slotNumber, weekDays, m.side)
	var extreme float64
	switch {
	case weekly >= NormalLimit:
		extreme = s.values.peaks[m.side].findSecondPeak()
	case daily >= NormalLimit:
		extreme = s.smoothedValues.peaks[m.side].statistics[thirdPeak] + NormalLimit*m.stepDeviation
	default:
		return maxMagnitude
	}
	center := m.sign * s.smoothedValues.computeCenter()
	rangeRatio := (m.sign*in.Value - center) / (rangeMargin * max(extreme-center, m.deviation))
	return max(m.signals[baselineSignal]/(DistinctRatio*max(daily, weekly)), rangeRatio)
}
