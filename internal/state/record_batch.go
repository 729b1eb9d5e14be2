package state

import (
	"context"
	"slices"
	"strings"
)

// writeBatchBytes bounds the memory of a write that need not be atomic.
const writeBatchBytes = 32 << 20

// recordBatch collects the records of one Write. A later record replaces an earlier one of its name.
type recordBatch struct {
	values map[string][]byte
	size   int
}

func (b *recordBatch) put(record Record) {
	if b.values == nil {
		b.values = map[string][]byte{}
	}
	b.values[record.Name] = record.Value
	b.size += len(record.Name) + len(record.Value)
}

// take returns the records in order of name, and empties the batch.
func (b *recordBatch) take() []Record {
	records := make([]Record, 0, len(b.values))
	for name, value := range b.values {
		records = append(records, Record{name, value})
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
	*b = recordBatch{}
	return records
}

// batchWriter writes any number of records to a partition, in batches of writeBatchBytes.
type batchWriter struct {
	store     Store
	partition string
	batch     recordBatch
	err       error // the first; nothing is written after it
}

func (w *batchWriter) put(ctx context.Context, record Record) {
	w.batch.put(record)
	if w.batch.size >= writeBatchBytes {
		_ = w.flush(ctx) // the last flush returns the error
	}
}

func (w *batchWriter) flush(ctx context.Context) error {
	if records := w.batch.take(); w.err == nil && len(records) > 0 {
		w.err = w.store.Write(ctx, w.partition, records)
	}
	return w.err
}
