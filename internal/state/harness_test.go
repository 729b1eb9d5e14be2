package state

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// memoryStore has the records of each partition by name. It is not safe for concurrent use.
type memoryStore map[string]map[string][]byte

func (m memoryStore) Partitions(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(m)), nil
}

func (m memoryStore) Load(_ context.Context, partition, prefix string, visit func(Record)) error {
	for name, value := range m[partition] {
		if strings.HasPrefix(name, prefix) {
			value = bytes.Clone(value)
			visit(Record{name, value})
			clear(value) // a visitor must not keep it
		}
	}
	return nil
}

func (m memoryStore) Write(_ context.Context, partition string, records []Record) error {
	if m[partition] == nil {
		m[partition] = map[string][]byte{}
	}
	for _, record := range records {
		if record.Value == nil {
			delete(m[partition], record.Name)
		} else {
			m[partition][record.Name] = record.Value
		}
	}
	return nil
}

func (m memoryStore) Close() error { return nil }

func (m memoryStore) clone() memoryStore {
	clone := memoryStore{}
	for partition, records := range m {
		clone[partition] = maps.Clone(records)
	}
	return clone
}

// findNames returns the sorted names in Unpartitioned that contain text.
func (m memoryStore) findNames(text string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m[Unpartitioned])), func(name string) bool { return !strings.Contains(name, text) })
}

func newTestConfig() *detect.Config {
	return &detect.Config{
		Regression: regression.Config{Window: window.Policy{Size: 256, MinSize: 20}, MaxOrder: 3},
		Coverage:   0.95, MaxKeys: 1_000_000,
	}
}

// testInstance is one partition of a running processor.
type testInstance struct {
	*Snapshotter
	t         testing.TB
	store     Store
	partition string
	reports   []error
}

func startInstance(t testing.TB, store Store, partition string, config *detect.Config) *testInstance {
	instance := &testInstance{Snapshotter: NewSnapshotter(keystore.New(config, true), "default", "x: this.x; t: this.t"), t: t, store: store, partition: partition}
	_, err := instance.Load(t.Context(), store, partition, func(err error) { instance.reports = append(instance.reports, err) })
	require.NoError(t, err)
	return instance
}

func (i *testInstance) restart() *testInstance {
	return startInstance(i.t, i.store, i.partition, i.keys.Config())
}

func (i *testInstance) score(observations ...detect.Observation) []detect.Annotation {
	items := make([]detect.Item, len(observations))
	shard := i.keys.Shard(i.partition)
	shard.Lock()
	defer shard.Unlock()
	for index := range items {
		items[index].Observation = observations[index]
		shard.Add(&items[index])
	}
	shard.Flush()
	annotations := make([]detect.Annotation, len(items))
	for index := range items {
		require.NoError(i.t, items[index].Err)
		annotations[index] = items[index].Annotation
	}
	return annotations
}

func (i *testInstance) save() {
	require.NoError(i.t, i.store.Write(i.t.Context(), i.partition, i.Changes(i.partition)))
}

// scoreAndSave saves after each observation, so that all but the youngest keys have their rows logged.
func (i *testInstance) scoreAndSave(observations ...detect.Observation) {
	for _, observation := range observations {
		i.score(observation)
		i.save()
	}
}

func (i *testInstance) countRows(key string) int {
	return i.score(detect.Observation{Key: key, X: []float64{0.5}})[0].N
}

// encodeSections returns the encoded state of a key, or nil.
func (i *testInstance) encodeSections(key string) []byte {
	shard := i.keys.Shard(i.partition)
	if keyState := shard.State(key); keyState != nil {
		return MarshalBody(shard.Detector().Snapshot(keyState))
	}
	return nil
}

func formatKey(index int) string { return fmt.Sprintf("key%05d", index) }

func drawRow(random *rand.Rand, key string) detect.Observation {
	x := random.Float64()
	return detect.Observation{Key: key, X: []float64{x}, T: math.Sin(3*x) + 0.1*random.NormFloat64(), HasT: true, Learn: true}
}

// drawRounds returns roundCount rows for each of keyCount keys, which take turns.
func drawRounds(random *rand.Rand, roundCount, keyCount int) (rows []detect.Observation) {
	for index := range roundCount * keyCount {
		rows = append(rows, drawRow(random, formatKey(index%keyCount)))
	}
	return rows
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }
