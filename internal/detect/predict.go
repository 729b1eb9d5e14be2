package detect

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/calibration"
	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// maxVariance keeps the variance finite when a transform is inverted far from the rows.
const maxVariance = 1e300

// identityCalibration stands in for that of a key with no scored rows. It is only read.
var identityCalibration calibration.Calibration

// predict predicts d.row into annotation. It reports false while the key is warming.
func (d *Detector) predict(s *State, annotation *Annotation) bool {
	if s.model == nil || !d.model.Predict(s.model, &d.row, &d.prediction) {
		return false
	}
	d.describePrediction(s, annotation)
	return true
}

// describePrediction bounds and calibrates d.prediction, and writes it in units of t.
func (d *Detector) describePrediction(s *State, annotation *Annotation) {
	p := &d.prediction
	annotation.Status, annotation.HasExpected = Predicted, true
	annotation.Order, annotation.Gamma, annotation.LogEvidence = p.Order, p.Gamma, p.LogEvidence
	annotation.Alpha, annotation.Beta = p.Alpha, p.Beta

	bounds := d.findBounds(s)
	annotation.Prediction = bounds.invertAndClamp(p.Transform, &p.Mean)
	annotation.Expected = bounds.invertAndClamp(p.Transform, &p.Baseline.Mean)

	keyCalibration := &identityCalibration
	if s.scoring != nil {
		keyCalibration = &s.scoring.calibration
	}
	keyCalibration.BuildQuantileMap(&d.quantileMap, p.Bin)
	var halfWidth float64
	if d.config.Regression.Settings.Plugin {
		p.Dof = math.Inf(1)
		halfWidth = d.interval.At(p.Dof) * p.Scale
	} else {
		halfWidth = d.quantileMap.FromStudentT(d.interval.At(p.Dof)) * p.Scale
	}
	annotation.Lower = bounds.clamp(p.Transform.Invert(p.Mean - halfWidth))
	annotation.Upper = bounds.clamp(p.Transform.Invert(p.Mean + halfWidth))

	annotation.Variance = p.Variance()
	if p.Transform.Kind != model.Identity {
		slope := p.Transform.Slope(annotation.Prediction) // the delta method
		annotation.Variance = min(annotation.Variance/slope/slope, maxVariance)
	}
}

// computePValue compares d.row.T with the result of describePrediction.
func (d *Detector) computePValue(annotation *Annotation) {
	d.target = d.prediction.Transform.Apply(d.row.T)
	annotation.Status, annotation.Residual = Scored, d.row.T-annotation.Prediction
	annotation.ZScore = annotation.Residual / math.Sqrt(annotation.Variance)
	studentT := d.residualSize()
	if !d.config.Regression.Settings.Plugin {
		studentT = d.quantileMap.ToStudentT(studentT)
	}
	annotation.PValue = evidence.StudentTPValue(studentT, d.prediction.Dof)
}

// residualSize is in units of the model's scale.
func (d *Detector) residualSize() float64 {
	return math.Abs(d.target-d.prediction.Mean) / d.prediction.Scale
}
