package score

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// timeFormat formats a time like the file's own timestamps.
type timeFormat struct {
	epochUnit int64 // in nanoseconds; 0 for a date
	layout    string
	zone      *time.Location
	isDate    bool // midnight is written without a time of day
}

// inferTimeFormat takes a normalized cell and its time. modelZone is nil if model.timezone is not set.
func inferTimeFormat(cell string, nanos int64, modelZone, columnZone *time.Location) *timeFormat {
	if number, err := strconv.ParseFloat(cell, 64); err == nil {
		unit := float64(time.Second)
		if nanos != 0 {
			unit = math.Round(float64(nanos) / number)
		}
		return &timeFormat{epochUnit: int64(unit)}
	}
	f := &timeFormat{layout: "2006-01-02T15:04:05.999999999", zone: cmp.Or(modelZone, columnZone), isDate: len(cell) == len(time.DateOnly)}
	timeOfDay := cell[min(len(cell), len(time.DateOnly)):]
	if strings.HasPrefix(timeOfDay, " ") {
		f.layout = strings.Replace(f.layout, "T", " ", 1)
	}
	if strings.ContainsAny(timeOfDay, "Zz+-") {
		f.layout += "Z07:00"
	}
	return f
}

func (f *timeFormat) format(nanos int64) string {
	switch at := time.Unix(0, nanos); {
	case f.epochUnit == 0:
		text := at.In(f.zone).Format(f.layout)
		if f.isDate {
			return strings.TrimSuffix(text, "T00:00:00")
		}
		return text
	case nanos%f.epochUnit == 0:
		return strconv.FormatInt(nanos/f.epochUnit, 10)
	}
	return strings.TrimRight(big.NewRat(nanos, f.epochUnit).FloatString(9), "0")
}
