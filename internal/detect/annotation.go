// Package detect scores each observation against its key's earlier ones and then learns from it.
package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// Observation is what one message says.
type Observation struct {
	Key  string
	X    []float64
	T    float64
	Time int64 // Unix nanoseconds; 0 when no timestamp is configured

	HasT  bool
	Learn bool // false when `learn_when` says so
	Reset bool // delete the key's state first
}

// ShouldLearn reports whether the observation updates its key.
func (o *Observation) ShouldLearn() bool { return o.HasT && o.Learn }

// Status says which fields of an Annotation hold.
type Status uint8

// The statuses.
const (
	Warming   Status = iota // only N
	Predicted               // and the prediction and model
	Scored                  // and the residual and scores
	Untracked               // nothing: the key is beyond max_keys
	NotOwned                // nothing: a query for a key that another instance may own
	Event                   // only the episode: an event that no message carries
	Replayed                // nothing: the message was delivered before

	// StatusCount is the number of statuses.
	StatusCount = iota
)

// String returns the name that users see.
func (s Status) String() string {
	return [StatusCount]string{"warming", "predicted", "scored", "untracked", "not_owned", "event", "replayed"}[s]
}

// HasRowCount reports whether an annotation with this status has N.
func (s Status) HasRowCount() bool { return s <= Scored }

// Annotation is the result for one observation.
type Annotation struct {
	Status                   Status
	Anomaly, Alert, Resolved bool
	N, Order                 int

	Prediction, Variance, Lower, Upper float64
	Gamma, Alpha, Beta, LogEvidence    float64 // Alpha may be +Inf
	Residual, ZScore, PValue, Score    float64

	// Expected is the value of t without the present fault. It is valid if HasExpected is set.
	Expected    float64
	HasExpected bool

	Episode, Reason string // empty outside an episode
	Resolution      string // empty unless Resolved is set
	// CumulativeResidual is the sum of t − Expected over the episode. It is valid if HasCumulativeResidual is set.
	CumulativeResidual    float64
	HasCumulativeResidual bool

	Forecast []ForecastStep
	Detail   *model.Detail
}

// ForecastStep is the prediction for one future time.
type ForecastStep struct {
	Time                     int64 // Unix nanoseconds
	Prediction, Lower, Upper float64
}

// SetEpisode writes the row's part in an episode, if it has one.
func (a *Annotation) SetEpisode(status alert.Status) {
	if status.ID == "" {
		return
	}
	a.Episode, a.Reason, a.Alert = status.ID, status.Reason.String(), status.Alert
	a.Resolved, a.Resolution = status.Resolution != alert.Unresolved, status.Resolution.String()
	a.CumulativeResidual, a.HasCumulativeResidual = status.CumulativeResidual, status.Reason != alert.Missing
}
