package alert

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"

	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

// RecoveryRowCount consecutive normal rows resolve an episode.
const RecoveryRowCount = anomaly.RecoveryRowCount

// onsetRatio is the multiple of the recent novelty and residual at which a row starts a new fault. In a drift,
// which itself moves rows towards the threshold, the row must also score this multiple of that.
const onsetRatio = anomaly.DistinctRatio

// Row is what an episode needs to know of a scored message.
type Row struct {
	Key      string
	Time     int64
	Value    float64
	Residual float64 // Value minus the expected value
	anomaly.Assessment

	// Drifting says that the sequential test finds a slow change.
	Drifting bool
	// Learned says that the row updates the model. No other row can make a change the new normal.
	Learned bool
	// Accepted says that the baseline adopts the present deviation at this row.
	Accepted bool
}

// Episodes groups one key's anomalies. The zero value has no rows.
type Episodes struct {
	id              string // of the open episode
	reason          Reason
	reasonLead      int // of reason over the others, in rows
	normalRunLength int
	anomalyCount    int64
	onsetRow        int64 // of the alert, or of the last onset since
	// The maxima of the novelty and of |residual|, which decay.
	recentNovelty, recentResidual float64
	cumulativeResidual            float64
	// pending says that the last row was an anomaly but carried a resolution, so this one opens its episode.
	pending bool

	rowCount            int64
	alertRow, alertTime int64 // of the last alert; alertRow is 0 before the first
}

// Step adds a row, and reports whether it is an anomaly.
func (e *Episodes) Step(row *Row, policy *Policy) (status Status, isAnomaly bool) {
	e.rowCount++
	isAnomaly = policy.IsAnomaly(row.Score, row.Value, row.Residual)
	switch {
	case e.id == "":
		status = e.openIfDue(row, isAnomaly, policy)
	case e.reason == Missing:
		status = e.closeBefore(row, isAnomaly, Recovered)
	case isAnomaly && e.isNewFault(row, policy) && !e.inCooldown(row.Time, policy):
		status = e.closeBefore(row, isAnomaly, Superseded)
	default:
		status = e.extend(row, isAnomaly, policy)
	}
	return status, isAnomaly || status.Alert
}

// isNewFault reports whether an anomaly is distinct from the open episode's fault: a jump after a
// steady stretch, or a row that is far more novel and further out than the recent ones.
func (e *Episodes) isNewFault(row *Row, policy *Policy) bool {
	if e.reason == Drift && row.Score < onsetRatio*policy.Threshold {
		return false
	}
	return e.rowCount-e.onsetRow > RecoveryRowCount && e.isOnset(row, policy)
}

func (e *Episodes) isOnset(row *Row, policy *Policy) bool {
	return row.Distinct ||
		row.Novelty >= max(policy.Threshold, onsetRatio*e.recentNovelty) && math.Abs(row.Residual) >= onsetRatio*e.recentResidual
}

// extend adds a row to the open episode, and resolves that if it is due.
func (e *Episodes) extend(row *Row, isAnomaly bool, policy *Policy) Status {
	e.cumulativeResidual += row.Residual
	if e.isOnset(row, policy) {
		e.onsetRow = e.rowCount
	}
	if !row.Inconclusive {
		const decay = 1 - 1.0/(onsetRatio*RecoveryRowCount)
		e.recentNovelty = max(decay*e.recentNovelty, row.Novelty)
		e.recentResidual = max(decay*e.recentResidual, math.Abs(row.Residual))
	}
	if isAnomaly {
		e.anomalyCount++
	}
	if isAnomaly || row.Kind == anomaly.Stuck {
		e.updateReason(Reason(row.Kind))
	}
	switch {
	case isAnomaly || row.Deviating || row.Drifting && e.reason == Drift:
		e.normalRunLength = 0
	case !row.Inconclusive:
		e.normalRunLength++
	}
	switch {
	case e.normalRunLength >= RecoveryRowCount && row.Drifting && !row.Accepted:
		// The fault has ended, but t has not returned to its expected value.
		e.reason, e.normalRunLength = Drift, 0
	case e.normalRunLength >= RecoveryRowCount:
		return e.Close(Recovered)
	case row.Accepted, row.Learned && isAnomaly && policy.ShouldAccept(e.anomalyCount-1, e.alertTime, row.Time) && !row.Deviating:
		return e.Close(Accepted)
	}
	return e.Status()
}

