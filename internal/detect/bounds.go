package detect

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// Bounds limits predictions and their intervals. Without Min, a key that has only had non-negative
// values has a minimum of 0.
type Bounds struct{ Min, Max *float64 }

// nonNegativeRowCount rows without a negative value give a key a minimum of 0.
const nonNegativeRowCount = 100

// signHistory is the number of learned rows up to nonNegativeRowCount, or −1 after any negative value.
type signHistory int8

func (h *signHistory) learn(value float64) {
	switch {
	case value < 0:
		*h = -1
	case *h >= 0 && *h < nonNegativeRowCount:
		*h++
	}
}

// valueRange is the bounds of one key, which may be infinite.
type valueRange struct{ min, max float64 }

func (d *Detector) findBounds(s *State) valueRange {
	bounds := valueRange{math.Inf(-1), math.Inf(1)}
	if d.config.Bounds.Max != nil {
		bounds.max = *d.config.Bounds.Max
	}
	settings := &d.config.Regression.Settings
	isTextbook := settings.Plugin || settings.Features == evidence.Raw
	switch {
	case d.config.Bounds.Min != nil:
		bounds.min = *d.config.Bounds.Min
	case !isTextbook && bounds.max >= 0 && (s.sign >= nonNegativeRowCount || d.config.Counter):
		bounds.min = 0
	}
	return bounds
}

func (r valueRange) clamp(value float64) float64 {
	if value < r.min {
		return r.min
	}
	if value > r.max {
		return r.max
	}
	return value
}

// invertAndClamp returns a transformed mean in units of t, within r. It moves the mean with it, so
// that the interval and the p-value have the same centre as the prediction.
func (r valueRange) invertAndClamp(transform model.Transform, mean *float64) float64 {
	value := transform.Invert(*mean)
	clamped := r.clamp(value)
	if clamped != value {
		*mean = transform.Apply(clamped)
	}
	return clamped
}
