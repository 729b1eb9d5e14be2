package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime/debug"
	"time"

	"github.com/prometheus/procfs"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/adapter"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

func init() { registerSection("state", (*bench).state) }

const (
	stateKeyCount = 3000
	// Hourly rows for 16 days fill a regression's window and give a time series its weekly season.
	stateHistoryRounds = 16 * 24
	stateSaveCount     = 100
)

var statePartition = state.FormatPartition("bench", "readings", 0)

// measuredStore is a store with the means to measure it.
type measuredStore struct {
	state.Store
	name         string
	countWritten func() (int64, error)
	readBytes    func() error
}

// state measures what saves write when each key gets one row between them, and how long the result takes to load.
func (b *bench) state() (string, error) {
	table := markdown.Table{{"Model", "Store", "Snapshot", "Written per row", "Load per key", "Load over reading the store"}}
	for _, model := range [][2]string{{"Regression", "{}"}, {"Time series", "{timestamp: this.time}"}} {
		if err := b.measureSaves(&table, model[0], model[1]); err != nil {
			return "", err
		}
	}
	commands, err := b.timeStateCommands()
	return fmt.Sprintf("%s\n%s", table, commands), err
}

func (b *bench) openMeasuredFile(path string) (*measuredStore, error) {
	file, err := state.OpenFileStore(path, true)
	// Nothing else writes while a save is measured, so these are bbolt's pages.
	countWritten := func() (int64, error) {
		self, err := procfs.Self()
		if err != nil {
			return 0, err
		}
		counters, err := self.IO()
		return int64(counters.WChar), err
	}
	readBytes := func() error {
		_, err := os.ReadFile(path)
		return err
	}
	return &measuredStore{Store: file, name: "`state.path`", countWritten: countWritten, readBytes: readBytes}, err
}

func (b *bench) openMeasuredTopic(client *kgo.Client, brokers []string, maxRecordBytes int) (*measuredStore, error) {
	topic, err := kafka.OpenStateStore(b.ctx, map[string]any{"seed_brokers": brokers}, "state")
	if err != nil {
		return nil, err
	}
	countWritten := func() (byteCount int64, err error) {
		directories, err := kadm.NewClient(client).DescribeAllLogDirs(b.ctx, kadm.TopicsSet{"state": {0: {}}})
		directories.Each(func(directory kadm.DescribedLogDir) { byteCount += directory.Size() })
		return byteCount, err
	}
	readBytes := func() error { return topic.Load(b.ctx, statePartition, "", func(state.Record) {}) }
	return &measuredStore{Store: topic, name: "`state.topic`", countWritten: countWritten, readBytes: readBytes}, topic.Prepare(b.ctx, 1, maxRecordBytes)
}

func parseDetectConfig(settings string) (*detect.Config, error) {
	conf, err := adapter.EvidenceSpec().ParseYAML(settings, nil)
	if err != nil {
		return nil, err
	}
	evidence, err := adapter.NewEvidence(conf, service.MockResources())
	if err != nil {
		return nil, err
	}
	return evidence.Config(), evidence.Close(context.Background())
}

// roundGenerator gives each key of a shard one row per round.
type roundGenerator struct {
	shard  *keystore.Shard
	items  []detect.Item
	random *rand.Rand
	round  int
}

func (g *roundGenerator) addRound() {
	g.round++
	g.shard.Lock()
	defer g.shard.Unlock()
	g.shard.Tick(time.Now())
	for i := range g.items {
		observation := detect.Observation{Key: fmt.Sprintf("host-%d", i), HasT: true, Learn: true}
		phase := float64(g.round) / 24
		if g.shard.Detector().Config().Series != nil {
			observation.Time = time.Unix(1_700_000_000+3600*int64(g.round), 0).UnixNano()
		} else {
			phase = g.random.Float64()
			observation.X = []float64{phase}
		}
		observation.T = 50 + 10*math.Sin(2*math.Pi*phase) + g.random.NormFloat64()
		g.items[i] = detect.Item{Observation: observation}
		g.shard.Add(&g.items[i])
	}
	g.shard.Flush()
}

