package checkpoint

import (
	"fmt"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/state"
	v1 "github.com/connect-evidence/connect-evidence/internal/state/v1"
)

// recordVersion is the version of the checkpoint record, which is independent of the key records' version.
const recordVersion = 2

// recordBody is the stored form of a Position.
type recordBody struct {
	TopicID      [16]byte `cbor:"1,keyasint"`
	Offset       int64    `cbor:"2,keyasint"`
	LeaderEpoch  int32    `cbor:"3,keyasint"`
	MaxTimestamp int64    `cbor:"4,keyasint"`
}

func encodePosition(name string, p Position) []byte {
	return state.EncodeRecord(nil, name, recordVersion, state.MarshalBody(recordBody(p)))
}

func decodePosition(record state.Record) (Position, error) {
	version, body, err := state.DecodeRecord(record.Name, record.Value, recordVersion)
	if err != nil {
		return Unset, err
	}
	if version == 1 {
		return migrateVersion1(body)
	}
	var decoded recordBody
	if err := state.UnmarshalBody(body, &decoded); err != nil {
		return Unset, err
	}
	return Position(decoded), nil
}

// migrateVersion1 bounds the timestamps, which version 1 did not store, by the current time.
func migrateVersion1(body []byte) (Position, error) {
	old, err := v1.DecodeCheckpoint(body)
	if err != nil {
		return Unset, fmt.Errorf("%w: %w", state.ErrCorrupt, err)
	}
	return Position{TopicID: old.TopicID, Offset: old.Offset, LeaderEpoch: UnknownEpoch, MaxTimestamp: time.Now().UnixMilli()}, nil
}
