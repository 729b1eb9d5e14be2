package kafka_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReloadedResourceContinuesFromUnsavedState(t *testing.T) {
	runWithEachStore(t, 2, func(t *testing.T, j *statefulPipeline) {
		records := generateReadings(600, 4, 2)
		resourceFile := writeTempFile(t, "")
		writeResource := func(interval string) {
			stateFields := strings.Replace(j.state, "200ms", interval, 1)
			resource := fmt.Sprintf("processor_resources: [{label: model, evidence: {key: this.key, state: {%s}}}]", stateFields)
			require.NoError(t, os.WriteFile(resourceFile, []byte(resource), 0o600))
		}
		writeResource("1h") // so only the reload saves
		config := strings.Replace(j.configText(), j.pipeline(", state: {"+j.state+"}"), "{resource: model}", 1)
		p := startCommand(t, newCommand(t, "run", "-w", "--set", "http.enabled=false", "-r", resourceFile, writeTempFile(t, config)))
		j.Produce(j.from, records[:300]...)
		j.waitForOutput(300)

		writeResource("200ms")
		j.WaitForCommitted(j.from, 300)
		j.Produce(j.from, records[300:]...)
		j.WaitForCommitted(j.from, 600)
		p.stop()
		assert.NotContains(t, p.log(), "level=error")
		requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
	})
}

func TestNewGroupStartsWithEmptyStateInFile(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 1), generateReadings(200, 2, 1)
	j.state = fmt.Sprintf("interval: 200ms, path: %q", filepath.Join(t.TempDir(), "state.db"))
	j.run(records)
	p := j.startProcess("input.redpanda.consumer_group=new-" + j.from)
	j.WaitForCommitted("new-"+j.from, len(records))
	p.stop()
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput()[len(records):])
}
