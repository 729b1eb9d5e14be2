package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

var errRejected = errors.New("rejected by the test")

func metadataOf(msg *service.Message) map[string]any {
	all := map[string]any{}
	_ = msg.MetaWalkMut(func(key string, value any) error { all[key] = value; return nil })
	return all
}

func TestMetadata(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, at := c.NewTopic(2), time.Now().Truncate(time.Millisecond)
	c.Produce(topic,
		&kgo.Record{Partition: 1, Key: []byte("k"), Value: []byte("v"), Timestamp: at, Headers: []kgo.RecordHeader{
			{Key: "site", Value: []byte("north")}, {Key: "kafka_offset", Value: []byte("forged")},
		}},
		&kgo.Record{Partition: 1, Headers: []kgo.RecordHeader{{Key: "kafka_key", Value: []byte("forged")}}})

	actual := startPipeline(t, sinkConfig(c, "topics: [%s]", topic)).waitForMessages(2)

	assert.Equal(t, map[string]any{
		"site": "north", "kafka_key": "k", "kafka_topic": topic, "kafka_partition": int64(1), "kafka_offset": int64(0), "kafka_lag": int64(1),
		"kafka_timestamp_ms": at.UnixMilli(), "kafka_timestamp_unix": at.Unix(), "kafka_tombstone_message": false,
	}, metadataOf(actual[0]))
	assert.Equal(t, true, metadataOf(actual[1])["kafka_tombstone_message"])
	assert.NotContains(t, metadataOf(actual[1]), "kafka_key")
	r := delivery.FromContext(actual[1].Context())
	assert.Equal(t, ":"+topic+"/1", r.Origin.Partition())
	assert.EqualValues(t, 1, r.Offset)
}

func TestExplicitPartitionsAndOffsets(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, whole := c.NewTopic(4), c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 12, 4)...)
	c.Produce(whole, generateNumberedRecords(100, 1, 1)...)
	p := startPipeline(t, sinkConfig(c, `topics: ["%[1]s:0-1, %[1]s:3:2", %[2]s]`, topic, whole))
	p.waitForMessages(8)
	p.stop()
	requireSameElements(t, []string{"0", "4", "8", "1", "5", "9", "11", "100"}, bodiesOf(p.messages()))
}

func TestTopicPatternsFindNewTopics(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	prefix := kafkatest.UniqueName("pattern")
	for i, suffix := range []string{"-a", "-skip"} {
		c.CreateTopic(prefix+suffix, 1)
		c.Produce(prefix+suffix, generateNumberedRecords(i, 1, 1)...)
	}
	p := startPipeline(t, sinkConfig(c, `regexp_topics_include: ["^%[1]s"], regexp_topics_exclude: ["skip$"], consumer_group: %[1]s, metadata_max_age: 200ms`, prefix))
	p.waitForMessages(1)
	c.CreateTopic(prefix+"-b", 1)
	c.Produce(prefix+"-b", generateNumberedRecords(2, 1, 1)...)
	assert.Equal(t, []string{"0", "2"}, bodiesOf(p.waitForMessages(2)))
}

func TestLatestSkipsOldRecordsOnlyOnce(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 5, 1)...)
	config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, start_offset: latest", topic)
	p := startPipeline(t, config)
	p.waitUntil("a new record", func() bool {
		c.Produce(topic, generateNumberedRecords(5, 1, 1)...)
		return len(p.messages()) > 0
	})
	c.WaitForCommitted(topic, c.CountRecords(topic))
	p.stop()
	assert.Equal(t, []string{"5"}, slices.Compact(bodiesOf(p.messages())))

	c.Produce(topic, generateNumberedRecords(6, 1, 1)...)
	assert.Equal(t, []string{"6"}, bodiesOf(startPipeline(t, config).waitForMessages(1)))
}

func TestReadCommittedOmitsAbortedRecords(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	producer := c.NewClient(kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic))
	for i, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), generateNumberedRecords(i, 1, 1)...).FirstErr())
		require.NoError(t, producer.EndTransaction(t.Context(), end))
	}
	assert.Equal(t, []string{"0", "1"}, bodiesOf(startPipeline(t, sinkConfig(c, "topics: [%s]", topic)).waitForMessages(2)))

	p := startPipeline(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, transaction_isolation_level: read_committed", topic))
	c.WaitForCommitted(topic, 4) // with the two markers
	p.waitForGauge("redpanda_lag 0", 0)
	assert.Equal(t, []string{"1"}, bodiesOf(p.messages()))
}

