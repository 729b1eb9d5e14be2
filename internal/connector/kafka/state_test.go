package kafka_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// statefulPipeline is a pipeline between two topics that saves its state. Its group is named as its input is.
type statefulPipeline struct {
	*kafkatest.Cluster
	t                    *testing.T
	from, to, stateTopic string
	state                string   // the fields of the state block
	processors           []string // the fields of each evidence processor, but for state
}

func newStatefulPipeline(t *testing.T, partitions int32) *statefulPipeline {
	return newStatefulPipelineOn(t, kafkatest.New(t), partitions)
}

func newStatefulPipelineOn(t *testing.T, c *kafkatest.Cluster, partitions int32) *statefulPipeline {
	j := &statefulPipeline{Cluster: c, t: t, from: c.NewTopic(partitions), to: c.NewTopic(1), stateTopic: kafkatest.UniqueName("state"), processors: []string{"key: this.key"}}
	j.state = "interval: 200ms, topic: " + j.stateTopic
	return j
}

func (j *statefulPipeline) pipeline(extra string) string {
	var processors []string
	for _, fields := range j.processors {
		processors = append(processors, "{evidence: {"+fields+extra+"}}")
	}
	return strings.Join(processors, ", ")
}

func (j *statefulPipeline) config() string { return writeTempFile(j.t, j.configText()) }

func (j *statefulPipeline) configText() string {
	return fmt.Sprintf("input: %s\npipeline: {processors: [%s]}\noutput: %s\n",
		inputYAML(j.Cluster, "topics: [%[1]s], consumer_group: %[1]s, session_timeout: 3s, max_yield_batch_bytes: 8KB", j.from),
		j.pipeline(", state: {"+j.state+"}"), outputYAML(j.Cluster, "topic: %s", j.to))
}

func (j *statefulPipeline) startProcess(args ...string) *process {
	return startProcess(j.t, j.config(), args...)
}

// run sends records through a new process, and stops it.
func (j *statefulPipeline) run(records []*kgo.Record) *process {
	j.Produce(j.from, records...)
	p := j.startProcess()
	j.WaitForCommitted(j.from, j.CountRecords(j.from))
	p.stop()
	return p
}

func (j *statefulPipeline) readOutput() []string {
	return valuesOf(j.Consume(j.to, j.CountRecords(j.to)))
}

func (j *statefulPipeline) waitForOutput(n int) {
	j.t.Helper()
	require.Eventually(j.t, func() bool { return j.CountRecords(j.to) >= n }, kafkatest.DefaultTimeout, 5*time.Millisecond)
}

func (j *statefulPipeline) annotateUninterrupted(records []*kgo.Record) []string {
	return annotateFile(j.t, j.pipeline(""), records)
}

func isReplayed(message string) bool { return strings.Contains(message, `"status":"replayed"`) }

// requireAtLeastOnceDelivery checks that each message of expected is there, and that any other is replayed.
func requireAtLeastOnceDelivery(t *testing.T, expected, actual []string) (repeated, replayed int) {
	t.Helper()
	seen := make([]bool, len(expected))
	for _, message := range actual {
		switch id := idOf(message); {
		case isReplayed(message):
			replayed++
		case message != expected[id]:
			require.Equal(t, expected[id], message)
		case seen[id]:
			repeated++
		default:
			seen[id] = true
		}
	}
	require.Equal(t, -1, slices.Index(seen, false), "the id of the first lost message")
	return repeated, replayed
}

// runWithEachStore runs a test with the state in a topic, and in a file.
func runWithEachStore(t *testing.T, partitions int32, test func(*testing.T, *statefulPipeline)) {
	t.Parallel()
	for _, store := range []string{"topic", "path"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			j := newStatefulPipeline(t, partitions)
			if store == "path" {
				j.state = fmt.Sprintf("interval: 200ms, path: %q", filepath.Join(t.TempDir(), "state.db"))
			}
			test(t, j)
		})
	}
}

func TestRestartsUnderLoadDeliverExactlyOnce(t *testing.T) {
	runWithEachStore(t, 3, func(t *testing.T, j *statefulPipeline) {
		j.processors = append(j.processors, "key: this.key, t: this.evidence.z_score, result: second, window: {type: decay, half_life: 50}")
		records := generateReadings(12000, 12, 3)
		j.Produce(j.from, records...)
		for _, threads := range []string{"1", "3"} {
			p := j.startProcess("pipeline.threads=" + threads)
			j.waitForOutput(min(j.CountRecords(j.to)+1000, len(records)))
			p.stop()
			assert.Equal(t, j.CountRecords(j.to), j.SumCommitted(j.from))
			assert.NotContains(t, p.log(), "level=error")
		}
		j.run(nil)
		requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
	})
}

