package tabular

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// compactLayout is the longest date without separators. A cell has one of compactLengths of it.
const compactLayout = "YYYYMMDDhhmmssfff"

var compactLengths = []int{6, 8, 10, 12, 14, 17}

// parseCompactDate parses 202401, 20240131, 2024013110 and longer forms, in the years 1900 to 2099.
func parseCompactDate(cell string) (d date, ok bool) {
	digits, fraction, hasFraction := strings.Cut(cell, ".")
	if !slices.Contains(compactLengths, len(digits)) || !isDigits(digits) {
		return d, false
	}
	if hasFraction && (len(digits) != len("YYYYMMDDhhmmss") || !isDigits(fraction)) {
		return d, false
	}
	field := func(name string) string {
		start := strings.Index(compactLayout, name)
		return digits[min(start, len(digits)):min(start+len(name), len(digits))]
	}
	d = date{
		year: parseDigits(field("YYYY")), month: parseDigits(field("MM")), day: parseDigits(cmp.Or(field("DD"), "1")),
		hour: parseDigits(field("hh")), minute: parseDigits(field("mm")), second: parseDigits(field("ss")), hasTime: true,
	}
	if subsecond := cmp.Or(fraction, field("fff")); subsecond != "" {
		d.fraction = "." + subsecond
	}
	return d, 1900 <= d.year && d.year < 2100 && d.isValid() && d.hasValidTime()
}

var basicISOPattern = regexp.MustCompile(`^(\d{8})[T _-](\d\d(?:\d\d)?|\d{6}(?:\.\d+)?)(?:(Z)|([+-]\d\d):?(\d\d)?)?$`)

// parseBasicISODate parses ISO 8601's basic format, such as 20240131T103000Z, which is never a number.
func parseBasicISODate(cell string) (d date, ok bool) {
	if countLeadingDigits(cell) != len("YYYYMMDD") {
		return d, false
	}
	match := basicISOPattern.FindStringSubmatch(cell)
	if match == nil {
		return d, false
	}
	d, ok = parseCompactDate(match[1] + match[2])
	d.zone = match[3]
	if match[4] != "" {
		d.zone = match[4] + ":" + cmp.Or(match[5], "00")
	}
	return d, ok
}

// compactStats tests whether a column of numbers consists of compact dates.
type compactStats struct {
	dateCount, otherCount int
	first                 string // the first cell that is a valid date
	firstDate             date

	previous, step   int // the latest date as an integer, and the first increase between dates
	hasUnevenSteps   bool
	spansSeveralDays bool
	isValidAsSeconds bool
}

func (s *compactStats) observe(cell string) {
	d, ok := parseCompactDate(cell)
	if !ok {
		s.otherCount++
		return
	}
	value := parseDigits(cell)
	if s.dateCount == 0 {
		s.first, s.firstDate, s.previous = cell, d, value
		// Six digits may be elapsed seconds. Ten are epoch seconds from 2030 to 2036.
		s.isValidAsSeconds = len(cell) == len("YYYYMM") || literal.LooksLikeEpoch(float64(value))
	}
	s.dateCount++
	if step := value - s.previous; step > 0 {
		s.step = cmp.Or(s.step, step)
		s.hasUnevenSteps = s.hasUnevenSteps || step != s.step
	}
	s.previous = value
	s.spansSeveralDays = s.spansSeveralDays || d.year != s.firstDate.year || d.month != s.firstDate.month || d.day != s.firstDate.day
}

// isMostlyDates tolerates a few invalid dates, whose rows are then rejected.
func (s *compactStats) isMostlyDates() bool { return s.dateCount > s.otherCount }

// isAmbiguous reports whether the cells fit seconds as well as dates. Dates are told apart by the
// integers that they skip, as from 2024013123 to 2024020100.
func (s *compactStats) isAmbiguous() bool {
	skipsIntegers := s.otherCount == 0 && s.spansSeveralDays && s.hasUnevenSteps
	return s.isMostlyDates() && s.isValidAsSeconds && !skipsIntegers
}
