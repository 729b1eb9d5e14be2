package timeseries

import "math"

// slot is what a profile holds for one phase of its period: the mean over cycles, and the last cycle's
// value. Each is the upper 28 bits of a float64, which unlike a float32 has five digits at any scale. The
// low 4 bits of the halves count the cycles and the consecutive outliers. The zero value is empty.
type slot uint64

const (
	counterBits = 4
	// recurrenceFlag shares the lower half's counter with the outliers, of which there are at most 2.
	recurrenceFlag = 8
	maxCounter     = 1<<counterBits - 1
)

func packHalf(value float64, counter int) uint64 {
	const droppedBits = 32 + counterBits
	return (math.Float64bits(value)+1<<(droppedBits-1))>>droppedBits<<counterBits | uint64(min(counter, maxCounter))
}

func packSlot(mean, last float64, cycleCount, outlierCount int) slot {
	return slot(packHalf(mean, cycleCount)<<32 | packHalf(last, outlierCount))
}

func (s slot) mean() float64 { return math.Float64frombits(uint64(s) >> 32 &^ maxCounter << 32) }

// last is the last cycle's value or, after outliers, the part of their deviation that all of them had.
func (s slot) last() float64 { return math.Float64frombits(uint64(s) &^ maxCounter << 32) }

func (s slot) cycleCount() int { return int(s >> 32 & maxCounter) }

func (s slot) outlierCount() int { return int(s & maxCounter &^ recurrenceFlag) }

// hasRecurrence reports whether the mean was set by faults that recurred.
func (s slot) hasRecurrence() bool { return s&recurrenceFlag != 0 }

func (s slot) isEmpty() bool { return s == 0 }

// mapValues applies convert to the mean and the last value.
func (s slot) mapValues(convert func(float64) float64) slot {
	if s.isEmpty() {
		return s
	}
	return packSlot(convert(s.mean()), convert(s.last()), s.cycleCount(), s.outlierCount()) | s&recurrenceFlag
}
