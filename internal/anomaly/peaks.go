package anomaly

import "slices"

// The order statistics of a peakHistory.
const (
	recentPeak  = iota // the maximum, which decays to medianPeak over a day
	highestPeak        // of the daily peaks
	thirdPeak          // which a fault that spans two days does not reach
	medianPeak
	peakCount
)

// peakHistory holds the daily maxima of a quantity. Its statistics exclude the last complete block.
type peakHistory[T float32 | float64] struct {
	statistics   [peakCount]T
	pending      T // the maximum of the last complete block
	today        T
	days         [dayCount]T // newest first
	pastDayCount uint8       // that have ended, up to dayCount
}

// fill starts the history with an assumed peak.
func (h *peakHistory[T]) fill(peak T) {
	*h = peakHistory[T]{statistics: [peakCount]T{peak, peak, peak, peak}, pending: peak, today: peak}
}

// addBlock adds the pending block to the statistics, and makes the block with this peak pending.
func (h *peakHistory[T]) addBlock(peak T, clock *blockClock) {
	committed, statistics := h.pending, &h.statistics
	h.pending = peak
	if clock.startsDay() {
		h.today = committed
	}
	h.today = max(h.today, committed)
	statistics[highestPeak] = max(statistics[highestPeak], committed)
	if h.pastDayCount == 0 {
		statistics[thirdPeak], statistics[medianPeak] = h.today, h.today
	}
	if clock.endsDay() {
		h.addDay(h.today)
	}
	decay := (statistics[recentPeak] - statistics[medianPeak]) / T(clock.dayBlockCount)
	statistics[recentPeak] = max(statistics[recentPeak]-decay, committed)
}

func (h *peakHistory[T]) addDay(peak T) {
	copy(h.days[1:], h.days[:])
	h.days[0], h.pastDayCount = peak, min(h.pastDayCount+1, dayCount)
	sorted, count := h.days, int(h.pastDayCount)
	slices.Sort(sorted[:count])
	median := (count - 1) / 2
	h.statistics[highestPeak] = sorted[count-1]
	h.statistics[thirdPeak] = sorted[max(count-3, median)]
	h.statistics[medianPeak] = sorted[median]
}

// findSecondPeak returns the second-highest daily peak, or the median while there are too few.
func (h *peakHistory[T]) findSecondPeak() T {
	first, second := h.statistics[medianPeak], h.statistics[medianPeak]
	for _, peak := range h.days[:h.pastDayCount] {
		first, second = max(first, peak), max(second, min(first, peak))
	}
	return second
}

// blockClock is the position of one block in its day.
type blockClock struct {
	dayBlockIndex int64 // blocks since the day began
	dayBlockCount int64 // blocks in a day at the present interval
}

func (c *blockClock) startsDay() bool { return c.dayBlockIndex == 0 }
func (c *blockClock) endsDay() bool   { return c.dayBlockIndex+1 >= c.dayBlockCount }

// advanceClock returns the clock of the block at dayBlockIndex, and moves that index to the next block.
// interval is the seconds between rows, which are 0 in a regression. A day has at most maxRowCount rows.
func advanceClock(dayBlockIndex *int64, interval, maxRowCount float64) blockClock {
	rowCount := float64(recentRowCount)
	if interval > 0 {
		rowCount = min(daySeconds/interval, maxRowCount)
	}
	clock := blockClock{*dayBlockIndex, max(int64(rowCount/blockRowCount+0.5), 2)}
	*dayBlockIndex++
	if clock.endsDay() {
		*dayBlockIndex = 0
	}
	return clock
}
