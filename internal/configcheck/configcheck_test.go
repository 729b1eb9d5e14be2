package configcheck

import (
	"os"
	"path/filepath"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const resourceFile = `
input_resources: [{label: kafka, redpanda: {}}, {label: other, generate: {mapping: ""}}]
processor_resources:
  - {label: model, evidence: {state: {topic: a}}}
  - {label: cycle, try: [resource: cycle, resource: model]}`

func validateText(t *testing.T, config string, overrides ...string) error {
	directory := t.TempDir()
	files := &fileSet{
		env: service.GlobalEnvironment(), overrides: overrides, checksTypes: true,
		streamPatterns: []string{filepath.Join(directory, "...")}, resourcePatterns: []string{filepath.Join(directory, "*.resources")},
	}
	require.NoError(t, os.WriteFile(filepath.Join(directory, "config.yaml"), []byte(config), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "a.resources"), []byte(resourceFile), 0o600))
	return files.validate()
}

func TestInvalidConfigsAreRejected(t *testing.T) {
	for config, expected := range map[string]string{
		`pipeline: {threads: 4, processors: [evidence: {}]}`:                                                "pipeline.threads is 4",
		"pipeline:\n  threads: ${UNSET:-1}\n  processors: [try: [evidence: ]]":                              "pipeline.threads is -1",
		`{input: {resource: kafka}, pipeline: {threads: 2, processors: [resource: cycle]}}`:                 "pipeline.threads is 2",
		`{input: {redpanda: {}}, buffer: {memory: {}}, pipeline: {threads: 2, processors: [evidence: {}]}}`: "pipeline.threads is 2",
		`output: {processors: [parallel: {processors: [resource: model]}]}`:                                 "inside `parallel`",
		`{input: {resource: kafka}, buffer: {memory: {}}, pipeline: {processors: [resource: model]}}`:       "remove the buffer",
		`{input: {resource: other}, pipeline: {processors: [resource: model]}}`:                             "state.topic needs",
		`{input: {kafka_franz: {}}, pipeline: {processors: [resource: model]}}`:                             "state.topic needs",
		`input: {evidence_events: {processor: model}}`:                                                      "no evidence processor in use",
		`pipeline: {processors: [evidence: {alerts: {missing_after: auto}}]}`:                               "needs an evidence_events input",
		"\ninput: {generate: {mapping: '', count: five}}":                                                   "line 2: generate: field 'count': cannot unmarshal !!str `five` into int",
	} {
		assert.ErrorContains(t, validateText(t, config), expected, config)
	}
	assert.ErrorContains(t, validateText(t, `pipeline: {processors: [evidence: {}]}`, "pipeline.threads=3"), "pipeline.threads is 3")
}

func TestValidConfigsAreAccepted(t *testing.T) {
	for _, config := range []string{
		``,
		`{input: {evidence_events: {processor: a}}, pipeline: {processors: [{label: a, evidence: {alerts: {missing_after: auto}}}]}}`,
		`pipeline: {threads: 4, processors: [evidence_batch: {}, http: {headers: {evidence: text}}]}`,
		`{input: {stdin: {}, processors: [evidence: {}]}, pipeline: {threads: 4}}`,
		`{input: {redpanda: {}}, buffer: {none: {}}, pipeline: {threads: 4, processors: [resource: model]}}`,
		`pipeline: {processors: [parallel: {cap: 1, processors: [evidence: {}]}]}`,
		`{input: {resource: elsewhere}, pipeline: {processors: [resource: model]}}`,
	} {
		assert.NoError(t, validateText(t, config), config)
	}
	assert.NoError(t, validateText(t, `pipeline: {threads: 4, processors: [evidence: {}]}`, "pipeline.threads=1"))
}

func TestStreamsDefaultToOneThread(t *testing.T) {
	setStreamsThreadDefault()
	fields, err := service.GlobalEnvironment().CoreConfigSchema("", "").TemplateData("pipeline")
	require.NoError(t, err)
	assert.Contains(t, fields.AdvancedConfigYAML, "threads: 1\n")
}
