package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a file.
const (
	MaxRowBytes = 4 << 20
	MaxColumns  = 10_000

	// MaxLookahead is the number of bytes of a pipe that are buffered to infer its formats.
	MaxLookahead = 16 << 20
)

const readBufferBytes = 64 << 10

// source is a stream that can be read again from its start: a file by seeking, a pipe from a buffer.
type source struct {
	in          io.Reader
	file        io.Seeker // nil for a pipe
	startOffset int64
	buffered    bytes.Buffer
}

func newSource(in io.Reader) *source {
	s := &source{in: in}
	if file, ok := in.(io.Seeker); ok {
		if offset, err := file.Seek(0, io.SeekCurrent); err == nil {
			s.file, s.startOffset = file, offset
		}
	}
	return s
}

// rewind returns the lines from the start. After the final rewind, a pipe is no longer buffered.
func (s *source) rewind(final bool) (*lineReader, error) {
	switch {
	case s.file != nil:
		if _, err := s.file.Seek(s.startOffset, io.SeekStart); err != nil {
			return nil, err
		}
		return decodeLines(s.in)
	case final:
		return decodeLines(io.MultiReader(&s.buffered, s.in))
	}
	// Callers stop once the buffer is full. This hard limit is for an unbounded run of blank lines.
	unread := io.LimitReader(s.in, MaxLookahead+2*MaxRowBytes)
	return decodeLines(io.MultiReader(bytes.NewReader(s.buffered.Bytes()), io.TeeReader(unread, &s.buffered)))
}

func (s *source) isBufferFull() bool { return s.buffered.Len() >= MaxLookahead }

var gzipMagic = []byte{0x1f, 0x8b}

// decodeLines decompresses gzip, and decodes the text according to its byte-order mark.
func decodeLines(in io.Reader) (*lineReader, error) {
	buffered := bufio.NewReaderSize(in, readBufferBytes)
	magic, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var text io.Reader = buffered
	if bytes.Equal(magic, gzipMagic) {
		decompressed, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, wrapGzipError(err)
		}
		text = gzipReader{decompressed}
	}
	return newLineReader(transform.NewReader(text, unicode.BOMOverride(transform.Nop))), nil
}

// gzipReader names gzip in its errors, which are otherwise as vague as "unexpected EOF".
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	count, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = wrapGzipError(err)
	}
	return count, err
}

func wrapGzipError(err error) error {
	return fmt.Errorf("the gzip data is truncated or corrupt: %w", err)
}
