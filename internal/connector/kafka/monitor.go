package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/loglimit"
)

// logRepeatInterval is how often an unchanged error is logged again.
const logRepeatInterval = 5 * time.Minute

// volatileTextPattern matches what differs between two attempts that fail with the same cause: the
// local port, and the detail in parentheses after a hint.
var volatileTextPattern = regexp.MustCompile(`:\d+->| \(.*`)

// monitor logs a persistent error once rather than at each retry, and tracks stalled operations.
type monitor struct {
	log        *service.Logger
	limiter    *loglimit.Limiter
	stallGauge *service.MetricGauge

	stallStarted signal
	hasStall     atomic.Bool

	mu      sync.Mutex   // also guards the fields of its operations
	stalled []*operation // oldest first
}

func newMonitor(res *service.Resources) *monitor {
	m := &monitor{
		log: res.Logger(), limiter: loglimit.New(logRepeatInterval),
		stallGauge: res.Metrics().NewGauge("redpanda_stalled_operations"), stallStarted: newSignal(),
	}
	m.stallGauge.Set(0)
	return m
}

func (m *monitor) shouldLog(subject string, err error) bool {
	return m.limiter.Allow(subject, volatileTextPattern.ReplaceAllString(err.Error(), ""), time.Now())
}

// logResult logs the result of an attempt if it differs from the previous one.
func (m *monitor) logResult(subject string, err error) {
	switch {
	case err == nil && m.limiter.Reset(subject):
		m.log.Infof("%s: recovered", subject)
	case err != nil && m.shouldLog(subject, err):
		m.log.Errorf("%s: %v", subject, err)
	}
}

// retryConnect repeats attempt until it succeeds or fails with a new cause, because Benthos logs
// every error that Connect returns.
func (m *monitor) retryConnect(ctx context.Context, attempt func() error) error {
	const subject = "connect"
	for {
		err := attempt()
		if err == nil {
			m.limiter.Reset(subject)
			return nil
		}
		if m.shouldLog(subject, err) || !sleep(ctx, time.Second) {
			return err
		}
	}
}

// stallError describes the oldest stalled operation. It returns nil if there is none.
func (m *monitor) stallError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.stalled) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", m.stalled[0].subject, m.stalled[0].stallError())
}

func (m *monitor) setStalled(operations []*operation) {
	m.stalled = operations
	m.hasStall.Store(len(operations) > 0)
	m.stallGauge.Set(int64(len(operations)))
}

// operation is work that is retried until it succeeds. It is stalled while it has been pending for
// longer than its timeout, whether its attempts fail or block.
type operation struct {
	monitor *monitor
	subject string
	timeout time.Duration
	onStall func() // may be nil

	timer      *time.Timer // nil unless pending
	generation int         // counts timers, because Stop does not cancel a callback that has started
	lastError  error
	closed     bool
}

func (m *monitor) newOperation(subject string, timeout time.Duration) *operation {
	return &operation{monitor: m, subject: subject, timeout: timeout}
}

// begin marks the operation as pending, unless it already is.
func (o *operation) begin() {
	o.monitor.mu.Lock()
	defer o.monitor.mu.Unlock()
	if o.timer == nil && !o.closed {
		o.generation++
		generation := o.generation
		o.timer = time.AfterFunc(o.timeout, func() { o.markStalled(generation) })
	}
}

func (o *operation) markStalled(generation int) {
	m := o.monitor
	m.mu.Lock()
	if o.timer == nil || o.generation != generation {
		m.mu.Unlock()
		return
	}
	m.setStalled(append(m.stalled, o))
	m.logResult(o.subject, o.stallError())
	m.mu.Unlock()
	m.stallStarted.notify()
	if o.onStall != nil {
		o.onStall()
	}
}

func (o *operation) stallError() error {
	if o.lastError != nil {
		return fmt.Errorf("stalled for more than %v: %w", o.timeout, o.lastError)
	}
	return fmt.Errorf("stalled for more than %v", o.timeout)
}

// report records the result of an attempt: an error leaves the operation pending, and nil ends it.
func (o *operation) report(err error) {
	if err == nil {
		if o.reset() {
			o.monitor.logResult(o.subject, nil)
		}
		return
	}
	o.begin()
	o.monitor.mu.Lock()
	o.lastError = err
	o.monitor.mu.Unlock()
	o.monitor.logResult(o.subject, err)
}

// close abandons the operation without a log line.
func (o *operation) close() {
	o.monitor.mu.Lock()
	o.closed = true
	o.monitor.mu.Unlock()
	o.reset()
}

// reset ends the pending period, and reports whether it had an error or a stall.
func (o *operation) reset() (failed bool) {
	m := o.monitor
	m.mu.Lock()
	defer m.mu.Unlock()
	if o.timer == nil {
		return false
	}
	o.timer.Stop()
	index := slices.Index(m.stalled, o)
	if index >= 0 {
		m.setStalled(slices.Delete(m.stalled, index, index+1))
	}
	failed = index >= 0 || o.lastError != nil
	o.timer, o.lastError = nil, nil
	return failed
}

// OnBrokerConnect implements kgo.HookBrokerConnect. franz-go retries a failed connection indefinitely.
func (m *monitor) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if !isCancelled(err) {
		m.logResult("Connecting to broker "+net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), addErrorHint(err))
	}
}

// Level implements kgo.Logger. franz-go names the retriable error of a produce request only at debug
// level, so that level is enabled during a stall.
func (m *monitor) Level() kgo.LogLevel {
	if m.hasStall.Load() {
		return kgo.LogLevelDebug
	}
	return kgo.LogLevelWarn
}

// Log implements kgo.Logger.
func (m *monitor) Log(level kgo.LogLevel, message string, keyValues ...any) {
	if level > kgo.LogLevelWarn && message != "produced" {
		return
	}
	var details strings.Builder
	for pair := range slices.Chunk(keyValues, 2) {
		fmt.Fprintf(&details, " %v=%v", pair[0], pair[len(pair)-1])
	}
	isProblem := level <= kgo.LogLevelWarn || strings.Contains(details.String(), "retrying@")
	if isProblem && m.limiter.Allow("client: "+message, "", time.Now()) {
		m.log.Warnf("Kafka client: %s%s", message, details.String())
	}
}

func isCancelled(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
}
