package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// lineReader splits text at LF, CRLF or CR, and supports pushback. It scans blocks of whole lines,
// so that the lines of a block share one allocation.
type lineReader struct {
	scanner    *bufio.Scanner
	block      string   // the unread lines of the current block
	blockHasCR bool     // false enables a faster search
	pushedBack []string // returned before the block
	lineNumber int      // of the line last returned

	searchedBytes int // the prefix of the scanner's buffer that has no line end
}

func newLineReader(in io.Reader) *lineReader {
	l := &lineReader{scanner: bufio.NewScanner(in)}
	l.scanner.Buffer(make([]byte, readBufferBytes), MaxRowBytes)
	l.scanner.Split(l.splitBlock)
	return l
}

func newSliceLineReader(lines []string) *lineReader {
	return &lineReader{scanner: bufio.NewScanner(strings.NewReader("")), pushedBack: lines}
}

// splitBlock is a bufio.SplitFunc that returns all complete lines in data.
func (l *lineReader) splitBlock(data []byte, atEOF bool) (advance int, block []byte, err error) {
	isComplete := atEOF && l.scanner.Err() == nil // after a read error, the last line may be truncated
	end := len(data)
	if !isComplete {
		searchable := data
		if !atEOF {
			searchable = bytes.TrimSuffix(data, []byte("\r")) // it may be half of a CRLF
		}
		last := bytes.LastIndexAny(searchable[l.searchedBytes:], "\r\n")
		if last < 0 {
			l.searchedBytes = len(searchable)
			return 0, nil, nil
		}
		end = l.searchedBytes + last + 1
	}
	l.searchedBytes = 0
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// readLine returns the next line without its line end, or io.EOF.
func (l *lineReader) readLine() (string, error) {
	if len(l.pushedBack) > 0 {
		line := l.pushedBack[0]
		l.pushedBack = l.pushedBack[1:]
		l.lineNumber++
		return line, nil
	}
	if l.block == "" {
		if err := l.readBlock(); err != nil {
			return "", err
		}
	}
	var end int
	if l.blockHasCR {
		end = strings.IndexAny(l.block, "\r\n")
	} else {
		end = strings.IndexByte(l.block, '\n')
	}
	line := l.block
	switch {
	case end < 0:
		l.block = ""
	case strings.HasPrefix(line[end:], "\r\n"):
		line, l.block = line[:end], line[end+2:]
	default:
		line, l.block = line[:end], line[end+1:]
	}
	l.lineNumber++
	return line, nil
}

func (l *lineReader) readBlock() error {
	if l.scanner.Scan() {
		l.block = l.scanner.Text()
		l.blockHasCR = strings.Contains(l.block, "\r")
		return nil
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than the limit of %d MiB", l.lineNumber+1, MaxRowBytes>>20)
	case err != nil:
		return err
	}
	return io.EOF
}

// unread pushes back the lines last returned.
func (l *lineReader) unread(lines []string) {
	l.pushedBack = append(lines, l.pushedBack...)
	l.lineNumber -= len(lines)
}
