package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

type output struct {
	connection   connection
	producerOpts []kgo.Opt
	templates    recordTemplates
	monitor      *monitor

	// Writes share writeMu. Isolating an invalid record holds it exclusively, because a broker rejects
	// a whole record batch, with whatever other writes added to it. So does replacing the client.
	writeMu sync.RWMutex
	client  atomic.Pointer[kgo.Client] // set by Connect, before any write
}

func newOutput(config *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := newConfigReader(config)
	out := &output{connection: parseConnection(r), producerOpts: parseProducerOpts(r), templates: parseRecordTemplates(r), monitor: newMonitor(res)}
	policy := pipelineconfig.Read(r.Reader, config.FieldBatchPolicy, "batching", service.BatchPolicy{})
	maxInFlight := pipelineconfig.Read(r.Reader, config.FieldInt, "max_in_flight", 0)
	if err := r.Err(); err != nil {
		return nil, policy, 0, err
	}
	return out, policy, maxInFlight, out.connection.validateOpts(out.producerOpts...)
}

func (o *output) Connect(ctx context.Context) error {
	if err := o.monitor.retryConnect(ctx, func() error { return o.connection.ping(ctx) }); err != nil {
		return err
	}
	return o.replaceClient()
}

func (o *output) replaceClient() error {
	client, err := o.connection.newClient(append(slices.Clone(o.producerOpts), kgo.WithHooks(o.monitor), kgo.WithLogger(o.monitor))...)
	if err != nil {
		return err
	}
	previous := o.client.Swap(client)
	if previous != nil {
		previous.Close()
	}
	return nil
}

// recordErrors holds the records that were not written, and why.
type recordErrors map[*kgo.Record]error

// filter returns those of records whose error matches, in order.
func (e recordErrors) filter(records []*kgo.Record, matches func(error) bool) []*kgo.Record {
	if len(e) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool { return !matches(e[r]) })
}

func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	builder := o.templates.bindBatch(batch)
	records := make([]kgo.Record, len(batch))
	built := make([]*kgo.Record, 0, len(batch))
	failed := recordErrors{}
	for i := range records {
		if err := builder.build(i, &records[i]); err != nil {
			failed[&records[i]] = err
		} else {
			built = append(built, &records[i])
		}
	}

	writing := o.monitor.newOperation("Writing to Kafka", o.connection.stallTimeout)
	writing.begin()
	defer writing.close()
	o.writeMu.RLock()
	client := o.client.Load()
	o.produce(ctx, built, failed)
	o.writeMu.RUnlock()
	if stale := failed.filter(built, isTopicRecreated); len(stale) > 0 {
		o.produceToRecreatedTopic(ctx, client, stale, failed)
	}
	if rejected := failed.filter(built, isInvalidRecord); len(rejected) > 0 {
		o.writeMu.Lock()
		o.isolateInvalidRecords(ctx, rejected, failed)
		o.writeMu.Unlock()
	}
	if len(failed) > 0 {
		return newBatchError(batch, records, failed)
	}
	writing.report(nil)
	return nil
}

// produce writes records, and updates their entries in failed.
func (o *output) produce(ctx context.Context, records []*kgo.Record, failed recordErrors) {
	for _, result := range o.client.Load().ProduceSync(ctx, records...) {
		if result.Err == nil {
			delete(failed, result.Record)
		} else {
			failed[result.Record] = result.Err
		}
	}
}

// produceToRecreatedTopic retries with a new client, because one never adopts a topic's new id. Purging
// the topic instead would reuse sequence numbers, which a broker can take for duplicates.
func (o *output) produceToRecreatedTopic(ctx context.Context, staleClient *kgo.Client, records []*kgo.Record, failed recordErrors) {
	o.writeMu.Lock()
	defer o.writeMu.Unlock()
	if o.client.Load() == staleClient {
		o.monitor.log.Warnf("Topic %q was deleted; reconnecting to write to its replacement", records[0].Topic)
		if ctx.Err() != nil || o.replaceClient() != nil {
			return
		}
	}
	o.produce(ctx, records, failed)
}

// isolateInvalidRecords bisects records until only those that are rejected on their own remain in failed.
func (o *output) isolateInvalidRecords(ctx context.Context, records []*kgo.Record, failed recordErrors) {
	for half := range slices.Chunk(records, (len(records)+1)/2) {
		o.produce(ctx, half, failed)
		if rejected := failed.filter(half, isInvalidRecord); len(rejected) > 0 && len(half) > 1 {
			o.isolateInvalidRecords(ctx, rejected, failed)
		}
	}
}

func isTopicRecreated(err error) bool { return errors.Is(err, kerr.UnknownTopicID) }

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// isInvalidRecord reports whether err can be caused by a single record of a batch. Before Kafka 2.4, a
// null key in a compacted topic is CORRUPT_MESSAGE.
func isInvalidRecord(err error) bool {
	return isTooLarge(err) || errors.Is(err, kerr.InvalidRecord) || errors.Is(err, kerr.InvalidTimestamp) || errors.Is(err, kerr.CorruptMessage)
}

// newBatchError names the messages that failed, so that only they are retried or sent to a fallback.
func newBatchError(batch service.MessageBatch, records []kgo.Record, failed recordErrors) error {
	var batchErr *service.BatchError
	for i := range records {
		if failed[&records[i]] == nil {
			continue
		}
		err := describeWriteError(&records[i], failed[&records[i]])
		if len(batch) == 1 {
			return err
		}
		if batchErr == nil {
			batchErr = service.NewBatchError(batch, err)
		}
		batchErr = batchErr.Failed(i, err)
	}
	return batchErr
}

func describeWriteError(r *kgo.Record, err error) error {
	switch {
	case isTooLarge(err):
		return fmt.Errorf("a record of %d bytes is too large for topic %q: raise max_message_bytes and the topic's max.message.bytes, or add a fallback output",
			recordSize(r)-recordOverhead, r.Topic)
	case errors.Is(err, kerr.InvalidTimestamp):
		return fmt.Errorf("topic %q rejected the timestamp %s: %w", r.Topic, r.Timestamp.UTC().Format(time.RFC3339), err)
	case errors.Is(err, kerr.InvalidRecord) && r.Key == nil:
		return fmt.Errorf("topic %q rejected a record with a null key, which a compacted topic does not allow: %w", r.Topic, err)
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return fmt.Errorf("topic %q does not exist and was not created automatically", r.Topic)
	case r.Topic == "":
		return err
	}
	return fmt.Errorf("write to topic %q: %w", r.Topic, err)
}

func (o *output) Close(context.Context) error {
	if client := o.client.Load(); client != nil {
		client.Close()
	}
	return nil
}
