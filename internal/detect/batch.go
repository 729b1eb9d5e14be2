package detect

import (
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// Item is one message's observation and result.
type Item struct {
	Observation
	Annotation Annotation
	Err        error // about x
}

// ScoreWindow annotates the items of one key as one window of a regression. An item with a t is
// predicted from the others.
func (d *Detector) ScoreWindow(items []*Item) {
	engine := d.model.(*regression.Engine)
	inputCount := d.findInputCount(items)
	var scorer anomaly.BatchScorer
	var state State
	rows, row := window.NewRing(inputCount+1, false), make([]float64, 0, inputCount+1)
	for _, item := range items {
		if item.Err == nil && len(item.X) != inputCount {
			item.Err = fmt.Errorf("has %d inputs, where most of its window has %d", len(item.X), inputCount)
		}
		if item.Err == nil && item.ShouldLearn() {
			rows.Push(append(append(row, item.X...), item.T), 1, 0, len(items))
			scorer.AddValue(item.T)
			state.sign.learn(item.T)
		}
	}
	fit, rowIndex := engine.FitBatch(rows), 0
	state.model = fit
	for _, item := range items {
		if item.Err != nil {
			continue
		}
		d.row = model.Row{X: item.X, T: item.T, Time: item.Time}
		item.Annotation = Annotation{N: rows.Len()}
		var predicted bool
		if item.ShouldLearn() {
			item.Annotation.N--
			predicted = engine.LeaveOut(fit, rowIndex, &d.prediction)
			rowIndex++
		} else {
			predicted = engine.Predict(fit, &d.row, &d.prediction)
		}
		if !predicted {
			continue
		}
		d.describePrediction(&state, &item.Annotation)
		if d.config.Detail {
			item.Annotation.Detail = d.explain(&state, &d.row)
		}
		if item.HasT {
			d.computePValue(&item.Annotation)
			d.scoreStateless(&item.Annotation, &scorer)
		}
	}
}

// findInputCount returns the most common number of inputs, and fails the items that no model could take.
func (d *Detector) findInputCount(items []*Item) int {
	mostCommon, votes := 0, map[int]int{}
	for _, item := range items {
		item.Err = d.config.Regression.CheckInputs(len(item.X))
		if item.Err != nil {
			continue
		}
		votes[len(item.X)]++
		if item.HasT {
			votes[len(item.X)] += len(items) // the rows to fit outvote any number of rows to predict
		}
		if votes[len(item.X)] > votes[mostCommon] {
			mostCommon = len(item.X)
		}
	}
	return mostCommon
}
