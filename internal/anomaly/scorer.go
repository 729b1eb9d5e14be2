package anomaly

import "math"

// Kind is the shape of a deviation.
type Kind uint8

// The kinds. Their values are stored.
const (
	Spike Kind = iota
	Shift
	Noise
	Stuck
)

// Scorer holds one key's history. The zero value has seen no rows.
//
// The calls for one row are Score, then Learn if the row is learned, then Advance.
type Scorer struct {
	filters        filterState
	scales         [signalCount]signalScales
	values         valueRange
	smoothedValues valueRange
	repeats        repeatHistory
	slots          *slotHistory // nil in a regression
	blockCount     int64        // learned, or seeded
	// The next block's index in the day of the scales, which fast rows cut short, and in that of the ranges.
	scaleDayIndex, rangeDayIndex int64
	rowCount                     int64 // learned
	excursion                    excursion
	seed                         *Seed // nil once a row is learned
}

// Assessment is how anomalous one row is.
type Assessment struct {
	// Score is the factor by which the deviation exceeds the default threshold. A lasting fault becomes
	// part of the key's history, so Score also applies the threshold from the fault's start.
	Score float64
	// Novelty is the score against the present history alone. It is at most Score.
	Novelty float64
	Kind    Kind

	// The flags do not depend on the classifier.
	Deviating bool // the row is not at its expected value, or is stuck
	// Inconclusive says that the row would look normal with the present fault too, as a failed solar
	// array does at night.
	Inconclusive bool
	Distinct     bool // the row jumps away from the expected value by far more than the rows before it
}

// Result is a row's Assessment, and what a Scorer needs to learn that row.
type Result struct {
	Assessment
	measurement measurement
}

// ZScore returns the row's distance from the baseline, in standard deviations that are no smaller
// than the resolution of the key's values.
func (r *Result) ZScore() float64 { return r.measurement.signals[baselineSignal] }

// Score fills result for a row. It changes nothing. A nil classifier gives only scores under minFittedScore.
func (s *Scorer) Score(in *Input, classifier *Classifier, result *Result) {
	m := &result.measurement
	if s.rowCount == 0 {
		initialized := *s
		initialized.initialize(in)
		s = &initialized
	}
	s.measure(in, m)
	ratio := s.computeGateRatio(m)
	result.Novelty = minFittedScore * ratio / math.Sqrt(1+ratio*ratio)
	if ratio > 1 && classifier != nil {
		var features Features
		s.computeFeatures(in, m, &features)
		score := max(classifier.computeScore(&features), s.computeTailScore(in, &features))
		result.Novelty = max(result.Novelty, min(score, s.computeScoreLimit(in, m)), s.computeBiasScore(in, m, &features))
	}
	// The run excludes this row, so that no value scores lower than one nearer the expected value.
	result.Novelty = max(result.Novelty, s.repeats.computeStuckScore(&s.filters, in.isRegression()))
	z := m.signals[baselineSignal]
	result.Score = result.Novelty
	if s.excursion.thresholdZ > 0 {
		result.Score = max(result.Score, z/s.excursion.thresholdZ)
	}
	stuckScore := s.repeats.computeStuckScore(&m.next, in.isRegression())
	result.Kind = s.classify(m, stuckScore)
	result.Deviating = z > NormalLimit || m.signals[slowSignal] > NormalLimit/2.0 || stuckScore >= 1
	result.Inconclusive = !result.Deviating && s.excursion.isHidden(in.Expected, NormalLimit*m.deviation)
	result.Distinct = z > NormalLimit && s.isDistinct(m)
}

// ExportFeatures fills the features of the row that Score gave result for. It reports false for a
// row that does not reach the classifier.
func (s *Scorer) ExportFeatures(in *Input, result *Result, features *Features) bool {
	if s.rowCount == 0 || result.Kind == Stuck || s.computeGateRatio(&result.measurement) <= 1 {
		return false
	}
	if s.computeScoreLimit(in, &result.measurement) < 1 {
		return false
	}
	s.computeFeatures(in, &result.measurement, features)
	return true
}

