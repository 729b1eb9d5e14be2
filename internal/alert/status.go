package alert

import "github.com/connect-evidence/connect-evidence/internal/anomaly"

// Reason is the kind of an episode.
type Reason uint8

// The reasons. Their values are stored.
const (
	Spike          = Reason(anomaly.Spike)
	Shift          = Reason(anomaly.Shift)
	Noise          = Reason(anomaly.Noise)
	Stuck          = Reason(anomaly.Stuck)
	Drift   Reason = 4
	Missing Reason = 5
)

// String returns the value of the `reason` field.
func (r Reason) String() string {
	return [...]string{"spike", "shift", "noise", "stuck", "drift", "missing"}[r]
}

// Resolution is why an episode ended.
type Resolution uint8

// The resolutions.
const (
	Unresolved Resolution = iota
	Recovered
	Accepted
	Superseded
	Reset
	Evicted
)

// String returns the value of the `resolution` field.
func (r Resolution) String() string {
	return [...]string{"", "recovered", "accepted", "superseded", "reset", "evicted"}[r]
}

// Status is a row's part in an episode. ID is empty outside one.
type Status struct {
	ID                 string
	Reason             Reason
	Alert              bool
	Resolution         Resolution
	CumulativeResidual float64
}
