package tabular

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// number is a parsed numeric cell, such as "−1.234,5".
type number struct {
	sign             string
	digits           string // with their separators
	exponent         string
	decimalSeparator byte // implied by the cell alone; 0 for an integer without a point or comma
	isAmbiguous      bool // as in 1,234: decimalSeparator may be a thousands separator instead
}

var typographicReplacer = strings.NewReplacer("\u2212", "-", "\u2019", "'")

func parseNumber(cell string) (n number, ok bool) {
	if isDigits(cell) {
		return number{digits: cell}, true
	}
	if !isPrintableASCII(cell) {
		cell = typographicReplacer.Replace(norm.NFKC.String(cell))
	}
	switch last := len(cell) - 1; {
	case last < 0:
		return n, false
	case cell[0] == '-':
		n.sign, cell = "-", cell[1:]
	case cell[0] == '+':
		cell = cell[1:]
	case cell[last] == '-':
		n.sign, cell = "-", cell[:last]
	case cell[0] == '(' && cell[last] == ')':
		n.sign, cell = "-", cell[1:last]
	}
	if e := strings.IndexAny(cell, "eE"); e >= 0 {
		cell, n.exponent = cell[:e], cell[e:]
		if !literal.IsJSONNumber("0" + n.exponent) {
			return n, false
		}
	}
	n.digits = cell

	index := strings.LastIndexAny(cell, ".,")
	if index < 0 {
		return n, isDigits(cell) || isGrouped(cell, ' ') || isGrouped(cell, '\'')
	}
	integer, separator, fraction := cell[:index], cell[index], cell[index+1:]
	n.decimalSeparator = separator
	switch {
	case integer == "":
		return n, isDigits(fraction)
	case fraction != "" && !isDigits(fraction):
		return n, false
	case isDigits(integer):
		n.isAmbiguous = n.exponent == "" && isGrouped(cell, separator)
		return n, true
	case isGrouped(cell, separator):
		n.decimalSeparator = swapSeparator(separator)
		return n, true
	}
	return n, isGrouped(integer, swapSeparator(separator)) || isGrouped(integer, ' ') || isGrouped(integer, '\'')
}

// formatJSON returns the number in JSON syntax, given its decimal separator.
func (n number) formatJSON(decimalSeparator byte) string {
	digits := strings.Map(func(r rune) rune {
		switch {
		case r == rune(decimalSeparator):
			return '.'
		case r < '0':
			return -1
		}
		return r
	}, n.digits)
	digits = strings.TrimSuffix(strings.TrimLeft(digits, "0"), ".")
	if digits == "" || digits[0] == '.' {
		digits = "0" + digits
	}
	return n.sign + digits + n.exponent
}

// numberParser infers a column's decimal separator, and then normalizes its cells.
type numberParser struct {
	decimalSeparator byte   // 0 until a cell or the user determines it
	ambiguousCell    string // the first cell such as 1,234
	ambiguousLine    int
	hasInteger       bool // some cell has neither a point nor a comma
}

func (p *numberParser) observe(cell string, line int) {
	switch n, ok := parseNumber(cell); {
	case !ok:
	case n.decimalSeparator == 0:
		p.hasInteger = true
	case !n.isAmbiguous:
		p.decimalSeparator = n.decimalSeparator
	case p.ambiguousCell == "":
		p.ambiguousCell, p.ambiguousLine = cell, line
	}
}

// resolve applies the convention where no cell has determined the decimal separator: a comma in a
// semicolon-separated file, and otherwise a point. The convention holds only for a column with three
// decimals throughout; one that mixes 987 with 1.194 may consist of grouped integers.
func (p *numberParser) resolve(fieldSeparator rune) error {
	if p.decimalSeparator != 0 || p.ambiguousCell == "" {
		return nil
	}
	conventional := byte('.')
	if fieldSeparator == ';' {
		conventional = ','
	}
	if p.hasInteger || strings.IndexByte(p.ambiguousCell, conventional) < 0 {
		return newAmbiguousNumberError(p.ambiguousCell)
	}
	p.decimalSeparator = conventional
	return nil
}

// normalize returns a number in JSON syntax, and any other text unchanged.
func (p *numberParser) normalize(cell string) (string, error) {
	if literal.IsJSONNumber(cell) && (p.decimalSeparator == '.' || !strings.Contains(cell, ".")) {
		return cell, nil
	}
	switch n, ok := parseNumber(cell); {
	case !ok:
		return cell, nil
	case !n.isAmbiguous:
		p.decimalSeparator = cmp.Or(p.decimalSeparator, n.decimalSeparator) // for a pipe, past MaxLookahead
		return n.formatJSON(n.decimalSeparator), nil
	case p.decimalSeparator != 0:
		return n.formatJSON(p.decimalSeparator), nil
	}
	return cell, newAmbiguousNumberError(cell)
}

func newAmbiguousNumberError(cell string) error {
	return fmt.Errorf("%s may have a decimal or a thousands separator; pass --decimal comma or --decimal point", quote(cell))
}

// swapSeparator returns a comma for a point, and a point for a comma.
func swapSeparator(separator byte) byte { return '.' + ',' - separator }

// isGrouped reports whether text is an integer with thousands separators, such as 12,345,678.
func isGrouped(text string, separator byte) bool {
	leading := countLeadingDigits(text)
	if leading == 0 || leading > 3 || text[0] == '0' || leading == len(text) {
		return false
	}
	for text = text[leading:]; text != ""; text = text[4:] {
		if text[0] != separator || countLeadingDigits(text[1:]) != 3 {
			return false
		}
	}
	return true
}

func isDigits(text string) bool { return text != "" && countLeadingDigits(text) == len(text) }

func countLeadingDigits(text string) (count int) {
	for count < len(text) && '0' <= text[count] && text[count] <= '9' {
		count++
	}
	return count
}

func isPrintableASCII(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' {
			return false
		}
	}
	return true
}
