// Package tabular reads CSV, TSV and JSON Lines, optionally gzipped, one row at a time, and converts
// each row to the JSON message that a pipeline would receive.
//
// Call Open, set Use on the columns of interest, call Start, then ReadRow until io.EOF.
package tabular

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

const (
	sampleRowCount = 1000 // the rows that determine the columns and their kinds
	maxSampleBytes = 2 << 20
	maxHeaderRow   = 100
)

// Options resolve what is ambiguous in a file.
type Options struct {
	ExpectedColumns  []string // names that distinguish the header from a title
	DecimalSeparator byte     // '.', ',' or 0 to infer it
	DateFormat       DateFormat
}

// Row is one row of a file.
type Row struct {
	Line int
	Err  error // why the row cannot be used

	cells  []string // of delimited text: one per column
	object string   // of JSON Lines
}

// Size returns the approximate number of bytes that the row holds.
func (row *Row) Size() int {
	size := len(row.object)
	for _, cell := range row.cells {
		size += len(cell) + 16
	}
	return size
}

// Reader reads the rows of one file.
type Reader struct {
	Columns   []*Column
	IsJSON    bool // the file is JSON Lines
	Separator rune // of any other file

	options            Options
	source             *source
	columnByQuery      map[string]int // the column index of each JSON field
	firstDataLine      int
	records            recordReader
	peekedRow          *Row
	hasSeenTotalsLabel bool
}

// Open reads the start of a file, and infers its format and its columns.
func Open(in io.Reader, options Options) (*Reader, error) {
	r := &Reader{options: options, source: newSource(in), firstDataLine: 1}
	sample, err := r.readSample()
	switch {
	case err != nil:
		return nil, err
	case len(sample) == 0:
		return nil, errors.New("the file is empty")
	case strings.Contains(sample[0], "\x00"):
		return nil, errors.New("this is not UTF-8 text; extract it from its archive, or save it as CSV in UTF-8")
	case arrayStartPattern.MatchString(sample[0]):
		return nil, errJSONArray
	case isJSONLines(sample):
		r.IsJSON = true
		r.findFields(sample)
	case strings.HasPrefix(sample[0], `{"`) || sample[0] == "{":
		return nil, errors.New("this is not JSON Lines, which has one whole object on each line; convert it with jq -c")
	default:
		if err := r.findColumns(sample); err != nil {
			return nil, err
		}
	}
	for _, c := range r.Columns {
		c.classify()
	}
	return r, nil
}

// readSample returns the first lines, without leading blank ones.
func (r *Reader) readSample() (sample []string, err error) {
	lines, err := r.source.rewind(false)
	if err != nil {
		return nil, err
	}
	for size := 0; len(sample) < sampleRowCount && size < maxSampleBytes; {
		line, err := lines.readLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		size += len(line) + 1
		if sample == nil && strings.TrimSpace(line) == "" {
			r.firstDataLine++
		} else {
			sample = append(sample, line)
		}
	}
	return sample, nil
}

func (r *Reader) findColumns(sample []string) error {
	var rows []Row
	r.Separator, rows = inferSeparator(sample)
	if len(rows) == 0 {
		return errors.New("the file has only empty rows")
	}
	for i := range rows {
		rows[i].Line += r.firstDataLine - 1
	}
	names, firstDataRow, err := findHeader(rows, r.options.ExpectedColumns)
	if err != nil {
		return err
	}
	if firstDataRow == len(rows) {
		return errors.New("the file has a header but no rows")
	}
	r.firstDataLine = rows[firstDataRow].Line
	for i, name := range names {
		c := &Column{Name: name, Path: []string{name}, jsonKey: append(gjson.AppendJSONString(nil, name), ':')}
		for _, row := range rows[firstDataRow:] {
			if i < len(row.cells) && row.cells[i] != "" {
				c.sample = append(c.sample, row.cells[i])
			}
		}
		r.Columns = append(r.Columns, c)
	}
	return nil
}

// Start prepares for ReadRow. It fails if the dates or numbers of a column in use are ambiguous.
func (r *Reader) Start() error {
	if err := r.inferFormats(); err != nil {
		return err
	}
	return r.rewind(true)
}

// rewind positions the reader at the first data line.
func (r *Reader) rewind(final bool) error {
	lines, err := r.source.rewind(final)
	for err == nil && lines.lineNumber < r.firstDataLine-1 {
		_, err = lines.readLine()
	}
	r.records = recordReader{lines: lines, separator: r.Separator}
	return err
}

// ReadRow returns the next non-empty row, or io.EOF. An error in one row is returned in Row.Err.
func (r *Reader) ReadRow() (Row, error) {
	row, err := r.readRawRow()
	switch {
	case err != nil:
	case r.IsJSON:
		r.normalizeObject(&row)
	default:
		r.normalizeCells(&row)
	}
	return row, err
}

func (r *Reader) readRawRow() (Row, error) {
	switch {
	case r.peekedRow != nil:
		row := *r.peekedRow
		r.peekedRow = nil
		return row, nil
	case r.IsJSON:
		return readObject(r.records.lines)
	}
	return r.records.readRow()
}

// Cell returns a row's text in the column with this index.
func (r *Reader) Cell(row *Row, column int) string {
	switch {
	case r.IsJSON:
		return formatCell(gjson.Get(row.object, r.Columns[column].query))
	case column < len(row.cells):
		return row.cells[column]
	}
	return ""
}

// CellJSON returns a row's value in the column with this index, as it is in the row's message.
func (r *Reader) CellJSON(row *Row, column int) string {
	if r.IsJSON {
		return gjson.Get(row.object, r.Columns[column].query).Raw
	}
	return string(r.Columns[column].appendValue(nil, r.Cell(row, column)))
}

// Index returns the index of a column, or −1 for nil.
func (r *Reader) Index(c *Column) int { return slices.Index(r.Columns, c) }

// AppendMessage appends a row as a JSON object, omitting delimited text's unused columns
// unless allColumns is set. Numbers and booleans take their JSON types, and an empty cell outside text is null.
func (r *Reader) AppendMessage(dst []byte, row *Row, allColumns bool) []byte {
	if r.IsJSON {
		return append(dst, row.object...)
	}
	dst = append(dst, '{')
	start := len(dst)
	for i, c := range r.Columns {
		if c.Use == Empty && !allColumns {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = c.appendValue(append(dst, c.jsonKey...), row.cells[i])
	}
	return append(dst, '}')
}

func (c *Column) appendValue(dst []byte, cell string) []byte {
	switch {
	case c.Use == Text:
	case cell == "" && (c.Kind != Text || c.Use != Empty):
		return append(dst, "null"...)
	case (c.Kind != Text || c.Use != Empty) && literal.IsJSONNumber(cell):
		return append(dst, cell...)
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		if isPrintableASCII(cell) {
			return append(dst, strings.ToLower(cell)...)
		}
	}
	return gjson.AppendJSONString(dst, cell)
}
