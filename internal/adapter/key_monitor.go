package adapter

import (
	"sync"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/silence"
)

// computeCheckInterval returns how often to check keys against timeout, which each check scans them for.
func computeCheckInterval(timeout time.Duration) time.Duration {
	return min(max(timeout/10, 50*time.Millisecond), time.Second)
}

// expireKeysPeriodically expires idle keys while no message arrives, until the processor closes.
func (e *Evidence) expireKeysPeriodically() {
	ticker := time.NewTicker(computeCheckInterval(e.detect.IdleExpiry))
	defer ticker.Stop()
	for {
		select {
		case <-e.closed:
			return
		case now := <-ticker.C:
			for _, shard := range e.keys.Shards() {
				shard.Lock()
				shard.Tick(now)
				shard.Unlock()
			}
			e.telemetry.record(nil, e.keys, now)
		}
	}
}

// inputProgress follows an input without partitions, which cannot say whether it has a backlog.
type inputProgress struct {
	mu           sync.Mutex
	since        time.Time // of the start, or of the end of the last stall
	lastDelivery *delivery.Context
	lastArrival  time.Time
}

func (p *inputProgress) recordBatch(lastDelivery *delivery.Context, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastDelivery, p.lastArrival = lastDelivery, now
}

// findCoverage treats an unacknowledged last message as backpressure, which holds back later ones. If that
// lasts maxStall, every key's silence starts again.
func (p *inputProgress) findCoverage(health *delivery.InputHealth, maxStall time.Duration, now time.Time) (keystore.Coverage, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	coverage := keystore.Coverage{Since: p.since, Until: now, MayLag: true}
	if p.lastDelivery != nil && p.lastDelivery.IsUnacknowledged() {
		coverage.Until = p.lastArrival
		if now.Sub(p.lastArrival) > maxStall {
			p.since = now
		}
	}
	reconnected, connected := health.ConnectedSince()
	if reconnected.After(coverage.Since) {
		coverage.Since = reconnected
	}
	return coverage, connected
}

// minSilence returns the shortest silence that can be an alert.
func (e *Evidence) minSilence() time.Duration {
	if setting := e.detect.MissingAfter; setting.Timeout > 0 {
		return setting.Timeout
	}
	return silence.MinAutoTimeout
}

// pollEvents returns the resolutions of removed keys, and opens and returns the silences that are due.
func (e *Evidence) pollEvents(now time.Time) []keystore.Event {
	events := e.keys.DrainEvents()
	if !e.detect.MissingAfter.Enabled() {
		return events
	}
	origins := e.listAssignments()
	for _, shard := range e.keys.Shards() {
		var coverage keystore.Coverage
		isCovered := false
		if origin := origins[shard.Partition()]; origin != nil {
			coverage.Since, coverage.Until, isCovered = origin.CaughtUp()
		} else if shard.Partition() == "" {
			coverage, isCovered = e.progress.findCoverage(delivery.InputHealthOf(e.resources), e.minSilence()/2, now)
		}
		if isCovered {
			shard.Lock()
			events = append(events, shard.FindSilences(coverage)...)
			shard.Unlock()
		}
	}
	return events
}
