package coreinput

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// proxyName names the components through which a wrapped input reaches the pipeline's resources.
const proxyName = "pipeline_proxy"

// wrappedInputs maps IDs to open inputs. A metrics exporter gets nothing but its config, so it can
// find its input in no other way.
var wrappedInputs sync.Map

func registerProxies(env *service.Environment) error {
	spec := service.NewConfigSpec().Field(service.NewStringField("id"))
	return errors.Join(
		env.RegisterMetricsExporter(proxyName, spec, func(conf *service.ParsedConfig, _ *service.Logger) (service.MetricsExporter, error) {
			return newProxy(conf, "")
		}),
		env.RegisterRateLimit(proxyName, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.RateLimit, error) {
			return newProxy(conf, res.Label())
		}),
		env.RegisterCache(proxyName, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.Cache, error) {
			return newProxy(conf, res.Label())
		}),
	)
}

// proxy forwards to the pipeline's metrics exporter, or to its rate limit or cache of that label.
type proxy struct {
	input *wrappedInput
	label string
}

func newProxy(conf *service.ParsedConfig, label string) (*proxy, error) {
	id, _ := conf.FieldString("id")
	input, ok := wrappedInputs.Load(id)
	if !ok {
		return nil, fmt.Errorf("no wrapped input has the id %q", id)
	}
	return &proxy{input.(*wrappedInput), label}, nil
}

func (p *proxy) Close(context.Context) error { return nil }

func (p *proxy) Access(ctx context.Context) (wait time.Duration, err error) {
	accessErr := p.input.resources.AccessRateLimit(ctx, p.label, func(limit service.RateLimit) { wait, err = limit.Access(ctx) })
	return wait, errors.Join(accessErr, err)
}

func (p *proxy) Set(ctx context.Context, key string, value []byte, ttl *time.Duration) (err error) {
	accessErr := p.input.resources.AccessCache(ctx, p.label, func(cache service.Cache) { err = cache.Set(ctx, key, value, ttl) })
	return errors.Join(accessErr, err)
}

// socket_server, the only wrapped input with a cache, calls none of these.

func (p *proxy) Get(context.Context, string) ([]byte, error) { return nil, errors.ErrUnsupported }
func (p *proxy) Delete(context.Context, string) error        { return errors.ErrUnsupported }
func (p *proxy) Add(context.Context, string, []byte, *time.Duration) error {
	return errors.ErrUnsupported
}

// metricFunc is a counter, a timer or a gauge.
type metricFunc func(value int64)

func (f metricFunc) Incr(count int64)   { f(count) }
func (f metricFunc) Timing(delta int64) { f(delta) }
func (f metricFunc) Set(value int64)    { f(value) }

// NewCounterCtor turns the connection counters into the input's status. Benthos keeps those, and
// input_received, for the wrapper too. The only labels are the inner input's name and path.
func (p *proxy) NewCounterCtor(name string, _ ...string) service.MetricsExporterCounterCtor {
	var increment metricFunc
	switch name {
	case "input_connection_up", "input_connection_lost":
		increment = func(int64) { p.input.setConnected(name == "input_connection_up") }
	case "input_received":
		increment = func(int64) {}
	default:
		counter := p.input.resources.Metrics().NewCounter(name)
		increment = func(count int64) { counter.Incr(count) }
	}
	return func(...string) service.MetricsExporterCounter { return increment }
}

func (p *proxy) NewTimerCtor(name string, _ ...string) service.MetricsExporterTimerCtor {
	record := metricFunc(func(int64) {})
	if name != "input_latency_ns" {
		timer := p.input.resources.Metrics().NewTimer(name)
		record = func(delta int64) { timer.Timing(delta) }
	}
	return func(...string) service.MetricsExporterTimer { return record }
}

func (p *proxy) NewGaugeCtor(name string, _ ...string) service.MetricsExporterGaugeCtor {
	gauge := p.input.resources.Metrics().NewGauge(name)
	return func(...string) service.MetricsExporterGauge {
		return metricFunc(func(value int64) { gauge.Set(value) })
	}
}

// logProxy forwards a wrapped input's log to the wrapper's logger, which has the right label and path.
type logProxy struct{ logger *service.Logger }

func (logProxy) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (l logProxy) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l logProxy) WithGroup(string) slog.Handler                  { return l }

func (l logProxy) Handle(_ context.Context, record slog.Record) error {
	switch {
	case record.Level >= slog.LevelError:
		l.logger.Error(record.Message)
	case record.Level >= slog.LevelWarn:
		l.logger.Warn(record.Message)
	case !strings.HasSuffix(record.Message, " is now active"): // logged for the wrapper too
		l.logger.Info(record.Message)
	}
	return nil
}
