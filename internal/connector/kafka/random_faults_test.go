package kafka_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

var (
	faultCount = flag.Int("faults", 6, "number of kills, pauses and restarts of instances in TestRandomFaults")
	seed       = flag.Uint64("seed", 1, "seed of the faults in TestRandomFaults")
)

const faultTestPartitions = 12

// loadGenerator produces records at a constant rate while it is running.
type loadGenerator struct {
	*statefulPipeline
	records       []*kgo.Record
	producedCount int
	stop          func() // returns when the broker has every record that was produced
}

func (g *loadGenerator) start() {
	const (
		recordsPerTick = 30
		tickInterval   = 20 * time.Millisecond
	)
	// Its own client, since faults replace the cluster's.
	client := g.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DefaultProduceTopic(g.from), kgo.UnknownTopicRetries(-1))
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for chunk := range slices.Chunk(g.records[g.producedCount:], recordsPerTick) {
			select {
			case <-stopping:
				return
			case <-g.t.Context().Done():
				return
			case <-time.After(tickInterval):
			}
			for _, r := range chunk {
				client.Produce(g.t.Context(), r, nil) // a failure shows as a lost message
			}
			g.producedCount += len(chunk)
		}
	}()
	g.stop = func() {
		close(stopping)
		<-stopped
		require.NoError(g.t, client.Flush(g.t.Context()))
	}
}

// drain stops the load, and returns the end offsets once the group has committed them.
func (g *loadGenerator) drain() (ends kadm.ListedOffsets) {
	g.stop()
	require.Eventually(g.t, func() bool {
		var err error
		ends, err = g.Admin.ListEndOffsets(g.t.Context(), g.from)
		committed, _ := g.Admin.FetchOffsets(g.t.Context(), g.from)
		drained := err == nil && ends.Error() == nil
		ends.Each(func(end kadm.ListedOffset) { drained = drained && committed[end.Topic][end.Partition].At == end.Offset })
		return drained
	}, 2*kafkatest.DefaultTimeout, 100*time.Millisecond, "the group did not commit the end offsets")
	return ends
}

// TestRandomFaults runs three instances under load, injects faults, and compares every output record
// with an uninterrupted run. A log is drained before it is truncated or deleted, so that the expected
// output does not depend on which records were read in time.
func TestRandomFaults(t *testing.T) {
	const clusterFaultPeriod = 15 // instance faults
	if !kafkatest.IsReal() {
		t.Skip("needs a real broker")
	}
	j := newStatefulPipeline(t, faultTestPartitions)
	j.processors = append(j.processors, "key: this.key, timestamp: this.time, result: series")
	instances := []*process{j.startProcess(), j.startProcess(), j.startProcess()}
	load := &loadGenerator{statefulPipeline: j, records: generateReadings(*faultCount*20000, 60, faultTestPartitions)}
	load.start()
	j.waitForOutput(1000)

	random := rand.New(rand.NewPCG(*seed, 0))
	sleepUpTo := func(limit time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
	kinds, injected := []string{"kill", "pause", "restart"}, map[string]int{}
	for fault := range *faultCount {
		if fault%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind, target := kinds[fault%len(kinds)], random.IntN(len(instances))
		switch p := instances[target]; kind {
		case "kill":
			p.kill()
			instances[target] = j.startProcess()
		case "pause": // shorter or longer than the session timeout
			p.signal(syscall.SIGSTOP)
			sleepUpTo(7 * time.Second)
			p.signal(syscall.SIGCONT)
		case "restart":
			p.signal(syscall.SIGTERM)
			p.waitForExit()
			instances[target] = j.startProcess()
		}
		injected[kind]++
		sleepUpTo(4 * time.Second)

		switch fault % clusterFaultPeriod {
		case 0:
			partition := random.Int32N(faultTestPartitions)
			j.TruncateLog(j.from, partition, load.drain()[j.from][partition].Offset/2)
			load.start()
			injected["log truncation"]++
		case 2:
			j.Crash()
			injected["broker crash"]++
		case 4:
			load.drain()
			j.RecreateTopic(j.from, faultTestPartitions)
			load.start()
			injected["topic recreation"]++
		}
	}
	load.drain()
	for _, p := range instances {
		p.signal(syscall.SIGTERM)
		p.waitForExit()
	}

	records := load.records[:load.producedCount]
	repeated, replayed := requireAtLeastOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
	if *faultCount >= clusterFaultPeriod { // a few faults may all occur between batches
		require.Positive(t, repeated, "no fault caused a redelivery")
	}
	t.Logf("seed %d, %v: %d messages, none lost or changed; %d identical copies, %d replayed", *seed, injected, len(records), repeated, replayed)
}
