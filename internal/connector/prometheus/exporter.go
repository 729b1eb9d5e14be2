// Package prometheus is the `prometheus` metrics exporter, with Redpanda Connect's field names.
package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/connector/configlint"
)

// Register adds the exporter to env. In the global environment it becomes Benthos's default.
func Register(env *service.Environment) error {
	return env.RegisterMetricsExporter("prometheus", configlint.AddRule("prometheus", newSpec, parseTiming), func(conf *service.ParsedConfig, log *service.Logger) (service.MetricsExporter, error) {
		return newExporter(conf, log)
	})
}

func newSpec() *service.ConfigSpec {
	objective := func(quantile, rankError float64) any { return map[string]any{"quantile": quantile, "error": rankError} }
	return service.NewConfigSpec().
		Stable().
		Summary("Serves metrics for Prometheus at `/metrics` and `/stats`.").
		Fields(
			service.NewBoolField("use_histogram_timing").
				Description("Exports timings as histograms in seconds, instead of summaries in nanoseconds.").
				Default(false).Advanced(),
			service.NewBoolField("histogram_timing_seconds_suffix").
				Description("With `use_histogram_timing`, replaces the suffix `_ns` of a timing's name with `_seconds`.").
				Default(false).Advanced(),
			service.NewFloatListField("histogram_buckets").
				Description("The histograms' upper bounds, in seconds. An empty list selects Prometheus's default buckets.").
				Default([]any{}).Advanced(),
			service.NewObjectListField("summary_quantiles_objectives",
				service.NewFloatField("quantile").Description("From 0 to 1.").Default(0.0),
				service.NewFloatField("error").Description("The allowed error of the quantile's rank.").Default(0.0),
			).Description("The quantiles that summaries report. They are estimated from a random sample of about 1,000 timings per scrape; the count and sum are exact.").
				Default([]any{objective(0.5, 0.05), objective(0.9, 0.01), objective(0.99, 0.001)}).Advanced(),
			service.NewBoolField("add_process_metrics").
				Description("Adds the process's CPU time, memory and open files.").
				Default(false).Advanced(),
			service.NewBoolField("add_go_metrics").
				Description("Adds the Go runtime's metrics.").
				Default(false).Advanced(),
			service.NewURLField("push_url").
				Description("The URL of a Pushgateway that receives the metrics at shutdown.").
				Optional().Advanced(),
			service.NewDurationField("push_interval").
				Description("The interval between additional pushes.").
				Optional().Advanced(),
			service.NewStringField("push_job_name").
				Description("The `job` label of pushed metrics.").
				Default("benthos_push").Advanced(),
			service.NewObjectField("push_basic_auth",
				service.NewStringField("username").Description("The username.").Default(""),
				service.NewStringField("password").Description("The password.").Default("").Secret(),
			).Description("Credentials for the Pushgateway.").Advanced(),
			service.NewStringField("file_output_path").
				Description("The path of a file to which the metrics are written at shutdown.").
				Default("").Advanced(),
		)
}

type exporter struct {
	*metricRegistry
	pusher     *pusher // nil without push_url
	outputPath string
}

func newExporter(conf *service.ParsedConfig, log *service.Logger) (*exporter, error) {
	timing, err := parseTiming(conf)
	if err != nil {
		return nil, err
	}
	e := &exporter{metricRegistry: newMetricRegistry(timing, log)}
	for field, collector := range map[string]prometheus.Collector{
		"add_process_metrics": collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		"add_go_metrics":      collectors.NewGoCollector(),
	} {
		enabled, err := conf.FieldBool(field)
		if err == nil && enabled {
			err = e.registry.Register(collector)
		}
		if err != nil {
			return nil, err
		}
	}
	e.outputPath, err = conf.FieldString("file_output_path")
	if err != nil {
		return nil, err
	}
	e.pusher, err = startPusher(conf, e.registry, log)
	return e, err
}

// timingConfig selects histograms if buckets is not nil, and summaries otherwise.
type timingConfig struct {
	secondsSuffix bool
	buckets       []float64
	objectives    map[float64]float64
}

// parseTiming rejects the values on which the client library would panic.
func parseTiming(conf *service.ParsedConfig) (timingConfig, error) {
	histograms, err1 := conf.FieldBool("use_histogram_timing")
	buckets, err2 := conf.FieldFloatList("histogram_buckets")
	objectives, err3 := conf.FieldObjectList("summary_quantiles_objectives")
	secondsSuffix, err4 := conf.FieldBool("histogram_timing_seconds_suffix")
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return timingConfig{}, err
	}
	if histograms {
		if len(buckets) == 0 {
			buckets = prometheus.DefBuckets
		}
		return timingConfig{secondsSuffix: secondsSuffix, buckets: slices.Compact(slices.Sorted(slices.Values(buckets)))}, nil
	}
	t := timingConfig{objectives: map[float64]float64{}}
	for _, objective := range objectives {
		quantile, err1 := objective.FieldFloat("quantile")
		rankError, err2 := objective.FieldFloat("error")
		if err := errors.Join(err1, err2); err != nil {
			return timingConfig{}, err
		}
		if quantile < 0 || quantile > 1 || rankError < 0 || rankError > 1 {
			return timingConfig{}, fmt.Errorf("summary_quantiles_objectives: quantile %v and error %v must be from 0 to 1", quantile, rankError)
		}
		t.objectives[quantile] = rankError
	}
	return t, nil
}

// HandlerFunc returns the handler of /metrics.
func (e *exporter) HandlerFunc() http.HandlerFunc {
	return promhttp.HandlerFor(e.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Timeout: time.Minute}).ServeHTTP
}

func (e *exporter) Close(context.Context) error {
	if e.pusher != nil {
		e.pusher.close()
	}
	if e.outputPath == "" {
		return nil
	}
	return prometheus.WriteToTextfile(e.outputPath, e.registry)
}
