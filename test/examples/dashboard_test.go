package examples

import (
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// startBandsPipeline feeds the example three hosts. web-1 stays near −5, web-2 near 100, and web-3 is not chosen.
func startBandsPipeline(t *testing.T) *process {
	pipeline := startPipeline(t, getExamplePath("bands.yaml"))
	lines := []string{"not JSON"}
	for round := range roundCount {
		for i, level := range []float64{-5, 100, 7} {
			value := level + math.Sin(float64(round*round))/10
			lines = append(lines, fmt.Sprintf(`{"host":"web-%d","time":%d,"value":%g}`, i+1, startTime+60*round, value))
		}
	}
	require.Equal(t, http.StatusOK, postBody(t, pipeline.url+"/readings", strings.Join(lines, "\n")))
	return pipeline
}

func TestBandsExampleExportsOnlyChosenKeys(t *testing.T) {
	t.Parallel()
	pipeline := startBandsPipeline(t)
	lines := pipeline.waitForLines(1 + 3*roundCount)
	for _, line := range lines[1:] {
		require.True(t, line.Get("evidence.status").Exists(), line.Raw)
	}
	_, metrics := fetchURL(pipeline.url + "/metrics")
	assert.Equal(t, 2*4*2, strings.Count(metrics, "\nevidence_band{"), "keys × lines × parts")
	assert.NotContains(t, metrics, "web-3")
	lower := lines[len(lines)-3].Get("evidence.lower").Float()
	assert.Regexp(t, fmt.Sprintf(`\nevidence_band\{key="web-1",.*line="lower",part="negative".*\} %v\n`, -lower), metrics)
	assert.Equal(t, 1, strings.Count(pipeline.readLog(), "level=error"), "only the invalid line is logged")
}

func startPrometheus(t *testing.T, pipelines ...*process) *process {
	var targets []string
	for _, pipeline := range pipelines {
		targets = append(targets, strings.TrimPrefix(pipeline.url, "http://"))
	}
	config := writeTempFile(t, "prometheus.yml", fmt.Sprintf(
		"scrape_configs: [{job_name: evidence, scrape_interval: 1s, static_configs: [{targets: ['%s']}]}]", strings.Join(targets, "', '")))
	address := findFreeAddress(t)
	server := startProcess(t, exec.Command("prometheus", "--config.file="+config, "--web.listen-address="+address, "--storage.tsdb.path="+t.TempDir()))
	server.url = "http://" + address
	server.waitForStatus("/-/ready", http.StatusOK)
	return server
}

// keyLimitAndSilenceConfig yields an untracked message and a silence event.
const keyLimitAndSilenceConfig = `
http: {address: '${HTTP_ADDRESS}'}
input:
  broker:
    inputs:
      - generate: {count: 10, batch_size: 10, mapping: 'root = {"key": counter() % 2, "x": 1, "t": 1}'}
      - evidence_events: {processor: model}
pipeline:
  processors:
    - label: model
      evidence: {key: this.key, max_keys: 1, alerts: {missing_after: 1s}}
output: {drop: {}}`

// A query with a misspelled metric or label is valid and empty, so each must return numbers.
func TestDashboardQueriesReturnData(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	cluster := startKafka(t)
	// The Avro example is idle, in a cluster of its own, so it never contacts this URL.
	avroPipeline := startPipeline(t, getExamplePath("avro.yaml"), "KAFKA_BROKER="+startKafka(t).address, "SCHEMA_REGISTRY_URL=http://"+findFreeAddress(t))
	prometheus := startPrometheus(t, startManifestPipeline(t, cluster), startBandsPipeline(t), avroPipeline,
		startPipeline(t, writeTempFile(t, "limits.yaml", keyLimitAndSilenceConfig)))
	variables := strings.NewReplacer("$job", "evidence", "$__rate_interval", "1m")
	runQuery := func(expression string) gjson.Result {
		status, body := fetchURL(prometheus.url + "/api/v1/query?query=" + url.QueryEscape(variables.Replace(expression)))
		require.Equal(t, http.StatusOK, status, "%s: %s", expression, body)
		return gjson.Get(body, "data.result")
	}

	dashboard := readFile(t, getDeployPath("grafana_dashboard.json"))
	require.True(t, gjson.Valid(dashboard))
	expressions := gjson.Get(dashboard, "panels.#.targets.#.expr|@flatten").Array()
	require.Greater(t, len(expressions), 10)
	for _, expression := range expressions {
		prometheus.waitUntil("there is a result for "+expression.String(), func() bool {
			produceReadings(cluster, "not JSON\n"+formatReadings(0, 10)) // rates need traffic between scrapes
			return runQuery(expression.String()).Get(`#(value.1!="NaN")`).Exists()
		})
	}

	band := gjson.Get(dashboard, `panels.#(title=="Bands of chosen keys").targets.0.expr`).String()
	actual := map[string]float64{}
	for _, series := range runQuery(band).Array() {
		actual[series.Get("metric.key").String()+" "+series.Get("metric.line").String()] = series.Get("value.1").Float()
	}
	assert.InDeltaMapValues(t, map[string]float64{
		"web-1 value": -5, "web-1 prediction": -5, "web-1 lower": -5, "web-1 upper": -5,
		"web-2 value": 100, "web-2 prediction": 100, "web-2 lower": 100, "web-2 upper": 100,
	}, actual, 1)
	assert.Less(t, actual["web-1 lower"], actual["web-1 upper"])
}