func (b *bench) measureSaves(table *markdown.Table, modelName, settings string) error {
	config, err := parseDetectConfig(settings)
	if err != nil {
		return err
	}
	newSnapshotter := func(keys *keystore.Store) *state.Snapshotter { return state.NewSnapshotter(keys, "default", "") }
	keys, keyCount := keystore.New(config, true), b.scaleCount(stateKeyCount)
	snapshotter := newSnapshotter(keys)

	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err != nil {
		return err
	}
	defer client.Close()
	file, fileErr := b.openMeasuredFile(b.Path(modelName + ".db"))
	topic, topicErr := b.openMeasuredTopic(client, cluster.ListenAddrs(), snapshotter.MaxRecordBytes(1))
	if err := errors.Join(fileErr, topicErr); err != nil {
		return err
	}
	defer file.Close()
	defer topic.Close()

	generator := roundGenerator{shard: keys.Shard(statePartition), items: make([]detect.Item, keyCount), random: rand.New(rand.NewPCG(1, 1))}
	for range stateHistoryRounds {
		generator.addRound()
	}
	saves := [][]state.Record{snapshotter.Changes(statePartition)}
	for range stateSaveCount {
		generator.addRound()
		saves = append(saves, snapshotter.Changes(statePartition))
	}
	snapshotter.Drop(statePartition)
	for _, store := range []*measuredStore{file, topic} {
		writtenBytes, err := store.writeSaves(b.ctx, saves)
		if err != nil {
			return err
		}
		costs, err := measureMedians(2, func(i int) (_ cost, err error) {
			debug.FreeOSMemory()
			start := time.Now()
			if i == 0 {
				err = store.readBytes()
			} else {
				_, err = newSnapshotter(keystore.New(config, true)).Load(b.ctx, store, statePartition, func(err error) { b.recordFailure("state", err) })
			}
			return cost{wall: time.Since(start).Seconds()}, err
		})
		if err != nil {
			return err
		}
		table.Add(modelName, store.name, formatInt(len(saves[0][0].Value))+" B", formatInt(int(writtenBytes)/(keyCount*stateSaveCount))+" B",
			formatMicros(costs[1].wall/float64(keyCount)), formatRatio(costs[1].wall/costs[0].wall))
	}
	return nil
}

// writeSaves returns the bytes that the saves after the first have written.
func (s *measuredStore) writeSaves(ctx context.Context, saves [][]state.Record) (int64, error) {
	if err := s.Write(ctx, statePartition, saves[0]); err != nil {
		return 0, err
	}
	before, err := s.countWritten()
	for i := 1; i < len(saves) && err == nil; i++ {
		err = s.Write(ctx, statePartition, saves[i])
	}
	if err != nil {
		return 0, err
	}
	after, err := s.countWritten()
	return after - before, err
}

// timeStateCommands times the commands that work on a file store, for a history and one with ten times the keys.
func (b *bench) timeStateCommands() (markdown.Table, error) {
	table := markdown.Table{{"Keys of 300 rows", "`score`", "`score --save-state`", "`state`", "`state export`", "`state import`"}}
	for _, keyCount := range []int{b.scaleCount(300), 10 * b.scaleCount(300)} {
		prefix := b.Path(fmt.Sprintf("history-%d", keyCount))
		config := fmt.Sprintf("pipeline: {processors: [{evidence: {key: this.key, state: {path: %q}}}]}", prefix+".db")
		history, fileErr := b.file(stream{rows: 300 * keyCount, keys: keyCount, inputs: 1})
		if err := errors.Join(fileErr, os.WriteFile(prefix+".yaml", []byte(config), 0o600)); err != nil {
			return nil, err
		}
		cells := []string{formatInt(keyCount)}
		for _, args := range [][]string{
			{"score", "--config", prefix + ".yaml", history},
			{"score", "--config", prefix + ".yaml", "--save-state", history},
			{"state", prefix + ".db"},
			{"state", "export", prefix + ".db", prefix + ".backup"},
			{"state", "import", prefix + ".backup", prefix + ".copy"},
		} {
			var stderr bytes.Buffer
			cmd := exec.CommandContext(b.ctx, b.Binary, args...)
			cmd.Stderr = &stderr
			start := time.Now()
			if err := cmd.Run(); err != nil {
				return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
			}
			cells = append(cells, formatMillis(time.Since(start)))
		}
		table.Add(cells...)
	}
	return table, nil
}
