// Package silence learns when a key usually sends messages, and decides when one is overdue.
package silence

import "time"

const (
	// MinAutoTimeout keeps network jitter from being a silence on a key with frequent messages.
	MinAutoTimeout = 10 * time.Second
	// minGapCount gaps are needed before there is an automatic timeout.
	minGapCount = 16
	// timeoutFactor multiplies the longest gap that recurs. With Poisson arrivals the result is about 15 mean gaps.
	timeoutFactor = 3
	// A gap decays to zero over gapMemory times its length.
	gapMemory = 256
	// A gap over minScheduledGap that is unusual for the key is left to its schedule.
	minScheduledGap = 2 * time.Hour
	// maxGap keeps arithmetic on gaps from overflowing.
	maxGap = 400 * 24 * time.Hour
)

// Activity is the arrival history of one key. The zero value has no messages.
type Activity struct {
	lastWallTime, lastEventTime int64
	gapCount                    int64
	// The two longest recent gaps. The timeout follows the second, so one outage does not raise it.
	longestGap, recurringGap time.Duration
	lastGapWasLong           bool
	schedule                 schedule
}

// LastWallTime returns when the key's last message arrived, or 0.
func (a *Activity) LastWallTime() int64 { return a.lastWallTime }

// Record adds a message that arrived at wallTime. eventTime is its timestamp or, without one, wallTime.
func (a *Activity) Record(wallTime, eventTime int64) {
	eventTime = min(eventTime, wallTime)
	if a.lastWallTime == 0 {
		a.lastWallTime, a.lastEventTime = wallTime, eventTime
		a.schedule.start(eventTime)
		return
	}
	// History has only event-time gaps, and a sender that buffers has only wall-clock gaps.
	eventGap := time.Unix(0, eventTime).Sub(time.Unix(0, a.lastEventTime))
	gap := min(max(eventGap, time.Duration(wallTime-a.lastWallTime), 0), maxGap)
	isLong := a.gapCount >= minGapCount && gap > max(a.computeTimeout(), minScheduledGap)
	a.schedule.advance(eventTime, isLong && eventGap > minScheduledGap)
	if !isLong || a.lastGapWasLong {
		a.learnGap(gap)
	}
	a.lastWallTime, a.lastEventTime, a.lastGapWasLong = wallTime, max(eventTime, a.lastEventTime), isLong
}

func (a *Activity) learnGap(gap time.Duration) {
	a.gapCount++
	elapsed := min(gap, a.recurringGap) // an outage ages nothing
	a.recurringGap = max(a.recurringGap-elapsed/gapMemory, min(a.longestGap, gap))
	a.longestGap = max(a.longestGap-elapsed/gapMemory, gap)
}

// computeTimeout is longer while few gaps are known, since the longest of them may be short by chance.
func (a *Activity) computeTimeout() time.Duration {
	factor := timeoutFactor * (1 + minGapCount/float64(a.gapCount))
	return max(time.Duration(factor*float64(a.recurringGap)), MinAutoTimeout)
}

// IsOverdue reports whether no message for silentFor, up to the wall-clock time now, is unusual for the key.
func (a *Activity) IsOverdue(silentFor time.Duration, now int64) bool {
	if a.gapCount < minGapCount || silentFor <= MinAutoTimeout {
		return false
	}
	timeout := a.computeTimeout()
	return silentFor > timeout && a.schedule.measureActiveTime(now-int64(silentFor), now) > timeout
}
