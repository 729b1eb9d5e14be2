package report

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// spool stores points in a temporary file. A record is the key's id (4 bytes), the input count (2)
// and the flags (2), then the numbers and the inputs.
type spool struct {
	file   *os.File
	writer *bufio.Writer
}

const recordHeaderBytes = 8

var byteOrder = binary.LittleEndian

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "connect-evidence-report-")
	if err != nil {
		return nil, wrapSpoolError(err)
	}
	// Unlinking now leaves no file if the process is killed.
	_ = os.Remove(file.Name())
	return &spool{file: file, writer: bufio.NewWriterSize(file, 256<<10)}, nil
}

func (s *spool) close() error {
	defer os.Remove(s.file.Name()) // for systems that cannot unlink an open file
	return s.file.Close()
}

func (p *point) listNumbers() [8]*float64 {
	return [...]*float64{&p.position, &p.t, &p.expected, &p.lower, &p.upper, &p.order, &p.gamma, &p.pValue}
}

func (s *spool) write(keyID uint32, p *point) error {
	b := byteOrder.AppendUint32(s.writer.AvailableBuffer(), keyID)
	b = byteOrder.AppendUint16(b, uint16(len(p.x)))
	b = byteOrder.AppendUint16(b, uint16(p.flags))
	for _, v := range p.listNumbers() {
		b = byteOrder.AppendUint64(b, math.Float64bits(*v))
	}
	for _, v := range p.x {
		b = byteOrder.AppendUint64(b, math.Float64bits(v))
	}
	_, err := s.writer.Write(b)
	return wrapSpoolError(err)
}

// replay visits, in order, the points of each key whose id indexes a non-nil element of keys.
// A point is valid only during its visit.
func (s *spool) replay(keys []*keyData, visit func(*keyData, *point)) error {
	if err := s.writer.Flush(); err != nil {
		return wrapSpoolError(err)
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), 1<<20)
	var p point
	for {
		header, err := reader.Peek(recordHeaderBytes)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return wrapSpoolError(err)
		}
		key, inputCount := keys[byteOrder.Uint32(header)], int(byteOrder.Uint16(header[4:]))
		record, err := reader.Peek(recordHeaderBytes + 8*(len(p.listNumbers())+inputCount))
		if err != nil {
			return wrapSpoolError(err)
		}
		if key != nil {
			p.decode(record)
			visit(key, &p)
		}
		_, _ = reader.Discard(len(record)) // cannot fail after Peek
	}
}

func (p *point) decode(record []byte) {
	p.flags, p.x = flags(byteOrder.Uint16(record[6:])), p.x[:0]
	record = record[recordHeaderBytes:]
	for _, v := range p.listNumbers() {
		*v, record = math.Float64frombits(byteOrder.Uint64(record)), record[8:]
	}
	for ; len(record) > 0; record = record[8:] {
		p.x = append(p.x, math.Float64frombits(byteOrder.Uint64(record)))
	}
}

func wrapSpoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the report's temporary file (set TMPDIR to move it): %w", err)
}
