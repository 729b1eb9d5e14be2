package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// generateNumberedLines returns n messages whose x counts from 0.
func generateNumberedLines(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"x":%d,"t":%d}`+"\n", i, i*i%17)
	}
	return lines.String()
}

func requireInOrder(t *testing.T, out string, n int) {
	rows := decodeLines[struct {
		annotated
		X int
	}](t, out)
	require.Len(t, rows, n)
	for i, row := range rows {
		require.Equal(t, []int{i, i}, []int{row.X, row.Evidence.N})
	}
}

func TestRunKeepsOrderByDefault(t *testing.T) {
	config := writeFile(t, "config.yaml", `{http: {enabled: false}, pipeline: {processors: [evidence: {window: {size: 5000}}]}}`)
	requireInOrder(t, runCommand(t, newCommand(t, "run", config), generateNumberedLines(5000)), 5000)
}

func TestStreamsModeKeepsOrderByDefault(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.jsonl")
	stream := writeFile(t, "stream.yaml", fmt.Sprintf(`
input: {file: {paths: [%q]}}
pipeline: {processors: [evidence: {window: {size: 5000}}]}
output: {file: {path: %q}}`, writeFile(t, "in.jsonl", generateNumberedLines(5000)), out))
	cmd := newCommand(t, "streams", "--set", "http.enabled=false", "--set", "logger.level=off", stream)
	require.NoError(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	require.Eventually(t, func() bool { return strings.Count(readIfPresent(out), "\n") == 5000 }, time.Minute, 20*time.Millisecond)
	requireInOrder(t, readFile(t, out), 5000)
}

func TestLintAndRunRejectReordering(t *testing.T) {
	for config, expected := range map[string]string{
		`pipeline: {threads: 4, processors: [evidence: {}]}`:                                                 "pipeline.threads is 4",
		`pipeline: {threads: -1, processors: [try: [evidence: {}]]}`:                                         "pipeline.threads is -1",
		"pipeline: {threads: 2, processors: [resource: a]}\nprocessor_resources: [{label: a, evidence: {}}]": "pipeline.threads is 2",
		`pipeline: {processors: [parallel: {processors: [evidence: {}]}]}`:                                   "inside `parallel`",
	} {
		t.Run(expected, func(t *testing.T) {
			path := writeFile(t, "config.yaml", config)
			assert.Contains(t, runFailingCommand(t, newCommand(t, "run", "--set", "http.enabled=false", path)), expected)
			assert.Contains(t, runFailingCommand(t, newCommand(t, "lint", path)), expected)
		})
	}
	for _, config := range []string{
		`pipeline: {threads: 4, processors: [evidence_batch: {}]}`,
		"input: {stdin: {}, processors: [evidence: {}]}\npipeline: {threads: 4}",
	} {
		assert.Contains(t, runCommand(t, newCommand(t, "run", "--set", "http.enabled=false", writeFile(t, "config.yaml", config)), generateNumberedLines(1)), "warming")
	}
}

func TestHTTPListensOnLoopbackByDefault(t *testing.T) {
	assert.Contains(t, runCommand(t, newCommand(t, "echo", writeFile(t, "config.yaml", "pipeline: {}")), ""), "address: 127.0.0.1:4195")
}

func TestLintRejectsWrongFieldType(t *testing.T) {
	config := writeFile(t, "config.yaml", "pipeline: {processors: [evidence: {max_keys: five}]}")
	assert.Regexp(t, "max_keys.*five", runFailingCommand(t, newCommand(t, "lint", config)))
}

func TestConfigCanBeReadFromPipe(t *testing.T) {
	config := `{http: {enabled: false}, input: {generate: {count: 1, mapping: 'root = {"x": 1, "t": 1}'}}, pipeline: {processors: [evidence: {}]}}`
	assert.Contains(t, runCommand(t, newCommand(t, "run", "/dev/stdin"), config), "warming")
}

func TestHelpSuggestsWorkingCreateCommand(t *testing.T) {
	expression := regexp.MustCompile(`create (\S+) >`).FindStringSubmatch(runCommand(t, newCommand(t, "--help"), ""))
	require.NotNil(t, expression)
	assert.Contains(t, runCommand(t, newCommand(t, "create", expression[1]), ""), "evidence:")
}

func TestInvalidReloadLeavesPipelineRunning(t *testing.T) {
	const header = "input: {generate: {interval: 5ms, mapping: 'root = {\"x\": counter(), \"t\": 1}'}}\n"
	const valid = header + "pipeline: {processors: [evidence: {window: {size: 1000000}}]}"
	config := writeFile(t, "config.yaml", valid)
	process := startProcess(t, newCommand(t, "--set", "http.enabled=false", "run", "-w", config))
	process.waitForOutput(`"scored"`, 1)
	for i, invalid := range []string{
		"pipeline: {threads: 4, processors: [evidence: {}]}",
		"pipeline: {processors: [evidence: {max_keys: five}]}",
	} {
		require.NoError(t, os.WriteFile(config, []byte(header+invalid), 0o600))
		process.waitForOutput("Rejecting updated main config", i+1)
	}
	process.waitForOutput(`"scored"`, strings.Count(process.output(), `"scored"`)+10)
	assert.Equal(t, 1, strings.Count(process.output(), `"n":0,`), "the model restarted")

	require.NoError(t, os.WriteFile(config, []byte(valid), 0o600))
	process.waitForOutput(`"n":0,`, 2)
	assert.NotContains(t, process.output(), "Listening for HTTP", "--set was dropped")
}
