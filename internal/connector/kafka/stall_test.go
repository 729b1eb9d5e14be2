package kafka_test

import (
	"context"
	"net/http"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

const shortStallTimeout = "input.redpanda.request_timeout_overhead=2s"

func waitForReadyStatus(t *testing.T, address string, expected int) {
	t.Helper()
	require.Eventually(t, func() bool {
		response, err := http.Get("http://" + address + "/ready")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == expected
	}, kafkatest.DefaultTimeout, 50*time.Millisecond, "/ready did not return %d", expected)
}

func waitForMetric(t *testing.T, address, name, valuePattern string) {
	t.Helper()
	pattern := regexp.MustCompile(`(?m)^` + name + `\{.*\} ` + valuePattern + `$`)
	require.Eventually(t, func() bool { return pattern.MatchString(httpGet("http://" + address + "/metrics")) },
		kafkatest.DefaultTimeout, 50*time.Millisecond, "no metric matches %s", pattern)
}

func TestStalledSaveShowsInLogMetricsAndReadiness(t *testing.T) {
	t.Parallel()
	j, records, address := newStatefulPipelineOn(t, kafkatest.NewFake(t), 1), generateReadings(300, 2, 1), findFreeAddress(t)
	j.Produce(j.from, records[:100]...)
	p := j.startProcess(shortStallTimeout, "http.enabled=true", "http.address="+address)
	j.WaitForCommitted(j.from, 100)

	fault := j.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: j.stateTopic, Err: kerr.NotEnoughReplicas, Count: -1})
	j.Produce(j.from, records[100:200]...)
	p.waitForLog("Saving the state of " + j.from + "/0: stalled")
	p.waitForLog("NOT_ENOUGH_REPLICAS")
	waitForMetric(t, address, "redpanda_stalled_operations", "1")
	waitForMetric(t, address, "evidence_state_errors", "[1-9]\\d*")
	waitForMetric(t, address, "redpanda_lag", "100")
	waitForReadyStatus(t, address, http.StatusServiceUnavailable)
	j.Produce(j.from, records[200:]...)
	j.waitForOutput(300) // the stall does not stop consumption

	fault.Remove()
	j.WaitForCommitted(j.from, 300)
	waitForReadyStatus(t, address, http.StatusOK)
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestFailedFinalSaveExitsWithError(t *testing.T) {
	t.Parallel()
	j := newStatefulPipelineOn(t, kafkatest.NewFake(t), 1)
	j.state = "interval: 1h, topic: " + j.stateTopic
	j.Produce(j.from, generateReadings(100, 2, 1)...)
	p := j.startProcess("input.redpanda.rebalance_timeout=2s")
	j.waitForOutput(100)
	j.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: j.stateTopic, Err: kerr.NotEnoughReplicas, Count: -1})
	p.signal(syscall.SIGTERM)
	assert.Equal(t, 1, p.waitForExit())
	assert.Contains(t, p.log(), "was not saved")
	assert.Zero(t, j.SumCommitted(j.from))
}

func TestStalledFetchIsReported(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 7, 1)...)
	fault := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Err: kerr.KafkaStorageError, Count: -1})
	p := startPipeline(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, request_timeout_overhead: 1s", topic))
	p.waitForLog("Fetching " + topic + "/0: stalled")
	p.waitForGauge("redpanda_lag 0", 7)

	fault.Remove()
	p.waitForMessages(7)
	p.waitForLog("Fetching " + topic + "/0: recovered")
}

func TestRestoreDoesNotWaitForAnotherOpenTransaction(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 1), generateReadings(300, 2, 1)
	j.run(records[:100])
	other := j.NewClient(kgo.TransactionalID(j.stateTopic), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic(j.stateTopic))
	require.NoError(t, other.BeginTransaction())
	require.NoError(t, other.ProduceSync(t.Context(), kgo.KeyStringRecord("other", "uncommitted")).FirstErr())

	j.run(records[100:200])
	j.run(records[200:]) // restores what was saved after the open transaction began
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestOriginReportsProgressOwnershipAndRevocation(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(2)
	config := sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s", topic)
	origins, proceed := make(chan checkpoint.Origin), make(chan struct{})
	p := startPipelineWithOutput(t, config, func(ctx context.Context, batch service.MessageBatch) error {
		origins <- delivery.FromContext(batch[0].Context()).Origin.(checkpoint.Origin)
		select {
		case <-proceed:
		case <-ctx.Done():
		}
		return nil
	})
	c.Produce(topic, generateNumberedRecords(0, 1, 2)...)
	origin := <-origins
	isCaughtUp := func() bool {
		_, _, ok := origin.CaughtUp()
		return ok
	}
	p.waitUntil("lag while a batch is in flight", func() bool { return !isCaughtUp() })
	assert.True(t, origin.OwnsAllPartitions())

	acknowledgedAt := time.Now()
	close(proceed)
	p.waitUntil("no lag", func() bool {
		_, asOf, ok := origin.CaughtUp()
		return ok && asOf.After(acknowledgedAt)
	})
	startPipeline(t, config).waitForLog("Assigned partitions")
	assert.False(t, origin.OwnsAllPartitions())

	revoked := make(chan struct{})
	origin.OnRevoke(func() { close(revoked) })
	p.stop()
	<-revoked
	assert.False(t, isCaughtUp())
}
