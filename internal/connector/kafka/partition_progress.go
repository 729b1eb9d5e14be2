package kafka

import "time"

// logBounds is one measurement of a partition's log.
type logBounds struct {
	start       int64
	readableEnd int64 // the last stable offset with read_committed, or else end
	end         int64
	measuredAt  time.Time
}

// progress is how a worker's delivered position compares with the measurements.
type progress struct {
	target      logBounds // the last measurement, until it is reached; then zero
	since, asOf time.Time // of the first and last reached measurements; zero under lag
}

// updateProgress sets the lag, and detects a partition that has records to read but receives none.
func (w *partitionWorker) updateProgress(bounds logBounds) {
	w.mu.Lock()
	if !w.progress.target.measuredAt.IsZero() { // not reached in a whole period
		w.progress = progress{}
	}
	w.progress.target = bounds
	w.advanceProgress()
	committed, fetchedEnd := w.position.committed.Offset, w.fetchedEnd
	if w.in.group == "" {
		committed = w.position.delivered.Offset
	}
	w.mu.Unlock()

	w.in.lagGauge.Set(max(0, bounds.end-max(bounds.start, committed)), w.id.metricLabels()...)
	if w.queue.size() == 0 && max(bounds.start, fetchedEnd) < bounds.readableEnd {
		w.fetching.begin()
	} else {
		w.fetching.report(nil)
	}
}

// advanceProgress requires w.mu.
func (w *partitionWorker) advanceProgress() {
	p := &w.progress
	if p.target.measuredAt.IsZero() || max(p.target.start, w.position.delivered.Offset) < p.target.end {
		return
	}
	if p.since.IsZero() || p.target.measuredAt.Sub(p.asOf) > w.maxMeasurementAge() {
		p.since = p.target.measuredAt
	}
	p.asOf, p.target = p.target.measuredAt, logBounds{}
}

func (w *partitionWorker) resetProgress() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.progress = progress{}
}

// CaughtUp implements checkpoint.Origin.
func (w *partitionWorker) CaughtUp() (since, asOf time.Time, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.progress
	return p.since, p.asOf, !p.since.IsZero() && time.Since(p.asOf) <= w.maxMeasurementAge() && w.active.Err() == nil
}

// maxMeasurementAge is exceeded when the broker is slow or this process was suspended.
func (w *partitionWorker) maxMeasurementAge() time.Duration { return 2*w.in.lagPeriod + time.Second }
