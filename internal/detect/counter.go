package detect

import "github.com/connect-evidence/connect-evidence/internal/ewma"

const (
	// maxCounterGap is the longest interval that yields a rate, as a multiple of the usual one. It is the
	// range that is commonly given to Prometheus's rate. A mean over longer is not the rate at its end.
	maxCounterGap = 4
	// counterIntervalMemory is the number of intervals that the usual one is the mean of.
	counterIntervalMemory = 16
	// maxRate is the limit on any t.
	maxRate = 1e100
)

// counterState is the last sample of a cumulative t.
type counterState struct {
	value    float64
	time     int64
	interval ewma.Mean // seconds between samples
}

// computeRate returns a counter's increase per second since the key's last sample. It reports false
// for the first sample, for one that is not later than the last, and after a gap.
func (d *Detector) computeRate(s *State, o *Observation) (float64, bool) {
	if s.counter == nil {
		s.counter = &counterState{value: o.T, time: o.Time}
	}
	counter := s.counter
	if o.Time == counter.time {
		return 0, false
	}
	previous := *counter
	counter.value, counter.time = o.T, o.Time
	if o.Time < previous.time {
		return 0, false
	}
	seconds := float64(uint64(o.Time-previous.time)) / 1e9
	maxSeconds := maxCounterGap * previous.interval.Value
	if maxSeconds > 0 && seconds > maxSeconds {
		counter.interval.Add(maxSeconds, counterIntervalMemory)
		return 0, false
	}
	counter.interval.Add(seconds, counterIntervalMemory)
	if o.T >= previous.value {
		return min((o.T-previous.value)/seconds, maxRate), true
	}
	// The counter was reset to 0. Its increase before that is lost, so a low rate is no evidence of a fault.
	rate := min(o.T/seconds, maxRate)
	var annotation Annotation
	return rate, d.predict(s, &annotation) && rate >= annotation.Lower
}

// counterSnapshot is the stored form of a counterState.
type counterSnapshot struct {
	Value    float64       `cbor:"1,keyasint"`
	Time     int64         `cbor:"2,keyasint"`
	Interval ewma.Snapshot `cbor:"3,keyasint"`
}

func (c *counterState) snapshot() *counterSnapshot {
	return &counterSnapshot{Value: c.value, Time: c.time, Interval: c.interval.Snapshot()}
}

func (s *counterSnapshot) restore() *counterState {
	return &counterState{value: s.Value, time: s.Time, interval: s.Interval.Restore()}
}
