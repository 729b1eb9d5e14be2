// Package alert applies the operator's thresholds to scores, and groups one key's anomalies into episodes.
package alert

import (
	"math"
	"time"
)

// Direction is the side of the expected value on which deviations are anomalies.
type Direction uint8

// The directions. Their values are stored.
const (
	Both Direction = iota
	Up
	Down
)

// Span is a length of a key's stream: Duration of event time if that is set, and otherwise RowCount rows.
type Span struct {
	Duration time.Duration
	RowCount int64
}

// HasPassed reports whether the span has passed after rowCount rows between two event times. Time
// counts in either direction, so that one timestamp far in the future cannot stop it from passing.
func (s Span) HasPassed(rowCount, startTime, now int64) bool {
	if s.Duration > 0 {
		return math.Abs(float64(now)-float64(startTime)) >= float64(s.Duration)
	}
	return rowCount >= s.RowCount
}

// Policy is the `alerts` settings.
type Policy struct {
	Threshold                          float64
	Direction                          Direction
	MinDeviation, MinRelativeDeviation float64
	Cooldown                           Span // after an alert
	AcceptAfter                        Span // its rows are the anomalous ones
}

// IsAnomaly reports whether a score is an anomaly, given value and its deviation from the expected value.
func (p *Policy) IsAnomaly(score, value, deviation float64) bool {
	return score >= p.Threshold && p.AllowsDeviation(value, deviation)
}

// AllowsDeviation applies the settings other than Threshold.
func (p *Policy) AllowsDeviation(value, deviation float64) bool {
	if p.Direction == Up && deviation <= 0 || p.Direction == Down && deviation >= 0 {
		return false
	}
	size := math.Abs(deviation)
	return size >= p.MinDeviation && size >= p.MinRelativeDeviation*math.Abs(value-deviation)
}

// minAcceptedRowCount keeps one outlier among daily or monthly rows from becoming the new normal.
const minAcceptedRowCount = 4

// ShouldAccept reports whether a deviation with rowCount rows since startTime is the new normal.
func (p *Policy) ShouldAccept(rowCount, startTime, now int64) bool {
	return (p.AcceptAfter.Duration == 0 || rowCount >= minAcceptedRowCount) && p.AcceptAfter.HasPassed(rowCount, startTime, now)
}
