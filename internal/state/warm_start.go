package state

import (
	"bytes"
	"context"
	"hash/crc64"
	"maps"
	"slices"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/rowlog"
)

// History has a checksum of each key's rows, by which a warm start recognises one that it has saved before.
// Its zero value is empty.
type History struct {
	checksums map[string]*uint64
	row       []byte
}

var historyTable = crc64.MakeTable(crc64.ECMA)

// Add notes the next row of a key.
func (h *History) Add(observation *detect.Observation) {
	checksum := h.checksums[observation.Key]
	if checksum == nil {
		if h.checksums == nil {
			h.checksums = map[string]*uint64{}
		}
		checksum = new(uint64)
		h.checksums[strings.Clone(observation.Key)] = checksum // the key may point into a message
	}
	h.row = rowlog.Append(h.row[:0], observation, 0)
	*checksum = crc64.Update(*checksum, historyTable, h.row)
}

// historyBody is the body of a kindHistory record.
type historyBody struct {
	RowChecksum    uint64 `cbor:"1,keyasint"`
	SettingsDigest string `cbor:"2,keyasint"`
}

// SaveWarmStart saves the keys of the Unpartitioned shard, which have learned history. They replace the
// models of the same keys there and in the partitions of group. It skips a key whose history is saved
// already, so what a pipeline has learned since then stays. No pipeline may be using the records.
func (s *Snapshotter) SaveWarmStart(ctx context.Context, store Store, group string, history *History) (savedCount, skippedCount int, err error) {
	historyRecords, skippedCount, err := s.findNewHistory(ctx, store, history)
	if err != nil {
		return 0, 0, err
	}
	writer := batchWriter{store: store, partition: Unpartitioned}
	shard := s.keys.Shard(Unpartitioned)
	for _, key := range slices.Sorted(maps.Keys(historyRecords)) {
		if snapshot, ok := s.snapshotKey(shard, key); ok {
			writer.put(ctx, snapshot)
		} else {
			delete(historyRecords, key) // it was evicted, or learned nothing
		}
	}
	if err := writer.flush(ctx); err != nil || len(historyRecords) == 0 {
		return 0, skippedCount, err
	}
	if err := s.deleteReplacedModels(ctx, store, group, historyRecords); err != nil {
		return 0, 0, err
	}
	// These come last, so that a run that fails can be repeated.
	for _, record := range historyRecords {
		writer.put(ctx, record)
	}
	return len(historyRecords), skippedCount, writer.flush(ctx)
}

// findNewHistory returns, by key, the history records that store does not have.
func (s *Snapshotter) findNewHistory(ctx context.Context, store Store, history *History) (records map[string]Record, skippedCount int, err error) {
	records = make(map[string]Record, len(history.checksums))
	settingsDigest := computeDigest(s.modelSettings)
	for key, checksum := range history.checksums {
		name := formatKeyName(s.identity, kindHistory, key)
		records[key] = Record{name, encodeValue(name, historyBody{*checksum, settingsDigest})}
	}
	err = store.Load(ctx, Unpartitioned, formatKeyName(s.identity, kindHistory, ""), func(record Record) {
		if key := parseName(record.Name).key; bytes.Equal(record.Value, records[key].Value) {
			delete(records, key)
			skippedCount++
		}
	})
	return records, skippedCount, err
}

func (s *Snapshotter) snapshotKey(shard *keystore.Shard, key string) (Record, bool) {
	shard.Lock()
	defer shard.Unlock()
	change, _ := shard.TakeChange(key)
	if change.Entry == nil {
		return Record{}, false
	}
	return s.encodeKey(key, shard.Detector(), change.Entry), true
}

// deleteReplacedModels removes all that would take precedence over the new snapshots of keys.
func (s *Snapshotter) deleteReplacedModels(ctx context.Context, store Store, group string, keys map[string]Record) error {
	inactiveKind := formatInactiveKind(s.modelSettings)
	return forEachPartition(ctx, store, func(partition string) error {
		if partitionGroup, _, _, ok := ParsePartition(partition); ok && partitionGroup != group {
			return nil
		}
		return deleteRecords(ctx, store, partition, s.identity, func(name recordName) bool {
			_, replaced := keys[name.key]
			switch name.kind {
			case kindSeedStart:
				return true
			case kindCurrent:
				return replaced && name.hasKey && partition != Unpartitioned
			}
			return replaced && (name.kind == kindLogPrefix || name.kind == kindSeedRemoved || name.kind == inactiveKind)
		})
	})
}
