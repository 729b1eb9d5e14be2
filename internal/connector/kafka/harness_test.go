package kafka_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// pipeline is a running stream. Its `sink` output keeps what it accepts.
type pipeline struct {
	t       *testing.T
	stream  *service.Stream
	onWrite func(context.Context, service.MessageBatch) error // may be nil

	mu       sync.Mutex
	accepted []*service.Message
	log      strings.Builder
	gauges   map[string]int64
}

func newEnvironment(t *testing.T) *service.Environment {
	env := service.NewEnvironment()
	require.NoError(t, kafka.Register(env))
	return env
}

// sinkConfig returns the config of a stream from a redpanda input to the sink.
func sinkConfig(c *kafkatest.Cluster, fields string, args ...any) string {
	return "input: " + inputYAML(c, fields, args...) + "\noutput: {sink: {}}\n"
}

func inputYAML(c *kafkatest.Cluster, fields string, args ...any) string {
	return fmt.Sprintf("{redpanda: {seed_brokers: [%q], commit_period: 100ms, heartbeat_interval: 200ms, topic_lag_refresh_period: 100ms, %s}}",
		c.Address, fmt.Sprintf(fields, args...))
}

func outputYAML(c *kafkatest.Cluster, fields string, args ...any) string {
	return fmt.Sprintf("{redpanda: {seed_brokers: [%q], %s}}", c.Address, fmt.Sprintf(fields, args...))
}

func startPipeline(t *testing.T, config string) *pipeline {
	return startPipelineWithOutput(t, config, nil)
}

func startPipelineWithOutput(t *testing.T, config string, onWrite func(context.Context, service.MessageBatch) error) *pipeline {
	p := &pipeline{t: t, onWrite: onWrite, gauges: map[string]int64{}}
	env, spec := newEnvironment(t), service.NewConfigSpec()
	require.NoError(t, env.RegisterBatchOutput("sink", spec, func(*service.ParsedConfig, *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
		return p, service.BatchPolicy{}, 64, nil
	}))
	require.NoError(t, env.RegisterMetricsExporter("gauges", spec, func(*service.ParsedConfig, *service.Logger) (service.MetricsExporter, error) {
		return p, nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(config+"\nmetrics: {gauges: {}}"))
	builder.SetLogger(slog.New(slog.NewTextHandler(p, nil)))
	var err error
	p.stream, err = builder.Build()
	require.NoError(t, err)
	go func() { _ = p.stream.Run(context.Background()) }()
	t.Cleanup(func() {
		_ = p.stream.StopWithin(3 * time.Second)
		if t.Failed() {
			t.Log(strings.Join(p.findLogLines(""), "\n"))
		}
	})
	return p
}

func (p *pipeline) stop() { require.NoError(p.t, p.stream.StopWithin(kafkatest.DefaultTimeout)) }

func (p *pipeline) Connect(context.Context) error { return nil }

func (p *pipeline) Close(context.Context) error { return nil }

func (p *pipeline) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	var nackErr error
	if p.onWrite != nil {
		nackErr = p.onWrite(ctx, batch)
	}
	if nackErr == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.accepted = append(p.accepted, batch...)
	}
	return nackErr
}

func (p *pipeline) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(line)
}

type metric func(int64)

func (metric) Incr(int64)    {}
func (metric) Timing(int64)  {}
func (m metric) Set(v int64) { m(v) }

func (p *pipeline) NewCounterCtor(string, ...string) service.MetricsExporterCounterCtor {
	return func(...string) service.MetricsExporterCounter { return metric(nil) }
}

func (p *pipeline) NewTimerCtor(string, ...string) service.MetricsExporterTimerCtor {
	return func(...string) service.MetricsExporterTimer { return metric(nil) }
}

func (p *pipeline) NewGaugeCtor(name string, _ ...string) service.MetricsExporterGaugeCtor {
	return func(labels ...string) service.MetricsExporterGauge {
		return metric(func(v int64) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.gauges[name+" "+labels[len(labels)-1]] = v
		})
	}
}

func (p *pipeline) waitUntil(what string, condition func() bool) {
	p.t.Helper()
	require.Eventually(p.t, condition, kafkatest.DefaultTimeout, 10*time.Millisecond, what)
}

// waitForGauge waits for the gauge that has this name and last label.
func (p *pipeline) waitForGauge(name string, expected int64) {
	p.t.Helper()
	p.waitUntil(name, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		actual, ok := p.gauges[name]
		return ok && actual == expected
	})
}

func (p *pipeline) messages() []*service.Message {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.accepted)
}

func (p *pipeline) waitForMessages(n int) []*service.Message {
	p.t.Helper()
	p.waitUntil(fmt.Sprint(n, " messages"), func() bool { return len(p.messages()) >= n })
	return p.messages()
}

func (p *pipeline) findLogLines(text string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(strings.Split(p.log.String(), "\n"), func(line string) bool { return !strings.Contains(line, text) })
}

func (p *pipeline) waitForLog(text string) {
	p.t.Helper()
	p.waitUntil("a log line with "+text, func() bool { return len(p.findLogLines(text)) > 0 })
}

// generateNumberedRecords returns records whose values count from first, spread over keys and partitions.
func generateNumberedRecords(first, n, partitions int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		key := (first + i) % (3 * partitions)
		records[i] = &kgo.Record{Key: fmt.Append(nil, "key", key), Value: fmt.Append(nil, first+i), Partition: int32(key % partitions)}
	}
	return records
}

func generateNumbers(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strconv.Itoa(i)
	}
	return texts
}

func bodiesOf(messages []*service.Message) []string {
	texts := make([]string, len(messages))
	for i, msg := range messages {
		body, _ := msg.AsBytes()
		texts[i] = string(body)
	}
	return texts
}

func valuesOf(records []*kgo.Record) []string {
	texts := make([]string, len(records))
	for i, r := range records {
		texts[i] = string(r.Value)
	}
	return texts
}

// requireSameElements compares without regard to order, and faster than ElementsMatch.
func requireSameElements(t *testing.T, expected, actual []string) {
	t.Helper()
	require.Equal(t, slices.Sorted(slices.Values(expected)), slices.Sorted(slices.Values(actual)))
}
