package keystore

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// Shard holds one partition's keys. Callers hold its lock around every other method.
type Shard struct {
	sync.Mutex
	// Callers counts the batches that are being processed. More than one have lost their order.
	Callers atomic.Int32

	store     *Store
	partition string
	queues    workQueues
	nextQueue uint8
	entries   map[string]*Entry
	byRecency list.List // of *Entry, least recently used first
	unsorted  bool      // keys were restored since the last Tick
	admission admission
	changes   shardChanges
	spare     *Entry // reused for rows that create no key

	now         int64 // on the wall clock; it increases with every row
	lastRowTime int64 // now, at the last row with a t
	watermark   int64 // the maximum event time, but at most the wall clock
}

func newShard(store *Store, partition string) *Shard {
	return &Shard{store: store, partition: partition, queues: newWorkQueues(store.config), entries: map[string]*Entry{}}
}

// Detector returns the shard's detector.
func (s *Shard) Detector() *detect.Detector { return s.queues.detectors[0] }

// State returns a key's state, or nil.
func (s *Shard) State(key string) *detect.State {
	if e := s.entries[key]; e != nil {
		return &e.State
	}
	return nil
}

// Tick gives the shard the time, and removes the keys that have expired or exceed its share of max_keys.
func (s *Shard) Tick(now time.Time) {
	s.now = max(s.now, now.UnixNano())
	if s.unsorted {
		s.sortByRecency()
	}
	expiry := int64(s.store.config.IdleExpiry)
	for expiry > 0 && len(s.entries) > 0 && s.now-s.oldest().LastUsedTime > expiry {
		s.evict(s.oldest(), &s.store.expiredCount)
	}
	for s.exceedsLimit(0) {
		s.evict(s.oldest(), &s.store.evictedCount)
	}
}

func (s *Shard) oldest() *Entry { return s.byRecency.Front().Value.(*Entry) }

// Add takes an item to score and learn. It has its result after Flush.
func (s *Shard) Add(item *detect.Item) {
	s.now++ // distinct times let a restored shard evict in the same order
	s.admission.advance(s.now, s.store.config.MaxKeys)
	e := s.findEntry(item.Key)
	switch {
	case e == nil:
		s.addKey(item)
	case item.ShouldLearn() && s.isExpired(e, item.Time):
		closed := s.remove(e, alert.Evicted)
		s.store.expiredCount.Add(1)
		s.addKey(item)
		item.Annotation.SetEpisode(closed)
	case item.Reset && !item.ShouldLearn():
		s.addKey(item)
		if item.Err == nil {
			item.Annotation.SetEpisode(s.remove(e, alert.Reset))
		}
	default:
		s.queues.add(e, item, s.now)
		s.admission.recordUse(e)
		s.byRecency.MoveToBack(e.element)
		s.recordArrival(e, &item.Observation, false)
	}
}

// Flush finishes the items that were added. It must come before the lock is released.
func (s *Shard) Flush() { s.queues.run() }

func (s *Shard) isExpired(e *Entry, eventTime int64) bool {
	expiry := s.store.config.IdleExpiry
	return expiry > 0 && eventTime > e.LastEventTime && uint64(eventTime-e.LastEventTime) > uint64(expiry)
}

// addKey steps an item on an empty entry, and keeps that if the item was learned and the key is admitted.
func (s *Shard) addKey(item *detect.Item) {
	if item.ShouldLearn() && !s.admit(item.Key) {
		item.Annotation = detect.Annotation{Status: detect.Untracked}
		return
	}
	if s.spare == nil {
		s.spare = new(Entry)
	}
	e := s.spare
	*e = Entry{LastEventTime: item.Time}
	item.Err = e.step(s.Detector(), &item.Observation, s.now, &item.Annotation)
	if item.Err != nil || !item.ShouldLearn() {
		return
	}
	s.spare = nil
	s.insert(item.Key, e)
	s.recordArrival(e, &item.Observation, true)
}

func (s *Shard) recordArrival(e *Entry, o *detect.Observation, isNewKey bool) {
	e.updateTimes(o, s.now)
	if o.HasT {
		s.watermark = max(s.watermark, min(cmp.Or(o.Time, s.now), s.now))
		s.lastRowTime, e.watermark = s.now, s.watermark
	}
	s.recordRow(e, o, isNewKey)
}

// Restore sets a key's entry, or with nil removes it. That does not count as a change.
func (s *Shard) Restore(key string, e *Entry) {
	if old := s.entries[key]; old != nil {
		s.unlink(old)
	}
	if e != nil {
		s.insert(key, e)
		s.unsorted = true
	}
}

func (s *Shard) sortByRecency() {
	compareUse := func(a, b *Entry) int { return cmp.Compare(a.LastUsedTime, b.LastUsedTime) }
	for _, e := range slices.SortedFunc(maps.Values(s.entries), compareUse) {
		s.byRecency.MoveToBack(e.element)
	}
	s.unsorted = false
}

func (s *Shard) insert(key string, e *Entry) {
	e.key = strings.Clone(key) // key may point into a message
	e.element = s.byRecency.PushBack(e)
	e.usage = usage{last: s.admission.clock}
	e.queue = s.nextQueue
	s.nextQueue++
	s.entries[e.key] = e
	s.store.keyCount.Add(1)
}

func (s *Shard) unlink(e *Entry) {
	s.admission.moveCursorPast(e)
	s.byRecency.Remove(e.element)
	delete(s.entries, e.key)
	s.store.keyCount.Add(-1)
}

// remove deletes a key, and returns the episode that this resolves.
func (s *Shard) remove(e *Entry, resolution alert.Resolution) alert.Status {
	if s.queues.mayHold(e) {
		s.Flush()
	}
	s.unlink(e)
	s.recordRemoval(e)
	return e.State.CloseEpisode(resolution)
}

// evict removes a key that has no message to carry the resolution of its episode.
func (s *Shard) evict(e *Entry, count *atomic.Int64) {
	count.Add(1)
	if closed := s.remove(e, alert.Evicted); closed.ID != "" {
		s.store.queueEvent(s.newEvent(e, closed))
	}
}
