package timeseries

import (
	"math"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	year = 31556952 * time.Second // the mean Gregorian year

	// minSlotWidth bounds the slots of a period of a day or more, and maxShortSlots those of a shorter one.
	minSlotWidth  = 5 * time.Minute
	maxShortSlots = 120
	maxSlots      = int(week / minSlotWidth)

	mainHarmonics  = 4
	otherHarmonics = 3 // all that daily rows can show of a week

	// maxIntervalDrift is the factor on the sampling interval at which a key gets another layout.
	maxIntervalDrift = 1.8

	// The level remembers levelCycles of the main period, and the regressions fitCycles of the longest,
	// within these bounds in rows.
	levelCycles  = 2
	fitCycles    = 3
	minLevelRows = 24
	maxLevelRows = 2880
	minFitRows   = 336
)

// roundIntervals are the sampling intervals that an estimate within 10% is taken to mean.
var roundIntervals = [...]time.Duration{
	time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 20 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 20 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 4 * time.Hour, 6 * time.Hour, 8 * time.Hour, 12 * time.Hour,
	day, week, year / 12, year / 4,
}

// season is one period and the columns of its terms.
type season struct {
	period         time.Duration
	slotCount      int
	harmonicColumn int // the first; each harmonic has a cosine and a sine
	harmonicCount  int
}

// layout is the structure of a key's model. It follows from the config, the sampling interval and the
// number of inputs.
//
// A row of the baseline's regression has these columns: an unused 0, the trend, the inputs, each
// profile's mean, each profile's last cycle, the inputs' hinges, each season's harmonics, and the target.
type layout struct {
	interval   float64 // seconds
	inputCount int
	seasons    []season
	mainSeason int // index of the day, or of the period that takes its role

	meanColumn, lastColumn, hingeColumn, harmonicColumn, targetColumn int

	levelRows, fitRows, filterRows float64 // memories
	binPeriod                      time.Duration
}

const (
	trendColumn = 1
	inputColumn = 2
)

func newLayout(config *Config, interval float64, inputCount int) layout {
	l := layout{interval: interval, inputCount: inputCount, binPeriod: day}
	for _, period := range selectPeriods(config, interval) {
		if interval > 0 && period.Seconds() >= 1.9*interval {
			l.seasons = append(l.seasons, season{period: period, slotCount: countSlots(period, interval)})
		}
	}
	for i, s := range l.seasons {
		if s.period <= day {
			l.mainSeason = i
		}
	}
	l.meanColumn = inputColumn + inputCount
	l.lastColumn = l.meanColumn + len(l.seasons)
	l.hingeColumn = l.lastColumn + len(l.seasons)
	l.harmonicColumn = l.hingeColumn + countHinges(inputCount)*inputCount
	l.targetColumn = l.harmonicColumn
	for i := range l.seasons {
		s := &l.seasons[i]
		s.harmonicColumn = l.targetColumn
		s.harmonicCount = otherHarmonics
		if i == l.mainSeason {
			s.harmonicCount = mainHarmonics
		} else if i < l.mainSeason && config.AutoPeriods {
			s.harmonicCount = 0 // an hourly pattern comes from scheduled jobs, and is not smooth
		}
		s.harmonicCount = min(s.harmonicCount, (s.slotCount-1)/2)
		l.targetColumn += 2 * s.harmonicCount
	}
	l.setMemories()
	return l
}

func (l *layout) setMemories() {
	interval := max(l.interval, 1e-3)
	mainPeriod, longestPeriod := day, week
	if len(l.seasons) > 0 {
		mainPeriod, longestPeriod = l.seasons[l.mainSeason].period, l.seasons[len(l.seasons)-1].period
		l.binPeriod = mainPeriod
	}
	mainRows := mainPeriod.Seconds() / interval
	l.levelRows = min(max(levelCycles*mainRows, minLevelRows), maxLevelRows)
	l.fitRows = max(fitCycles*longestPeriod.Seconds()/interval, minFitRows)
	l.filterRows = max(l.levelRows/levelCycles/24, 1)
}

func (l *layout) width() int { return l.targetColumn + 1 }

// isProfileColumn reports whether a column is in the units of the target.
func (l *layout) isProfileColumn(column int) bool {
	return column >= l.meanColumn && column < l.hingeColumn
}

// selectPeriods returns the configured periods, or those that rows interval seconds apart call for.
func selectPeriods(config *Config, interval float64) []time.Duration {
	switch {
	case !config.AutoPeriods:
		return config.Periods
	case interval <= time.Minute.Seconds():
		return []time.Duration{time.Hour, day, week}
	case interval <= day.Seconds()/2:
		return []time.Duration{day, week}
	}
	return []time.Duration{week, year}
}

// countSlots returns one slot for each row of a period, up to the period's limit.
func countSlots(period time.Duration, interval float64) int {
	limit := maxShortSlots
	if period >= day {
		limit = min(int(period/minSlotWidth), maxSlots)
	}
	return int(min(math.Round(period.Seconds()/interval), float64(limit)))
}

// roundInterval removes the timestamps' jitter from an estimated interval, so that slots align with rows.
func roundInterval(interval float64) float64 {
	for _, round := range roundIntervals {
		if math.Abs(interval/round.Seconds()-1) < 0.1 {
			return round.Seconds()
		}
	}
	return interval
}

// levelSeconds returns the memory of the level, which is the unit of the trend's column.
func (l *layout) levelSeconds() float64 { return l.levelRows * max(l.interval, 1e-3) }

// suitsInterval reports whether rows this many seconds apart still fit the slots.
func (l *layout) suitsInterval(interval float64) bool {
	return interval <= maxIntervalDrift*l.interval && l.interval <= maxIntervalDrift*interval
}
