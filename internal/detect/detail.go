package detect

import (
	"strconv"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

// Explain returns the key's present fit, or nil while it is warming.
func (d *Detector) Explain(s *State) *model.Detail {
	if s.model == nil {
		return nil
	}
	return d.explain(s, nil)
}

func (d *Detector) explain(s *State, row *model.Row) *model.Detail {
	detail := d.model.Explain(s.model, row)
	if detail == nil {
		return nil
	}
	for i := range detail.Inputs {
		detail.Inputs[i].Name = nameInput(d.config.InputNames, i, len(detail.Inputs))
	}
	return detail
}

// nameInput numbers the inputs where an expression yields an array of them.
func nameInput(expressionNames []string, index, inputCount int) string {
	arrayName := "x"
	switch len(expressionNames) {
	case inputCount:
		return expressionNames[index]
	case 1:
		arrayName = expressionNames[0]
	}
	return arrayName + "." + strconv.Itoa(index)
}

// Query is Step for an observation without t or a reset, with the detail whatever the config says.
func (d *Detector) Query(s *State, o *Observation, annotation *Annotation) error {
	if err := d.Step(s, o, annotation); err != nil {
		return err
	}
	d.row = model.Row{X: o.X, Time: o.Time} // a forecast has replaced it
	if annotation.Detail == nil && d.predict(s, annotation) {
		annotation.Detail = d.explain(s, &d.row)
	}
	return nil
}
