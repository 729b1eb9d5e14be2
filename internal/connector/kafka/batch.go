package kafka

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

const (
	metaKey       = "kafka_key"
	metaTombstone = "kafka_tombstone_message"
)

// batch is a partition's records in flight. A retry rebuilds its messages from the records, which is
// cheaper than keeping a copy of every batch.
type batch struct {
	records   []*kgo.Record
	logEnd    int64
	origin    *partitionWorker
	contexts  []delivery.Context // one for each record; nil before the first attempt
	tracker   *delivery.NackTracker
	ackResult chan error
}

func newBatch(origin *partitionWorker, records []*kgo.Record, logEnd int64) *batch {
	return &batch{records: records, logEnd: logEnd, origin: origin, ackResult: make(chan error, 1)}
}

// buildMessages returns the messages that are not yet delivered.
func (b *batch) buildMessages() service.MessageBatch {
	builder := messageBuilder{topic: b.origin.id.topic, partition: int64(b.origin.id.number), logEnd: b.logEnd}
	if b.contexts != nil {
		var messages service.MessageBatch
		for _, i := range b.tracker.Pending() {
			messages = append(messages, builder.build(b.records[i]).WithContext(&b.contexts[i]))
		}
		return messages
	}
	messages := make(service.MessageBatch, len(b.records))
	for i, record := range b.records {
		messages[i] = builder.build(record)
	}
	b.contexts = delivery.Attach(messages, b.origin)
	b.tracker = delivery.NewNackTracker(b.contexts)
	for i, record := range b.records {
		b.contexts[i].Offset = record.Offset
	}
	return messages
}

func (b *batch) acknowledge(_ context.Context, nackErr error) error {
	b.ackResult <- nackErr
	return nil
}

// waitForAck returns the output's result, unless ctx is cancelled before there is one.
func (b *batch) waitForAck(ctx context.Context) (received bool, nackErr error) {
	select {
	case nackErr = <-b.ackResult:
		return true, nackErr
	case <-ctx.Done():
	}
	if len(b.ackResult) > 0 {
		return true, <-b.ackResult
	}
	return false, nil
}

// messageBuilder caches the metadata that consecutive records share, since boxing a value allocates.
type messageBuilder struct {
	topic, partition any
	millis, seconds  any
	logEnd           int64
}

func (m *messageBuilder) build(r *kgo.Record) *service.Message {
	msg := service.NewMessage(r.Value)
	for _, h := range r.Headers {
		switch {
		case h.Key == metaKey: // would be mistaken for the key of a record that has none
		case h.Value == nil:
			msg.MetaSetMut(h.Key, nil)
		default:
			msg.MetaSetMut(h.Key, string(h.Value))
		}
	}
	if r.Key != nil {
		msg.MetaSetMut(metaKey, string(r.Key))
	}
	if millis := r.Timestamp.UnixMilli(); m.millis != millis {
		m.millis, m.seconds = millis, r.Timestamp.Unix()
	}
	msg.MetaSetMut("kafka_topic", m.topic)
	msg.MetaSetMut("kafka_partition", m.partition)
	msg.MetaSetMut("kafka_offset", r.Offset)
	msg.MetaSetMut("kafka_timestamp_ms", m.millis)
	msg.MetaSetMut("kafka_timestamp_unix", m.seconds)
	msg.MetaSetMut("kafka_lag", max(0, m.logEnd-r.Offset-1))
	msg.MetaSetMut(metaTombstone, r.Value == nil)
	return msg
}
