package prometheus

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func buildExporter(t testing.TB, config string) (*exporter, error) {
	conf, err := newSpec().ParseYAML(config, nil)
	require.NoError(t, err)
	return newExporter(conf, service.MockResources().Logger())
}

func mustBuildExporter(t testing.TB, config string) *exporter {
	e, err := buildExporter(t, config)
	require.NoError(t, err)
	return e
}

func scrapeMetrics(e *exporter) string {
	response := httptest.NewRecorder()
	e.HandlerFunc()(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func TestComponentsShareAFamily(t *testing.T) {
	e := mustBuildExporter(t, "add_go_metrics: true")
	e.NewCounterCtor("sent", "path")("a").Incr(2)
	e.NewCounterCtor("sent", "path")("a").Incr(3)
	e.NewCounterCtor("sent", "path")("b").Incr(1)
	e.NewGaugeCtor("ratio")().(gauge).SetFloat64(0.25)
	e.NewTimerCtor("latency_ns")().Timing(40)

	assert.Subset(t, strings.Split(scrapeMetrics(e), "\n"), []string{
		`sent{path="a"} 5`, `sent{path="b"} 1`, `ratio 0.25`, `latency_ns{quantile="0.99"} 40`, `latency_ns_count 1`, "# TYPE go_goroutines gauge",
	})
}

func TestHistogramsAreInSeconds(t *testing.T) {
	e := mustBuildExporter(t, "{use_histogram_timing: true, histogram_buckets: [2, 1, 1]}")
	e.NewTimerCtor("latency")().Timing(1.5e9)
	assert.Subset(t, strings.Split(scrapeMetrics(e), "\n"), []string{`latency_bucket{le="1"} 0`, `latency_bucket{le="2"} 1`, `latency_sum 1.5`})
}

func TestSecondsSuffixRenamesOnlyHistograms(t *testing.T) {
	for config, expected := range map[string]string{
		"{use_histogram_timing: true, histogram_timing_seconds_suffix: true}": "latency_seconds_sum 1.5",
		"{use_histogram_timing: true}":                                        "latency_ns_sum 1.5",
		"{histogram_timing_seconds_suffix: true}":                             "latency_ns_sum 1.5e+09",
	} {
		e := mustBuildExporter(t, config)
		e.NewTimerCtor("latency_ns")().Timing(1.5e9)
		e.NewTimerCtor("custom")().Timing(1)
		assert.Subset(t, strings.Split(scrapeMetrics(e), "\n"), []string{expected, "custom_count 1"}, config)
	}
}

func TestSampledSummaryHasExactTotalsAndApproximateQuantiles(t *testing.T) {
	const n = 200_000
	timer := mustBuildExporter(t, "{}").NewTimerCtor("latency_ns")().(*summary)
	for i := range int64(n) {
		timer.Timing(i % 1000)
	}
	var actual dto.Metric
	require.NoError(t, timer.Write(&actual))
	assert.EqualValues(t, n, actual.Summary.GetSampleCount())
	assert.Equal(t, n*499.5, actual.Summary.GetSampleSum())
	assert.InDelta(t, 900, actual.Summary.Quantile[1].GetValue(), 50)
}

func TestInvalidMetricsDoNotAffectOthers(t *testing.T) {
	e := mustBuildExporter(t, "{}")
	sent := e.NewCounterCtor("sent", "path")
	sent("a").Incr(1)
	sent("a").Incr(-5)
	sent("\xff").Incr(1)
	sent("one", "too many").Incr(1)
	e.NewGaugeCtor("sent", "path")("a").Set(9)
	e.NewCounterCtor("sent", "other")("a").Incr(9)
	e.NewTimerCtor("timed", "quantile")("a").Timing(9)
	e.NewTimerCtor("")().Timing(9)

	assert.Equal(t, "# HELP sent A Benthos counter.\n# TYPE sent counter\nsent{path=\"a\"} 1\nsent{path=\"\uFFFD\"} 1\n", scrapeMetrics(e))
}

func TestQuantileOutOfRangeIsRejected(t *testing.T) {
	_, err := buildExporter(t, "summary_quantiles_objectives: [{quantile: 99, error: 0.1}]")
	assert.ErrorContains(t, err, "must be from 0 to 1")
}

func TestShutdownPushesAndWritesTheFile(t *testing.T) {
	pushed := make(chan string, 1)
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		pushed <- strings.Join([]string{r.URL.Path, user, password, string(body)}, " ")
	}))
	defer gateway.Close()
	file := filepath.Join(t.TempDir(), "metrics.prom")
	e := mustBuildExporter(t, "{push_url: '"+gateway.URL+"', push_job_name: j, push_basic_auth: {username: u, password: p}, file_output_path: '"+file+"'}")
	e.NewCounterCtor("sent")().Incr(3)
	require.NoError(t, e.Close(t.Context()))

	assert.Regexp(t, `(?s)^/metrics/job/j u p .*sent`, <-pushed)
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, string(written), "sent 3\n")
}

func BenchmarkTiming(b *testing.B) {
	timer := mustBuildExporter(b, "{}").NewTimerCtor("latency_ns")()
	for i := int64(0); b.Loop(); i++ {
		timer.Timing(i % 1000)
	}
}
