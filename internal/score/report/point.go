package report

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// point is one annotated row.
type point struct {
	position float64 // Unix seconds, or the line number in a file without timestamps
	t        float64
	// expected is the annotation's `expected` in a row with t, and its `prediction` in a row without.
	expected, lower, upper float64
	order, gamma, pValue   float64
	x                      []float64
	flags                  flags
}

type flags uint16

const (
	hasValue flags = 1 << iota
	hasPrediction
	isAnomaly
	isAlert
	isInEpisode
	isLabelled
	restartsModel

	isScored = hasValue | hasPrediction
)

func (f flags) when(condition bool) flags {
	if condition {
		return f
	}
	return 0
}

// has reports whether the point has all of the flags.
func (p *point) has(f flags) bool { return p.flags&f == f }

func newPoint(position float64, o *detect.Observation, a *detect.Annotation, labelled bool) point {
	p := point{
		position: position, x: o.X, t: clampMagnitude(o.T),
		expected: a.Prediction, lower: a.Lower, upper: a.Upper,
		order: float64(a.Order), gamma: a.Gamma, pValue: a.PValue,
		flags: hasValue.when(o.HasT) | hasPrediction.when(a.Status == detect.Scored || a.Status == detect.Predicted) |
			isAnomaly.when(a.Anomaly) | isAlert.when(a.Alert) | isInEpisode.when(a.Episode != "" && !a.Resolved) | isLabelled.when(labelled) |
			restartsModel.when(o.Reset || a.Resolution == alert.Accepted.String()),
	}
	if o.HasT {
		p.expected = selectExpected(a)
	}
	return p
}

func selectExpected(a *detect.Annotation) float64 {
	if a.HasExpected {
		return a.Expected
	}
	return a.Prediction
}
