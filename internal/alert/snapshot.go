package alert

import (
	"fmt"
	"time"
)

// Snapshot is the stored form of Episodes.
type Snapshot struct {
	ID                 string  `cbor:"1,keyasint"`
	Reason             uint8   `cbor:"2,keyasint"`
	ReasonLead         int     `cbor:"3,keyasint"`
	NormalRunLength    int     `cbor:"4,keyasint"`
	AnomalyCount       int64   `cbor:"5,keyasint"`
	OnsetRow           int64   `cbor:"6,keyasint"`
	CumulativeResidual float64 `cbor:"7,keyasint"`
	Pending            bool    `cbor:"8,keyasint"`
	RowCount           int64   `cbor:"9,keyasint"`
	AlertRow           int64   `cbor:"10,keyasint"`
	AlertTime          int64   `cbor:"11,keyasint"`
	RecentNovelty      float64 `cbor:"12,keyasint"`
	RecentResidual     float64 `cbor:"13,keyasint"`
}

// Snapshot returns the stored form of e.
func (e *Episodes) Snapshot() *Snapshot {
	return &Snapshot{
		ID: e.id, Reason: uint8(e.reason), ReasonLead: e.reasonLead, NormalRunLength: e.normalRunLength,
		AnomalyCount: e.anomalyCount, OnsetRow: e.onsetRow, CumulativeResidual: e.cumulativeResidual, Pending: e.pending,
		RowCount: e.rowCount, AlertRow: e.alertRow, AlertTime: e.alertTime,
		RecentNovelty: e.recentNovelty, RecentResidual: e.recentResidual,
	}
}

// Restore validates s and sets e to it.
func (e *Episodes) Restore(s *Snapshot) error {
	if Reason(s.Reason) > Missing {
		return fmt.Errorf("episode has reason %d, expected at most %d", s.Reason, Missing)
	}
	*e = Episodes{
		id: s.ID, reason: Reason(s.Reason), reasonLead: s.ReasonLead, normalRunLength: s.NormalRunLength,
		anomalyCount: s.AnomalyCount, onsetRow: s.OnsetRow, cumulativeResidual: s.CumulativeResidual, pending: s.Pending,
		rowCount: s.RowCount, alertRow: s.AlertRow, alertTime: s.AlertTime,
		recentNovelty: s.RecentNovelty, recentResidual: s.RecentResidual,
	}
	return nil
}

// PolicySnapshot is the stored form of a Policy.
type PolicySnapshot struct {
	Threshold            float64 `cbor:"1,keyasint"`
	Direction            uint8   `cbor:"2,keyasint"`
	MinDeviation         float64 `cbor:"3,keyasint"`
	MinRelativeDeviation float64 `cbor:"4,keyasint"`
	CooldownDuration     int64   `cbor:"5,keyasint"`
	CooldownRowCount     int64   `cbor:"6,keyasint"`
	AcceptAfterDuration  int64   `cbor:"7,keyasint"`
	AcceptAfterRowCount  int64   `cbor:"8,keyasint"`
}

// Snapshot returns the stored form of p.
func (p *Policy) Snapshot() PolicySnapshot {
	return PolicySnapshot{
		Threshold: p.Threshold, Direction: uint8(p.Direction), MinDeviation: p.MinDeviation, MinRelativeDeviation: p.MinRelativeDeviation,
		CooldownDuration: int64(p.Cooldown.Duration), CooldownRowCount: p.Cooldown.RowCount,
		AcceptAfterDuration: int64(p.AcceptAfter.Duration), AcceptAfterRowCount: p.AcceptAfter.RowCount,
	}
}

// Restore returns the Policy of s.
func (s *PolicySnapshot) Restore() Policy {
	return Policy{
		Threshold: s.Threshold, Direction: Direction(s.Direction), MinDeviation: s.MinDeviation, MinRelativeDeviation: s.MinRelativeDeviation,
		Cooldown:    Span{Duration: time.Duration(s.CooldownDuration), RowCount: s.CooldownRowCount},
		AcceptAfter: Span{Duration: time.Duration(s.AcceptAfterDuration), RowCount: s.AcceptAfterRowCount},
	}
}
