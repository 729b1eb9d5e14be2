package adapter

import (
	"errors"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/loglimit"
	"github.com/connect-evidence/connect-evidence/internal/payload"
)

const (
	// logInterval bounds how often one cause of errors is logged.
	logInterval = 10 * time.Second
	// publishInterval bounds how often counts are passed on, which costs as much as fitting a message.
	publishInterval = 10 * time.Millisecond
)

// telemetry tells the operator what a processor is doing, in metrics and logs.
type telemetry struct {
	settings *settings
	log      *service.Logger

	mu                            sync.Mutex
	metrics                       metrics
	published                     time.Time
	isFlushScheduled              bool
	errorLimiter, keyLimitLimiter *loglimit.Limiter
	target                        targetCheck
	counter                       counterCheck
	overlap, unusedX              sync.Once
}

func newTelemetry(s *settings, res *service.Resources) *telemetry {
	return &telemetry{settings: s, log: res.Logger(), metrics: newMetrics(res.Metrics()),
		errorLimiter: loglimit.New(logInterval), keyLimitLimiter: loglimit.New(logInterval),
		counter: counterCheck{done: s.detect.Series == nil || s.detect.Counter}}
}

// record counts a batch's results. keys is nil for a stateless processor.
func (m *telemetry) record(results []Result, keys *keystore.Store, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	untrackedCount := int64(0)
	for i := range results {
		switch r := &results[i]; {
		case r.Skipped || r.retried:
		case r.Err != nil:
			m.recordError(r.Err, now)
		case r.isQuery:
			m.metrics.count(r)
		default:
			m.metrics.count(r)
			m.checkConfig(r)
			if r.Annotation.Status == detect.Untracked {
				untrackedCount++
			}
		}
	}
	m.publish(now)
	if keys != nil {
		m.logKeyLimit(m.metrics.trackKeys(keys), untrackedCount, now)
	}
}

// recordEvents counts the events that evidence_events emits.
func (m *telemetry) recordEvents(results []Result, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range results {
		m.metrics.count(&results[i])
	}
	m.publish(now)
}

// checkConfig warns, once each, of settings that do not fit the messages.
func (m *telemetry) checkConfig(r *Result) {
	if r.position.HasUnusedX {
		m.unusedX.Do(m.warnOfUnusedX)
	}
	if !m.target.done && m.target.observe(&r.Observation) {
		m.warnIfTargetInvalid()
	}
	if m.counter.observe(&r.Observation) {
		m.warnOfCounter()
	}
}

func (m *telemetry) logKeyLimit(evictedCount, untrackedCount int64, now time.Time) {
	if evictedCount == 0 && untrackedCount == 0 {
		return
	}
	maxKeys := m.settings.detect.MaxKeys
	if count := m.keyLimitLimiter.Add("evicted", evictedCount, now); count > 0 {
		m.log.Warnf("There are more keys than max_keys, %d. Idle keys evicted: %d.", maxKeys, count)
	}
	if count := m.keyLimitLimiter.Add("untracked", untrackedCount, now); count > 0 {
		m.log.Warnf("There are more active keys than max_keys, %d. Messages that got the status `untracked` and no score: %d. Raise max_keys.", maxKeys, count)
	}
}

// publish passes the counts on, now or at the end of publishInterval.
func (m *telemetry) publish(now time.Time) {
	switch {
	case m.isFlushScheduled:
	case now.Sub(m.published) >= publishInterval:
		m.published = now
		m.metrics.flush()
	default:
		m.isFlushScheduled = true
		time.AfterFunc(publishInterval, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.isFlushScheduled, m.published = false, time.Now()
			m.metrics.flush()
		})
	}
}

func (m *telemetry) recordError(err error, now time.Time) {
	cause := "other"
	if bad, ok := errors.AsType[*payload.Error](err); ok {
		cause = bad.Cause
	}
	m.metrics.errors.Incr(1, cause)
	switch count := m.errorLimiter.Add(cause, 1, now); {
	case count == 1:
		m.log.Errorf("A message was passed on without an annotation: %v", err)
	case count > 1:
		m.log.Errorf("%d more messages were passed on without an annotation. In the latest, %v", count, err)
	}
}

func (m *telemetry) warnOfUnusedX() {
	m.log.Warn("Messages have a field x, which is unused: with `timestamp` and no `x` in the config, t is predicted from time alone. To regress on it, add `x: this.x`.")
}

func (m *telemetry) warnOfOverlap() {
	m.overlap.Do(func() {
		m.log.Error("Batches are being processed at the same time, so a key's messages can be scored out of order. Set `pipeline.threads: 1`, and do not put evidence inside `parallel`.")
	})
}

func (m *telemetry) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.metrics.flush()
	if !m.target.done {
		m.warnIfTargetInvalid()
	}
	if unlogged := m.errorLimiter.Drain(); unlogged > 0 {
		m.log.Errorf("%d more messages were passed on without an annotation.", unlogged)
	}
}
