package state

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// frozenRecord is a record of a frozen store, with the config that wrote it.
type frozenRecord struct {
	Record
	config     *detect.Config
	inputCount int
}

func readFrozenRecords(t testing.TB) (records []frozenRecord) {
	for version := 1; version <= Version; version++ {
		store, err := OpenFileStore(filepath.Join("..", "adapter", "testdata", fmt.Sprintf("format%d", version), "state.db"), false)
		require.NoError(t, err)
		byIdentity := map[string]frozenRecord{}
		require.NoError(t, VisitModels(t.Context(), store, nil, func(m *Model) {
			require.NoError(t, m.Err)
			config := *m.loaded.detector.Config()
			config.Coverage, config.MaxKeys = 0.95, 100
			byIdentity[FormatIdentity(m.Name, m.Inputs)] = frozenRecord{config: &config, inputCount: bytes.Count([]byte(m.Inputs), []byte(" x: "))}
		}))
		require.NoError(t, Walk(t.Context(), store, func(_ string, record Record) {
			frozen := byIdentity[parseName(record.Name).identity]
			frozen.Record = Record{record.Name, bytes.Clone(record.Value)}
			records = append(records, frozen)
		}))
		require.NoError(t, store.Close())
	}
	return records
}

// checkPatchedRecord overwrites part of a record and renews its checksum. The decoder must then refuse it,
// or restore a key that can be explained, stepped and saved.
func checkPatchedRecord(t *testing.T, frozen frozenRecord, offset uint16, patch []byte) (refused bool) {
	version, body, err := DecodeRecord(frozen.Name, frozen.Value, Version)
	require.NoError(t, err)
	body = bytes.Clone(body)
	copy(body[int(offset)%len(body):], patch)
	store := memoryStore{Unpartitioned: {frozen.Name: EncodeRecord(nil, frozen.Name, version, body)}}
	require.NoError(t, VisitModels(t.Context(), store, nil, func(m *Model) { m.Explain() }))

	name := parseName(frozen.Name)
	snapshotter := NewSnapshotter(keystore.New(frozen.config, true), "", "")
	snapshotter.identity = name.identity
	_, err = snapshotter.Load(t.Context(), store, Unpartitioned, func(error) { refused = true })
	require.NoError(t, err)
	random, shard := newRandom(1), snapshotter.keys.Shard(Unpartitioned)
	start := time.Date(2024, 2, 2, 12, 0, 0, 0, time.UTC) // where the frozen time series end
	for row := range 40 {
		item := detect.Item{Observation: drawRow(random, name.key)}
		item.Time, item.X = start.Add(time.Duration(row)*15*time.Minute).UnixNano(), nil
		for range frozen.inputCount {
			item.X = append(item.X, random.Float64())
		}
		shard.Add(&item)
		shard.Flush()
	}
	snapshotter.Changes(Unpartitioned)
	return refused
}

func TestCorruptRecordIsRefusedOrRuns(t *testing.T) {
	const patchCount = 1000
	records, random, refusedCount := readFrozenRecords(t), newRandom(5), 0
	for i := range patchCount {
		if checkPatchedRecord(t, records[i%len(records)], uint16(random.Uint32()), []byte{byte(random.Uint32()), 0xff, 0x7f}[:1+i%3]) {
			refusedCount++
		}
	}
	require.Positive(t, refusedCount)
	require.Less(t, refusedCount, patchCount)
}

func FuzzRecord(f *testing.F) {
	records := readFrozenRecords(f)
	for index := range records {
		f.Add(uint8(index), uint16(40*index), []byte{0})
	}
	f.Fuzz(func(t *testing.T, index uint8, offset uint16, patch []byte) {
		checkPatchedRecord(t, records[int(index)%len(records)], offset, patch)
	})
}
