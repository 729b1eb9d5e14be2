package detect

import (
	"cmp"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/silence"
)

// MissingAfter is the `alerts.missing_after` setting. The zero value is off.
type MissingAfter struct {
	Auto    bool          // derive the timeout from each key's activity
	Timeout time.Duration // unless Auto
}

// Enabled reports whether silence is an alert.
func (m MissingAfter) Enabled() bool { return m.Auto || m.Timeout > 0 }

// silenceState is a key's activity, while missing_after is enabled.
type silenceState struct {
	activity silence.Activity
	// alertDelivered says that the event which opened the key's `missing` episode was acknowledged.
	alertDelivered bool
}

// RecordArrival follows the Step of an observation that arrived at wallTime. One with a t ends a silence.
func (d *Detector) RecordArrival(s *State, o *Observation, wallTime int64, annotation *Annotation) {
	if !o.HasT {
		return
	}
	if annotation.Status != Scored && s.IsMissing() { // a scored row has resolved it already
		annotation.SetEpisode(s.CloseEpisode(alert.Recovered))
	}
	if d.config.MissingAfter.Enabled() {
		s.ensureSilence().activity.Record(wallTime, cmp.Or(o.Time, wallTime))
	}
}

func (s *State) ensureSilence() *silenceState {
	if s.silence == nil {
		s.silence = new(silenceState)
	}
	return s.silence
}

// LastArrival returns the wall-clock time of the key's last message with a t, or 0 if it was not recorded.
func (s *State) LastArrival() int64 {
	if s.silence == nil {
		return 0
	}
	return s.silence.activity.LastWallTime()
}

// IsOverdue reports whether no message for silentFor, up to the wall-clock time now, is a silence.
func (d *Detector) IsOverdue(s *State, silentFor time.Duration, now int64) bool {
	setting := d.config.MissingAfter
	if setting.Auto {
		return s.silence != nil && s.silence.activity.IsOverdue(silentFor, now)
	}
	return setting.Timeout > 0 && silentFor > setting.Timeout
}

// Episode returns the key's open episode, if it has one.
func (s *State) Episode() alert.Status {
	if s.scoring == nil {
		return alert.Status{}
	}
	return s.scoring.episodes.Status()
}

// IsMissing reports whether the key has an open `missing` episode.
func (s *State) IsMissing() bool { return s.Episode().Reason == alert.Missing }

// OpenMissing opens a `missing` episode for a key whose last message arrived at lastArrival. It
// supersedes any open episode.
func (s *State) OpenMissing(key string, lastArrival int64) (superseded, opened alert.Status) {
	s.ensureSilence().alertDelivered = false
	superseded = s.CloseEpisode(alert.Superseded)
	return superseded, s.ensureScoring().episodes.OpenMissing(key, lastArrival)
}

// MissingAlertDelivered reports whether SetMissingAlertDelivered has followed OpenMissing.
func (s *State) MissingAlertDelivered() bool { return s.silence != nil && s.silence.alertDelivered }

// SetMissingAlertDelivered records that the alert of the `missing` episode need not be sent after a restart.
func (s *State) SetMissingAlertDelivered() { s.ensureSilence().alertDelivered = true }

// silenceSnapshot is the stored form of a silenceState.
type silenceSnapshot struct {
	Activity       silence.Snapshot `cbor:"1,keyasint"`
	AlertDelivered bool             `cbor:"2,keyasint"`
}

func (s *silenceState) snapshot() *silenceSnapshot {
	return &silenceSnapshot{Activity: s.activity.Snapshot(), AlertDelivered: s.alertDelivered}
}

func (s *silenceState) restore(saved *silenceSnapshot) error {
	s.alertDelivered = saved.AlertDelivered
	return s.activity.Restore(&saved.Activity)
}