func TestCrashRepeatsOnlyIdenticalMessages(t *testing.T) {
	runWithEachStore(t, 2, func(t *testing.T, j *statefulPipeline) {
		records := generateReadings(3000, 6, 2)
		j.run(records[:1000])
		j.state = strings.Replace(j.state, "200ms", "1h", 1)
		j.Produce(j.from, records[1000:2000]...)
		p := j.startProcess()
		j.waitForOutput(2000)
		assert.Equal(t, 1000, j.SumCommitted(j.from), "nothing is committed beyond the saved state")
		p.kill()

		j.state = strings.Replace(j.state, "1h", "200ms", 1)
		j.run(records[2000:])
		repeated, replayed := requireAtLeastOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
		assert.Equal(t, [2]int{1000, 0}, [2]int{repeated, replayed})
	})
}

// rewindGroup does what a crash between saving and committing does.
func (j *statefulPipeline) rewindGroup(offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(j.from, 0, offset, -1)
	require.NoError(j.t, j.Admin.CommitAllOffsets(j.t.Context(), j.from, offsets))
}

func TestMessagesBelowTheCheckpointAreReplayedAndNotLearned(t *testing.T) {
	runWithEachStore(t, 1, func(t *testing.T, j *statefulPipeline) {
		records := generateReadings(1000, 3, 1)
		j.run(records[:600])
		j.rewindGroup(400)
		j.run(records[600:])
		repeated, replayed := requireAtLeastOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
		assert.Equal(t, [2]int{0, 200}, [2]int{repeated, replayed})
	})
}

func TestRecreatedTopicKeepsModelsButNotTheCheckpoint(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 1), generateReadings(1000, 3, 1)
	j.run(records[:600])
	j.RecreateTopic(j.from, 1)
	j.rewindGroup(0)
	j.run(records[600:])
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestStateMovesWithReassignedPartition(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 4), generateReadings(3000, 8, 4)
	j.state = "interval: 1h, topic: " + j.stateTopic // so only a revocation saves
	first := j.startProcess()
	j.Produce(j.from, records[:1000]...)
	j.waitForOutput(1000)
	second := j.startProcess()
	second.waitForLog("Assigned partitions")
	j.Produce(j.from, records[1000:2000]...)
	j.waitForOutput(2000)
	first.stop()
	j.Produce(j.from, records[2000:]...)
	j.waitForOutput(3000)
	second.stop()
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestPausedInstanceCannotOverwriteTheNewOwner(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 1), generateReadings(3000, 3, 1)
	j.Produce(j.from, records[:1000]...)
	// It resumes with unsaved state and a save that is due, before a heartbeat reports the rebalance.
	suspended := startProcess(t, j.config(), "pipeline.processors.0.evidence.state.interval=3s")
	j.waitForOutput(1000)
	suspended.signal(syscall.SIGSTOP)
	j.run(records[1000:2000])
	saved := j.runStateCommand()

	suspended.signal(syscall.SIGCONT)
	require.Eventually(t, func() bool { return strings.Count(suspended.log(), "Assigned partitions") > 1 }, kafkatest.DefaultTimeout, 20*time.Millisecond)
	assert.Equal(t, saved, j.runStateCommand())
	j.Produce(j.from, records[2000:]...)
	j.WaitForCommitted(j.from, 3000)
	requireAtLeastOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestFencedOwnerRevertsToSavedState(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 1), generateReadings(2000, 3, 1)
	j.Produce(j.from, records[:1000]...)
	p := j.startProcess()
	j.WaitForCommitted(j.from, 1000)
	_, _, err := j.NewClient(kgo.TransactionalID("connect-evidence/" + j.from + "/" + j.from + "/0")).ProducerID(t.Context())
	require.NoError(t, err)

	j.Produce(j.from, records[1000:]...)
	p.waitForLog("Reverting to the last saved state")
	j.WaitForCommitted(j.from, 2000)
	repeated, _ := requireAtLeastOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
	assert.Positive(t, repeated)
}

func (j *statefulPipeline) runStateCommand(args ...string) string {
	out, err := newCommand(j.t, append([]string{"state", "--config", j.config()}, args...)...).CombinedOutput()
	require.NoError(j.t, err, "%s", out)
	return string(out)
}

