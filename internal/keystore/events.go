package keystore

import (
	"cmp"
	"sync"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/alert"
)

// Event is a change in a key's episode that no message carries.
type Event struct {
	Key         string
	LastArrival time.Time
	Status      alert.Status

	shard *Shard
}

func (s *Shard) newEvent(e *Entry, status alert.Status) Event {
	return Event{Key: e.key, LastArrival: time.Unix(0, e.lastArrival()), Status: status, shard: s}
}

func (e *Entry) lastArrival() int64 { return cmp.Or(e.State.LastArrival(), e.LastUsedTime) }

// eventQueue holds the resolutions of removed keys until they are read.
type eventQueue struct {
	sync.Mutex
	events []Event
}

// queueEvent keeps at most max_keys events, the latest, so a store that nobody reads stays bounded.
func (s *Store) queueEvent(event Event) {
	queue := &s.events
	queue.Lock()
	defer queue.Unlock()
	if len(queue.events) >= max(s.config.MaxKeys, minEventCapacity) {
		queue.events = queue.events[1:]
	}
	queue.events = append(queue.events, event)
}

const minEventCapacity = 1024

// DrainEvents returns the resolutions that were queued since the last call.
func (s *Store) DrainEvents() []Event {
	s.events.Lock()
	defer s.events.Unlock()
	events := s.events.events
	s.events.events = nil
	return events
}

// Coverage is the wall-clock interval over which a shard is known to have received every message.
type Coverage struct {
	Since, Until time.Time
	// MayLag says that the input cannot report lag, so a silence must show in event time too.
	MayLag bool
}

// FindSilences opens a `missing` episode for each key that is overdue within coverage, and returns the
// events. An alert that was never acknowledged before a restart is returned again.
func (s *Shard) FindSilences(coverage Coverage) (events []Event) {
	since, until := coverage.Since.UnixNano(), coverage.Until.UnixNano()
	for element := s.byRecency.Front(); element != nil; element = element.Next() {
		e := element.Value.(*Entry)
		silentFor := until - max(since, e.lastArrival())
		if coverage.MayLag {
			silentFor = min(silentFor, s.watermark-e.watermark+until-s.lastRowTime)
		}
		switch {
		case !s.Detector().IsOverdue(&e.State, time.Duration(silentFor), until):
		case !e.State.IsMissing():
			superseded, opened := e.State.OpenMissing(e.key, e.lastArrival())
			if superseded.ID != "" {
				events = append(events, s.newEvent(e, superseded))
			}
			events = append(events, s.newEvent(e, opened))
			e.alertInFlight = true
			s.recordChange(e)
		case !e.alertInFlight && !e.State.MissingAlertDelivered():
			opened := e.State.Episode()
			opened.Alert, e.alertInFlight = true, true
			events = append(events, s.newEvent(e, opened))
		}
	}
	return events
}

// Acknowledge records that an event was delivered. If a message has resolved its episode meanwhile, that
// message may have overtaken it, so the resolution is queued again.
func (event *Event) Acknowledge() {
	if !event.Status.Alert {
		return
	}
	s := event.shard
	s.Lock()
	defer s.Unlock()
	e := s.entries[event.Key]
	switch {
	case e == nil: // its eviction is queued, or it has moved to another instance
	case e.State.Episode().ID == event.Status.ID:
		e.State.SetMissingAlertDelivered()
		s.recordChange(e)
	default:
		s.store.queueEvent(s.newEvent(e, alert.Status{ID: event.Status.ID, Reason: alert.Missing, Resolution: alert.Recovered}))
	}
}
