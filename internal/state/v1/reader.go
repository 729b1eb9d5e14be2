package v1

import (
	"encoding/binary"
	"fmt"
	"math"
)

// reader consumes untagged fields. After an error it returns zero values.
type reader struct {
	data []byte
	size int
	err  error
}

func (r *reader) require(ok bool, field string) {
	if !ok && r.err == nil {
		r.err = fmt.Errorf("format 1: invalid %s before byte %d of %d", field, r.size-len(r.data), r.size)
		r.data = nil
	}
}

// readBytes returns byteCount bytes, which are zero after an error.
func (r *reader) readBytes(byteCount int) []byte {
	r.require(byteCount <= len(r.data), "length")
	if r.err != nil {
		return make([]byte, byteCount)
	}
	field := r.data[:byteCount]
	r.data = r.data[byteCount:]
	return field
}

func (r *reader) readInt64() int64 {
	value, byteCount := binary.Varint(r.data)
	r.require(byteCount > 0, "varint")
	if r.err != nil {
		return 0
	}
	r.data = r.data[byteCount:]
	return value
}

func (r *reader) readInt() int { return int(r.readInt64()) }

func (r *reader) readBool() bool {
	value := r.readInt64()
	r.require(value == 0 || value == 1, "flag")
	return value == 1
}

func (r *reader) readFloat() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(r.readBytes(8)))
}

func (r *reader) readFloat32() float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(r.readBytes(4)))
}

// readCount rejects a count that the remaining bytes cannot hold, before anything is allocated for it.
func (r *reader) readCount(minItemBytes int) int {
	count := r.readInt()
	r.require(count >= 0 && count <= len(r.data)/minItemBytes, "count")
	if r.err != nil {
		return 0
	}
	return count
}

func (r *reader) readString() string { return string(r.readBytes(r.readCount(1))) }

func (r *reader) readFloats() []float64 { return readItems(r.readCount(8), r.readFloat) }

func (r *reader) readMean() Mean { return Mean{r.readFloat(), r.readFloat()} }

func readItems[T any](count int, readItem func() T) []T {
	items := make([]T, count)
	for i := range items {
		items[i] = readItem()
	}
	return items
}

func readOptional[T any](r *reader, readItem func() T) *T {
	if !r.readBool() {
		return nil
	}
	item := readItem()
	return &item
}
