package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var errTotalsRow = errors.New("a row of totals")

// normalizeCells gives a row one cell per column, with numbers and times in the form that a pipeline parses.
func (r *Reader) normalizeCells(row *Row) {
	row.Err = cmp.Or(row.Err, r.resizeRow(row))
	if r.isTotalsRow(row) {
		row.Err = errTotalsRow
	}
	if row.Err != nil {
		return
	}
	for i, c := range r.Columns {
		cell, err := c.normalizeCell(row.cells[i])
		row.cells[i] = cell
		if err != nil && row.Err == nil {
			row.Err = c.wrapError(err)
		}
	}
}

func (c *Column) normalizeCell(cell string) (string, error) {
	switch {
	case c.Use == Text:
		return normalizeText(cell), nil
	case c.Use == Number:
		return c.numbers.normalize(cell)
	case c.Use == Time:
		if c.Kind == Number {
			cell, _ = c.numbers.normalize(cell)
		}
		return c.dates.normalize(cell)
	case c.Kind == Number && strings.ContainsAny(cell, ".,"): // not an identifier such as 007
		cell, _ = c.numbers.normalize(cell)
	}
	return cell, nil
}

// normalizeText removes invisible differences, which would split one key into two: the Unicode
// composition, the type of space, and zero-width or NUL padding.
func normalizeText(cell string) string {
	if isPrintableASCII(cell) {
		return cell
	}
	cell = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, cell)
	return norm.NFC.String(strings.Trim(cell, " \x00\u200b\u200e\u200f\u2060\ufeff"))
}

// resizeRow pads or joins cells to the header's width. A row may omit trailing text columns that are
// not in use; any other missing or extra field may have shifted the rest.
func (r *Reader) resizeRow(row *Row) (err error) {
	actual, expected := len(row.cells), len(r.Columns)
	if actual == expected {
		return nil
	}
	isRequired := func(c *Column) bool { return c.Use != Empty || c.Kind == Number || c.Kind == Time }
	if trimmedWidth(row.cells) > expected || actual < expected && slices.ContainsFunc(r.Columns[actual:], isRequired) {
		err = fmt.Errorf("the header has %d fields and this row has %d", expected, actual)
	}
	if actual < expected {
		row.cells = append(row.cells, make([]string, expected-actual)...)
	} else {
		excess := row.cells[expected-1 : max(expected, trimmedWidth(row.cells))]
		row.cells = append(row.cells[:expected-1], strings.Join(excess, string(r.Separator)))
	}
	return err
}

var totalsLabels = []string{"total", "totals", "grand total", "sum"}

// isTotalsRow reports whether a row is the last one, and the first with a label such as "total".
// A key named "total" occurs in earlier rows too.
func (r *Reader) isTotalsRow(row *Row) bool {
	matches := func(label string) bool { return strings.EqualFold(label, row.cells[0]) }
	if r.hasSeenTotalsLabel || !slices.ContainsFunc(totalsLabels, matches) {
		return false
	}
	r.hasSeenTotalsLabel = true
	next, err := r.readRawRow()
	if err == nil {
		r.peekedRow = &next
	}
	return err != nil
}
