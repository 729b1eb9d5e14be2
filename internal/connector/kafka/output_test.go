package kafka_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// copyConfig returns the config of a stream that reads a topic, as the group of the same name.
func copyConfig(c *kafkatest.Cluster, from, to string) string {
	return "input: " + inputYAML(c, "topics: [%[1]s], consumer_group: %[1]s, max_yield_batch_bytes: 4KB", from) + "\noutput: " + to + "\n"
}

func TestKeysKeepTheirOrder(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(4), c.NewTopic(5)
	c.Produce(from, generateNumberedRecords(0, 20000, 4)...)
	startPipeline(t, copyConfig(c, from, outputYAML(c, "topic: %s, key: '${! @kafka_key }'", to)))

	actual := c.Consume(to, 20000)
	requireSameElements(t, generateNumbers(20000), valuesOf(actual))
	last := map[string]int{}
	for _, r := range actual {
		n, _ := strconv.Atoi(string(r.Value))
		require.GreaterOrEqual(t, n, last[string(r.Key)])
		last[string(r.Key)] = n
	}
}

func TestKeyPartitioningMatchesJavaClient(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(1), c.NewTopic(7)
	// Hashes from the murmur2 test of Apache Kafka's own client.
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107, "a-little-bit-long-string": -985981536}
	for key := range hashes {
		c.Produce(from, kgo.StringRecord(key))
	}
	startPipeline(t, copyConfig(c, from, outputYAML(c, "topic: %s, key: '${! content() }'", to)))
	for _, r := range c.Consume(to, len(hashes)) {
		assert.Equal(t, hashes[string(r.Key)]&0x7fffffff%7, r.Partition, "%s", r.Key)
	}
}

func TestCopyPreservesRecords(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(2), c.NewTopic(2)
	at := time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	expected := []*kgo.Record{
		{Key: []byte{0xff, 0}, Value: []byte{0, 0xfe}, Headers: []kgo.RecordHeader{{Key: "h_a", Value: []byte{0xff}}, {Key: "h_empty", Value: []byte{}}, {Key: "h_null"}}},
		{Key: []byte("tombstone")},
		{Key: []byte("empty value"), Value: []byte{}},
		{Value: []byte("null key")},
		{Key: []byte{}, Value: []byte("empty key")},
	}
	for _, r := range expected {
		r.Partition, r.Timestamp = 1, at
	}
	c.Produce(from, expected...)
	startPipeline(t, copyConfig(c, from, outputYAML(c, `topic: '${! "%s" }', key: '${! @kafka_key }', timestamp_ms: '${! @kafka_timestamp_ms }',
  partitioner: manual, partition: '${! meta("kafka_partition") }', metadata: {include_prefixes: [h_]}`, to))+"buffer: {memory: {}}")

	for i, actual := range c.Consume(to, len(expected)) {
		assert.Equal(t, expected[i].Key, actual.Key)
		assert.Equal(t, expected[i].Value, actual.Value)
		assert.ElementsMatch(t, expected[i].Headers, actual.Headers)
		assert.Equal(t, at.UnixMilli(), actual.Timestamp.UnixMilli())
		assert.EqualValues(t, 1, actual.Partition)
	}
}

func TestCompression(t *testing.T) {
	t.Parallel()
	for code, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.New(t)
			to := kafkatest.UniqueName("created")
			startPipeline(t, `input: {generate: {count: 1, mapping: 'root = "compressible ".repeat(99)'}}`+"\noutput: "+
				outputYAML(c, "topic: %s, compression: %s, idempotent_write: false, acks: leader", to, name))
			assert.EqualValues(t, code, c.Consume(to, 1)[0].Attrs.CompressionType())
		})
	}
}

func newRandomRecord(size int) *kgo.Record {
	r := &kgo.Record{Value: make([]byte, size)}
	_, _ = rand.Read(r.Value)
	return r
}

func TestOnlyAnOversizedRecordGoesToTheFallback(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]struct{ topic, output int }{"of the topic": {3000, 1 << 20}, "of the output": {1 << 20, 3000}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.New(t)
			from, to := c.NewTopic(1), c.NewTopic(1, fmt.Sprint("max.message.bytes=", limit.topic))
			records := []*kgo.Record{newRandomRecord(2000), newRandomRecord(2000), newRandomRecord(5000), newRandomRecord(10), newRandomRecord(2000)}
			c.Produce(from, records...)
			p := startPipeline(t, "input: "+inputYAML(c, "topics: [%[1]s], consumer_group: %[1]s", from)+
				"\noutput: {fallback: ["+outputYAML(c, "topic: %s, max_message_bytes: %dB", to, limit.output)+", {sink: {}}]}")
			c.WaitForCommitted(from, 5)

			all := valuesOf(records)
			assert.Equal(t, all[2:3], bodiesOf(p.messages()))
			assert.Equal(t, append(all[:2:2], all[3:]...), valuesOf(c.Consume(to, 4)))
			assert.Len(t, p.findLogLines("a record of 5000 bytes is too large"), 1)
			assert.Len(t, p.findLogLines("level=ERROR"), 1)
		})
	}
}

