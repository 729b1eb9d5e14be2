package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeStatefulConfig(t *testing.T) (config, store string) {
	store = filepath.Join(t.TempDir(), "new", "models.db")
	return writeFile(t, "config.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {stdin: {scanner: {line_batches: {}}}}
pipeline:
  processors:
    - evidence: {key: this.k.or("a"), state: {path: %q, interval: 20ms}}
    - archive: {format: lines}`, store)), store
}

func TestStateCommand(t *testing.T) {
	config, store := writeStatefulConfig(t)
	runCommand(t, newCommand(t, "run", config), generateNumberedLines(30)+`{"k":"../\u001b[2J","x":1,"t":1}`)
	list := runCommand(t, newCommand(t, "state", store), "")
	assert.Regexp(t, `"a" +default +- +30 `, list)
	assert.Contains(t, list, `"../\x1b[2J"`)
	assert.Contains(t, runCommand(t, newCommand(t, "state", "--config", config, "a"), ""), `"log_evidence"`)
	runCommand(t, newCommand(t, "state", "--delete", store, "a"), "")
	assert.Contains(t, runFailingCommand(t, newCommand(t, "state", store, "a")), `no key "a"`)
	assert.Contains(t, runFailingCommand(t, newCommand(t, "state", config)), "cannot open the state")
	assert.Contains(t, runFailingCommand(t, newCommand(t, "state", "--delete", store)), "usage: ")
}

func TestInactiveModelIsLoggedListedAndDeleted(t *testing.T) {
	config, store := writeStatefulConfig(t)
	runCommand(t, newCommand(t, "run", config), generateNumberedLines(30))
	const prefix = "pipeline.processors.0.evidence."
	stdout, stderr, err := captureOutput(newCommand(t, "run", "--set", prefix+"counter=true", "--set", prefix+"timestamp=this.x", "--set", prefix+"x=this.x", config), "")
	require.NoError(t, err, stderr)
	assert.Regexp(t, `level=warn.*saved models of 1 keys.*--delete-inactive`, stdout+stderr)
	assert.Regexp(t, `"a" +default \(inactive\) +- +30 `, runCommand(t, newCommand(t, "state", store), ""))
	assert.Equal(t, "Records deleted: 1\n", runCommand(t, newCommand(t, "state", "--delete-inactive", store), ""))
	assert.NotContains(t, runCommand(t, newCommand(t, "state", store), ""), "inactive")
}

func TestExportAndImportRestoreABackup(t *testing.T) {
	config, store := writeStatefulConfig(t)
	backup := filepath.Join(t.TempDir(), "backup.db")
	runCommand(t, newCommand(t, "run", config), generateNumberedLines(30))
	runCommand(t, newCommand(t, "state", "export", store, backup), "")
	assert.Contains(t, runFailingCommand(t, newCommand(t, "state", "export", store, backup)), "exists")
	expected := runCommand(t, newCommand(t, "run", config), generateNumberedLines(2))
	runCommand(t, newCommand(t, "state", "import", "--config", config, backup), "")
	assert.Equal(t, expected, runCommand(t, newCommand(t, "run", config), generateNumberedLines(2)))
	assert.Contains(t, runFailingCommand(t, newCommand(t, "state", "import", config, store)), "cannot open the state in "+config)
}

func TestSecondProcessIsRefusedAndACrashKeepsWhatWasSaved(t *testing.T) {
	config, store := writeStatefulConfig(t)
	cmd := newCommand(t, "run", config)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	first := startProcess(t, cmd)
	_, err = io.WriteString(stdin, generateNumberedLines(1))
	require.NoError(t, err)
	first.waitForOutput(`"n":0,`, 1)
	assert.Contains(t, runFailingCommand(t, newCommand(t, "run", config)), "another process is using it")

	waitUntil(t, func() bool { // a copy has no lock
		stdout, _, _ := captureOutput(newCommand(t, "state", writeFile(t, "copy.db", readFile(t, store))), "")
		return strings.Contains(stdout, `"a"`)
	})
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	assert.Contains(t, runCommand(t, newCommand(t, "run", config), generateNumberedLines(1)), `"n":1,`)
}

func TestFullDiskKeepsTheSavedStateAndExitsNonZero(t *testing.T) {
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("no bash to set a file size limit with")
	}
	config, store := writeStatefulConfig(t)
	runCommand(t, newCommand(t, "run", config), generateNumberedLines(30))
	var manyKeys strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&manyKeys, `{"k":%d,"x":1,"t":1}`+"\n", i)
	}
	limited := newCommand(t, "run", config)
	limited.Path, limited.Args = shell, append([]string{shell, "-c", `trap '' XFSZ; ulimit -f 256; exec "$@"`, "-"}, limited.Args...)
	stdout, stderr, err := captureOutput(limited, manyKeys.String())
	require.Error(t, err)
	assert.Equal(t, 20_000, strings.Count(stdout, `"evidence":`))
	assert.Regexp(t, "the final save failed: cannot save the state in .*too large.*saved state is intact", stderr)
	assert.Regexp(t, `"a" +default +- +30 `, runCommand(t, newCommand(t, "state", store), ""))
}

func TestUnitTestsOfAConfigUseNoStore(t *testing.T) {
	config, store := writeStatefulConfig(t)
	const testCase = `
  - name: %s
    input_batch: [{content: '{"x":1,"t":1}'}]
    output_batches: [[{json_contains: {evidence: {n: 0}}}]]`
	config = writeFile(t, "tested.yaml", readFile(t, config)+fmt.Sprintf("\ntests:"+testCase+testCase, "first", "second"))
	assert.Contains(t, runCommand(t, newCommand(t, "test", config), ""), "succeeded")
	assert.NoFileExists(t, store)
}

func TestReloadedResourceKeepsItsModel(t *testing.T) {
	store := filepath.Join(t.TempDir(), "models.db")
	formatResource := func(result string) string {
		return fmt.Sprintf("processor_resources: [{label: model, evidence: {result: %s, state: {path: %q, interval: 1h}}}]", result, store)
	}
	resource := writeFile(t, "resource.yaml", formatResource("before"))
	config := writeFile(t, "config.yaml", `
http: {enabled: false}
input: {generate: {interval: 5ms, mapping: 'root = {"x": counter(), "t": 1}'}}
pipeline: {processors: [resource: model]}`)
	process := startProcess(t, newCommand(t, "run", "-w", "-r", resource, config))
	process.waitForOutput(`"scored"`, 1)
	require.NoError(t, os.WriteFile(resource, []byte(formatResource("after")), 0o600))
	process.waitForOutput(`"after":{`, 1)
	require.NoError(t, process.interrupt())
	assert.Equal(t, 1, strings.Count(process.output(), `"n":0,`))
	assert.NotContains(t, process.output(), "level=error")
}
