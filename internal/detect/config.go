package detect

import (
	"errors"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
)

const (
	// MaxKeyLength is the maximum length of a key, in bytes.
	MaxKeyLength = 1024

	// DefaultAcceptDuration is the default `alerts.accept_after` of a time series.
	DefaultAcceptDuration = 24 * time.Hour
	// DefaultAcceptRowCount is that of a regression.
	DefaultAcceptRowCount = 1000
)

// Config is everything that determines an annotation.
type Config struct {
	Regression   regression.Config
	Series       *TimeSeriesConfig // set for a time series, which takes only Settings.Plugin from Regression
	Counter      bool              // t is cumulative, and its rate per second is modelled
	Bounds       Bounds
	Alerts       alert.Policy // a zero Threshold or AcceptAfter is the default
	MissingAfter MissingAfter
	Coverage     float64
	Forecast     ForecastRange // for an observation without t; a zero Horizon is none
	Detail       bool
	InputNames   []string // of the x expressions

	MaxKeys    int
	IdleExpiry time.Duration // 0 keeps idle keys

	// TraceRow, if set, is called with the scorer's input and the episode's for each scored row.
	TraceRow func(input anomaly.Input, row alert.Row)
}

func (c *Config) newModel() model.Model {
	if c.Series != nil {
		return newTimeSeriesModel(c.Series)
	}
	return &regression.Engine{Config: c.Regression}
}

// AlertPolicy returns Alerts with its defaults filled in.
func (c *Config) AlertPolicy() alert.Policy {
	policy := c.Alerts
	if policy.Threshold == 0 {
		policy.Threshold = 1
	}
	switch {
	case policy.AcceptAfter != alert.Span{}:
	case c.Series != nil:
		policy.AcceptAfter.Duration = DefaultAcceptDuration
	default:
		policy.AcceptAfter.RowCount = DefaultAcceptRowCount
	}
	return policy
}

// ValidateInputCount returns an error if the model cannot have inputCount inputs.
func (c *Config) ValidateInputCount(inputCount int) error {
	m := c.newModel()
	return m.ValidateInputCount(m.NewState(), inputCount, false)
}

// MaxStateBytes bounds the encoded size of a State with inputCount inputs.
func (c *Config) MaxStateBytes(inputCount int) int {
	const otherSectionBytes = 8 << 10
	return c.newModel().MaxSnapshotBytes(inputCount) + otherSectionBytes
}

// ModelSettings is the stored form of the settings that shape a State. It has one of the models.
type ModelSettings struct {
	Regression *regression.ConfigSnapshot `cbor:"1,keyasint,omitempty"`
	Series     *timeSeriesConfigSnapshot  `cbor:"2,keyasint,omitempty"`
	Counter    bool                       `cbor:"3,keyasint,omitempty"`
}

// ModelSettings returns the settings of c that are needed to restore, explain and migrate a State.
func (c *Config) ModelSettings() *ModelSettings {
	if c.Series != nil {
		return &ModelSettings{Series: c.Series.Snapshot(), Counter: c.Counter}
	}
	return &ModelSettings{Regression: c.Regression.Snapshot(), Counter: c.Counter}
}

// Restore validates s and returns a Config with its settings.
func (s *ModelSettings) Restore() (*Config, error) {
	switch {
	case s.Series != nil:
		config, err := s.Series.Restore()
		return &Config{Series: &config, Counter: s.Counter}, err
	case s.Regression != nil:
		config, err := s.Regression.Restore()
		return &Config{Regression: config, Counter: s.Counter}, err
	}
	return nil, errors.New("the settings have no model")
}

// StepSettings is the stored form of every setting that determines how Step changes a State, so
// that logged rows can be replayed under it.
type StepSettings struct {
	Model    ModelSettings        `cbor:"1,keyasint"`
	Alerts   alert.PolicySnapshot `cbor:"2,keyasint"`
	Min      *float64             `cbor:"3,keyasint"`
	Max      *float64             `cbor:"4,keyasint"`
	Plugin   bool                 `cbor:"5,keyasint"`
	Coverage float64              `cbor:"6,keyasint"`
	// RecordsActivity says that alerts.missing_after is set. Its value does not affect a step.
	RecordsActivity bool `cbor:"7,keyasint"`
}

// StepSettings returns the settings of c that determine how Step changes a State.
func (c *Config) StepSettings() *StepSettings {
	return &StepSettings{
		Model: *c.ModelSettings(), Alerts: c.Alerts.Snapshot(), Min: c.Bounds.Min, Max: c.Bounds.Max,
		Plugin: c.Regression.Settings.Plugin, Coverage: c.Coverage, RecordsActivity: c.MissingAfter.Enabled(),
	}
}

// Restore validates s and returns a Config with its settings.
func (s *StepSettings) Restore() (*Config, error) {
	config, err := s.Model.Restore()
	if err != nil {
		return nil, err
	}
	if !(s.Coverage > 0 && s.Coverage < 1) {
		return nil, errors.New("the settings have no valid coverage")
	}
	config.Alerts, config.Bounds, config.Coverage = s.Alerts.Restore(), Bounds{Min: s.Min, Max: s.Max}, s.Coverage
	config.Regression.Settings.Plugin = s.Plugin
	config.MissingAfter.Auto = s.RecordsActivity
	return config, nil
}
