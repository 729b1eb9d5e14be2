package examples

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"
	"gopkg.in/yaml.v3"
)

func parseYAML(t *testing.T, text string) gjson.Result {
	var tree any
	require.NoError(t, yaml.Unmarshal([]byte(text), &tree))
	encoded, err := json.Marshal(tree)
	require.NoError(t, err)
	return gjson.ParseBytes(encoded)
}

// readManifest returns the manifest's pipeline config and pod spec.
func readManifest(t *testing.T) (pipeline string, pod gjson.Result) {
	byKind := map[string]gjson.Result{}
	for text := range strings.SplitSeq(readFile(t, getDeployPath("kubernetes.yaml")), "\n---\n") {
		object := parseYAML(t, text)
		byKind[object.Get("kind").String()] = object
	}
	return byKind["ConfigMap"].Get(`data.pipeline\.yaml`).String(), byKind["StatefulSet"].Get("spec.template.spec")
}

// startManifestPipeline runs the pod's pipeline, on loopback.
func startManifestPipeline(t *testing.T, cluster *kafkaCluster) *process {
	config, _ := readManifest(t)
	path := writeTempFile(t, "pipeline.yaml", replaceText(t, config, "0.0.0.0:4195", "${HTTP_ADDRESS}"))
	return startPipeline(t, path, "KAFKA_BROKER="+cluster.address, "POD_NAME=connect-evidence-0")
}

func produceReadings(cluster *kafkaCluster, lines string) {
	var records []*kgo.Record
	for line := range strings.Lines(lines) {
		records = append(records, &kgo.Record{Topic: "readings", Key: []byte("a"), Value: []byte(line)})
	}
	cluster.produce(records...)
}

func TestManifestPipelineAnswersProbesAndSavesOnTermination(t *testing.T) {
	t.Parallel()
	config, pod := readManifest(t)
	shutdownTimeout, err := time.ParseDuration(parseYAML(t, config).Get("shutdown_timeout").String())
	require.NoError(t, err)
	assert.Greater(t, pod.Get("terminationGracePeriodSeconds").Float(), shutdownTimeout.Seconds())
	assert.Equal(t, "metadata.name", pod.Get(`containers.0.env.#(name=="POD_NAME").valueFrom.fieldRef.fieldPath`).String())

	cluster := startKafka(t)
	pipeline := startManifestPipeline(t, cluster)
	pipeline.waitForStatus(pod.Get("containers.0.readinessProbe.httpGet.path").String(), http.StatusOK)
	pipeline.waitForStatus(pod.Get("containers.0.livenessProbe.httpGet.path").String(), http.StatusOK)
	produceReadings(cluster, "not JSON\n"+formatReadings(0, 50))
	cluster.consume("readings-scored", 50)
	assert.Equal(t, "not JSON\n", string(cluster.consume("readings-dead", 1)[0].Value))
	require.Zero(t, pipeline.stop(syscall.SIGTERM))

	startManifestPipeline(t, cluster)
	produceReadings(cluster, formatReadings(50, 51))
	next := cluster.consume("readings-scored", 51)[50].Value
	assert.Equal(t, `[50,"scored",50]`, gjson.GetBytes(next, "[id,evidence.status,evidence.n]").Raw)
}

func TestManifestMatchesTheKubernetesSchema(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	newValidateCommand := func(path string) *exec.Cmd {
		return exec.Command("kubernetes-validate", "--strict", "--kubernetes-version", "1.35", path)
	}
	path := getDeployPath("kubernetes.yaml")
	assert.Equal(t, 3, strings.Count(runCommand(t, newValidateCommand(path), ""), " passed "))

	misspelled := writeTempFile(t, "misspelled.yaml", replaceText(t, readFile(t, path), "livenessProbe", "liveProbe"))
	output, err := newValidateCommand(misspelled).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "liveProbe")
}
