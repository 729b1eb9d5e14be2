package tabular

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

var (
	errUnclosedQuote  = errors.New("a quote is never closed")
	errNotUTF8        = errors.New("not UTF-8 text; save the file as UTF-8")
	errTooManyColumns = fmt.Errorf("more than the limit of %d columns", MaxColumns)
)

// cellsPerAllocation is the size of the arrays from which rows take their cell slices.
const cellsPerAllocation = 1024

// recordReader splits delimited text into rows. It passes encoding/csv one row at a time, so that an
// unbalanced quote invalidates only its own row.
type recordReader struct {
	lines     *lineReader
	separator rune // an ASCII character
	buffer    bufio.Reader
	freeCells []string
}

// readRow returns the next non-empty row, with its cells trimmed.
func (r *recordReader) readRow() (Row, error) {
	for {
		line, err := r.lines.readLine()
		if err != nil {
			return Row{}, err
		}
		row := Row{Line: r.lines.lineNumber}
		isQuoted := strings.Contains(line, `"`)
		if isQuoted {
			row.cells, row.Err = r.splitQuoted(line)
		} else {
			row.cells = r.splitUnquoted(line)
		}
		if len(row.cells) > MaxColumns {
			row.Err = errTooManyColumns
		}
		isValidated := !isQuoted && utf8.ValidString(line) // a quoted row may span several lines
		for i, cell := range row.cells {
			if !isValidated && !utf8.ValidString(cell) {
				cell, row.Err = strings.ToValidUTF8(cell, "\uFFFD"), errNotUTF8
			}
			row.cells[i] = strings.TrimSpace(cell)
		}
		if trimmedWidth(row.cells) > 0 {
			return row, nil
		}
	}
}

func (r *recordReader) splitUnquoted(line string) []string {
	count := min(strings.Count(line, string(r.separator)), MaxColumns) + 1
	if len(r.freeCells) < count {
		r.freeCells = make([]string, max(count, cellsPerAllocation))
	}
	cells := r.freeCells[:count:count]
	r.freeCells = r.freeCells[count:]
	for i := range count - 1 {
		end := strings.IndexByte(line, byte(r.separator))
		cells[i], line = line[:end], line[end+1:]
	}
	cells[count-1] = line
	return cells
}

func (r *recordReader) splitQuoted(line string) ([]string, error) {
	if cells := r.splitUnquoted(line); stripQuotes(cells) {
		return cells, nil
	}
	cells, err := r.parseCSV(line, false)
	switch {
	case err == nil:
		return cells, nil
	case !errors.Is(err, csv.ErrQuote) || !hasOddQuoteCount(line):
		return r.parseCSV(line, true) // a literal quote, as in 5" pipe
	}
	var continuation []string
	for size := len(line); size < MaxRowBytes; {
		next, err := r.lines.readLine()
		if err != nil {
			break // the error recurs after the pushed-back lines
		}
		continuation = append(continuation, next)
		size += len(next) + 1
		if hasOddQuoteCount(next) {
			if cells, err := r.parseCSV(line+"\n"+strings.Join(continuation, "\n"), false); err == nil {
				return cells, nil
			}
			break
		}
	}
	r.lines.unread(continuation)
	return r.splitUnquoted(line), errUnclosedQuote
}

// stripQuotes handles the common case, in which quotes enclose whole cells that contain neither a
// separator nor a quote. It reports false for any other use of quotes.
func stripQuotes(cells []string) bool {
	for i, cell := range cells {
		if len(cell) >= 2 && cell[0] == '"' && cell[len(cell)-1] == '"' {
			cells[i] = cell[1 : len(cell)-1]
		}
		if strings.Contains(cells[i], `"`) {
			return false
		}
	}
	return true
}

func (r *recordReader) parseCSV(text string, lazyQuotes bool) ([]string, error) {
	r.buffer.Reset(strings.NewReader(text))
	reader := csv.NewReader(&r.buffer)
	reader.Comma = r.separator
	reader.LazyQuotes = lazyQuotes
	reader.TrimLeadingSpace = r.separator != '\t'
	return reader.Read()
}

func hasOddQuoteCount(line string) bool { return strings.Count(line, `"`)%2 == 1 }

// trimmedWidth returns the number of cells without trailing empty ones.
func trimmedWidth(cells []string) int {
	width := len(cells)
	for width > 0 && cells[width-1] == "" {
		width--
	}
	return width
}
