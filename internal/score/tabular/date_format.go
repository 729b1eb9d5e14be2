package tabular

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// DateFormat says how to parse times that have more than one interpretation.
type DateFormat string

// The formats. The zero value infers the format from the file.
const (
	DayFirst   DateFormat = "day-first"
	MonthFirst DateFormat = "month-first"
	Compact    DateFormat = "compact" // 20240131, optionally with the time of day
	Serial     DateFormat = "serial"  // days since 1899-12-30, as in spreadsheets
	Epoch      DateFormat = "epoch"
)

// The serial dates of 1 January 1970 and 2100.
const serial1970, serial2100 = 25569, 73051

// dateParser infers a column's date format, and then normalizes its cells.
type dateParser struct {
	format        DateFormat
	ambiguousCell string // the first cell such as 01/02/2024
	ambiguousLine int
	hasDots       bool // in ambiguousCell
	compact       compactStats
}

func (p *dateParser) observe(cell string, line int) {
	if p.format != "" || isPipelineDate(cell) {
		return
	}
	if literal.IsJSONNumber(cell) {
		p.compact.observe(cell)
		return
	}
	switch d, ok := parseDate(cell); {
	case !ok || !d.isAmbiguous:
	case d.day > 12:
		p.format = DayFirst
	case d.month > 12:
		p.format = MonthFirst
	case p.ambiguousCell == "" || d.day != d.month && hasEqualDayAndMonth(p.ambiguousCell):
		p.ambiguousCell, p.ambiguousLine, p.hasDots = cell, line, d.hasDots
	}
}

func hasEqualDayAndMonth(cell string) bool {
	d, _ := parseDate(cell)
	return d.day == d.month
}

func (p *dateParser) isAmbiguous() bool {
	return p.format == "" && (p.ambiguousCell != "" || p.compact.isAmbiguous())
}

// resolve sets the format where no cell has determined it. By convention, dots imply the day first.
func (p *dateParser) resolve(sampleNumbers []float64) error {
	isNotSerial := func(v float64) bool { return v < serial1970 || v >= serial2100 }
	switch {
	case p.format != "":
	case p.hasDots:
		p.format = DayFirst
	case p.ambiguousCell != "" && !hasEqualDayAndMonth(p.ambiguousCell):
		return newAmbiguousDateError(p.ambiguousCell)
	case p.compact.isAmbiguous():
		return fmt.Errorf("%s may be a date (%s) or a number of seconds; pass --dates compact or --dates epoch",
			p.compact.first, compactLayout[:len(p.compact.first)])
	case p.compact.isMostlyDates():
		p.format = Compact
	case len(sampleNumbers) > 0 && !slices.ContainsFunc(sampleNumbers, isNotSerial):
		return fmt.Errorf("%v may be a spreadsheet's serial date or a number of seconds; pass --dates serial or --dates epoch", sampleNumbers[0])
	}
	return nil
}

// normalize returns a time in a form that a pipeline parses, and any other text unchanged.
func (p *dateParser) normalize(cell string) (string, error) {
	if literal.IsJSONNumber(cell) {
		return p.normalizeNumber(cell)
	}
	if isPipelineDate(cell) {
		return cell, nil
	}
	d, ok := parseDate(cell)
	switch {
	case !ok:
		return cell, nil
	case !d.isAmbiguous || d.day == d.month || p.format == DayFirst:
	case p.format == MonthFirst:
		d = d.swapDayAndMonth()
	default:
		return cell, newAmbiguousDateError(cell)
	}
	if !d.isValid() {
		return cell, p.newInvalidDateError(cell)
	}
	return d.formatRFC3339(), nil
}

func (p *dateParser) normalizeNumber(cell string) (string, error) {
	switch p.format {
	case Serial:
		const secondsPerDay = 86400
		days, _ := strconv.ParseFloat(cell, 64)
		// A serial date has too few decimals for the exact second.
		seconds := int64(math.Round((days - serial1970) * secondsPerDay))
		return time.Unix(seconds, 0).UTC().Format("2006-01-02T15:04:05"), nil
	case Compact:
		d, ok := parseCompactDate(cell)
		if !ok {
			return cell, p.newInvalidDateError(cell)
		}
		return d.formatRFC3339(), nil
	}
	return cell, nil
}

func (p *dateParser) newInvalidDateError(cell string) error {
	return fmt.Errorf("%s is not a valid date in the column's format, %s", quote(cell), p.format)
}

func newAmbiguousDateError(cell string) error {
	return fmt.Errorf("%s may have the day or the month first; pass --dates day-first or --dates month-first", quote(cell))
}
