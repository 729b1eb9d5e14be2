package adapter

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/payload"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// settings is a processor's config, parsed.
type settings struct {
	mapping payload.FieldMapping
	detect  detect.Config
	state   stateSettings
}

// parseSettings serves both processors, since evidence_batch only lacks fields.
func parseSettings(conf *service.ParsedConfig, stateless bool) (*settings, error) {
	f := &configReader{Reader: pipelineconfig.NewReader(conf), stateless: stateless}
	inputs := f.readInputs()
	f.inputNames = nameInputs(inputs)
	s := &settings{
		mapping: payload.FieldMapping{
			Key: f.readExpression("key"), X: inputs, T: f.readExpression("t"), Timestamp: f.readExpression("timestamp"),
			LearnWhen: f.readExpression("learn_when"), ResetWhen: f.readExpression("reset_when"), Zone: f.readZone(),
			Result: f.String("result"), Fields: f.readAnnotationFields(),
		},
		detect: detect.Config{
			Regression:   f.readRegressionConfig(),
			Alerts:       f.readAlertPolicy(),
			Coverage:     pipelineconfig.Read(f.Reader, conf.FieldFloat, "coverage", 0),
			Detail:       pipelineconfig.Read(f.Reader, conf.FieldBool, "detail", false),
			MissingAfter: f.readMissingAfter(),
			InputNames:   f.inputNames,
			MaxKeys:      f.Int("max_keys", 1, 1, math.MaxInt32),
			IdleExpiry:   f.Duration("idle_expiry"),
		},
		state: f.readStateSettings(),
	}
	f.Require(s.detect.Coverage > 0 && s.detect.Coverage < 1, "coverage", "must be between 0 and 1, such as 0.95, not %g", s.detect.Coverage)
	f.readTargetSettings(&s.detect)
	s.detect.Series = f.readTimeSeriesConfig(&s.detect.Regression, s.mapping.Zone)
	if f.Has("x") && f.Err() == nil {
		f.Require(len(inputs) > 0, "x", "has 0 inputs, and must have from 1 to %d", regression.MaxInputs)
	}
	if len(inputs) > 0 && f.Err() == nil {
		err := s.detect.ValidateInputCount(len(inputs))
		f.Require(err == nil, "x", "%v", err)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return s, s.mapping.Prepare()
}

func (f *configReader) readInputs() (inputs []*payload.Expression) {
	switch x := pipelineconfig.Read(f.Reader, f.Config.FieldAny, "x", nil); x.(type) {
	case nil:
		if f.isTimeSeries() || f.stateless && f.Has("timestamp") {
			return nil
		}
		return []*payload.Expression{{Field: "x", Source: "this.x"}}
	case []any:
		for i, item := range pipelineconfig.Read(f.Reader, f.Config.FieldAnyList, "x", nil) {
			inputs = append(inputs, f.readExpressionIn(item, fmt.Sprintf("x[%d]", i)))
		}
	case map[string]any:
		items := pipelineconfig.Read(f.Reader, f.Config.FieldAnyMap, "x", nil)
		for _, name := range slices.Sorted(maps.Keys(items)) {
			inputs = append(inputs, f.readExpressionIn(items[name], "x."+name))
		}
	default:
		inputs = append(inputs, f.readExpression("x"))
	}
	return inputs
}

// plainPath matches an expression that only names a field.
var plainPath = regexp.MustCompile(`^this(\.(\w+|"[^"\\]*"))+$`)

// nameInputs returns each input's key in the x map, or else its field's path, or else its expression.
func nameInputs(inputs []*payload.Expression) []string {
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = strings.TrimSpace(input.Source)
		if key, inMap := strings.CutPrefix(input.Field, "x."); inMap {
			names[i] = key
		} else if plainPath.MatchString(names[i]) {
			names[i] = strings.ReplaceAll(strings.TrimPrefix(names[i], "this."), `"`, "")
		}
	}
	return names
}
