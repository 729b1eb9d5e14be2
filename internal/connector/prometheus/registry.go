package prometheus

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// metricRegistry maps Benthos metrics to Prometheus metric families. Several components request
// the same name, and all of them must get the same family.
type metricRegistry struct {
	registry *prometheus.Registry
	timing   timingConfig
	log      *service.Logger

	mu       sync.Mutex
	families map[string]family // by name
}

type family struct {
	collector prometheus.Collector
	labels    []string
}

func newMetricRegistry(timing timingConfig, log *service.Logger) *metricRegistry {
	return &metricRegistry{registry: prometheus.NewRegistry(), timing: timing, log: log, families: map[string]family{}}
}

// vector is a family of metrics of type M.
type vector[M any] interface {
	prometheus.Collector
	GetMetricWithLabelValues(...string) (M, error)
}

// registerFamily returns the family that is registered under name. If there is none, it registers candidate.
func registerFamily[V prometheus.Collector](r *metricRegistry, name string, labels []string, candidate V) (V, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	existing, ok := r.families[name]
	if !ok {
		if err := r.registry.Register(candidate); err != nil {
			return candidate, err
		}
		r.families[name] = family{candidate, labels}
		return candidate, nil
	}
	collector, ok := existing.collector.(V)
	if !ok {
		return candidate, errors.New("the name is registered with another metric type")
	}
	if !slices.Equal(existing.labels, labels) {
		return candidate, fmt.Errorf("labels are %v, but the name is registered with %v", labels, existing.labels)
	}
	return collector, nil
}

// newMetricLookup returns a function that finds a metric by its label values, or returns fallback
// if they are invalid. A family that cannot be registered is logged and not exported.
func newMetricLookup[M any, V vector[M]](r *metricRegistry, name string, labels []string, candidate V, fallback M) func([]string) M {
	metrics, err := registerFamily(r, name, labels, candidate)
	if err != nil {
		r.log.Errorf("Metric %q is not exported: %v", name, err)
	}
	return func(values []string) M {
		metric, err := metrics.GetMetricWithLabelValues(values...)
		if err != nil {
			metric, err = metrics.GetMetricWithLabelValues(replaceInvalidUTF8(values)...)
		}
		if err != nil {
			return fallback
		}
		return metric
	}
}

func replaceInvalidUTF8(values []string) []string {
	valid := make([]string, len(values))
	for i, value := range values {
		valid[i] = strings.ToValidUTF8(value, "\uFFFD")
	}
	return valid
}

func (r *metricRegistry) NewCounterCtor(name string, labels ...string) service.MetricsExporterCounterCtor {
	opts := prometheus.CounterOpts{Name: name, Help: "A Benthos counter."}
	lookup := newMetricLookup(r, name, labels, prometheus.NewCounterVec(opts, labels), prometheus.NewCounter(opts))
	return func(values ...string) service.MetricsExporterCounter { return counter{lookup(values)} }
}

func (r *metricRegistry) NewGaugeCtor(name string, labels ...string) service.MetricsExporterGaugeCtor {
	opts := prometheus.GaugeOpts{Name: name, Help: "A Benthos gauge."}
	lookup := newMetricLookup(r, name, labels, prometheus.NewGaugeVec(opts, labels), prometheus.NewGauge(opts))
	return func(values ...string) service.MetricsExporterGauge { return gauge{lookup(values)} }
}

func (r *metricRegistry) NewTimerCtor(name string, labels ...string) service.MetricsExporterTimerCtor {
	// The client library panics on the labels that it reserves.
	if slices.Contains(labels, "le") || slices.Contains(labels, "quantile") {
		r.log.Errorf("Metric %q is not exported: the labels le and quantile are reserved in a timing", name)
		return func(...string) service.MetricsExporterTimer { return histogram{noopObserver} }
	}
	if r.timing.buckets == nil {
		lookup := newMetricLookup(r, name, labels, newSummaryVec(name, labels, r.timing.objectives), new(summary))
		return func(values ...string) service.MetricsExporterTimer { return lookup(values) }
	}
	if stem, ok := strings.CutSuffix(name, "_ns"); ok && r.timing.secondsSuffix {
		name = stem + "_seconds"
	}
	opts := prometheus.HistogramOpts{Name: name, Help: "A Benthos timing, in seconds.", Buckets: r.timing.buckets}
	lookup := newMetricLookup(r, name, labels, prometheus.NewHistogramVec(opts, labels), noopObserver)
	return func(values ...string) service.MetricsExporterTimer { return histogram{lookup(values)} }
}

var noopObserver prometheus.Observer = prometheus.ObserverFunc(func(float64) {})

type counter struct{ prometheus.Counter }

func (c counter) Incr(n int64) { c.IncrFloat64(float64(n)) }

func (c counter) IncrFloat64(n float64) {
	if n > 0 { // Add panics on a negative number, which the `metric` processor can pass on
		c.Add(n)
	}
}

type gauge struct{ inner prometheus.Gauge }

func (g gauge) Set(v int64) { g.inner.Set(float64(v)) }

func (g gauge) SetFloat64(v float64) { g.inner.Set(v) }

type histogram struct{ prometheus.Observer }

func (h histogram) Timing(nanoseconds int64) { h.Observe(time.Duration(nanoseconds).Seconds()) }
