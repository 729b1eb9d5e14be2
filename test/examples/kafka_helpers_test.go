package examples

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// kafkaCluster is an in-process broker with the topics of the examples.
type kafkaCluster struct {
	t        *testing.T
	address  string
	producer *kgo.Client
}

func startKafka(t *testing.T) *kafkaCluster {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "readings", "readings-scored", "readings-dead"))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	address := cluster.ListenAddrs()[0]
	producer, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ProducerLinger(0))
	require.NoError(t, err)
	t.Cleanup(producer.Close)
	return &kafkaCluster{t, address, producer}
}

func (c *kafkaCluster) produce(records ...*kgo.Record) {
	require.NoError(c.t, c.producer.ProduceSync(c.t.Context(), records...).FirstErr())
}

// consume returns a topic's records from its start, once there are at least count.
func (c *kafkaCluster) consume(topic string, count int) (records []*kgo.Record) {
	c.t.Helper()
	consumer, err := kgo.NewClient(kgo.SeedBrokers(c.address), kgo.ConsumeTopics(topic))
	require.NoError(c.t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), testTimeout)
	defer cancel()
	for len(records) < count {
		fetches := consumer.PollFetches(ctx)
		require.NoError(c.t, fetches.Err(), "%s has %d of %d records", topic, len(records), count)
		records = append(records, fetches.Records()...)
	}
	return records
}
