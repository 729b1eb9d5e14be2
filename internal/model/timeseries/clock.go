package timeseries

import (
	"math"
	"slices"
	"time"
)

const (
	// gapCount is the number of latest gaps whose median estimates the sampling interval.
	gapCount = 15
	// intervalMemory is the number of those medians that the interval averages.
	intervalMemory = 4
	// maxCountedSteps is the number of intervals that one gap adds to a key's age at most.
	maxCountedSteps = 4
)

// zoneCache converts event times to a zone's wall clock.
type zoneCache struct {
	zone            *time.Location
	quarter, offset int64 // the last lookup
}

// toWallTime returns the zone's reading of a time, in nanoseconds since its 1970.
func (c *zoneCache) toWallTime(eventTime int64) int64 {
	if c.zone == nil {
		return eventTime
	}
	// A lookup can be slow, and zones change their offsets on a quarter hour.
	quarter := eventTime / int64(15*time.Minute)
	if quarter != c.quarter || quarter <= 0 {
		_, offset := time.Unix(0, int64(15*time.Minute)*quarter).In(c.zone).Zone()
		c.quarter, c.offset = quarter, int64(offset)*int64(time.Second)
	}
	return eventTime + c.offset
}

// clock tracks a key's last event time and sampling interval.
type clock struct {
	lastTime int64
	interval float64 // the usual seconds between rows; 0 until two timestamps differ
	age      float64 // seconds of history, without long gaps
	gaps     [gapCount]float64
	gapIndex int // where the next gap is stored
}

// countSteps returns the number of sampling intervals in elapsed seconds, which is at least 1.
func (c *clock) countSteps(elapsed float64) float64 {
	if c.interval == 0 {
		return 1
	}
	return max(math.Floor(math.Abs(elapsed)/c.interval+0.5), 1)
}

// advance moves the clock to a row, and reports whether it has estimated the interval again.
func (c *clock) advance(eventTime int64) bool {
	elapsed := secondsBetween(c.lastTime, eventTime)
	c.lastTime = eventTime
	if elapsed == 0 {
		return false
	}
	gap := math.Abs(elapsed)
	c.age = max(c.age+math.Copysign(min(gap, maxCountedSteps*c.interval), elapsed), 0)
	c.gaps[c.gapIndex] = gap
	c.gapIndex = (c.gapIndex + 1) % gapCount
	if c.gapIndex != 0 {
		return false
	}
	gaps := c.gaps
	median := computeMedian(gaps[:])
	if c.interval == 0 {
		c.interval = median
	} else if median != c.interval {
		c.interval *= math.Pow(median/c.interval, 1.0/intervalMemory)
	}
	return true
}

// secondsBetween cannot overflow, as the difference in nanoseconds could.
func secondsBetween(from, to int64) float64 {
	return float64(to/1e9-from/1e9) + float64(to%1e9-from%1e9)*1e-9
}

// splitTime returns the number of whole periods before a time, and the fraction of the next that has passed.
func splitTime(wallTime int64, period time.Duration) (cycle int64, phase float64) {
	cycle, remainder := wallTime/int64(period), wallTime%int64(period)
	if remainder < 0 {
		cycle--
		remainder += int64(period)
	}
	return cycle, float64(remainder) / float64(period)
}

// computeMedian sorts values, and returns 0 if there are none.
func computeMedian(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
