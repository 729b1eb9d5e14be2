package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/drift"
)

// driftRowsPerAnomaly rows of a drift count as one anomalous row towards `alerts.accept_after`. A
// drift takes thousands of rows to develop, and is reported as one episode.
const driftRowsPerAnomaly = 16

// driftState is the sequential test for slow change of one key.
type driftState struct {
	detector drift.Detector
	// The learned rows of the open drift, and the event time of the first.
	rowCount, startTime int64
	isReported          bool
}

// testDrift sets row.Drifting, and keeps the baseline from learning a drift. Only a regression has
// the test: the level of a time series is expected to change.
func (d *Detector) testDrift(s *driftState, row *alert.Row, decision *learningDecision) {
	if d.config.Series != nil {
		return
	}
	// A baseline that repeats the window's prediction follows any drift.
	baseline := d.prediction.Baseline
	if row.Learned && baseline.Scale != d.prediction.Scale {
		// An abrupt fault cannot open a drift, but a drift that has grown large stays open.
		weight := decision.update.BaselineWeight
		if s.detector.IsOpen() {
			weight = 1
		}
		s.detector.Update(d.target, baseline.Mean, baseline.Scale, weight)
	}
	decision.update.BaselineWeight *= s.detector.BaselineWeight()
	if !s.detector.IsOpen() {
		s.rowCount, s.startTime, s.isReported = 0, 0, false
		return
	}
	// The operator's limits on a deviation apply to the estimated bias. A drift that has once exceeded
	// them is reported until it ends, since the bias is 0 wherever the expected value is.
	expected, bias := row.Value-row.Residual, s.detector.EstimateBias(baseline.Mean, baseline.Scale)
	s.isReported = s.isReported || bias != 0 && d.alerts.AllowsDeviation(expected+bias, bias)
	row.Drifting = s.isReported
	if !row.Learned {
		return
	}
	if s.rowCount == 0 {
		s.startTime = row.Time
	}
	s.rowCount++
	row.Accepted = row.Accepted || d.alerts.ShouldAccept(s.rowCount/driftRowsPerAnomaly, s.startTime, row.Time)
}

func (s *driftState) acceptChange() {
	s.detector.Reset()
	s.rowCount, s.startTime, s.isReported = 0, 0, false
}

// driftSnapshot is the stored form of a driftState.
type driftSnapshot struct {
	Detector   drift.Snapshot `cbor:"1,keyasint"`
	RowCount   int64          `cbor:"2,keyasint,omitempty"`
	StartTime  int64          `cbor:"3,keyasint,omitempty"`
	IsReported bool           `cbor:"4,keyasint,omitempty"`
}

func (s *driftState) snapshot() *driftSnapshot {
	return &driftSnapshot{Detector: s.detector.Snapshot(), RowCount: s.rowCount, StartTime: s.startTime, IsReported: s.isReported}
}

func (s *driftState) restore(saved *driftSnapshot) error {
	detector, err := saved.Detector.Restore()
	*s = driftState{detector: detector, rowCount: saved.RowCount, startTime: saved.StartTime, isReported: saved.IsReported}
	return err
}
