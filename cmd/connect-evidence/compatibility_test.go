package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// universalRow has every field that the first release's docs and Kafka examples read.
const universalRow = `{"x":1,"t":1,"key":"a","metric":"a","site":"a","turbine":"a","time":1700000000,"value":1,"power":1,` +
	`"wind_speed":1,"air_density":1,"energy":1,"seconds":1}`

// readFirstReleaseConfigs returns the frozen configs by name. They must never be edited.
func readFirstReleaseConfigs(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join("testdata", "first-release", "*", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	configs := map[string]string{}
	for _, path := range paths {
		configs[filepath.Base(path)] = completeConfig(readFile(t, path))
	}
	return configs
}

func TestFirstReleaseConfigsLint(t *testing.T) {
	args := []string{"lint", "--skip-env-var-check"}
	for name, config := range readFirstReleaseConfigs(t) {
		args = append(args, writeFile(t, name, config))
	}
	runCommand(t, newCommand(t, args...), "")
}

func TestFirstReleaseConfigsRun(t *testing.T) {
	for name, config := range readFirstReleaseConfigs(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config = strings.ReplaceAll(config, "models.db", filepath.Join(t.TempDir(), "models.db"))
			switch {
			case strings.Contains(config, "example.com"):
				t.Skip("it names a broker that does not exist")
			case strings.Contains(config, "redpanda"):
				runKafkaConfig(t, config)
			default:
				runLocalConfig(t, name, config)
			}
		})
	}
}

func runLocalConfig(t *testing.T, name, config string) {
	config = strings.ReplaceAll(config, "http://127.0.0.1:8080", startAcceptingServer(t))
	isExample := strings.Contains(config, "input:")
	if !isExample {
		config += "\n" + `input: {stdin: {}, processors: [mutation: 'meta = {"load": 1, "watts": 1}']}`
	}
	cmd := newCommand(t, "run", "--set", "http.enabled=false", writeFile(t, name, config))
	cmd.Env = append(cmd.Env, "REJECTED="+filepath.Join(t.TempDir(), "rejected.jsonl"))
	if name == "solar.yaml" {
		cmd.Env = append(cmd.Env, "FILE="+writeFile(t, "solar.csv", "ghi,ac_power\n1,2\n"))
	}
	stdout, stderr, err := captureOutput(cmd, universalRow+"\n")
	require.NoError(t, err, stderr)
	assert.NotContains(t, stdout+stderr, "level=error")
	if isExample {
		assert.Regexp(t, `"(status|prediction|episode)":`, stdout)
	}
}

func runKafkaConfig(t *testing.T, config string) {
	cluster := kafkatest.NewFake(t)
	for _, topic := range []string{"readings", "readings-scored"} {
		cluster.CreateTopic(topic, 1)
	}
	cluster.Produce("readings", &kgo.Record{Key: []byte("a"), Value: []byte(universalRow)})
	path := writeFile(t, "config.yaml", strings.ReplaceAll(config, "localhost:9092", cluster.Address))
	cmd := newCommand(t, "run", "--set", "http.enabled=false", "--set", "input.redpanda.consumer_group=group", "--set", "input.redpanda.commit_period=50ms", path)
	cmd.Env = append(cmd.Env, "KAFKA_BROKER="+cluster.Address, "WEBHOOK_URL="+startAcceptingServer(t))
	process := startProcess(t, cmd)
	cluster.WaitForCommitted("group", 1)
	assert.NoError(t, process.interrupt())
	assert.NotContains(t, process.output(), "level=error")
}

func startAcceptingServer(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	return server.URL
}
