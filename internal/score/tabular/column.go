package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// Kind is the data type of a column.
type Kind uint8

// The kinds.
const (
	Empty Kind = iota
	Text
	Number
	Time
)

// Column is one column of a table, or one field of JSON Lines.
type Column struct {
	Name string   // for a nested field, its path joined by dots
	Path []string // where the column is in a row's message
	Kind Kind     // of most of its first cells

	// Use is set by the caller, before Start, on the columns that it will read. Their cells are
	// normalized or the row is rejected; other columns never cause an error.
	Use Kind

	sample  []string // its first non-empty cells
	jsonKey []byte   // `"name":`
	query   string   // Path for gjson
	numbers numberParser
	dates   dateParser
}

func classifyCell(cell string) Kind {
	if cell == "" {
		return Empty
	}
	if _, ok := parseNumber(cell); ok {
		return Number
	}
	if _, ok := parseDate(cell); ok || isPipelineDate(cell) {
		return Time
	}
	return Text
}

// classify sets Kind from the sample. A few values among placeholders such as n/a still decide it.
func (c *Column) classify() {
	var counts [Time + 1]int
	for _, cell := range c.sample {
		counts[classifyCell(cell)]++
	}
	switch {
	case len(c.sample) == 0:
		c.Kind = Empty
	case 4*(counts[Number]+counts[Time]) < len(c.sample):
		c.Kind = Text
	case counts[Time] > counts[Number]:
		c.Kind = Time
	default:
		c.Kind = Number
	}
}

var timestampNamePattern = regexp.MustCompile(`(?i)(^|[\W_])(time|timestamp|date|datetime|epoch|unix|unixtime|ts)($|[\W_])`)

// TimestampConfidence ranks the evidence that a column holds timestamps, from 0 for none to 3 for dates.
// Numbers need two of three signs: a name such as "time", ascending values, and the magnitude of an
// epoch time or a compact date.
func (c *Column) TimestampConfidence() int {
	if c.Kind == Time {
		return 3
	}
	values := c.parseSampleNumbers()
	if c.Kind != Number || len(values) == 0 {
		return 0
	}
	_, isCompactDate := parseCompactDate(c.sample[0])
	isAscending, hasTimeMagnitude := slices.IsSorted(values), isCompactDate || literal.LooksLikeEpoch(values[0])
	switch {
	case timestampNamePattern.MatchString(c.Name) && (isAscending || hasTimeMagnitude):
		return 2
	case isAscending && hasTimeMagnitude:
		return 1
	}
	return 0
}

func (c *Column) parseSampleNumbers() (values []float64) {
	for _, cell := range c.sample {
		if n, ok := parseNumber(cell); ok {
			value, _ := strconv.ParseFloat(n.formatJSON(n.decimalSeparator), 64)
			values = append(values, value)
		}
	}
	return values
}

// Zone returns the UTC offset in which the column's first time is written.
func (c *Column) Zone() *time.Location {
	for _, cell := range c.sample {
		if d, ok := parseDate(cell); ok {
			if at, err := time.Parse("-07:00", d.zone); err == nil {
				_, offset := at.Zone()
				return time.FixedZone("UTC"+d.zone, offset)
			}
			break
		}
	}
	return time.UTC
}

// Find returns the column with this name. Without an exact match it ignores letter case, spaces and
// punctuation. It returns nil unless exactly one column matches.
func (r *Reader) Find(name string) *Column {
	var matches []*Column
	folded := foldName(name)
	for _, c := range r.Columns {
		if c.Name == name {
			return c
		}
		if folded != "" && foldName(c.Name) == folded {
			matches = append(matches, c)
		}
	}
	if len(matches) != 1 {
		return nil
	}
	return matches[0]
}

// ListColumns returns the column names for a message.
func (r *Reader) ListColumns() string {
	const maxListedColumns = 60
	var names []string
	for _, c := range r.Columns[:min(len(r.Columns), maxListedColumns)] {
		names = append(names, quote(c.Name))
	}
	if more := len(r.Columns) - maxListedColumns; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

// quote truncates and escapes a user's text for a terminal.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }
