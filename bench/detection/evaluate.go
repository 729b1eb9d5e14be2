package main

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

// thresholds are the values of `alerts.threshold` that are tried, in steps of 2^(1/12) from 0.56 to 4.
var thresholds = func() (values []float64) {
	for step := -defaultIndex; step <= 24; step++ {
		values = append(values, math.Exp2(float64(step)/12))
	}
	return values
}()

// defaultIndex is that of the default threshold, 1.
const defaultIndex = 10

// curve holds the outcome at each of the thresholds.
type curve []corpus.Counts

// findAlerts returns the rows that alert at each threshold, by the product's scorer and episodes.
func findAlerts(s *corpus.Series, t trace, classifier *anomaly.Classifier, thresholds []float64) [][]int {
	alerts, episodes := make([][]int, len(thresholds)), make([]alert.Episodes, len(thresholds))
	policy := newDefaultConfig(s).AlertPolicy()
	t.replay(classifier, func(index int, _ *anomaly.Scorer, input *anomaly.Input, result *anomaly.Result) {
		row := alert.Row{
			Time: s.Times[index], Value: input.Value, Residual: input.Value - input.Expected, Assessment: result.Assessment,
			Learned: true, Drifting: t[index].drifting, Accepted: t[index].accepted,
		}
		for i, threshold := range thresholds {
			policy.Threshold = threshold
			if status, _ := episodes[i].Step(&row, &policy); status.Alert {
				alerts[i] = append(alerts[i], index)
			}
		}
	})
	return alerts
}

// measureCurve scores each series with the classifier that selectClassifier gives for its fold, and
// skips it if that is nil.
func (c *tracedCorpus) measureCurve(selectClassifier func(fold int) *anomaly.Classifier) curve {
	total := make(curve, len(thresholds))
	for i := range c.Series {
		classifier := selectClassifier(c.folds[i])
		if classifier == nil {
			continue
		}
		for j, alerts := range findAlerts(&c.Series[i], c.traces[i], classifier, thresholds) {
			total[j].Add(c.Series[i].CountAlerts(alerts))
		}
	}
	return total
}

// chooseThreshold rescales a classifier's scores, so that 1 is the best threshold on the series
// outside heldOutFold. It weights the corpora alike.
func chooseThreshold(classifier *anomaly.Classifier, corpora []tracedCorpus, heldOutFold int) {
	objective := make([]float64, len(thresholds))
	for _, c := range corpora {
		trainingCurve := c.measureCurve(func(fold int) *anomaly.Classifier {
			if fold == heldOutFold {
				return nil
			}
			return classifier
		})
		for i, counts := range trainingCurve {
			objective[i] += c.Normalize(counts)
		}
	}
	classifier.LogThreshold += math.Log(thresholds[findSmoothedMaximum(objective)])
}

// findSmoothedMaximum returns the index of the maximum after a triangular filter, since one event
// moves the maximum of the raw values.
func findSmoothedMaximum(values []float64) int {
	const radius = 2
	smoothed := make([]float64, len(values))
	for i := range values {
		for offset := -radius; offset <= radius; offset++ {
			smoothed[i] += float64(radius+1-max(offset, -offset)) * values[min(max(i+offset, 0), len(values)-1)]
		}
	}
	return slices.Index(smoothed, slices.Max(smoothed))
}