// newBlockingOutput returns an output's behaviour that blocks on partition 0 until released.
func newBlockingOutput() (block func(context.Context, service.MessageBatch) error, blockedCount *atomic.Int64, release func()) {
	gate, blockedCount := make(chan struct{}), new(atomic.Int64)
	return func(ctx context.Context, batch service.MessageBatch) error {
		if partition, _ := batch[0].MetaGet("kafka_partition"); partition != "0" {
			return nil
		}
		blockedCount.Add(1)
		select {
		case <-gate:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}, blockedCount, sync.OnceFunc(func() { close(gate) })
}

func TestBlockedPartitionDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(2)
	c.Produce(topic, generateNumberedRecords(0, 1000, 2)...)
	block, blockedCount, release := newBlockingOutput()
	p := startPipelineWithOutput(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, max_yield_batch_bytes: 1KB, partition_buffer_bytes: 2KB", topic), block)
	c.WaitForCommitted(topic, 500)
	c.Produce(topic, generateNumberedRecords(1000, 1000, 2)...)
	c.WaitForCommitted(topic, 1000)

	p.waitForGauge("redpanda_lag 0", 1000)
	p.waitForGauge("redpanda_lag 1", 0)
	assert.EqualValues(t, 1, blockedCount.Load(), "batches in flight")

	release()
	c.WaitForCommitted(topic, 2000)
	requireSameElements(t, generateNumbers(2000), bodiesOf(p.messages()))
	p.waitForGauge("redpanda_lag 0", 0)
}

func TestBlockedOutputAppliesBackpressure(t *testing.T) {
	t.Parallel()
	const rounds = 30
	c := kafkatest.New(t)
	topic := c.NewTopic(2) // the idle partition keeps fetches going
	block, blockedCount, release := newBlockingOutput()
	p := startPipelineWithOutput(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, partition_buffer_bytes: 15KB, fetch_max_partition_bytes: 15KB", topic), block)
	for range rounds {
		c.Produce(topic, newRandomRecord(10000))
		p.waitUntil("a batch", func() bool { return blockedCount.Load() > 0 })
		time.Sleep(50 * time.Millisecond)
	}
	release()

	// A record's offset and lag add up to the end of the topic when it was fetched.
	fetchedEarly := slices.DeleteFunc(p.waitForMessages(rounds), func(msg *service.Message) bool {
		return metadataOf(msg)["kafka_offset"].(int64)+metadataOf(msg)["kafka_lag"].(int64) == rounds-1
	})
	assert.LessOrEqual(t, len(fetchedEarly), 4, "one in flight, two queued and one fetched ahead")
}

func TestUnacknowledgedBatchIsReadAgainAfterAStop(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 10, 1)...)
	config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, auto_replay_nacks: false, session_timeout: 3s", topic)
	block, blockedCount, _ := newBlockingOutput()
	p := startPipelineWithOutput(t, config, block)
	p.waitUntil("a batch", func() bool { return blockedCount.Load() > 0 })
	_ = p.stream.StopWithin(2 * time.Second)

	assert.Equal(t, generateNumbers(10), bodiesOf(startPipeline(t, config).waitForMessages(10)))
}

func TestRetryContainsOnlyFailedMessagesWithTheirContexts(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 5, 1)...)
	var first service.MessageBatch
	config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s", topic) + `pipeline: {processors: [{mutation: 'root = content().string() + "!"'}]}`
	p := startPipelineWithOutput(t, config, func(_ context.Context, batch service.MessageBatch) error {
		if first != nil {
			return nil
		}
		first = batch
		return service.NewBatchError(batch, errRejected).Failed(1, errRejected).Failed(3, errRejected)
	})
	c.WaitForCommitted(topic, 5)

	retried := p.messages()
	require.Equal(t, []string{"1!", "3!"}, bodiesOf(retried))
	assert.Same(t, delivery.FromContext(first[3].Context()), delivery.FromContext(retried[1].Context()))
}

func TestRetryOfMergedMessageContainsAllItsParts(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 3, 1)...)
	var rejected atomic.Bool
	config := sinkConfig(c, "topics: [%s]", topic) + `pipeline: {processors: [{archive: {format: concatenate}}]}`
	p := startPipelineWithOutput(t, config, func(_ context.Context, batch service.MessageBatch) error {
		if rejected.Swap(true) {
			return nil
		}
		return service.NewBatchError(batch, errRejected).Failed(0, errRejected)
	})
	assert.Equal(t, []string{"012"}, bodiesOf(p.waitForMessages(1)))
}

