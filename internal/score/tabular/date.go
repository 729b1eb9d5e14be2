package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// date is a parsed date, with or without a time of day.
type date struct {
	year, month, day     int
	hour, minute, second int
	fraction, zone       string // as RFC 3339 writes them
	isAmbiguous          bool   // as in 01/02/2024, which is stored with the day first
	hasDots, hasTime     bool
}

const maxDateLength = 64

// timeOfDayPattern matches from the colon after the hour.
var timeOfDayPattern = regexp.MustCompile(`^:(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([AP])\.?M\.?)? ?(Z|UTC|GMT)? ?(?:([+-])(\d\d?):?(\d\d)?)?(?: UTC| \(.*\))?$`)

func parseDate(cell string) (d date, ok bool) {
	if len(cell) > maxDateLength {
		return d, false
	}
	if basic, ok := parseBasicISODate(cell); ok {
		return basic, true
	}
	day := strings.ToUpper(strings.ReplaceAll(cell, "\u202f", " "))
	if colon := strings.IndexByte(day, ':'); colon >= 0 {
		hour := len(strings.TrimRight(day[:colon], "0123456789"))
		if !d.parseTimeOfDay(day[hour:colon], day[colon:]) {
			return d, false
		}
		day = strings.TrimSuffix(day[:hour], "T")
	}
	return d, d.parseCalendarDate(day)
}

func (d *date) parseTimeOfDay(hour, rest string) bool {
	if hour == "" || len(hour) > 2 {
		return false
	}
	d.hasTime, d.hour = true, parseDigits(hour)
	// The common forms skip the pattern, which is several times slower.
	minute, second, hasSecond := strings.Cut(rest[1:], ":")
	if isTwoDigits(minute) && (!hasSecond || isTwoDigits(second)) {
		d.minute, d.second = parseDigits(minute), parseDigits(second)
		return d.hasValidTime()
	}
	m := timeOfDayPattern.FindStringSubmatch(rest)
	if m == nil {
		return false
	}
	d.minute, d.second = parseDigits(m[1]), parseDigits(m[2])
	if m[3] != "" {
		d.fraction = "." + m[3]
	}
	if m[4] != "" {
		if d.hour > 12 {
			return false
		}
		d.hour %= 12
		if m[4] == "P" {
			d.hour += 12
		}
	}
	switch {
	case m[6] != "":
		d.zone = fmt.Sprintf("%s%02d:%02d", m[6], parseDigits(m[7]), parseDigits(m[8]))
	case m[5] != "":
		d.zone = "Z"
	}
	return d.hasValidTime()
}

// hasValidTime accepts 24:00, with which meters end a day.
func (d *date) hasValidTime() bool {
	return d.minute < 60 && d.second < 60 && (d.hour < 24 || d.hour == 24 && d.minute+d.second == 0)
}

var (
	monthNames   = strings.Fields("JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")
	ignoredWords = strings.Fields("MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY AT @")
)

func isDateSeparator(r rune) bool {
	return (r < '0' || r > '9') && strings.ContainsRune("-/., _年月日", r)
}

func (d *date) parseCalendarDate(text string) bool {
	numbers := make([]string, 0, 3)
	for word := range strings.FieldsFuncSeq(text, isDateSeparator) {
		isAbbreviationOf := func(name string) bool { return name == word || len(word) >= 3 && strings.HasPrefix(name, word) }
		digits := countLeadingDigits(word)
		if digits > 0 && digits <= 4 && slices.Contains([]string{"", "ST", "ND", "RD", "TH"}, word[digits:]) {
			numbers = append(numbers, word[:digits])
		} else if month := slices.IndexFunc(monthNames, isAbbreviationOf); month >= 0 && d.month == 0 {
			d.month = month + 1
		} else if !slices.ContainsFunc(ignoredWords, isAbbreviationOf) {
			return false
		}
	}
	var year string
	switch hasMonthName, count := d.month != 0, len(numbers); {
	case hasMonthName && count == 1 && len(numbers[0]) == 4:
		year, d.day = numbers[0], 1
	case hasMonthName && count == 2 && len(numbers[0]) == 4:
		year, d.day = numbers[0], parseDigits(numbers[1])
	case hasMonthName && count == 2:
		year, d.day = numbers[1], parseDigits(numbers[0])
	case hasMonthName:
		return false
	case count == 2 && len(numbers[0]) == 4 && strings.ContainsAny(text, "-/年"):
		year, d.month, d.day = numbers[0], parseDigits(numbers[1]), 1
	case count == 3 && len(numbers[0]) == 4:
		year, d.month, d.day = numbers[0], parseDigits(numbers[1]), parseDigits(numbers[2])
	case count == 3 && (len(numbers[2]) == 4 || !strings.Contains(text, "-")): // 24-01-31 could be in any order
		year, d.month, d.day = numbers[2], parseDigits(numbers[1]), parseDigits(numbers[0])
		d.isAmbiguous, d.hasDots = true, strings.Contains(text, ".")
	}
	d.year = parseDigits(year)
	switch len(year) {
	case 2:
		d.year = 1969 + (d.year+31)%100 // as POSIX reads two digits
	case 4:
	default:
		return false
	}
	return d.isValid() || d.isAmbiguous && d.swapDayAndMonth().isValid()
}

func (d date) swapDayAndMonth() date {
	d.day, d.month = d.month, d.day
	return d
}

func (d date) isValid() bool {
	_, month, day := time.Date(d.year, time.Month(d.month), d.day, 0, 0, 0, 0, time.UTC).Date()
	return int(month) == d.month && day == d.day
}

// formatRFC3339 omits the zone and the time of day if the cell had none.
func (d date) formatRFC3339() string {
	at := time.Date(d.year, time.Month(d.month), d.day, d.hour, d.minute, d.second, 0, time.UTC)
	if !d.hasTime {
		return at.Format(time.DateOnly)
	}
	return strings.TrimSuffix(at.Format(time.RFC3339), "Z") + d.fraction + d.zone
}

// isPipelineDate reports whether a cell is a date that a pipeline parses unchanged.
func isPipelineDate(cell string) bool {
	if len(cell) < len(time.DateOnly) || cell[4] != '-' {
		return false
	}
	_, ok := literal.ParseTimestamp(cell, time.UTC)
	return ok
}

// parseDigits returns 0 for an empty string.
func parseDigits(digits string) int {
	if digits == "" {
		return 0 // without allocating an error
	}
	value, _ := strconv.Atoi(digits)
	return value
}

func isTwoDigits(text string) bool { return len(text) == 2 && isDigits(text) }
