package linescanner

import (
	"bytes"
	"errors"
	"io"
)

const (
	blockSize = 256 << 10
	// truncatedLineSize is enough for a person to find the line.
	truncatedLineSize = 1 << 10
)

// splitter cuts a stream into lines. They share the block that they were read into, which is
// never written again.
type splitter struct {
	source      io.Reader
	delimiter   []byte // empty for a line break
	maxLineSize int

	data     []byte // read and not yet returned; the block's free space is its spare capacity
	searched int    // of data, known to start no delimiter
	skipping bool   // the rest of a line that was too long
	started  bool
	err      error
}

// nextLine returns the next line that has been read. A line over the limit is truncated.
func (s *splitter) nextLine() (line []byte, isTruncated, ok bool) {
	delimiter := s.delimiter
	if len(delimiter) == 0 {
		delimiter = []byte{'\n'}
	}
	for {
		at := bytes.Index(s.data[s.searched:], delimiter)
		complete := at >= 0 || errors.Is(s.err, io.EOF) && len(s.data) > 0
		switch {
		case at >= 0:
			line, s.data, s.searched = s.data[:s.searched+at], s.data[s.searched+at+len(delimiter):], 0
		case complete:
			line, s.data, s.searched = s.data, nil, 0
		default:
			s.searched = max(len(s.data)-len(delimiter)+1, 0)
			// One byte of slack is for a carriage return.
			if s.searched <= s.maxLineSize+1 && !s.skipping {
				return nil, false, false
			}
			line, s.data, s.searched = s.data[:s.searched], s.data[s.searched:], 0
		}
		skip := s.skipping
		s.skipping = !complete
		if !skip {
			return s.trimLine(line, complete)
		}
		if !complete {
			return nil, false, false
		}
	}
}

func (s *splitter) trimLine(line []byte, complete bool) (trimmed []byte, isTruncated, ok bool) {
	if len(s.delimiter) == 0 {
		line = bytes.TrimSuffix(line, []byte{'\r'})
	}
	isTruncated = len(line) > s.maxLineSize || !complete
	if !s.started {
		line, s.started = bytes.TrimPrefix(line, []byte("\uFEFF")), true
	}
	if isTruncated {
		return bytes.Clone(line[:min(len(line), truncatedLineSize, s.maxLineSize)]), true, true
	}
	return line[:len(line):len(line)], false, true
}

// fillBuffer reads once, so it waits only if the source is idle.
func (s *splitter) fillBuffer() {
	if cap(s.data)-len(s.data) < blockSize/64 {
		s.data = append(make([]byte, 0, max(blockSize, min(2*len(s.data), len(s.data)+s.maxLineSize/2+blockSize))), s.data...)
	}
	n, err := s.source.Read(s.data[len(s.data):min(cap(s.data), len(s.data)+blockSize)])
	s.data, s.err = s.data[:len(s.data)+n], err
}
