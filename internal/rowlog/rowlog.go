// Package rowlog encodes the observations that a key has received since its last snapshot.
// docs/state-format.md describes the bytes.
package rowlog

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// The bits of a row's first byte.
const (
	flagHasT = 1 << iota
	flagLearn
	flagReset
)

// The offsets of a row's fields. The inputs follow the header.
const (
	inputCountOffset = 1
	wallTimeOffset   = 3
	timeOffset       = 11
	targetOffset     = 19
	headerBytes      = 27
)

var order = binary.LittleEndian

// Append appends an observation, without its key, to rows. wallTime is when it was received.
func Append(rows []byte, observation *detect.Observation, wallTime int64) []byte {
	var flags byte
	if observation.HasT {
		flags |= flagHasT
	}
	if observation.Learn {
		flags |= flagLearn
	}
	if observation.Reset {
		flags |= flagReset
	}
	var header [headerBytes]byte
	header[0] = flags
	order.PutUint16(header[inputCountOffset:], uint16(len(observation.X)))
	order.PutUint64(header[wallTimeOffset:], uint64(wallTime))
	order.PutUint64(header[timeOffset:], uint64(observation.Time))
	order.PutUint64(header[targetOffset:], math.Float64bits(observation.T))
	rows = append(rows, header[:]...)
	for _, x := range observation.X {
		rows = order.AppendUint64(rows, math.Float64bits(x))
	}
	return rows
}

// Decode reads the first of rows into observation, whose Key it keeps and whose X it reuses. It
// returns the row's wall time and the remaining rows.
func Decode(rows []byte, observation *detect.Observation) (wallTime int64, remaining []byte, err error) {
	size := headerBytes
	if len(rows) >= size {
		size += 8 * int(order.Uint16(rows[inputCountOffset:]))
	}
	if len(rows) < size {
		return 0, nil, fmt.Errorf("logged row has %d bytes, expected %d", len(rows), size)
	}
	*observation = detect.Observation{
		Key:   observation.Key,
		X:     observation.X[:0],
		T:     math.Float64frombits(order.Uint64(rows[targetOffset:])),
		Time:  int64(order.Uint64(rows[timeOffset:])),
		HasT:  rows[0]&flagHasT != 0,
		Learn: rows[0]&flagLearn != 0,
		Reset: rows[0]&flagReset != 0,
	}
	for offset := headerBytes; offset < size; offset += 8 {
		observation.X = append(observation.X, math.Float64frombits(order.Uint64(rows[offset:])))
	}
	return int64(order.Uint64(rows[wallTimeOffset:])), rows[size:], nil
}