func TestStateCommandReadsATopic(t *testing.T) {
	t.Parallel()
	j := newStatefulPipeline(t, 2)
	j.processors = []string{"key: '@kafka_key'"}
	keys := []string{"", "../up", "größe\x00", strings.Repeat("k", 900)}
	records := generateReadings(400, 4, 2)
	for i, r := range records {
		r.Key, r.Partition = []byte(keys[i%4]), int32(i%2)
	}
	j.run(records)

	listed, err := newCommand(t, "state", "--brokers", j.Address, "--topic", j.stateTopic).Output()
	require.NoError(t, err)
	for _, key := range keys {
		assert.Contains(t, string(listed), fmt.Sprintf("\n%q ", key))
	}
	shown := gjson.Parse(j.runStateCommand("../up"))
	assert.EqualValues(t, 100, shown.Get("n").Int())
	assert.Equal(t, j.from+":"+j.from+"/1", shown.Get("partition").String())
	assert.Equal(t, "Records deleted: 1\n", j.runStateCommand("--delete", "../up"))
	assert.NotContains(t, j.runStateCommand(), "../up")
}

func TestStateUsesTheInputsCredentials(t *testing.T) {
	t.Parallel()
	s, topic := kafkatest.NewSecureListener(t), kafkatest.UniqueName("secure")
	connection := secureConnectionYAML(s, "SCRAM-SHA-512", "${PASSWORD}")
	password := "PASSWORD=" + s.Password
	producer := fmt.Sprintf(`{input: {generate: {count: 1, mapping: 'root = {"x": 1, "t": 2}'}}, output: {redpanda: {%s, topic: %s}}}`, connection, topic)
	require.Zero(t, startProcess(t, writeTempFile(t, producer), password).waitForExit())
	config := writeTempFile(t, fmt.Sprintf(`
input: {redpanda: {%s, topics: [%[2]s], consumer_group: %[2]s}}
pipeline: {processors: [{evidence: {key: '"only"', state: {topic: %[2]s-state}}}]}`, connection, topic))
	p := startProcess(t, config, password)
	p.waitForLog("warming")
	p.stop()

	inspect := newCommand(t, "state", "--config", config)
	inspect.Env = append(inspect.Environ(), password)
	listed, err := inspect.CombinedOutput()
	require.NoError(t, err, "%s", listed)
	assert.Contains(t, string(listed), `"only"`)
}

func TestExpiredKeysAreDeletedFromTopic(t *testing.T) {
	t.Parallel()
	j := newStatefulPipeline(t, 1)
	j.run(generateReadings(100, 2, 1))
	require.Contains(t, j.runStateCommand(), "key1")
	j.startProcess("pipeline.processors.0.evidence.idle_expiry=100ms")
	require.Eventually(t, func() bool { return !strings.Contains(j.runStateCommand(), `"key`) }, kafkatest.DefaultTimeout, 200*time.Millisecond)
}

// With two inputs, the state is attached by the first message, when the partition workers are idle.
func TestKeysExpireInAPartitionThatGetsNoMessage(t *testing.T) {
	t.Parallel()
	j := newStatefulPipeline(t, 2)
	records := generateReadings(100, 2, 2)
	j.run(records)
	require.Contains(t, j.runStateCommand(), "key1")
	j.Produce(j.from, records[0])
	const source = "topics: [%[1]s], consumer_group: %[1]s"
	startProcess(t, writeTempFile(t, fmt.Sprintf("input: {broker: {inputs: [%s, %s]}}\npipeline: {processors: [%s]}\noutput: {drop: {}}",
		inputYAML(j.Cluster, source, j.from), inputYAML(j.Cluster, source, j.NewTopic(1)), j.pipeline(", idle_expiry: 100ms, state: {"+j.state+"}"))))
	require.Eventually(t, func() bool { return !strings.Contains(j.runStateCommand(), `"key`) }, kafkatest.DefaultTimeout, 200*time.Millisecond)
}

func TestCorruptRecordIsReportedAndKept(t *testing.T) {
	t.Parallel()
	j := newStatefulPipeline(t, 1)
	j.run(generateReadings(100, 1, 1))
	saved := j.Consume(j.stateTopic, 1)[0]
	saved.Value[len(saved.Value)/2]++
	j.Produce(j.stateTopic, &kgo.Record{Key: saved.Key, Value: saved.Value})

	assert.Contains(t, j.run(generateReadings(100, 1, 1)).log(), `key \"key0\": corrupt record`)
	listed, err := newCommand(t, "state", "--config", j.config()).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(listed), "CRC-32C")
}

func TestStateTopicIsCreatedCompactedAndGrowsWithTheInput(t *testing.T) {
	t.Parallel()
	j := newStatefulPipeline(t, 2)
	j.processors = []string{"key: this.key, window: {size: 100000}"} // more than a broker's usual record
	records := generateReadings(600, 3, 3)
	j.run(slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool { return r.Partition == 2 }))
	_, err := j.Admin.UpdatePartitions(t.Context(), 3, j.from)
	require.NoError(t, err)
	j.Client.PurgeTopicsFromClient(j.from)
	j.run(slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool { return r.Partition != 2 }))
	assert.Contains(t, j.runStateCommand(), j.from+"/2")
}

