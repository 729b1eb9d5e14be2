package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/calibration"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// State is all that is known of one key. Its zero value has no rows. Its larger parts are allocated
// on first use, so that a key with few rows costs little.
type State struct {
	model   model.State
	scoring *scoringState
	counter *counterState
	silence *silenceState
	sign    signHistory
}

// scoringState is what a key has learned from its scored rows.
type scoringState struct {
	calibration calibration.Calibration
	scorer      anomaly.Scorer
	deviation   deviationTracker
	drift       driftState
	episodes    alert.Episodes
}

func (s *State) ensureScoring() *scoringState {
	if s.scoring == nil {
		s.scoring = new(scoringState)
	}
	return s.scoring
}

// CloseEpisode resolves the key's open episode, if it has one.
func (s *State) CloseEpisode(resolution alert.Resolution) alert.Status {
	if s.scoring == nil {
		return alert.Status{}
	}
	return s.scoring.episodes.Close(resolution)
}

// Migrate converts a state of saved, a detector with another config. It reports false if the model
// does not carry over, and then leaves only the key's episode, which must still be resolved.
func (d *Detector) Migrate(s *State, saved *Detector) bool {
	if d.config.Counter == saved.config.Counter && (s.model == nil || d.model.Migrate(s.model, saved.model)) {
		return true
	}
	scoring := s.scoring
	*s = State{}
	if scoring != nil {
		s.scoring = &scoringState{episodes: scoring.episodes}
	}
	return false
}
