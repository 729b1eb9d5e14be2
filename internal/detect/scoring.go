package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

// scoreRow scores d.row, steps the key's episode and decides what the row updates.
func (d *Detector) scoreRow(s *State, key string, annotation *Annotation, learn bool) learningDecision {
	scoring, input := s.ensureScoring(), d.buildScorerInput(annotation.Expected)
	var result anomaly.Result
	scoring.scorer.Score(&input, anomaly.DefaultClassifier(), &result)
	if learn {
		scoring.scorer.Learn(&input, &result)
	}
	scoring.scorer.Advance(&result)

	row := alert.Row{
		Key: key, Time: d.row.Time, Value: d.row.T, Residual: d.row.T - annotation.Expected,
		Assessment: result.Assessment, Learned: learn,
	}
	decision := decideLearning(&scoring.deviation, &result)
	row.Accepted = scoring.deviation.addRow(&row, scoring.scorer.InFault(), &d.alerts)
	d.testDrift(&scoring.drift, &row, &decision)
	if d.config.TraceRow != nil {
		d.config.TraceRow(input, row)
	}

	status, isAnomaly := scoring.episodes.Step(&row, &d.alerts)
	annotation.Score, annotation.Anomaly = row.Score, isAnomaly
	annotation.SetEpisode(status)
	if row.Accepted {
		decision.acceptChange = true
		scoring.deviation = deviationTracker{}
		scoring.scorer.AcceptChange()
		scoring.drift.acceptChange()
	}
	return decision
}

func (d *Detector) buildScorerInput(expected float64) anomaly.Input {
	p := &d.prediction
	scale, baselineScale := p.Scale*anomaly.ComputeScaleInflation(p.Dof), p.Baseline.Scale
	if baselineScale == p.Scale { // the model has no baseline of its own here
		baselineScale = scale
	}
	return anomaly.Input{
		Value: d.row.T, Expected: expected,
		Residual: d.target - p.Mean, Scale: scale,
		BaselineResidual: d.target - p.Baseline.Mean, BaselineScale: baselineScale,
		Slope: p.Transform.Slope(expected), WallTime: p.WallTime, Interval: p.Interval,
	}
}

// scoreStateless scores d.row, which has no history.
func (d *Detector) scoreStateless(annotation *Annotation, scorer *anomaly.BatchScorer) {
	annotation.Score = scorer.Score(annotation.Residual, annotation.Prediction, d.prediction.Scale, d.prediction.Dof)
	annotation.Anomaly = d.alerts.IsAnomaly(annotation.Score, d.row.T, annotation.Residual)
	annotation.Alert = annotation.Anomaly
}
