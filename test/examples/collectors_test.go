package examples

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	startTime  = 1704067200
	roundCount = 60
)

func compressText(t *testing.T, text string) string {
	var compressed strings.Builder
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return compressed.String()
}

// requirePredictions checks the set of series, and the last prediction of each.
func requirePredictions(t *testing.T, lines []gjson.Result, expected map[string]float64) {
	actual := map[string]float64{}
	for _, line := range lines {
		actual[line.Get("series").String()] = line.Get("evidence.prediction").Float()
	}
	require.InDeltaMapValues(t, expected, actual, 0.5)
}

func TestTelegrafExample(t *testing.T) {
	t.Parallel()
	pipeline := startPipeline(t, getExamplePath("telegraf.yaml"))
	url := pipeline.url + "/telegraf"
	for round := range roundCount {
		body := fmt.Sprintf(`{"metrics":[
			{"name":"cpu","tags":{"host":"a","cpu":"total"},"timestamp":%[1]d,"fields":{"usage_user":20,"usage_system":5.5}},
			{"name":"cpu","tags":{"host":"b"},"timestamp":%[1]d,"fields":{"usage_user":70,"model":"text","online":true}},
			{"name":"net","tags":{},"timestamp":%[1]d,"fields":{"bytes_sent":%[2]d}}]}`, startTime+10*round, 3000*round)
		require.Equal(t, http.StatusOK, postBody(t, url, compressText(t, body), "Content-Encoding", "gzip"))
	}
	require.Equal(t, http.StatusOK, postBody(t, url, `{"metrics":[]}`))
	require.Equal(t, http.StatusBadRequest, postBody(t, url, "cpu usage_user=1"))
	require.Equal(t, http.StatusOK, postBody(t, url, `{"name":"single","timestamp":1704067200,"fields":{"n":1}}`))
	lines := pipeline.waitForLines(4*roundCount + 1)
	assert.Len(t, lines, 4*roundCount+1)
	requirePredictions(t, lines, map[string]float64{
		`cpu_usage_user{"cpu":"total","host":"a"}`:   20,
		`cpu_usage_system{"cpu":"total","host":"a"}`: 5.5,
		`cpu_usage_user{"host":"b"}`:                 70,
		`net_bytes_sent{}`:                           300, // per second
		`single_n{}`:                                 0,   // warming
	})
}

func TestOTLPExample(t *testing.T) {
	t.Parallel()
	pipeline := startPipeline(t, getExamplePath("otlp.yaml"))
	url := pipeline.url + "/v1/metrics"
	for round := range roundCount {
		body := fmt.Sprintf(`{"resourceMetrics":[
			{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},"scopeMetrics":[{"metrics":[
				{"name":"queue","gauge":{"dataPoints":[
					{"timeUnixNano":"%[1]d000000000","asDouble":2.5,"attributes":[{"key":"shard","value":{"intValue":"1"}}]},
					{"timeUnixNano":"%[1]d000000000","asDouble":"NaN"},
					{"timeUnixNano":"%[1]d000000000","flags":1}]}},
				{"name":"requests","sum":{"isMonotonic":true,"aggregationTemporality":2,"dataPoints":[{"timeUnixNano":"%[1]d000000000","asInt":"%[2]d"}]}},
				{"name":"latency","histogram":{"dataPoints":[{"timeUnixNano":"%[1]d000000000","count":"1"}]}}]}]},
			{"scopeMetrics":[{"metrics":[
				{"name":"orders","sum":{"isMonotonic":true,"aggregationTemporality":1,"dataPoints":[{"timeUnixNano":"%[1]d000000000","asInt":"9"}]}}]}]}]}`,
			startTime+10*round, 400*round)
		require.Equal(t, http.StatusOK, postBody(t, url, body))
	}
	require.Equal(t, http.StatusOK, postBody(t, url, "{}"))
	require.Equal(t, http.StatusBadRequest, postBody(t, url, "\x0a\x00", "Content-Type", "application/x-protobuf"))
	lines := pipeline.waitForLines(3 * roundCount)
	assert.Len(t, lines, 3*roundCount)
	requirePredictions(t, lines, map[string]float64{
		`queue{"service.name":"shop","shard":"1"}`: 2.5,
		`requests{"service.name":"shop"}`:          40, // per second
		`orders{}`:                                 9,
	})
}

func TestOTLPExampleWithTheOpenTelemetrySDK(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	pipeline := startPipeline(t, getExamplePath("otlp.yaml"))
	runCommand(t, exec.Command("python3", "python/otlp_export.py", pipeline.url+"/v1/metrics"), "")
	var actual []string
	for _, line := range pipeline.waitForLines(2) {
		actual = append(actual, fmt.Sprint(line.Get("series"), " ", line.Get("[value,cumulative,evidence.status]")))
	}
	assert.ElementsMatch(t, []string{
		`temperature{"room":"cellar","service.name":"shop"} [-1.5,false,"warming"]`,
		`requests{"service.name":"shop","status":"200"} [7,true,"warming"]`,
	}, actual)
}
