// Package model defines the interface that the regression and the time-series model implement, and
// the windowing, outlier weights and per-bin noise that they share.
package model

import "github.com/connect-evidence/connect-evidence/internal/evidence"

// Row is one observation of a key.
type Row struct {
	X    []float64
	T    float64
	Time int64 // Unix nanoseconds; 0 when no timestamp is configured
}

// State is what a Model has learned of one key. Only a Model with the same config may use it.
type State any

// Model is a config and the workspace to apply it to the State of any number of keys. It is not
// safe for concurrent use.
//
// The calls for one row are ValidateInputCount, Advance, Predict and Learn, in that order and with no
// call for another row in between. A row that is not learned skips Advance and Learn, and leaves
// the State unchanged.
type Model interface {
	// NewState returns the state of a key that has no rows.
	NewState() State
	// ValidateInputCount returns an error if state cannot take a row with inputCount inputs.
	ValidateInputCount(state State, inputCount int, learning bool) error
	// Advance moves the window to a row's event time. It reports false if the row is too old to learn.
	Advance(state State, time int64) bool
	// RowCount returns the number of rows behind the fit, or collected while the key is warming.
	RowCount(state State) int
	// Predict fills prediction for row.X and row.Time. It reports false while the key is warming.
	Predict(state State, row *Row, prediction *Prediction) bool
	// Learn adds the row of the last Predict.
	Learn(state State, row *Row, update Update)
	// AcceptChange makes the present deviation from the baseline the new baseline.
	AcceptChange(state State)
	// Explain describes the fit, or returns nil while the key is warming. row is nil, or the row of the
	// last Predict, which the contributions are then for.
	Explain(state State, row *Row) *Detail

	// Snapshot returns a pointer to a plain struct that holds all of state. It may alias state.
	Snapshot(state State) any
	// Restore validates the snapshot that decode fills in, and returns its state.
	Restore(decode func(snapshot any) error) (State, error)
	// Migrate converts a state of saved, a Model with another config. It reports false if no part applies.
	Migrate(state State, saved Model) bool
	// MaxSnapshotBytes bounds the encoded size of a snapshot with inputCount inputs.
	MaxSnapshotBytes(inputCount int) int
}

// Prediction is the predictive distribution of one row. Its means and scales are of Transform.Apply(t).
type Prediction struct {
	evidence.Prediction
	Transform Transform
	Baseline  Baseline

	Order                           int
	Gamma, Alpha, Beta, LogEvidence float64 // Alpha may be +Inf

	Bin      int     // the noise bin, below BinCount: a time of day, or a range of x
	WallTime int64   // Row.Time on the wall clock of the time series' zone; 0 in a regression
	Interval float64 // the usual seconds between rows; 0 in a regression
}

// Baseline is the distribution of a row without the present fault: the reference model of a
// regression, or the season on the long-term level of a time series. Where a model has none yet, it
// repeats the Mean and Scale of the prediction.
type Baseline struct {
	Mean  float64
	Scale float64 // the standard deviation of normal rows about Mean, here
}

// Update says how a row is learned.
type Update struct {
	// BaselineWeight, from 0 to 1, is the row's weight in the baseline's fit, scale and forgetting.
	// It is near 0 in a fault, which the prediction may follow but the baseline must not.
	BaselineWeight float64
}
