package adapter

import (
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/payload"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// configReader adds the field types of the evidence processors to pipelineconfig.Reader.
type configReader struct {
	*pipelineconfig.Reader
	stateless  bool     // the config is evidence_batch's
	inputNames []string // of the x expressions, in order
}

// readExpression returns nil for a field that is absent.
func (f *configReader) readExpression(path string) *payload.Expression {
	if !f.Has(path) {
		return nil
	}
	return f.readExpressionIn(f.Config, path, strings.Split(path, ".")...)
}

func (f *configReader) readExpressionIn(conf *service.ParsedConfig, name string, path ...string) *payload.Expression {
	e := &payload.Expression{Field: name}
	var err error
	e.Source, err = conf.FieldString(path...)
	if err == nil {
		e.Mapping, err = conf.FieldBloblang(path...)
	}
	f.Require(err == nil, name, "must be a Bloblang expression such as this.value: %v", err)
	return e
}
