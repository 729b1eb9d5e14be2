// Package timeseries forecasts a series from its level, trend, seasons, inputs and recent values.
//
// Two regressions share the work, and the evidence chooses the terms of each. The baseline fits the
// transformed value to seasonal profiles, harmonics, a trend and the inputs. The autoregression fits the
// baseline's residual to its own moving averages. docs/method-time-series.md has the formulas.
package timeseries

import (
	"time"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	// MaxPeriods is the maximum number of seasons in a model.
	MaxPeriods = 4
	// MinPeriod is the shortest period.
	MinPeriod = time.Millisecond
)

// Config is everything that determines a forecast.
type Config struct {
	// Periods are ascending. If AutoPeriods is set, each key's sampling interval selects them instead.
	Periods     []time.Duration
	AutoPeriods bool
	Zone        *time.Location // whose wall clock the periods follow; nil is UTC
	// Transform applies unless AutoTransform lets the evidence choose.
	Transform     model.TransformKind
	AutoTransform bool
	// Window selects the rows behind both regressions. A decay window without a half-life gets one
	// from the key's periods and sampling interval.
	Window       window.Policy
	KeepOutliers bool
}

// DefaultConfig returns the settings of a time series whose config sets none.
func DefaultConfig() Config {
	return Config{AutoPeriods: true, AutoTransform: true, Window: window.Policy{Kind: window.Decay, MinSize: 20}}
}

// hasAutoWindow reports whether the model chooses the window's memory.
func (c *Config) hasAutoWindow() bool {
	return c.Window.Kind == window.Decay && !c.Window.Timed() && c.Window.HalfLife == 0
}
