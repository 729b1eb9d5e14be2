package main

import (
	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/model/timeseries"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// trace is what the product's model gave the scorer for each row of a series. That does not depend
// on the classifier, so one trace serves every fold.
type trace []traceRow

type traceRow struct {
	input                      anomaly.Input
	scored, drifting, accepted bool
}

type tracedCorpus struct {
	*corpus.Corpus
	traces      []trace
	folds       []int
	predictions predictionStatistics
}

func traceCorpus(c *corpus.Corpus) tracedCorpus {
	traced := tracedCorpus{Corpus: c, folds: c.AssignFolds()}
	for i := range c.Series {
		s := &c.Series[i]
		traced.traces = append(traced.traces, recordTrace(s, func(row int, annotation *detect.Annotation) {
			traced.predictions.addRow(i, s, row, annotation)
		}))
	}
	return traced
}

// recordTrace runs the product over a series at its default settings, and calls visit with each annotation.
func recordTrace(s *corpus.Series, visit func(row int, annotation *detect.Annotation)) trace {
	t := make(trace, len(s.Values))
	var current *traceRow
	config := newDefaultConfig(s)
	config.TraceRow = func(input anomaly.Input, row alert.Row) {
		*current = traceRow{input: input, scored: true, drifting: row.Drifting, accepted: row.Accepted}
	}
	detector, state := detect.NewDetector(config), new(detect.State)
	var annotation detect.Annotation
	for i, value := range s.Values {
		observation := detect.Observation{T: value, Time: s.Times[i], HasT: true, Learn: true}
		if s.Inputs != nil {
			observation.X = s.Inputs[i]
		}
		current = &t[i]
		if err := detector.Step(state, &observation, &annotation); err != nil {
			panic(err) // only a change in the number of inputs is refused
		}
		visit(i, &annotation)
	}
	return t
}

// replay runs a new scorer over the trace, and calls visit between scoring and learning each row.
func (t trace) replay(classifier *anomaly.Classifier, visit func(row int, scorer *anomaly.Scorer, input *anomaly.Input, result *anomaly.Result)) {
	var scorer anomaly.Scorer
	var result anomaly.Result
	for i := range t {
		row := &t[i]
		if !row.scored {
			continue
		}
		scorer.Score(&row.input, classifier, &result)
		visit(i, &scorer, &row.input, &result)
		scorer.Learn(&row.input, &result)
		scorer.Advance(&result)
		if row.accepted {
			scorer.AcceptChange()
		}
	}
}

func newDefaultConfig(s *corpus.Series) *detect.Config {
	if s.Inputs != nil {
		return &detect.Config{Regression: regression.Config{Window: window.Policy{Size: 256, MinSize: 20}, MaxOrder: 9}, Coverage: 0.95}
	}
	config := timeseries.DefaultConfig()
	return &detect.Config{Series: &config, Coverage: 0.95}
}
