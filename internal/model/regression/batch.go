package regression

import (
	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// FitBatch returns the state of a whole window, whose rows are each x, then t. The state takes
// ownership of rows.
func (e *Engine) FitBatch(rows window.Ring) *State {
	s := &State{window: model.Window{Rows: rows}}
	if rows.Len() > 0 {
		e.fitRobust(&s.stats, &s.window.Rows)
	}
	return s
}

// LeaveOut predicts the row at index of a batch from the others, choosing α, β and the order again.
// It reports false if they are too few.
func (e *Engine) LeaveOut(s *State, index int, prediction *model.Prediction) bool {
	p, ok := e.leaveOut(&s.stats, &s.window.Rows, index)
	if ok {
		e.fillPrediction(prediction, p)
	}
	return ok
}

func (e *Engine) leaveOut(c *sufficientStats, rows *window.Ring, i int) (evidence.Prediction, bool) {
	row, weight := rows.Row(i), rows.Weight(i)
	rows.SetWeight(i, 0)
	defer rows.SetWeight(i, weight)
	e.leaveOutStats.copyFrom(c)
	e.removeRow(&e.leaveOutStats, row, weight)
	if e.leaveOutStats.isStale {
		e.buildStats(&e.leaveOutStats, rows)
	}
	if !e.solve(&e.leaveOutStats) {
		return evidence.Prediction{}, false
	}
	x, _ := splitRow(row)
	return e.predict(&e.leaveOutStats, rows, x), true
}
