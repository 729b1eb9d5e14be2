package statestore_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

type fixture struct {
	*statestore.Store
	t          *testing.T
	kafka      *kafkatest.Cluster
	cluster    *statestore.Cluster
	topic      string
	partitions [2]string // of a group whose name is the topic's
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, kafka: kafkatest.New(t), topic: kafkatest.UniqueName("state")}
	f.partitions = [2]string{state.FormatPartition(f.topic, "input", 0), state.FormatPartition(f.topic, "input", 1)}
	f.cluster = &statestore.Cluster{NewClient: func(opts ...kgo.Opt) (*kgo.Client, error) { return f.kafka.NewClient(opts...), nil }}
	f.Store = f.cluster.NewStore(f.kafka.NewClient(), f.topic)
	require.Eventually(t, func() bool { return f.Prepare(t.Context(), 2, 1000) == nil }, kafkatest.DefaultTimeout, 50*time.Millisecond)
	return f
}

// parseRecords converts name=value to a record, and a bare name to a tombstone.
func parseRecords(items ...string) (records []state.Record) {
	for _, item := range items {
		name, value, hasValue := strings.Cut(item, "=")
		records = append(records, state.Record{Name: name})
		if hasValue {
			records[len(records)-1].Value = []byte(value)
		}
	}
	return records
}

func (f *fixture) write(partition string, items ...string) {
	require.NoError(f.t, f.Write(f.t.Context(), partition, parseRecords(items...)))
}

// requireRecords polls, because a broker writes a transaction's markers after it has answered the commit.
func (f *fixture) requireRecords(partition, prefix string, expected ...string) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) {
		var actual []string
		assert.NoError(t, f.Load(f.t.Context(), partition, prefix, func(r state.Record) { actual = append(actual, r.Name+"="+string(r.Value)) }))
		assert.ElementsMatch(t, expected, actual)
	}, kafkatest.DefaultTimeout, 50*time.Millisecond)
}

func TestLoadReturnsLatestRecordsOfOnePartition(t *testing.T) {
	f := newFixture(t)
	f.write(f.partitions[0], "a/1=old", "a/2=deleted", "b/1=other prefix")
	f.write(f.partitions[0], "a/1=new", "a/2")
	f.write(f.partitions[1], "a/1=other partition")
	f.write(state.Unpartitioned, "a/1=unpartitioned")

	f.requireRecords(f.partitions[0], "a/", "a/1=new")
	f.requireRecords(f.partitions[1], "", "a/1=other partition")
	f.requireRecords(state.Unpartitioned, "", "a/1=unpartitioned")
	partitions, err := f.Partitions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{state.Unpartitioned, f.partitions[0], f.partitions[1]}, partitions)
}

func TestLoadSkipsOpenAndAbortedTransactions(t *testing.T) {
	f := newFixture(t)
	beginTransaction := func(name string) *kgo.Client {
		client := f.kafka.NewClient(kgo.TransactionalID(kafkatest.UniqueName(name)), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		require.NoError(t, client.BeginTransaction())
		record := &kgo.Record{Topic: f.topic, Key: []byte(f.topic + "\x00input/0\x00" + name), Value: []byte("1")}
		require.NoError(t, client.ProduceSync(t.Context(), record).FirstErr())
		return client
	}
	abortedBefore, committedAcross := beginTransaction("abortedBefore"), beginTransaction("committedAcross")
	beginTransaction("open")
	require.NoError(t, abortedBefore.EndTransaction(t.Context(), kgo.TryAbort))
	require.NoError(t, committedAcross.EndTransaction(t.Context(), kgo.TryCommit))
	require.NoError(t, beginTransaction("abortedAfter").EndTransaction(t.Context(), kgo.TryAbort))
	f.write(f.partitions[0], "committedAfter=1")

	f.requireRecords(f.partitions[0], "", "committedAcross=1", "committedAfter=1")
}

func TestOpenWriterFencesThePreviousWriter(t *testing.T) {
	f := newFixture(t)
	f.write(f.partitions[0], "key=first")
	previous, err := f.cluster.OpenWriter(t.Context(), f.partitions[0])
	require.NoError(t, err)
	f.write(f.partitions[0], "key=second")

	err = previous.Write(t.Context(), map[string][]state.Record{f.topic: parseRecords("key=stale")})
	assert.ErrorIs(t, err, statestore.ErrWriterFailed)
	f.requireRecords(f.partitions[0], "", "key=second")
}

func TestCheckNoOwnerFailsWhileGroupHasMembers(t *testing.T) {
	f := newFixture(t)
	require.Eventually(t, func() bool { return f.CheckNoOwner(t.Context(), f.topic) == nil }, kafkatest.DefaultTimeout, 50*time.Millisecond)
	f.kafka.NewClient(kgo.ConsumerGroup(f.topic), kgo.ConsumeTopics(f.topic))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, f.CheckNoOwner(t.Context(), f.topic), "1 running members")
	}, kafkatest.DefaultTimeout, 50*time.Millisecond)
}
