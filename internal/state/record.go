// Package state saves the keys' state as versioned records in a Store. docs/state-format.md describes
// the bytes.
package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/fxamacker/cbor/v2"
)

const (
	magic         = "CEVS"
	headerBytes   = len(magic) + 2
	checksumBytes = 4
)

// The reasons why a record cannot be read.
var (
	ErrCorrupt            = errors.New("corrupt record")
	ErrUnsupportedVersion = errors.New("record of a newer release")
)

// Record is a named value in a Store. A nil Value deletes the record.
type Record struct {
	Name  string
	Value []byte
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// computeChecksum includes name, so that one key's record is invalid under another key.
func computeChecksum(name string, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(name), castagnoli), castagnoli, data)
}

// EncodeRecord appends to dst the value of the record called name: a header with version, body and a checksum.
func EncodeRecord(dst []byte, name string, version uint16, body []byte) []byte {
	start := len(dst)
	dst = append(dst, magic...)
	dst = binary.LittleEndian.AppendUint16(dst, version)
	dst = append(dst, body...)
	return binary.LittleEndian.AppendUint32(dst, computeChecksum(name, dst[start:]))
}

// DecodeRecord verifies a value from EncodeRecord, whose version must be from 1 to maxVersion. body aliases value.
func DecodeRecord(name string, value []byte, maxVersion uint16) (version uint16, body []byte, err error) {
	end := len(value) - checksumBytes
	if end < headerBytes {
		return 0, nil, fmt.Errorf("%w: length is %d bytes, expected at least %d", ErrCorrupt, len(value), headerBytes+checksumBytes)
	}
	if actual := value[:len(magic)]; string(actual) != magic {
		return 0, nil, fmt.Errorf("%w: magic number is %q, expected %q", ErrCorrupt, actual, magic)
	}
	version = binary.LittleEndian.Uint16(value[len(magic):])
	if version > maxVersion {
		return 0, nil, fmt.Errorf("%w: format version is %d, expected at most %d", ErrUnsupportedVersion, version, maxVersion)
	}
	if version == 0 {
		return 0, nil, fmt.Errorf("%w: format version is 0", ErrCorrupt)
	}
	if actual, expected := computeChecksum(name, value[:end]), binary.LittleEndian.Uint32(value[end:]); actual != expected {
		return 0, nil, fmt.Errorf("%w: CRC-32C is %08x, expected %08x", ErrCorrupt, actual, expected)
	}
	return version, value[headerBytes:end], nil
}

// Constant options cannot fail. Sorted map keys make equal values encode to equal bytes, and users'
// keys and expressions need not be UTF-8.
var (
	cborEncoder, _ = cbor.EncOptions{Sort: cbor.SortCoreDeterministic}.EncMode()
	cborDecoder, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// MarshalBody encodes a plain struct as CBOR. It panics on a type that has no encoding, which is a programming error.
func MarshalBody(value any) []byte {
	body, err := cborEncoder.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", value, err))
	}
	return body
}

// UnmarshalBody decodes the result of MarshalBody into value.
func UnmarshalBody(body []byte, value any) error {
	if err := cborDecoder.Unmarshal(body, value); err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return nil
}
