package regression

import (
	"fmt"
	"math"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression/reference"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// State is one key's state. The zero value has no rows.
type State struct {
	window                 model.Window // each row is x, then t
	lastTime               int64        // of the last learned row
	stats                  sufficientStats
	reference              *reference.Model // nil until the window first has a fit
	binner                 inputBinner
	outlierCandidates      []outlierCandidate
	exemption              outlierExemption
	dimensionMismatchCount int // consecutive rows with another number of inputs
}

// inputCount is less than 1 before the first row.
func (s *State) inputCount() int { return s.window.Rows.Width() - 1 }

var _ model.Model = (*Engine)(nil)

// NewState implements model.Model.
func (e *Engine) NewState() model.State { return new(State) }

// ValidateInputCount implements model.Model. While a key is warming, rows with another inputCount
// replace its own once they are as many, so one malformed first row does no harm.
func (e *Engine) ValidateInputCount(state model.State, inputCount int, learning bool) error {
	s := state.(*State)
	if inputCount == s.inputCount() {
		if learning {
			s.dimensionMismatchCount = 0
		}
		return nil
	}
	if err := e.CheckInputs(inputCount); err != nil {
		return err
	}
	if learning {
		s.dimensionMismatchCount++
	}
	if s.stats.isBuilt() || s.dimensionMismatchCount < s.window.Rows.Len() {
		return fmt.Errorf("has %d inputs, where this key's model has %d", inputCount, s.inputCount())
	}
	if learning {
		*s = State{window: model.NewWindow(&e.Window, inputCount+1)}
	}
	return nil
}

// RowCount implements model.Model.
func (e *Engine) RowCount(state model.State) int {
	switch s := state.(*State); {
	case !s.stats.isBuilt() || e.Window.Kind == window.Sliding:
		return s.window.Rows.Len()
	case e.Window.Kind == window.Tumbling:
		return s.stats.rowCount
	default:
		return int(math.Round(s.stats.factor.Rows))
	}
}

// Advance implements model.Model.
func (e *Engine) Advance(state model.State, time int64) bool {
	if !e.Window.Timed() {
		return true
	}
	s := state.(*State)
	inWindow := s.window.Advance(&e.Window, time, e.bindAccumulator(s))
	if e.Window.Kind == window.Sliding {
		e.rebuildIfStale(s)
	}
	return inWindow
}

// Predict implements model.Model.
func (e *Engine) Predict(state model.State, row *model.Row, prediction *model.Prediction) bool {
	s := state.(*State)
	e.hasPrediction = s.stats.isBuilt() && e.solve(&s.stats)
	if !e.hasPrediction {
		return false
	}
	e.prediction = e.predict(&s.stats, &s.window.Rows, row.X)
	e.fillPrediction(prediction, e.prediction)
	prediction.Baseline = e.predictBaseline(s, row.X)
	prediction.Bin = s.binner.findBin(e.binPosition(row))
	return true
}

func (e *Engine) fillPrediction(prediction *model.Prediction, p evidence.Prediction) {
	best := e.Fit.Best
	*prediction = model.Prediction{
		Prediction: p, Baseline: model.Baseline{Mean: p.Mean, Scale: p.Scale},
		Order: best.Order, Gamma: best.Gamma, Alpha: best.Alpha(), Beta: 1 / best.Noise, LogEvidence: best.LogEvidence,
	}
}

// binPosition returns what the noise is assumed to depend on: the input or, with several, the prediction.
func (e *Engine) binPosition(row *model.Row) float64 {
	if len(row.X) == 1 {
		return row.X[0]
	}
	return e.prediction.Mean
}

// Learn implements model.Model.
func (e *Engine) Learn(state model.State, row *model.Row, update model.Update) {
	s := state.(*State)
	s.lastTime = row.Time
	e.row = append(append(e.row[:0], row.X...), row.T)
	zScore := 0.0
	if e.hasPrediction {
		zScore = (row.T - e.prediction.Mean) / math.Sqrt(e.prediction.Variance())
		s.binner.learn(e.binPosition(row))
		e.targetRange.storeRange()
	}
	policy, fit := &e.Window, e.bindAccumulator(s)
	s.window.DecayByRow(policy, fit)
	// A tumbling window weights its rows when it closes.
	weight, isIncremental := 1.0, s.stats.isBuilt() && policy.Kind != window.Tumbling
	if isIncremental {
		weight = e.computeRowWeight(s, e.row, zScore)
		e.increaseRowWeight(s, e.row, weight, 0)
	}
	if e.hasPrediction {
		e.learnBaseline(s, row.X, row.T, update.BaselineWeight, weight)
	}
	if policy.Kind == window.Sliding || !isIncremental {
		s.window.Push(policy, e.row, weight, row.Time, fit)
	}
	if policy.Kind != window.Tumbling {
		e.reviewOutlierCandidates(s)
		e.rebuildIfStale(s)
		e.refitRelevancesIfDue(&s.stats)
	}
}

// Migrate implements model.Model. A sliding window is refitted from its rows. The others no longer
// have theirs, so their fit is kept only if its columns are the same. The reference model does not
// depend on the window or the basis, and is kept unless the periods differ.
func (e *Engine) Migrate(state model.State, savedModel model.Model) bool {
	saved, isRegression := savedModel.(*Engine)
	if !isRegression {
		return false
	}
	s := state.(*State)
	inputCount, wasBuilt := s.inputCount(), s.stats.isBuilt()
	if e.CheckInputs(inputCount) != nil {
		return false
	}
	s.window.Migrate(&e.Window, s.lastTime)
	s.outlierCandidates = nil
	sameColumns := saved.computeWidth(inputCount) == e.computeWidth(inputCount)
	for input := range inputCount {
		before, after := saved.inputBasis(input), e.inputBasis(input)
		sameColumns = sameColumns && before == after
		if before.Period != after.Period {
			s.reference = nil
		}
	}
	if !sameColumns || saved.Window.Kind != e.Window.Kind || e.Window.Kind == window.Sliding {
		s.stats = sufficientStats{}
	}
	s.stats.relevances = nil
	e.fitRelevances(&s.stats, batchTolerance)
	switch {
	case e.Window.Kind != window.Tumbling:
		e.rebuildIfStale(s)
	case !s.stats.isBuilt() && wasBuilt && s.window.Rows.Len() >= e.Window.MinSize:
		e.fitWindow(s)
	}
	return s.stats.isBuilt() || !wasBuilt || s.window.Rows.Len() > 0 || s.reference != nil
}
