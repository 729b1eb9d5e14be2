// Package loglimit limits how often a recurring event is logged.
package loglimit

import (
	"sync"
	"time"
)

// Limiter allows one log line per subject and interval. It keeps an entry for each subject until
// Reset, so subjects must come from a bounded set. It is safe for concurrent use.
type Limiter struct {
	interval time.Duration

	mu      sync.Mutex
	entries map[string]entry // by subject
}

type entry struct {
	cause           string
	loggedAt        time.Time
	suppressedCount int64
}

// New returns a limiter with the given minimum interval between log lines of one subject.
func New(interval time.Duration) *Limiter {
	return &Limiter{interval: interval, entries: map[string]entry{}}
}

// Add records count occurrences of subject. If a log line is due, it returns the number of
// occurrences since the previous line, including these; otherwise it returns 0.
func (l *Limiter) Add(subject string, count int64, now time.Time) int64 {
	return l.add(subject, "", count, now)
}

// Allow records one occurrence of subject and reports whether to log it. A cause that differs from
// the last logged one is allowed at once.
func (l *Limiter) Allow(subject, cause string, now time.Time) bool {
	return l.add(subject, cause, 1, now) > 0
}

func (l *Limiter) add(subject, cause string, count int64, now time.Time) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	e, exists := l.entries[subject]
	e.suppressedCount += count
	switch {
	case e.suppressedCount == 0:
		return 0
	case exists && e.cause == cause && now.Sub(e.loggedAt) < l.interval:
		l.entries[subject] = e
		return 0
	}
	l.entries[subject] = entry{cause: cause, loggedAt: now}
	return e.suppressedCount
}

// Reset deletes the subject's entry, so that its next occurrence is logged. It reports whether there was one.
func (l *Limiter) Reset(subject string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, exists := l.entries[subject]
	delete(l.entries, subject)
	return exists
}

// Drain deletes every entry and returns the total of the occurrences that were not logged.
func (l *Limiter) Drain() (suppressedCount int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		suppressedCount += e.suppressedCount
	}
	clear(l.entries)
	return suppressedCount
}
