package state

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/fxamacker/cbor/v2"
)

// logBody is the body of a log record: rows that keys received after their snapshots.
type logBody struct {
	Inputs   string          `cbor:"1,keyasint"`
	Settings cbor.RawMessage `cbor:"2,keyasint"` // the detect.StepSettings that the rows were learned under
	Entries  []byte          `cbor:"3,keyasint"` // see appendLogEntry
	// The position of the snapshot rotation, so that frequent restarts cannot stall it.
	RotationKey    string `cbor:"4,keyasint"`
	RotationBudget int64  `cbor:"5,keyasint"`
}

// appendLogEntry appends a key and its rows in rowlog's encoding. Empty rows discard the key's earlier
// entries, which a snapshot or a deletion has superseded.
func appendLogEntry(entries []byte, key string, rows []byte) []byte {
	entries = binary.AppendUvarint(entries, uint64(len(key)))
	entries = append(entries, key...)
	entries = binary.AppendUvarint(entries, uint64(len(rows)))
	return append(entries, rows...)
}

func cutLogField(data []byte) (field, remaining []byte, ok bool) {
	length, size := binary.Uvarint(data)
	if size <= 0 || length > uint64(len(data)-size) {
		return nil, nil, false
	}
	return data[size:][:length:length], data[size+int(length):], true
}

// entries yields each key and its rows, which alias b.
func (b *logBody) entries() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, rows []byte) bool) {
		for remaining := b.Entries; len(remaining) > 0; {
			var key, rows []byte
			key, remaining, _ = cutLogField(remaining)
			rows, remaining, _ = cutLogField(remaining)
			if !yield(key, rows) {
				return
			}
		}
	}
}

// decodeLog validates a log record. The result does not alias it.
func decodeLog(record Record) (*logBody, error) {
	body := new(logBody)
	if err := decodeValue(record, body); err != nil {
		return nil, err
	}
	fieldCount := 0
	for remaining := body.Entries; len(remaining) > 0 || fieldCount%2 == 1; fieldCount++ {
		var ok bool
		_, remaining, ok = cutLogField(remaining)
		if !ok {
			return nil, fmt.Errorf("%w: log entry %d is truncated", ErrCorrupt, fieldCount/2)
		}
	}
	return body, nil
}

// encodeValue returns the value of the record called name, with body in the current format.
func encodeValue(name string, body any) []byte {
	return EncodeRecord(nil, name, Version, MarshalBody(body))
}

func decodeValue(record Record, body any) error {
	_, data, err := DecodeRecord(record.Name, record.Value, Version)
	if err != nil {
		return err
	}
	return UnmarshalBody(data, body)
}
