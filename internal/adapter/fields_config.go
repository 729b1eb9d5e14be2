package adapter

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
	"github.com/connect-evidence/connect-evidence/internal/render"
)

func fieldsField() *service.ConfigField {
	return service.NewStringListField("fields").Default(render.FieldSet{}.Names()).Example([]string{"prediction", "variance", "order", "gamma"}).
		Description("The annotation fields to write. `status`, `anomaly` and `alert` are always written.")
}

func (f *configReader) readAnnotationFields() render.FieldSet {
	fields, err := render.SelectFields(pipelineconfig.Read(f.Reader, f.Config.FieldStringList, "fields", nil))
	f.Require(err == nil, "fields", "%v", err)
	return fields
}

// Fields returns the annotation fields that the config selects.
func (a *annotator) Fields() render.FieldSet { return a.mapping.Fields }
