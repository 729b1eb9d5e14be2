package adapter

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

const (
	// eventMetadataKey marks an event, which every evidence processor passes on unchanged.
	eventMetadataKey = "evidence_event"
	maxEventBatch    = 1024
)

func eventsSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Utility").
		Summary("Emits the events of an `evidence` processor that no message carries.").
		Description("These are the alert for a key that is silent past `alerts.missing_after`, and the resolution of an episode whose key is evicted, expires or goes silent. "+
			"An event has the fields `key`, `timestamp` and `last_seen`, and an annotation with the status `event`. "+
			"Its metadata `"+eventMetadataKey+"` is the processor's label, and makes `evidence` pass it on unchanged. A refused event is retried.").
		Field(service.NewStringField("processor").Example("model").
			Description("The `label` of the processor. In streams mode it must be unique among all streams.")).
		Example("Alerts for dead sensors", "Events join the readings on their way to the output.", `
input:
  broker:
    inputs:
      - stdin: {}
      - evidence_events:
          processor: model
pipeline:
  processors:
    - label: model
      evidence:
        key: this.sensor
        alerts:
          missing_after: auto
`)
}

// processorRegistry holds the open evidence processors that have one label.
type processorRegistry struct {
	mu         sync.Mutex
	processors []*Evidence
}

type processorLabel string

func findRegistry(resources *service.Resources, label string) *processorRegistry {
	registry, _ := resources.GetOrSetGeneric(processorLabel(label), new(processorRegistry))
	return registry.(*processorRegistry)
}

func (r *processorRegistry) add(e *Evidence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processors = append(r.processors, e)
}

func (r *processorRegistry) remove(e *Evidence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processors = slices.DeleteFunc(r.processors, func(other *Evidence) bool { return other == e })
}

// find returns the only processor, or nil, and the number that there are.
func (r *processorRegistry) find() (*Evidence, int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.processors) != 1 {
		return nil, len(r.processors)
	}
	return r.processors[0], 1
}

// eventsInput looks its processor up for each read, so they can be built and reloaded in any order.
type eventsInput struct {
	label    string
	registry *processorRegistry

	pending   []keystore.Event
	processor *Evidence // of the pending events
}

func newEventsInput(conf *service.ParsedConfig, resources *service.Resources) (service.BatchInput, error) {
	label, err := conf.FieldString("processor")
	if err != nil {
		return nil, err
	}
	if label == "" {
		return nil, fmt.Errorf("processor must be the label of an evidence processor, not %q", label)
	}
	return delivery.Replay(&eventsInput{label: label, registry: findRegistry(resources, label)}), nil
}

// Connect waits briefly for a processor that is built after the input.
func (in *eventsInput) Connect(ctx context.Context) error {
	const attemptCount, retryInterval = 40, 50 * time.Millisecond
	count := 0
	for range attemptCount {
		_, count = in.registry.find()
		if count == 1 {
			return nil
		}
		if err := sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
	return fmt.Errorf("%d evidence processors have the label %q, expected 1", count, in.label)
}

func (in *eventsInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for len(in.pending) == 0 {
		in.processor, _ = in.registry.find()
		if in.processor == nil {
			return nil, nil, service.ErrNotConnected
		}
		if err := sleep(ctx, computeCheckInterval(in.processor.minSilence())); err != nil {
			return nil, nil, err
		}
		if !in.processor.isClosed() {
			in.pending = in.processor.pollEvents(time.Now())
		}
	}
	events := in.pending[:min(len(in.pending), maxEventBatch)]
	in.pending = in.pending[len(events):]
	return in.buildBatch(events), func(_ context.Context, nackErr error) error {
		for i := 0; i < len(events) && nackErr == nil; i++ {
			events[i].Acknowledge()
		}
		return nil
	}, nil
}

type eventBody struct {
	Key       string    `json:"key"`
	Timestamp time.Time `json:"timestamp"`
	LastSeen  time.Time `json:"last_seen"`
}

func (in *eventsInput) buildBatch(events []keystore.Event) service.MessageBatch {
	batch, results := make(service.MessageBatch, len(events)), make([]Result, len(events))
	now := time.Now()
	for i, event := range events {
		body, _ := json.Marshal(eventBody{Key: event.Key, Timestamp: now.UTC(), LastSeen: event.LastArrival.UTC()}) // both years have four digits
		batch[i] = service.NewMessage(body)
		batch[i].MetaSetMut(eventMetadataKey, in.label)
		results[i].Annotation = detect.Annotation{Status: detect.Event, Anomaly: event.Status.Alert}
		results[i].Annotation.SetEpisode(event.Status)
	}
	in.processor.Write(batch, results)
	in.processor.telemetry.recordEvents(results, now)
	return batch
}

func (in *eventsInput) Close(context.Context) error { return nil }

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func missingAfterField() *service.ConfigField {
	return service.NewStringField("missing_after").Optional().Examples("auto", "15m").
		Description("The wall-clock time without a message after which a key is an alert with `reason: missing`. `auto` derives it from each key's intervals and hours of activity. It needs the `evidence_events` input, and is off by default.")
}

func (f *configReader) readMissingAfter() detect.MissingAfter {
	const path = "alerts.missing_after"
	if f.String(path) == "auto" {
		return detect.MissingAfter{Auto: true}
	}
	return detect.MissingAfter{Timeout: f.Duration(path)}
}
