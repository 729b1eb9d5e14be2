package window

import "math"

// Watermark is a key's maximum event time.
type Watermark struct {
	Now          int64
	Started      bool
	LateRowCount int // consecutive expired rows
}

// rewindRowCount consecutive expired rows indicate that the watermark is wrong, not the rows.
const rewindRowCount = 16

// Advance moves the watermark for a row. It returns the distance, which is negative after a rewind,
// and whether the row is inside the window. Rewinding stops one timestamp far in the future from
// expiring every later row.
func (w *Watermark) Advance(policy *Policy, time int64) (elapsed int64, inWindow bool) {
	if !w.Started {
		w.Now, w.Started = time, true
	}
	if policy.Expired(time, w.Now) {
		w.LateRowCount++
		if w.LateRowCount < rewindRowCount {
			return 0, false
		}
		w.Now, w.LateRowCount = time, 0
		return -1, true
	}
	w.LateRowCount = 0
	if time > w.Now {
		elapsed = int64(min(uint64(time-w.Now), math.MaxInt64))
		w.Now = time
	}
	return elapsed, true
}
