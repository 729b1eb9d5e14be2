package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

var format1Directory = filepath.Join(repository, "internal", "adapter", "testdata", "format1")

// format1Offsets is how many records of each input partition the frozen stores have learned.
var format1Offsets = []int{3000, 6003}

func readFormat1Lines(t *testing.T, name string) string {
	reader, err := gzip.NewReader(strings.NewReader(readFile(t, format1Directory, name)))
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(text)
}

// setTopicID returns a format 1 record, with a checkpoint's topic id replaced by that of the test's topic.
func setTopicID(t *testing.T, name string, value []byte, topicID [16]byte) []byte {
	if strings.Count(name, "/") > 1 {
		return bytes.Clone(value)
	}
	_, body, err := state.DecodeRecord(name, value, 1)
	require.NoError(t, err)
	return state.EncodeRecord(nil, name, 1, append(topicID[:], body[len(topicID):]...))
}

func fillFormat1Topic(t *testing.T, cluster *kafkatest.Cluster, topicID [16]byte) (setting string, open func() (state.Store, error)) {
	cluster.CreateTopic("readings-state", 2, "cleanup.policy=compact")
	for _, r := range decodeLines[struct {
		Partition int32
		Key       string
		Value     []byte
	}](t, readFormat1Lines(t, "topic.jsonl.gz")) {
		name := r.Key[strings.LastIndexByte(r.Key, 0)+1:]
		cluster.Produce("readings-state", &kgo.Record{Partition: r.Partition, Key: []byte(r.Key), Value: setTopicID(t, name, r.Value, topicID)})
	}
	return "topic: readings-state", func() (state.Store, error) {
		return kafka.OpenStateStore(t.Context(), map[string]any{"seed_brokers": []string{cluster.Address}}, "readings-state")
	}
}

func fillFormat1File(t *testing.T, _ *kafkatest.Cluster, topicID [16]byte) (setting string, open func() (state.Store, error)) {
	path := writeFile(t, "state.db", readFile(t, format1Directory, "kafka.db"))
	file, err := state.OpenFileStore(path, true)
	require.NoError(t, err)
	defer file.Close()
	records := map[string][]state.Record{}
	require.NoError(t, state.Walk(t.Context(), file, func(partition string, r state.Record) {
		records[partition] = append(records[partition], state.Record{Name: r.Name, Value: setTopicID(t, r.Name, r.Value, topicID)})
	}))
	for partition := range records {
		require.NoError(t, file.Write(t.Context(), partition, records[partition]))
	}
	return fmt.Sprintf("path: %q", path), func() (state.Store, error) { return state.OpenFileStore(path, false) }
}

// The group has no committed offset, so only the frozen checkpoints keep the earlier records from being learned again.
func TestFormat1KafkaStoresOpenWholeAndAreWrittenBack(t *testing.T) {
	for name, fill := range map[string]func(*testing.T, *kafkatest.Cluster, [16]byte) (string, func() (state.Store, error)){
		"topic": fillFormat1Topic, "file": fillFormat1File,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := kafkatest.NewFake(t)
			cluster.CreateTopic("readings", 2)
			topics, err := cluster.Admin.ListTopics(t.Context(), "readings")
			require.NoError(t, err)
			setting, open := fill(t, cluster, topics["readings"].ID)
			expected := produceFormat1Input(t, cluster)

			process := startProcess(t, newCommand(t, "run", writeFile(t, "config.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {redpanda: {seed_brokers: [%q], topics: [readings], consumer_group: frozen}}
pipeline:
  processors:
    - evidence: {key: this.k, window: {size: 100}, state: {%s, name: sliding}}
    - mapping: root = if this.evidence.status == "replayed" { deleted() }`, cluster.Address, setting))))
			process.waitForOutput(`"evidence":`, len(expected))
			require.NoError(t, process.interrupt())
			assert.Equal(t, len(expected), strings.Count(process.output(), `"evidence":`))
			for line := range strings.Lines(process.output()) {
				if key := gjson.Get(line, "k"); strings.HasPrefix(line, "{") {
					assert.Equal(t, expected[key.Str].Get("n").Raw, gjson.Get(line, "evidence.n").Raw, line)
					assert.Equal(t, expected[key.Str].Get("episode").Raw, gjson.Get(line, "evidence.episode").Raw, line)
					assert.InDelta(t, expected[key.Str].Get("prediction").Num, gjson.Get(line, "evidence.prediction").Num, 1e-6, line)
				}
			}

			store, err := open()
			require.NoError(t, err)
			defer store.Close()
			require.NoError(t, state.Walk(t.Context(), store, func(_ string, r state.Record) {
				version, _, err := state.DecodeRecord(r.Name, r.Value, state.Version)
				assert.NoError(t, err)
				assert.Greater(t, version, uint16(1), r.Name)
			}))
		})
	}
}

// produceFormat1Input fills the offsets that were learned, and adds the next message of each key. It
// returns their frozen annotations.
func produceFormat1Input(t *testing.T, cluster *kafkatest.Cluster) map[string]gjson.Result {
	var records []*kgo.Record
	for partition, count := range format1Offsets {
		for range count {
			records = append(records, &kgo.Record{Partition: int32(partition), Value: []byte(`{"k":"steady","x":0,"t":0}`)})
		}
	}
	expected := map[string]gjson.Result{}
	for line := range strings.Lines(readFormat1Lines(t, "next.jsonl.gz")) {
		key := gjson.Get(line, "message.k").Str
		if gjson.Get(line, "name").Str != "sliding" || expected[key].Exists() {
			continue
		}
		expected[key] = gjson.Get(line, "message.evidence")
		record := &kgo.Record{Partition: 1, Value: []byte(gjson.Get(line, "message").Raw)}
		if key == "steady" {
			record.Partition = 0
		}
		records = append(records, record)
	}
	cluster.Produce("readings", records...)
	return expected
}
