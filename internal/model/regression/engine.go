package regression

import (
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model/regression/reference"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// Engine works on the states that share a config. It is not safe for concurrent use.
type Engine struct {
	Config
	// Fit is the solution behind the latest prediction.
	Fit evidence.Fit

	layout        *layout             // for the last number of inputs
	solved        *sufficientStats    // of Fit
	prediction    evidence.Prediction // of the last Predict, if hasPrediction
	hasPrediction bool

	// Workspaces.
	accumulator     accumulator
	transform       evidence.BasisTransform
	targetRange     targetRange
	leaveOutStats   sufficientStats
	referenceFitter reference.Fitter
	relevanceSearch evidence.RelevanceSearch
	columns, row    []float64
	ratios          []float64 // of each column, with ARD features
	reducedX        []float64 // x, as the reference model sees it
}

// selectLayout returns the layout of inputCount inputs.
func (e *Engine) selectLayout(inputCount int) *layout {
	if e.layout == nil || len(e.layout.inputs) != inputCount {
		e.layout = newLayout(&e.Config, inputCount)
	}
	return e.layout
}

// solve fits every order to stats.
func (e *Engine) solve(stats *sufficientStats) bool {
	e.solved = stats
	l := e.selectLayout(len(stats.scalers))
	problem := evidence.Problem{Factor: &stats.factor, Candidates: l.candidates, Offset: stats.offset}
	if e.Settings.Features == evidence.ARD {
		problem.Ratios = e.expandRatios(stats)
	}
	if l.usesPowers {
		l.resetTransform(&e.transform)
		for input := range stats.scalers {
			if l.bases[input].Basis == evidence.Polynomial {
				scaler := &stats.scalers[input]
				centre, scale := e.computePowerFrame(stats, input)
				e.transform.SetPowers(input, (scaler.centre-centre)/scale, scaler.scale/scale)
			}
		}
		problem.Transform = &e.transform
	}
	return e.Fit.Solve(problem, e.Settings)
}

// computePowerFrame returns the centre and scale of the variable whose powers are an input's features.
func (e *Engine) computePowerFrame(stats *sufficientStats, input int) (centre, scale float64) {
	if e.Settings.Features == evidence.Raw {
		return 0, 1
	}
	scaler := &stats.scalers[input]
	return scaler.centre + scaler.scale*stats.factor.Mean(1+input), scaler.scale
}

// unknownSlopeFactor widens a prediction at a new value of an input that has never varied. Nothing
// bounds its effect, and a variance must be finite.
const unknownSlopeFactor = 1000

// predict follows a solve of the same stats.
func (e *Engine) predict(stats *sufficientStats, rows *window.Ring, x []float64) evidence.Prediction {
	e.targetRange = targetRange{stats: stats, rows: rows}
	p := e.Fit.Predict(e.computeFeatures(stats, x), &e.targetRange)
	if e.MaxOrder == 0 || e.Settings.Plugin || e.Settings.Features == evidence.Raw {
		return p
	}
	for input := range stats.scalers {
		if scaler := &stats.scalers[input]; scaler.isConstant() && !scaler.covers(x[input]) {
			p.Scale, p.Leverage = p.Scale*unknownSlopeFactor, max(p.Leverage, unknownSlopeFactor*unknownSlopeFactor)
			break
		}
	}
	return p
}

// computeFeatures returns the model's columns at x.
func (e *Engine) computeFeatures(stats *sufficientStats, x []float64) []float64 {
	columns := e.expandRow(stats, x, 0)
	if !e.layout.usesPowers {
		return columns
	}
	for input, value := range x {
		if e.layout.bases[input].Basis != evidence.Polynomial {
			continue
		}
		centre, scale := e.computePowerFrame(stats, input)
		u, power := (value-centre)/scale, 1.0
		for _, column := range e.layout.inputs[input].Columns {
			power *= u
			columns[column] = power
		}
	}
	return columns
}

// expandRow returns a row of the factor of stats. It is valid until the next call.
func (e *Engine) expandRow(stats *sufficientStats, x []float64, t float64) []float64 {
	l, width := e.selectLayout(len(x)), stats.factor.Width
	columns := slices.Grow(e.columns[:0], width)[:width]
	e.columns = columns
	columns[0], columns[width-1] = 1, t-stats.offset
	for input, value := range x {
		l.expandInput(input, stats.scalers[input].normalize(value), columns)
	}
	return columns
}

// splitRow returns the x and t of a stored row.
func splitRow(row []float64) (x []float64, t float64) { return row[:len(row)-1], row[len(row)-1] }