// computeGateRatio returns the largest ratio of a signal to its usual peak. Rows up to 1 skip the classifier.
func (s *Scorer) computeGateRatio(m *measurement) float64 {
	ratio := 0.0
	for signal, magnitude := range m.signals {
		if level := s.scales[signal].gateLevels[m.side]; magnitude > ratio*level {
			ratio = magnitude / level
		}
	}
	return min(ratio, maxMagnitude)
}

func (s *Scorer) classify(m *measurement, stuckScore float64) Kind {
	switch {
	case stuckScore >= minFittedScore:
		return Stuck
	case m.sign*s.filters.slowZ > 1 && s.excursion.sameSideRowCount >= fastRowCount-1:
		return Shift
	case s.excursion.rowCount >= fastRowCount/2 && s.filters.volatility > NormalLimit/2.0*m.deviation:
		return Noise
	}
	return Spike
}

func (s *Scorer) isDistinct(m *measurement) bool {
	scales := &s.scales[jumpSignal]
	peaks := &scales.peaks[m.side]
	earlier := math.Exp(float64(max(peaks.pending, peaks.statistics[medianPeak])))
	return m.signals[jumpSignal] > DistinctRatio*max(earlier, scales.blockPeaks[m.side], NormalLimit*max(m.deviation, s.filters.volatility))
}

// Learn adds the row to the scales.
func (s *Scorer) Learn(in *Input, result *Result) {
	m := &result.measurement
	if s.rowCount == 0 {
		s.initialize(in)
	}
	for signal, magnitude := range m.signals {
		s.scales[signal].addRow(m.side, magnitude)
	}
	s.values.addRow(in.Value)
	s.smoothedValues.addRow(m.next.smoothedValue)
	if in.Value != s.filters.value && s.filters.runLength > 0 {
		s.repeats.addRun(s.filters.runLength, math.Abs(in.Value-s.filters.value))
	}
	if !in.isRegression() {
		if s.slots == nil {
			s.slots = new(slotHistory)
		}
		// Only a fault's start is a precedent, so that a long one cannot hide its repetition.
		if float64(s.excursion.rowCount)*in.Interval <= 2*slotSeconds {
			s.slots.add(computeSlotNumber(in.WallTime), m.side, m.signals[baselineSignal])
		}
	}
	s.rowCount++
	if s.rowCount%blockRowCount == 0 {
		s.addBlock(in, m)
	}
}

func (s *Scorer) addBlock(in *Input, m *measurement) {
	scaleClock := advanceClock(&s.scaleDayIndex, in.Interval, maxDayRowCount)
	rangeClock := advanceClock(&s.rangeDayIndex, in.Interval, math.MaxInt32)
	s.blockCount++
	inFault := s.excursion.rowCount > 2*blockRowCount
	for signal := range signalCount {
		s.scales[signal].addBlock(&scaleClock, s.blockCount, m.computeSignalFloor(signal), inFault)
	}
	s.values.addBlock(&rangeClock)
	s.smoothedValues.addBlock(&rangeClock)
	if scaleClock.endsDay() {
		s.repeats.decay()
	}
}

// Advance makes the row the predecessor of the next one, whether or not it was learned.
func (s *Scorer) Advance(result *Result) {
	s.excursion.addRow(result, s.filters.zScore)
	s.filters = result.measurement.next
}

// InFault reports whether a row has deviated, and the key has not recovered since.
func (s *Scorer) InFault() bool { return s.excursion.rowCount > 0 }

// AcceptChange ends the present fault, since the model has made it the baseline. The ranges start
// again, and so do the scales if the noise has grown past them.
func (s *Scorer) AcceptChange() {
	f := &s.filters
	if s.repeats.computeStuckScore(f, false) >= 1 {
		s.repeats = repeatHistory{}
	}
	f.residual, f.zScore, f.fastZ, f.slowZ, f.slowResidual = 0, 0, 0, 0, 0
	if s.rowCount == 0 || computeLog(f.volatility) > s.scales[localSignal].longMean+logMaxPeakRatio {
		*s = Scorer{filters: *f, repeats: s.repeats}
		return
	}
	s.excursion, s.slots, s.rangeDayIndex = excursion{}, nil, 0
	s.values.initialize(f.value, NormalLimit*f.volatility)
	s.smoothedValues.initialize(f.value, NormalLimit*f.volatility)
}
