package state

import (
	"context"
)

// DeleteKey removes all that a store holds of a key, and returns how many models that was.
func DeleteKey(ctx context.Context, store Store, key string) (int, error) {
	modelCount := 0
	err := VisitModels(ctx, store, &key, func(*Model) { modelCount++ })
	if err != nil {
		return 0, err
	}
	return modelCount, forEachPartition(ctx, store, func(partition string) error {
		return deleteRecords(ctx, store, partition, "", func(name recordName) bool { return name.hasKey && name.key == key })
	})
}

// DeleteInactive removes the models that were kept for earlier configs, and returns how many there were.
// If key is nil it takes those of every key, and unreadable log records too.
func DeleteInactive(ctx context.Context, store Store, key *string) (recordCount int, err error) {
	err = forEachPartition(ctx, store, func(partition string) error {
		var tombstones []Record
		err := store.Load(ctx, partition, "", func(record Record) {
			name := parseName(record.Name)
			if name.isInactive() && (key == nil || name.key == *key) || key == nil && isUnreadableLog(name, record) {
				tombstones = append(tombstones, Record{Name: record.Name})
			}
		})
		if err != nil || len(tombstones) == 0 {
			return err
		}
		recordCount += len(tombstones)
		return store.Write(ctx, partition, tombstones)
	})
	return recordCount, err
}

func isUnreadableLog(name recordName, record Record) bool {
	if _, isLog := name.logSequence(); !isLog {
		return false
	}
	_, err := decodeLog(record)
	return err != nil
}

// deleteRecords atomically removes the records with this prefix that match selects. It also removes a
// key's entries from the log if match selects its snapshot's name with the kind kindLogPrefix.
func deleteRecords(ctx context.Context, store Store, partition, prefix string, match func(recordName) bool) error {
	var changes []Record
	err := store.Load(ctx, partition, prefix, func(record Record) {
		name := parseName(record.Name)
		if _, isLog := name.logSequence(); isLog {
			changes = appendFilteredLog(changes, record, func(key string) bool {
				return match(recordName{identity: name.identity, kind: kindLogPrefix, key: key, hasKey: true})
			})
		} else if match(name) {
			changes = append(changes, Record{Name: record.Name})
		}
	})
	if err != nil || len(changes) == 0 {
		return err
	}
	return store.Write(ctx, partition, changes)
}

// appendFilteredLog appends a log record without the keys that match selects, unless it has none of them.
func appendFilteredLog(changes []Record, record Record, match func(key string) bool) []Record {
	body, err := decodeLog(record)
	if err != nil {
		return changes
	}
	var kept []byte
	for key, rows := range body.entries() {
		if !match(string(key)) {
			kept = appendLogEntry(kept, string(key), rows)
		}
	}
	switch len(kept) {
	case len(body.Entries):
		return changes
	case 0:
		return append(changes, Record{Name: record.Name})
	}
	body.Entries = kept
	return append(changes, Record{record.Name, encodeValue(record.Name, body)})
}
