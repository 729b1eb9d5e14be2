package kafka_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// withTimestamp gives the records one timestamp, so that it cannot distinguish old records from new.
func withTimestamp(records []*kgo.Record) []*kgo.Record {
	timestamp := time.Now()
	for _, r := range records {
		r.Timestamp = timestamp
	}
	return records
}

func TestRecordsAfterTruncationAreNotReplayed(t *testing.T) {
	for name, c := range map[string]struct {
		newRecordCount int
		running        bool
	}{
		"log ends below the checkpoint":     {30, false},
		"log has grown past the checkpoint": {90, false},
		"during a run":                      {90, true},
	} {
		t.Run(name, func(t *testing.T) {
			if !kafkatest.IsReal() {
				t.Parallel()
			} else if !c.running {
				t.Skip("each case restarts the broker")
			}
			j, records := newStatefulPipeline(t, 1), withTimestamp(generateReadings(100+c.newRecordCount, 2, 1))
			j.Produce(j.from, records[:40]...)
			j.Produce(j.from, records[40:100]...)
			p := j.startProcess()
			j.WaitForCommitted(j.from, 100)
			if c.running {
				p.signal(syscall.SIGSTOP) // the fake cannot locate a truncation until the new epoch has a record
			} else {
				p.stop()
			}
			j.TruncateLog(j.from, 0, 40)
			j.Produce(j.from, records[100:]...)
			if c.running {
				p.signal(syscall.SIGCONT)
			} else {
				p = j.startProcess()
			}
			j.WaitForCommitted(j.from, 40+c.newRecordCount)
			p.stop()
			assert.Contains(t, p.log(), "was truncated")
			_, replayed := requireAtLeastOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
			assert.Zero(t, replayed)
		})
	}
}

func TestRecreatedTopicWithoutTopicIDsIsNotReplayed(t *testing.T) {
	t.Parallel()
	for name, records := range map[string][]*kgo.Record{
		"log ends below the checkpoint":     withTimestamp(generateReadings(130, 2, 1)),
		"log has grown past the checkpoint": generateReadings(250, 2, 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newStatefulPipelineOn(t, kafkatest.NewFake(t, kfake.MaxVersions(kversion.V2_7_0())), 1)
			j.run(records[:100])
			j.RecreateTopic(j.from, 1)
			j.run(records[100:])
			requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
		})
	}
}

func TestInputResumesInRecreatedTopic(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{
		"group":    "topics: [%[1]s, %[2]s], consumer_group: %[1]s",
		"patterns": "regexp_topics_include: [%[1]s, %[2]s], consumer_group: %[1]s",
		"no group": "topics: [%[1]s, %[2]s]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.New(t)
			recreated, other := c.NewTopic(1), c.NewTopic(1)
			p := startPipeline(t, sinkConfig(c, fields+", start_offset: latest", recreated, other))
			p.waitForGauge("redpanda_lag 0", 0)
			p.waitUntil("a record of each topic", func() bool {
				c.Produce(recreated, kgo.StringRecord("old"))
				c.Produce(other, kgo.StringRecord("other"))
				return slices.Contains(bodiesOf(p.messages()), "old") && slices.Contains(bodiesOf(p.messages()), "other")
			})

			c.RecreateTopic(recreated, 2)
			c.Produce(recreated, generateNumberedRecords(0, 10, 2)...)
			c.Produce(other, generateNumberedRecords(10, 1, 1)...)
			findNumbers := func() []string {
				return slices.DeleteFunc(bodiesOf(p.messages()), func(body string) bool { return body[0] == 'o' })
			}
			p.waitUntil("the new records", func() bool { return len(findNumbers()) >= 11 })
			p.stop()
			requireSameElements(t, generateNumbers(11), findNumbers())
		})
	}
}

func TestOutputResumesInRecreatedTopic(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := c.NewTopic(1), c.NewTopic(1)
	c.Produce(from, generateNumberedRecords(100, 5, 1)...)
	p := startPipeline(t, copyConfig(c, from, "{fallback: ["+outputYAML(c, "topic: %s, allow_auto_topic_creation: false", to)+", {sink: {}}]}"))
	c.WaitForCommitted(from, 5)

	c.RecreateTopic(to, 1)
	c.Produce(from, generateNumberedRecords(0, 5, 1)...)
	c.WaitForCommitted(from, 10)
	assert.Empty(t, p.messages(), "messages in the fallback")
	assert.Equal(t, generateNumbers(5), valuesOf(c.Consume(to, 5)))
}

func TestRecordsDeletedBeforeTheyAreReadAreLogged(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 10, 1)...)
	var committed, logStart kadm.Offsets
	committed.AddOffset(topic, 0, 2, -1)
	logStart.AddOffset(topic, 0, 8, -1)
	require.NoError(t, c.Admin.CommitAllOffsets(t.Context(), topic, committed))
	_, err := c.Admin.DeleteRecords(t.Context(), logStart)
	require.NoError(t, err)

	p := startPipeline(t, sinkConfig(c, "topics: [%[1]s], consumer_group: %[1]s, start_offset: latest", topic))
	assert.Equal(t, []string{"8", "9"}, bodiesOf(p.waitForMessages(2)))
	assert.Len(t, p.findLogLines(fmt.Sprintf("Skipped offsets 2 to 7 of %s/0", topic)), 1)
}

func TestDeletedStateTopicIsReportedAndRewritten(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 2), generateReadings(900, 4, 2)
	j.Produce(j.from, records[:300]...)
	p := j.startProcess()
	j.WaitForCommitted(j.from, 300)
	j.DeleteTopic(j.stateTopic)
	for partition := range 2 {
		p.waitForLog(fmt.Sprintf("was deleted; saving the state of %s/%d", j.from, partition))
	}
	p.stop()
	assert.NotContains(t, p.log(), "another instance")

	j.run(records[300:])
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}