func TestNackedMessagesAreDroppedWithoutAutoReplay(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 3, 1)...)
	p := startPipelineWithOutput(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, auto_replay_nacks: false", topic),
		func(context.Context, service.MessageBatch) error { return errRejected })
	c.WaitForCommitted(topic, 3)
	assert.Len(t, p.findLogLines("Dropped 3 rejected messages"), 1)
}

func TestRebalancesUnderLoadNeitherLoseNorRepeat(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(6)
	config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, max_yield_batch_bytes: 500B", topic)
	slowOutput := func(context.Context, service.MessageBatch) error { time.Sleep(20 * time.Millisecond); return nil }
	total := 0
	produceUntilAssigned := func(p *pipeline) {
		p.waitUntil("an assigned partition", func() bool {
			c.Produce(topic, generateNumberedRecords(total, 60, 6)...)
			total += 60
			return len(p.messages()) > 100
		})
	}
	var members []*pipeline
	for range 3 {
		members = append(members, startPipelineWithOutput(t, config, slowOutput))
		produceUntilAssigned(members[len(members)-1])
	}
	members[0].stop()
	c.WaitForCommitted(topic, total)

	var actual []string
	for _, p := range members {
		actual = append(actual, bodiesOf(p.messages())...)
	}
	requireSameElements(t, generateNumbers(total), actual)
}

func TestLatestKeepsRecordsWrittenToIdlePartitionDuringRestart(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(2)
	c.Produce(topic, generateNumberedRecords(100, 6, 2)...)
	config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, start_offset: latest", topic)
	p := startPipeline(t, config)
	c.WaitForCommitted(topic, 6)
	p.stop()
	assert.Empty(t, p.messages())

	c.Produce(topic, generateNumberedRecords(0, 4, 2)...)
	requireSameElements(t, generateNumbers(4), bodiesOf(startPipeline(t, config).waitForMessages(4)))
}

func TestStartTimestamp(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, start := c.NewTopic(1), time.Now().Add(-time.Hour).Truncate(time.Second)
	for i, r := range generateNumberedRecords(0, 4, 1) {
		r.Timestamp = start.Add(time.Duration(i-2) * time.Minute)
		c.Produce(topic, r)
	}
	for _, fields := range []string{
		fmt.Sprint("start_timestamp: ", start.UnixMilli()),
		fmt.Sprintf("start_timestamp: %s, consumer_group: %s", start.Format(time.RFC3339), topic),
	} {
		p := startPipeline(t, sinkConfig(c, "topics: [%s], start_offset: timestamp, %s", topic, fields))
		assert.Equal(t, []string{"2", "3"}, bodiesOf(p.waitForMessages(2)), fields)
	}
}

func TestPartitionAssignmentStrategy(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	startPipeline(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, partition_assignment_strategy: 'range, sticky'", topic)).waitForLog("Assigned")
	groups, err := c.Admin.DescribeGroups(t.Context(), topic)
	require.NoError(t, err)
	assert.Equal(t, "range", groups[topic].Protocol)
}

func TestNackAfterSplitAndMergeLosesNothing(t *testing.T) {
	t.Parallel()
	const archive = "{archive: {format: lines}}"
	for name, processors := range map[string]string{
		"split and archive":    "{split: {size: 10}}, " + archive,
		"group_by and archive": "{group_by_value: {value: '${! @kafka_key }'}}, " + archive,
		"split and mapping":    `{split: {size: 10}}, {mapping: 'root = if batch_index() == 0 { content().string().from_all().join("\n") } else { deleted() }'}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.New(t)
			topic := c.NewTopic(1)
			c.Produce(topic, generateNumberedRecords(0, 40, 1)...)
			var writeCount atomic.Int64
			config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s", topic) + "pipeline: {processors: [" + processors + "]}"
			p := startPipelineWithOutput(t, config, func(context.Context, service.MessageBatch) error {
				if writeCount.Add(1) == 2 {
					return errRejected
				}
				return nil
			})
			c.WaitForCommitted(topic, 40)
			assert.Subset(t, strings.Fields(strings.Join(bodiesOf(p.messages()), " ")), generateNumbers(40))
		})
	}
}
