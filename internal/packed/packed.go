// Package packed has slices of numbers that marshal as little-endian byte strings. A snapshot uses
// them for its arrays, which then encode bit for bit and without reflection on each element.
package packed

import (
	"encoding/binary"
	"fmt"
)

// Number is an element type that encoding/binary converts without reflection.
type Number interface {
	float64 | float32 | int64 | int32 | int16 | uint64 | uint32 | uint16
}

// Slice implements encoding.BinaryMarshaler and encoding.BinaryUnmarshaler.
type Slice[T Number] []T

// MarshalBinary returns the elements' bytes.
func (s Slice[T]) MarshalBinary() ([]byte, error) {
	return binary.Append(nil, binary.LittleEndian, []T(s))
}

// UnmarshalBinary replaces the slice with the elements in data.
func (s *Slice[T]) UnmarshalBinary(data []byte) error {
	elementSize := binary.Size(T(0))
	if len(data)%elementSize != 0 {
		return fmt.Errorf("array has %d bytes, expected a multiple of %d", len(data), elementSize)
	}
	*s = make([]T, len(data)/elementSize)
	_, err := binary.Decode(data, binary.LittleEndian, []T(*s))
	return err
}
