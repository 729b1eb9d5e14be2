package anomaly

import "math"

// The sides of the expected value. Each has its own peaks, since spikes say nothing of dips.
const (
	above = iota
	below
	sideCount
)

// signalScales holds how large one signal has been. Its float32 fields are natural logarithms.
type signalScales struct {
	blockSum   float64
	blockPeaks [sideCount]float64
	gateLevels [sideCount]float64 // the magnitudes over which a row goes to the classifier

	peaks                [sideCount]peakHistory[float32]
	quantiles            [sideCount]float32 // of block peaks
	pendingMean          float32            // of the last complete block
	recentMean, longMean float32            // geometric means of block means
}

func computeLog(magnitude float64) float32 {
	return float32(math.Log(max(magnitude, minMagnitude)))
}

// initialize sets the scales from a standard deviation and the logarithms of each side's daily
// peaks, oldest first and in that deviation. With no peaks, it assumes Gaussian noise.
func (s *signalScales) initialize(deviation float64, logPeaks *[sideCount][]float32) {
	mean, peak := computeLog(deviation), computeLog(NormalLimit*deviation)
	*s = signalScales{pendingMean: mean, recentMean: mean, longMean: mean}
	for side := range sideCount {
		history := &s.peaks[side]
		history.fill(peak)
		for _, logPeak := range logPeaks[side] {
			history.addDay(max(mean+logPeak, peak))
		}
		history.statistics[recentPeak] = history.statistics[medianPeak]
		s.quantiles[side] = (peak + history.statistics[medianPeak]) / 2
		s.gateLevels[side] = max(NormalLimit*deviation, minMagnitude)
	}
}

func (s *signalScales) addRow(side int, magnitude float64) {
	s.blockSum += magnitude
	if magnitude > s.blockPeaks[side] {
		s.blockPeaks[side] = magnitude
	}
}

// addBlock ends a block. No scale falls below floor. If inFault is set, only the peaks are updated.
func (s *signalScales) addBlock(clock *blockClock, blockCount int64, floor float64, inFault bool) {
	logFloor := computeLog(floor)
	mean := max(computeLog(s.blockSum/blockRowCount), logFloor)
	if blockCount == 1 {
		s.pendingMean = mean
	}
	count := float32(blockCount)
	if !inFault {
		s.recentMean = updateLogMean(max(s.recentMean, logFloor), s.pendingMean, min(count, recentRowCount/blockRowCount))
		s.longMean = updateLogMean(max(s.longMean, logFloor), s.pendingMean, min(count, longBlockCount))
	}
	s.blockSum, s.pendingMean = 0, mean

	for side := range sideCount {
		history := &s.peaks[side]
		if !inFault {
			s.quantiles[side] = updateQuantile(max(s.quantiles[side], logFloor), history.pending, count)
		}
		history.addBlock(max(computeLog(s.blockPeaks[side]), logFloor), clock)
		s.blockPeaks[side] = 0
		level := max(min(s.quantiles[side], history.statistics[medianPeak]), logFloor)
		s.gateLevels[side] = math.Exp(float64(level))
	}
}

// updateLogMean limits an increase, so that a block of sentinel values counts as a merely large one.
func updateLogMean(mean, value, memory float32) float32 {
	return mean + min(value-mean, maxLogRatio)/memory
}

// updateQuantile takes one step of stochastic approximation, never past the value.
func updateQuantile(quantile, value, count float32) float32 {
	step := float32(1 / math.Sqrt(float64(min(count, longBlockCount))))
	if value > quantile {
		return min(quantile+peakQuantile*step, value)
	}
	// The step down grows with the distance, so that an outlier among the first rows decays quickly.
	return max(quantile-(1-peakQuantile)*step*max(1, (quantile-value)/maxLogRatio), value)
}

// valueRange holds the daily extremes of a value. The side below holds those of its negation.
type valueRange struct {
	blockPeaks [sideCount]float64
	peaks      [sideCount]peakHistory[float64]
}

func (r *valueRange) initialize(value, margin float64) {
	r.blockPeaks = [sideCount]float64{value, -value}
	r.peaks[above].fill(value + margin)
	r.peaks[below].fill(margin - value)
}

func (r *valueRange) addRow(value float64) {
	if value > r.blockPeaks[above] {
		r.blockPeaks[above] = value
	}
	if -value > r.blockPeaks[below] {
		r.blockPeaks[below] = -value
	}
}

func (r *valueRange) addBlock(clock *blockClock) {
	for side := range sideCount {
		r.peaks[side].addBlock(r.blockPeaks[side], clock)
		r.blockPeaks[side] = -maxMagnitude
	}
}

// computeCenter returns the midpoint of a usual day's range.
func (r *valueRange) computeCenter() float64 {
	return (r.peaks[above].statistics[medianPeak] - r.peaks[below].statistics[medianPeak]) / 2
}
