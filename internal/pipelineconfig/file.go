package pipelineconfig

import (
	"os"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// ReadFile returns the text of a config with environment variables substituted as `run` does it.
// A variable that is not set becomes empty.
func ReadFile(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	// Benthos exports no function for the substitution, so the text goes through its linter, as a
	// block scalar whose lint rule reports the value.
	schema := service.GlobalEnvironment().CoreConfigSchema("", "").Field(service.NewStringField("text").LintRule("root = this"))
	indented := strings.ReplaceAll("\n"+strings.TrimPrefix(string(content), "\uFEFF"), "\n", "\n  ")
	lints, err := schema.NewStreamConfigLinter().SetSkipEnvVarCheck(true).LintYAML([]byte("text: |2" + indented))
	if err != nil || len(lints) == 0 {
		return "", err
	}
	return lints[0].What, nil
}

// CopySpec returns the spec of a registered component.
func CopySpec(view *service.ConfigView) (*service.ConfigSpec, error) {
	specJSON, err := view.FormatJSON()
	if err != nil {
		return nil, err
	}
	spec := service.NewConfigSpec()
	return spec, spec.EncodeJSON(specJSON)
}
