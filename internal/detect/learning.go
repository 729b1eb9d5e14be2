package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// sustainedRowCount consecutive deviating rows are a fault rather than a heavy tail.
const sustainedRowCount = 4

// learningDecision says what a row updates. It depends neither on the fitted classifier nor on the
// operator's thresholds.
type learningDecision struct {
	update            model.Update
	updateCalibration bool
	acceptChange      bool
}

// deviationTracker measures how long a key has deviated from its baseline.
type deviationTracker struct {
	rowCount  int64 // learned deviating rows; 0 outside a deviation
	startTime int64
	runLength int // consecutive rows beyond anomaly.NormalLimit
}

// decideLearning weights a row by its distance from the baseline.
func decideLearning(tracker *deviationTracker, result *anomaly.Result) learningDecision {
	weight := model.OutlierWeight(result.ZScore(), anomaly.NormalLimit)
	if result.Kind == anomaly.Stuck {
		weight = 0
	}
	tracker.runLength++
	if weight == 1 {
		tracker.runLength = 0
	}
	return learningDecision{
		update: model.Update{BaselineWeight: weight * weight},
		// The rows of one fault would calibrate the p-values to faults.
		updateCalibration: tracker.runLength <= sustainedRowCount,
	}
}

// addRow reports whether the deviation has lasted `alerts.accept_after` with this row.
func (t *deviationTracker) addRow(row *alert.Row, inFault bool, policy *alert.Policy) bool {
	if !inFault {
		t.rowCount = 0
	}
	if !row.Learned || !row.Deviating {
		return false
	}
	if t.rowCount == 0 {
		t.startTime = row.Time
	}
	t.rowCount++
	return policy.ShouldAccept(t.rowCount, t.startTime, row.Time)
}

// deviationSnapshot is the stored form of a deviationTracker.
type deviationSnapshot struct {
	RowCount  int64 `cbor:"1,keyasint"`
	StartTime int64 `cbor:"2,keyasint"`
	RunLength int   `cbor:"3,keyasint"`
}

func (t *deviationTracker) snapshot() *deviationSnapshot {
	return &deviationSnapshot{RowCount: t.rowCount, StartTime: t.startTime, RunLength: t.runLength}
}

func (t *deviationTracker) restore(s *deviationSnapshot) error {
	*t = deviationTracker{rowCount: s.RowCount, startTime: s.StartTime, runLength: s.RunLength}
	return nil
}