func TestOversizedRecordIsRetriedAlone(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(1), c.NewTopic(1)
	c.Produce(from, newRandomRecord(10), newRandomRecord(2000), newRandomRecord(10))
	p := startPipeline(t, copyConfig(c, from, outputYAML(c, "topic: %s, max_message_bytes: 1KB", to)))
	p.waitUntil("a retry", func() bool { return len(p.findLogLines("too large")) > 1 })
	p.stop()
	assert.Equal(t, 2, c.CountRecords(to))
	assert.Equal(t, 0, c.SumCommitted(from))
}

func TestInvalidFieldFailsOnlyItsMessage(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(1), c.NewTopic(1)
	c.Produce(from, kgo.StringRecord("0"), kgo.StringRecord("north"), kgo.StringRecord("7"))
	p := startPipeline(t, copyConfig(c, from, "{fallback: ["+outputYAML(c, "topic: %s, partitioner: manual, partition: '${! content() }'", to)+", {sink: {}}]}"))

	actual := p.waitForMessages(2)
	assert.Equal(t, []string{"north", "7"}, bodiesOf(actual))
	assert.Contains(t, metadataOf(actual[0])["fallback_error"], `partition: "north" is not an integer of at least 0`)
	assert.Equal(t, []string{"0"}, valuesOf(c.Consume(to, 1)))
}

// rejectBatchesContaining makes the fake reject an uncompressed record batch as Apache Kafka does.
func rejectBatchesContaining(c *kafkatest.Cluster, topic, text string, err *kerr.Error) {
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: err, Count: -1, When: func(request kmsg.Request) bool {
		return bytes.Contains(request.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records, []byte(text))
	}})
}

func TestOnlyInvalidRecordsGoToTheFallback(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(1), c.NewTopic(1, "cleanup.policy=compact", "message.timestamp.after.max.ms=3600000")
	records := generateNumberedRecords(0, 200, 1)
	records[50].Key, records[50].Value = nil, []byte("null key")
	records[120].Value = []byte("future timestamp")
	if !kafkatest.IsReal() {
		rejectBatchesContaining(c, to, "null key", kerr.InvalidRecord)
		rejectBatchesContaining(c, to, "future timestamp", kerr.InvalidTimestamp)
	}
	c.Produce(from, records...)
	const timestamp = `${! @kafka_timestamp_ms + if content() == "future timestamp" { 7200000 } else { 0 } }`
	p := startPipeline(t, "input: "+inputYAML(c, "topics: [%[1]s], consumer_group: %[1]s", from)+"\noutput: {fallback: ["+
		outputYAML(c, "topic: %s, key: '${! @kafka_key }', compression: none, timestamp_ms: '%s'", to, timestamp)+", {sink: {}}]}")
	c.WaitForCommitted(from, len(records))

	rejected := p.messages()
	require.Equal(t, []string{"null key", "future timestamp"}, bodiesOf(rejected))
	assert.Contains(t, metadataOf(rejected[0])["fallback_error"], "a compacted topic does not allow")
	assert.Contains(t, metadataOf(rejected[1])["fallback_error"], "rejected the timestamp")
	assert.Equal(t, valuesOf(slices.Concat(records[:50], records[51:120], records[121:])), valuesOf(c.Consume(to, 198)))
}

func TestNullKeysTombstonesAndMissingTimestamps(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(1), c.NewTopic(1)
	for _, value := range []string{`{}`, `{"key":""}`, `{"key":"a","deleted":true}`, `{"key":"b","deleted":false}`} {
		c.Produce(from, kgo.StringRecord(value))
	}
	startPipeline(t, copyConfig(c, from, outputYAML(c, "topic: %s, key: '${! this.key }', tombstone: '${! this.deleted }', timestamp_ms: '-1'", to)))

	for i, r := range c.Consume(to, 4) {
		assert.Equal(t, [][]byte{nil, nil, []byte("a"), []byte("b")}[i], r.Key)
		assert.Equal(t, i == 2, r.Value == nil, "record %d is a tombstone", i)
		assert.EqualValues(t, -1, r.Timestamp.UnixMilli())
	}
}
