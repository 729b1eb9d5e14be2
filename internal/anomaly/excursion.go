package anomaly

import "math"

// excursion follows a run of rows away from the expected value, until RecoveryRowCount have returned.
type excursion struct {
	rowCount         int64 // away from the expected value; 0 outside an excursion
	normalRowCount   int64 // since the last of those
	sameSideRowCount int64 // consecutive
	// level is the largest |expected| on which the fault has shown as a fraction of it, and
	// relativeResidual is that fraction. They are 0 if there is none.
	level, relativeResidual float64
	// thresholdZ is the least z-score that has scored 1 in the excursion, or 0. It is the only part of a
	// Scorer that depends on the classifier, and no feature depends on it.
	thresholdZ float64
}

func (e *excursion) addRow(result *Result, lastZScore float64) {
	m := &result.measurement
	z := m.signals[baselineSignal]
	e.sameSideRowCount++
	if m.sign*lastZScore <= 0 {
		e.sameSideRowCount = 1
	}
	if result.Novelty >= 1 && result.Kind != Stuck {
		thresholdZ := max(z/result.Novelty, spikeThreshold)
		if e.thresholdZ == 0 || thresholdZ < e.thresholdZ {
			e.thresholdZ = thresholdZ
		}
	}
	switch {
	case result.Deviating:
		e.rowCount++
		e.normalRowCount = 0
		e.addProportion(m)
	case !result.Inconclusive:
		e.normalRowCount++
	}
	if e.normalRowCount >= RecoveryRowCount {
		*e = excursion{normalRowCount: RecoveryRowCount, sameSideRowCount: e.sameSideRowCount}
	}
}

// addProportion records a deviating row that may be a loss or a gain in proportion to the expected value.
func (e *excursion) addProportion(m *measurement) {
	size, level := m.signals[residualSignal], math.Abs(m.expected)
	if e.rowCount >= fastRowCount && size < DistinctRatio*level && level >= e.level {
		e.level, e.relativeResidual = level, size/level
	}
}

// isHidden reports whether the fault would be smaller than limit on a row with this expected value,
// because the expected value has fallen.
func (e *excursion) isHidden(expected, limit float64) bool {
	level := math.Abs(expected)
	return DistinctRatio*level < e.level && e.relativeResidual*level < limit
}
