package adapter

import (
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// metrics sums results before passing them on, since a labelled update is slow.
// No label carries a key.
type metrics struct {
	messages, errors, orders                    *service.MetricCounter
	anomalies, alerts, inside, evicted, expired *service.MetricCounter
	keys                                        *service.MetricGauge

	byStatus                              [detect.StatusCount]int64
	byOrder                               []int64
	anomalyCount, alertCount, insideCount int64
	liveKeys                              int64
}

func newMetrics(m *service.Metrics) metrics {
	all := metrics{
		messages:  m.NewCounter("evidence_messages", "status"),
		errors:    m.NewCounter("evidence_errors", "cause"),
		orders:    m.NewCounter("evidence_orders", "order"),
		anomalies: m.NewCounter("evidence_anomalies"),
		alerts:    m.NewCounter("evidence_alerts"),
		inside:    m.NewCounter("evidence_inside_interval"),
		evicted:   m.NewCounter("evidence_keys_evicted"),
		expired:   m.NewCounter("evidence_keys_expired"),
		keys:      m.NewGauge("evidence_keys"),
	}
	// Prometheus sees no increase in a series that first appears at 1.
	for _, counter := range []*service.MetricCounter{all.anomalies, all.alerts, all.inside, all.evicted, all.expired} {
		counter.Incr(0)
	}
	for status := range detect.Status(detect.StatusCount) {
		all.messages.Incr(0, status.String())
	}
	return all
}

func (m *metrics) count(r *Result) {
	a := &r.Annotation
	m.byStatus[a.Status]++
	if a.Anomaly {
		m.anomalyCount++
	}
	if a.Alert {
		m.alertCount++
	}
	if a.Status != detect.Scored {
		return
	}
	if value := a.Prediction + a.Residual; a.Lower <= value && value <= a.Upper { // r.T is not the rate of a counter
		m.insideCount++
	}
	for len(m.byOrder) <= a.Order {
		m.byOrder = append(m.byOrder, 0)
	}
	m.byOrder[a.Order]++
}

func (m *metrics) flush() {
	for status := range m.byStatus {
		drain(m.messages, &m.byStatus[status], detect.Status(status).String())
	}
	for order := range m.byOrder {
		drain(m.orders, &m.byOrder[order], strconv.Itoa(order))
	}
	drain(m.anomalies, &m.anomalyCount, "")
	drain(m.alerts, &m.alertCount, "")
	drain(m.inside, &m.insideCount, "")
}

func drain(counter *service.MetricCounter, count *int64, label string) {
	switch {
	case *count == 0:
	case label == "":
		counter.Incr(*count)
	default:
		counter.Incr(*count, label)
	}
	*count = 0
}

// trackKeys returns how many keys were evicted since the last call.
func (m *metrics) trackKeys(keys *keystore.Store) int64 {
	if live := keys.Keys(); live != m.liveKeys {
		m.liveKeys = live
		m.keys.Set(live)
	}
	evicted, expired := keys.DrainRemovalCounts()
	evictedCount := evicted
	drain(m.evicted, &evicted, "")
	drain(m.expired, &expired, "")
	return evictedCount
}
