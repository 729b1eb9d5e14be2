package anomaly

import "math"

// The scales of a signal, after those of its peakHistory.
const (
	quantileScale = peakCount + iota
	// The tail scales extrapolate the step from a usual size to a rare one by one more such step. They
	// are near the peaks of light-tailed noise, and far above those of heavy-tailed noise.
	peakTailScale
	quantileTailScale
	recentMeanScale
	longMeanScale
	scaleCount
)

// The layout of Features. The ratios come first: multiplying a deviation by c adds ln c to each.
const (
	maximumFeatures    = signalCount * scaleCount // over the signals, for each scale
	rangeFeatures      = maximumFeatures + scaleCount
	smoothedFeatures   = rangeFeatures + peakCount
	sizeFeatures       = smoothedFeatures + peakCount
	regressionFeatures = sizeFeatures + firstRawSignal + 2

	// RatioCount is the number of leading features that are log ratios.
	RatioCount = regressionFeatures + firstRawSignal

	ageFeature = RatioCount
	// MonotoneCount is the number of leading features that never lower the score.
	MonotoneCount    = ageFeature + 1
	modelTypeFeature = MonotoneCount

	// FeatureCount is the length of Features.
	FeatureCount = modelTypeFeature + 1
)

// Features is the classifier's input.
type Features [FeatureCount]float32

// FeatureNames returns the name of each feature.
func FeatureNames() (names []string) {
	signals := []string{"innovation", "baseline", "fast", "slow", "jump", "residual", "local", "max"}
	scales := []string{"recent_peak", "highest_peak", "third_peak", "median_peak", "quantile", "peak_tail", "quantile_tail", "recent_mean", "long_mean"}
	addNames := func(numerators, denominators []string) {
		for _, numerator := range numerators {
			for _, denominator := range denominators {
				names = append(names, numerator+"/"+denominator)
			}
		}
	}
	addNames(signals, scales)
	addNames([]string{"value", "smoothed_value"}, scales[:peakCount])
	addNames(signals[:firstRawSignal], []string{"limit"})
	addNames([]string{"residual"}, []string{"floor", "level"})
	addNames(signals[:firstRawSignal], []string{"regression_limit"})
	return append(names, "age", "is_regression")
}

// absentRatio is the logarithm of a signal that is 0, which no factor changes.
const absentRatio = -math.MaxFloat32

func (s *Scorer) computeFeatures(in *Input, m *measurement, features *Features) {
	var logs [signalCount]float32
	logFloors := [2]float32{computeLog(m.computeSignalFloor(0)), computeLog(max(m.computeSignalFloor(firstRawSignal), m.stepDeviation/2))}
	for signal, magnitude := range m.signals {
		logs[signal] = absentRatio
		if magnitude > 0 {
			logs[signal] = computeLog(magnitude)
		}
		for i, scale := range s.scales[signal].computeScales(m.side, logFloors[signal/firstRawSignal]) {
			ratio := logs[signal] - scale
			features[signal*scaleCount+i] = ratio
			if signal == 0 || ratio > features[maximumFeatures+i] {
				features[maximumFeatures+i] = ratio
			}
		}
	}
	s.values.computeRatios(in.Value, m, features[rangeFeatures:])
	s.smoothedValues.computeRatios(m.next.smoothedValue, m, features[smoothedFeatures:])

	for signal := range firstRawSignal {
		ratio := logs[signal] - logNormalLimit
		features[sizeFeatures+signal], features[regressionFeatures+signal] = ratio, absentRatio
		if in.isRegression() {
			features[regressionFeatures+signal] = ratio
		}
	}
	features[sizeFeatures+firstRawSignal] = logs[residualSignal] - computeLog(m.floor)
	features[sizeFeatures+firstRawSignal+1] = logs[residualSignal] - computeLog(max(math.Abs(s.values.computeCenter()), m.deviation))

	features[ageFeature] = computeLog(float64(min(s.blockCount+1, longBlockCount)))
	features[modelTypeFeature] = 0
	if in.isRegression() {
		features[modelTypeFeature] = 1
	}
}

var (
	logNormalLimit    = computeLog(NormalLimit)
	logSpikeThreshold = computeLog(spikeThreshold)
	logDistinctRatio  = computeLog(DistinctRatio)
	logMaxPeakRatio   = computeLog(maxPeakRatio)
)

// computeScales returns the logarithm of each scale on one side.
func (s *signalScales) computeScales(side int, logFloor float32) (scales [scaleCount]float32) {
	// Scales that predate a rise in the noise must not stay below the recent mean.
	recentMean := max(s.recentMean, logFloor)
	longMean := max(s.longMean, recentMean-logMaxPeakRatio, logFloor)
	quantile := max(s.quantiles[side], recentMean)
	peaks := &s.peaks[side].statistics
	third := max(peaks[thirdPeak], recentMean)
	for i, peak := range peaks {
		scales[i] = max(min(peak, third+logMaxPeakRatio), recentMean)
	}
	scales[quantileScale], scales[recentMeanScale], scales[longMeanScale] = quantile, recentMean, longMean
	scales[peakTailScale] = third + max(third-quantile, 0)
	scales[quantileTailScale] = quantile + max(quantile-longMean, 0)
	return scales
}

// computeRatios compares the distance of value from the range's center with that of each extreme.
func (r *valueRange) computeRatios(value float64, m *measurement, ratios []float32) {
	center := m.sign * r.computeCenter()
	distance := m.sign*value - center
	for i, peak := range r.peaks[m.side].statistics {
		ratios[i] = computeLog(min(distance/max(peak-center, m.deviation), maxMagnitude))
	}
}

// computeSignalFloor returns the least scale of a signal.
func (m *measurement) computeSignalFloor(signal int) float64 {
	if signal < firstRawSignal {
		return max(m.floor/m.deviation, 1.0/blockRowCount)
	}
	return max(m.floor, m.deviation/(blockRowCount*blockRowCount))
}
