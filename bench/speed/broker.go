package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

const (
	brokerPort = "19492" // not scripts/kafka's default, which may be in use
	brokerAddr = "127.0.0.1:" + brokerPort
	partitions = 4
)

// broker is an Apache Kafka of the benchmark's own.
type broker struct {
	ctx    context.Context
	client *kgo.Client
	admin  *kadm.Client
	topics int
}

// withBroker runs work against a new broker, and then removes it.
func (b *bench) withBroker(work func(*broker) error) error {
	script := func(verb string) error {
		cmd := exec.Command("scripts/kafka", verb)
		cmd.Env = append(os.Environ(), "KAFKA_PORT="+brokerPort, "KAFKA_DIR="+b.Path("kafka"))
		_, err := rig.Output(cmd)
		return err
	}
	defer script("remove") //nolint:errcheck // the temporary directory is removed anyway
	if err := script("start"); err != nil {
		return err
	}
	// The linger is the Java producer's default.
	client, err := kgo.NewClient(kgo.SeedBrokers(brokerAddr), kgo.ProducerLinger(5*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(b.ctx, 10*processTimeout)
	defer cancel()
	return work(&broker{ctx: ctx, client: client, admin: kadm.NewClient(client)})
}

func (k *broker) newTopic() (string, error) {
	k.topics++
	topic := "topic-" + strconv.Itoa(k.topics)
	_, err := k.admin.CreateTopic(k.ctx, partitions, 1, nil, topic)
	return topic, err
}

// produce sends a row in the background. A failure shows as a record that never arrives.
func (k *broker) produce(topic string, r row, extra string) {
	value := append(append(r.appendUnclosedJSON(make([]byte, 0, 128)), extra...), '}')
	k.client.Produce(k.ctx, &kgo.Record{Topic: topic, Key: strconv.AppendInt(nil, int64(r.key), 10), Value: value}, nil)
}

// countRecords counts a topic's records. A topic that is not ready yet has none.
func (k *broker) countRecords(topic string) (records int) {
	ends, _ := k.admin.ListEndOffsets(k.ctx, topic)
	ends.Each(func(end kadm.ListedOffset) { records += int(max(end.Offset, 0)) })
	return records
}

// newConsumer reads a topic's partitions from an offset.
func newConsumer(topic string, from kgo.Offset) (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(brokerAddr), kgo.ConsumeTopics(topic), kgo.ConsumeStartOffset(from))
}

// lastRecord returns the value that ends one of a topic's partitions.
func (k *broker) lastRecord(topic string) ([]byte, error) {
	client, err := newConsumer(topic, kgo.NewOffset().AtEnd().Relative(-1))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(k.ctx, 10*time.Second)
	defer cancel()
	for record := range client.PollRecords(ctx, 1).RecordsAll() {
		return record.Value, nil
	}
	return nil, fmt.Errorf("%s is empty", topic)
}