func TestConfigErrorAfterStartupLosesNothing(t *testing.T) {
	j, records := newStatefulPipeline(t, 1), generateReadings(100, 2, 1)
	j.CreateTopic(j.stateTopic, 1, "cleanup.policy=delete")
	j.Produce(j.from, records...)
	j.Stop()
	p := j.startProcess()
	p.waitForLog("Launching")
	j.Start()
	p.waitForLog("it must be compacted")
	assert.Zero(t, j.CountRecords(j.to))

	_, err := j.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("compact")}}, j.stateTopic)
	require.NoError(t, err)
	j.WaitForCommitted(j.from, len(records))
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestOversizedSaveBlocksCommitsUntilItFits(t *testing.T) {
	t.Parallel()
	j, records := newStatefulPipeline(t, 1), generateReadings(600, 2, 1)
	j.Produce(j.from, records[:300]...)
	p := j.startProcess()
	j.WaitForCommitted(j.from, 300)
	limit := func(bytes string) {
		_, err := j.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}}, j.stateTopic)
		require.NoError(t, err)
		time.Sleep(time.Second) // for the broker to apply it
	}
	limit("1000")
	j.Produce(j.from, records[300:]...)
	p.waitForLog("MESSAGE_TOO_LARGE")
	assert.Equal(t, 300, j.SumCommitted(j.from))

	limit("1000000")
	j.WaitForCommitted(j.from, 600)
	requireExactlyOnceDelivery(t, j.annotateUninterrupted(records), j.readOutput())
}

func TestSeveralStreamsKeepTheirOwnState(t *testing.T) {
	t.Parallel()
	a, records := newStatefulPipeline(t, 2), generateReadings(1000, 4, 2)
	b := *a
	b.from, b.to = a.NewTopic(2), a.NewTopic(1) // the state topic is shared
	streams := t.TempDir()
	for _, end := range []int{500, 1000} {
		for _, j := range []*statefulPipeline{a, &b} {
			require.NoError(t, os.WriteFile(filepath.Join(streams, j.from+".yaml"), []byte(j.configText()), 0o600))
			j.Produce(j.from, records[end-500:end]...)
		}
		p := startCommand(t, newCommand(t, "streams", "--no-api", "--set", "http.enabled=false", streams))
		a.WaitForCommitted(a.from, end)
		b.WaitForCommitted(b.from, end)
		p.stop()
	}
	requireExactlyOnceDelivery(t, a.annotateUninterrupted(records), a.readOutput())
	requireExactlyOnceDelivery(t, b.annotateUninterrupted(records), b.readOutput())
}

func TestUnsafeStateConfigFailsAtStartup(t *testing.T) {
	t.Parallel()
	const evidence = "pipeline.processors.0.evidence."
	j := newStatefulPipeline(t, 1)
	j.Produce(j.from, generateReadings(10, 1, 1)...)
	for cause, args := range map[string][]string{
		`its cleanup.policy is "delete"`:         {evidence + "state.topic=" + j.NewTopic(1, "cleanup.policy=delete")},
		`its cleanup.policy is "compact,delete"`: {evidence + "state.topic=" + j.NewTopic(1, "cleanup.policy=compact,delete")},
		"and the limit is 3000":                  {evidence + "state.topic=" + j.NewTopic(1, "cleanup.policy=compact", "max.message.bytes=3000")},
		"cannot fit in a record":                 {evidence + "window.size=1000000"},
		"would read it as messages":              {evidence + "state.topic=" + j.from},
		"remove the buffer":                      {"buffer.memory.limit=1000000"},
	} {
		p := j.startProcess(args...)
		assert.Equal(t, 1, p.waitForExit(), cause)
		assert.Contains(t, p.log(), cause)
	}
	for cause, config := range map[string]string{
		"give each its own state.name":           strings.Replace(j.configText(), "processors: [", "processors: ["+j.pipeline(", state: {"+j.state+"}")+", ", 1),
		"needs a consumer_group":                 strings.Replace(j.configText(), "consumer_group", "client_id", 1),
		"needs messages from the redpanda input": "pipeline: {processors: [{evidence: {state: {topic: a}}}]}",
	} {
		p := startProcess(t, writeTempFile(t, config))
		assert.Equal(t, 1, p.waitForExit(), cause)
		assert.Contains(t, p.log(), cause)
	}
	assert.Zero(t, j.CountRecords(j.to))
}
