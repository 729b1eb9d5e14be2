package keystore

import (
	"container/list"
	"math/bits"
	"time"
)

// Plain LRU evicts each key just before its turn when more than max_keys take turns. So a full shard
// admits a new key only in place of one that is idle by its own standard.
const (
	// A key is idle after idleFactor times its longest recent gap, and at least that many times max_keys rows.
	idleFactor = 4
	// A gap decays to zero over gapMemory times its length.
	gapMemory = 8
	// On the admission clock, rotationTime counts as max_keys rows, so keys turn idle under low traffic too.
	rotationTime = 15 * time.Minute
	// maxPause is the most that the time between two rows counts for, so an outage makes no key idle.
	maxPause = time.Minute
)

// usage is when a key is used, on the admission clock.
type usage struct{ last, longestGap float64 }

// admission decides which keys a full shard keeps.
type admission struct {
	clock        float64 // in rows, plus the time between them
	lastWallTime int64
	cursor       *list.Element // the next key to test, when the least recently used one is not idle

	// If evicted keys return, the grace period is too short for them to show their gaps. One of them
	// is watched, and replaced at doubling intervals as in Brent's cycle detection.
	watchedKey    string
	watchedUse    float64
	evictionCount uint64
	returned      usage // when the watched key returned, and after how long
}

func (a *admission) advance(wallTime int64, maxKeys int) {
	pause := min(time.Duration(wallTime-a.lastWallTime), maxPause)
	a.clock += 1 + float64(pause)*float64(maxKeys)*(1/float64(rotationTime))
	a.lastWallTime = wallTime
}

func (a *admission) recordUse(e *Entry) {
	gap := a.clock - e.usage.last
	e.usage = usage{last: a.clock, longestGap: max(gap, e.usage.longestGap-gap/gapMemory)}
	a.moveCursorPast(e)
}

func (a *admission) moveCursorPast(e *Entry) {
	if a.cursor == e.element {
		a.cursor = a.cursor.Next()
	}
}

// findIdle returns a key to evict, or nil. It tests two, so a full shard costs constant time a row.
func (a *admission) findIdle(byRecency *list.List, maxKeys int) *Entry {
	minGap := max(float64(maxKeys), a.returned.longestGap-(a.clock-a.returned.last)/gapMemory)
	isIdle := func(e *Entry, gap float64) bool { return a.clock-e.usage.last > idleFactor*max(gap, minGap) }
	if oldest := byRecency.Front().Value.(*Entry); isIdle(oldest, oldest.usage.longestGap) {
		return oldest
	}
	if a.cursor == nil || !isIdle(a.cursor.Value.(*Entry), 0) { // nor is any later key
		a.cursor = byRecency.Front()
	}
	candidate := a.cursor.Value.(*Entry)
	a.cursor = a.cursor.Next()
	if isIdle(candidate, candidate.usage.longestGap) {
		return candidate
	}
	return nil
}

func (a *admission) recordEviction(e *Entry) {
	a.evictionCount++
	if bits.OnesCount64(a.evictionCount) == 1 {
		a.watchedKey, a.watchedUse = e.key, e.usage.last
	}
}

func (a *admission) recordMiss(key string) {
	if a.evictionCount > 0 && key == a.watchedKey {
		a.returned = usage{last: a.clock, longestGap: a.clock - a.watchedUse}
		a.evictionCount = 0
	}
}

// admit reports whether a new key may be added, after evicting an idle one if the shard is full.
func (s *Shard) admit(key string) bool {
	s.admission.recordMiss(key)
	if !s.exceedsLimit(1) {
		return true
	}
	idle := s.admission.findIdle(&s.byRecency, s.store.config.MaxKeys)
	if idle == nil {
		return false
	}
	s.admission.recordEviction(idle)
	s.evict(idle, &s.store.evictedCount)
	return true
}

// exceedsLimit reports whether the shard, with addedCount more keys, has too many. It may always have
// its share of max_keys, so that a full store does not starve a new partition.
func (s *Shard) exceedsLimit(addedCount int64) bool {
	limit := int64(s.store.config.MaxKeys)
	if s.store.keyCount.Load()+addedCount <= limit {
		return false
	}
	share := max(limit/max(s.store.shardCount.Load(), 1), 1)
	return int64(len(s.entries))+addedCount > share
}