func (e *Episodes) openIfDue(row *Row, isAnomaly bool, policy *Policy) Status {
	isFault, carried := isAnomaly || e.pending, e.cumulativeResidual
	e.pending, e.cumulativeResidual = false, 0
	if !isFault && !row.Drifting || row.Accepted || e.inCooldown(row.Time, policy) {
		return Status{}
	}
	reason := Reason(row.Kind)
	if !isFault {
		reason = Drift
	}
	status := e.open(computeEpisodeID(row.Key, row.Time, row.Value, e.rowCount), reason, row.Time, carried+row.Residual)
	e.recentNovelty, e.recentResidual = row.Novelty, math.Abs(row.Residual)
	return status
}

func (e *Episodes) open(id string, reason Reason, time int64, residual float64) Status {
	*e = Episodes{
		id: id, reason: reason, anomalyCount: 1, onsetRow: e.rowCount, cumulativeResidual: residual,
		rowCount: e.rowCount, alertRow: e.rowCount, alertTime: time,
	}
	status := e.Status()
	status.Alert = true
	return status
}

// OpenMissing opens the episode of a key that has been silent since lastTime. Any open episode must
// be closed first. It does not start a cooldown, which is in event time.
func (e *Episodes) OpenMissing(key string, lastTime int64) Status {
	alertRow, alertTime := e.alertRow, e.alertTime
	status := e.open(computeEpisodeID(key, lastTime, math.Inf(1), e.rowCount), Missing, lastTime, 0)
	e.alertRow, e.alertTime = alertRow, alertTime
	return status
}

// closeBefore resolves the open episode on a row that is no part of it. A message names one episode,
// so if that row is an anomaly, the next row carries its alert.
func (e *Episodes) closeBefore(row *Row, isAnomaly bool, resolution Resolution) Status {
	status := e.Close(resolution)
	if isAnomaly {
		e.pending, e.cumulativeResidual = true, row.Residual
	}
	return status
}

// updateReason keeps the majority reason of the episode's anomalies. Spikes have no vote, since any
// fault can begin with one, and a stuck value explains all the other reasons.
func (e *Episodes) updateReason(reason Reason) {
	switch {
	case reason == Spike || e.reason == Stuck || e.reason == Drift:
	case reason == e.reason:
		e.reasonLead++
	case reason == Stuck || e.reasonLead == 0:
		e.reason = reason
	default:
		e.reasonLead--
	}
}

// Status returns the open episode, if there is one.
func (e *Episodes) Status() Status {
	if e.id == "" {
		return Status{}
	}
	return Status{ID: e.id, Reason: e.reason, CumulativeResidual: e.cumulativeResidual}
}

// Close resolves the open episode, if there is one.
func (e *Episodes) Close(resolution Resolution) Status {
	status := e.Status()
	if status.ID != "" {
		status.Resolution = resolution
		e.id, e.cumulativeResidual = "", 0
	}
	return status
}

func (e *Episodes) inCooldown(now int64, policy *Policy) bool {
	return e.alertRow > 0 && !policy.Cooldown.HasPassed(e.rowCount-e.alertRow-1, e.alertTime, now)
}

// computeEpisodeID depends on the key's rows alone, so a replay gives the same ID.
func computeEpisodeID(key string, time int64, value float64, rowCount int64) string {
	text := binary.LittleEndian.AppendUint64([]byte(key), uint64(time))
	text = binary.LittleEndian.AppendUint64(text, math.Float64bits(value))
	hash := fnv.New64a()
	hash.Write(binary.AppendVarint(text, rowCount))
	return fmt.Sprintf("%016x", hash.Sum64())
}
