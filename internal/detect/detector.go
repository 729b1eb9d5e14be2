package detect

import (
	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/calibration"
	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// Detector holds a config and the workspace to apply it. It is not safe for concurrent use.
type Detector struct {
	config   *Config
	model    model.Model
	alerts   alert.Policy
	interval evidence.StudentTQuantile
	// emptyModelState stands in for the model of a key that has none. It is only read.
	emptyModelState model.State

	// The row in progress.
	row         model.Row
	prediction  model.Prediction
	quantileMap calibration.QuantileMap
	target      float64 // row.T in the units of prediction
}

// NewDetector returns a detector for config.
func NewDetector(config *Config) *Detector {
	d := &Detector{
		config:   config,
		model:    config.newModel(),
		alerts:   config.AlertPolicy(),
		interval: evidence.NewStudentTQuantile(1 - config.Coverage),
	}
	d.emptyModelState = d.model.NewState()
	return d
}

// Config returns the detector's config.
func (d *Detector) Config() *Config { return d.config }

// Step predicts, calibrates and scores an observation, and then learns it. An error is about x, and
// means that nothing was learned.
func (d *Detector) Step(s *State, o *Observation, annotation *Annotation) error {
	if !o.Reset {
		return d.processRow(s, o, annotation)
	}
	if err := d.model.ValidateInputCount(d.emptyModelState, len(o.X), false); err != nil {
		return err
	}
	closed := s.CloseEpisode(alert.Reset)
	*s = State{}
	err := d.processRow(s, o, annotation)
	annotation.SetEpisode(closed)
	return err
}

func (d *Detector) processRow(s *State, o *Observation, annotation *Annotation) error {
	modelState := s.model
	switch {
	case modelState != nil:
	case o.ShouldLearn():
		modelState = d.model.NewState()
	default:
		modelState = d.emptyModelState
	}
	if err := d.model.ValidateInputCount(modelState, len(o.X), o.ShouldLearn()); err != nil {
		return err
	}
	d.row = model.Row{X: o.X, T: o.T, Time: o.Time}
	hasT := o.HasT
	if hasT && d.config.Counter {
		d.row.T, hasT = d.computeRate(s, o)
	}
	learn := hasT && o.Learn
	if learn {
		s.model = modelState
		learn = d.model.Advance(modelState, o.Time)
	}

	*annotation = Annotation{N: d.model.RowCount(modelState)}
	decision := learningDecision{update: model.Update{BaselineWeight: 1}}
	if d.predict(s, annotation) {
		if hasT {
			d.computePValue(annotation)
			decision = d.scoreRow(s, o.Key, annotation, learn)
		}
		if d.config.Detail {
			annotation.Detail = d.explain(s, &d.row)
		}
	}
	if learn {
		d.learnRow(s, annotation, decision)
	}
	if !o.HasT && annotation.Status == Predicted && d.config.Forecast.Horizon > 0 {
		annotation.Forecast, _ = d.Forecast(s, o.X, o.Time, d.config.Forecast) // the config was validated
	}
	return nil
}

func (d *Detector) learnRow(s *State, annotation *Annotation, decision learningDecision) {
	if decision.updateCalibration {
		s.scoring.calibration.Learn(&d.quantileMap, d.residualSize(), annotation.PValue)
	}
	d.model.Learn(s.model, &d.row, decision.update)
	if decision.acceptChange {
		d.model.AcceptChange(s.model)
	}
	s.sign.learn(d.row.T)
}

// Rows returns the number of rows behind the key's fit.
func (d *Detector) Rows(s *State) int {
	if s.model == nil {
		return 0
	}
	return d.model.RowCount(s.model)
}
