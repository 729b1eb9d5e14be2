package anomaly

import (
	"math"
	"time"
)

const (
	// levelsPerLogUnit is the resolution of a slot's peak, which is ln z in one byte.
	levelsPerLogUnit = 16
	dayLevelCount    = slotsPerDay * sideCount
)

// slotHistory holds the largest z-score in each slot of today and of the last seven days.
type slotHistory struct {
	dayNumbers [weekDays + 1]int64                   // the day that each part of levels is for
	levels     [(weekDays + 1) * dayLevelCount]uint8 // by day, slot and side
}

// computeSlotNumber counts slots from before the earliest wallTime, so that it is positive.
func computeSlotNumber(wallTime int64) int64 {
	const originDayCount = 1 << 17
	slotNanoseconds := int64(slotSeconds * time.Second)
	number := wallTime / slotNanoseconds
	if wallTime%slotNanoseconds < 0 {
		number--
	}
	return number + originDayCount*slotsPerDay
}

func computeLevelIndex(slotNumber int64, side int) int64 {
	return slotNumber%((weekDays+1)*slotsPerDay)*sideCount + int64(side)
}

// add records a z-score's magnitude. Those up to 1 all have level 0.
func (h *slotHistory) add(slotNumber int64, side int, magnitude float64) {
	if magnitude <= 1 {
		return
	}
	day := slotNumber / slotsPerDay
	index := day % (weekDays + 1)
	if h.dayNumbers[index] != day {
		h.dayNumbers[index] = day
		clear(h.levels[index*dayLevelCount:][:dayLevelCount])
	}
	level := &h.levels[computeLevelIndex(slotNumber, side)]
	*level = max(*level, uint8(min(levelsPerLogUnit*math.Log(magnitude), math.MaxUint8)))
}

// findLevel returns the highest level in a slot and its two neighbours.
func (h *slotHistory) findLevel(slotNumber int64, side int) uint8 {
	var level uint8
	for number := slotNumber - 1; number <= slotNumber+1; number++ {
		day := number / slotsPerDay
		if index := day % (weekDays + 1); h.dayNumbers[index] == day {
			level = max(level, h.levels[computeLevelIndex(number, side)])
		}
	}
	return level
}

// findPrecedent returns the peak z-score at this time of day, dayCount days ago.
func (h *slotHistory) findPrecedent(slotNumber, dayCount int64, side int) float64 {
	return math.Exp(float64(h.findLevel(slotNumber-dayCount*slotsPerDay, side)) / levelsPerLogUnit)
}
