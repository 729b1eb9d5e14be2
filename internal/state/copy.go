package state

import (
	"bytes"
	"context"
)

// CopyPartition replaces, in target, the records of each identity that source has in a partition. Other
// identities stay. It is not atomic, but it writes the checkpoints last and may be repeated.
func CopyPartition(ctx context.Context, source Store, sourcePartition string, target Store, targetPartition string) (recordCount int, err error) {
	writer := batchWriter{store: target, partition: targetPartition}
	names, identities := map[string]bool{}, map[string]bool{}
	var lastRecords []Record
	err = source.Load(ctx, sourcePartition, "", func(record Record) {
		identity := parseName(record.Name).identity
		names[record.Name], identities[identity] = true, true
		record.Value = bytes.Clone(record.Value)
		if record.Name == identity {
			lastRecords = append(lastRecords, record)
		} else {
			writer.put(ctx, record)
		}
	})
	if err != nil {
		return 0, err
	}
	err = target.Load(ctx, targetPartition, "", func(record Record) {
		if identities[parseName(record.Name).identity] && !names[record.Name] {
			lastRecords = append(lastRecords, Record{Name: record.Name})
		}
	})
	if err != nil {
		return 0, err
	}
	for _, record := range lastRecords {
		writer.batch.put(record)
	}
	return len(names), writer.flush(ctx)
}
