package window

import (
	"math"
	"time"
)

// Kind is how a window discards rows.
type Kind uint8

// The kinds. Their values are stored.
const (
	// Sliding keeps the latest rows.
	Sliding Kind = iota
	// Tumbling collects a window of rows, which then replaces the previous one.
	Tumbling
	// Decay keeps no rows. Their weight decays exponentially.
	Decay
)

// MaxSize is the maximum number of rows in any window.
const MaxSize = 1_000_000

// Policy says which rows are in a window.
type Policy struct {
	Kind     Kind
	Size     int           // maximum number of rows
	Duration time.Duration // if set, the span of event time; with Decay, the half-life
	HalfLife float64       // in rows, with Decay and no Duration
	MinSize  int           // minimum number of rows to predict from
}

// Timed reports whether the policy needs event times.
func (p *Policy) Timed() bool { return p.Duration > 0 }

// StoresTimes reports whether the policy needs the event time of each stored row.
func (p *Policy) StoresTimes() bool { return p.Timed() && p.Kind != Decay }

// DecayFactor returns the factor on the weights of a decay window's rows when one more arrives,
// after elapsed nanoseconds of event time.
func (p *Policy) DecayFactor(elapsed int64) float64 {
	if p.Timed() {
		return math.Exp2(-float64(elapsed) / float64(p.Duration))
	}
	return math.Exp2(-1 / p.HalfLife)
}

// WindowIndex returns the index of the tumbling window that contains time. Window 0 starts at the Unix epoch.
func (p *Policy) WindowIndex(time int64) int64 {
	index := time / int64(p.Duration)
	if time%int64(p.Duration) < 0 {
		index--
	}
	return index
}

// Expired reports whether a row with this event time is outside the window at the event time now.
func (p *Policy) Expired(time, now int64) bool {
	switch {
	case time >= now:
		return false
	case p.Kind == Tumbling:
		return p.WindowIndex(time) < p.WindowIndex(now)
	default:
		return uint64(now-time) >= uint64(p.Duration)
	}
}
