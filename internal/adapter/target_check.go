package adapter

import (
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// targetCheckMessageCount is the number of messages after which `t` is checked for misconfiguration.
const targetCheckMessageCount = 100

// targetCheck watches the first messages for signs of a mistaken `t`.
type targetCheck struct {
	done                                 bool
	messages, valueCount, timestampCount int
	last                                 float64
}

// observe counts a message, and reports whether there are enough to check.
func (c *targetCheck) observe(o *detect.Observation) bool {
	c.messages++
	if o.HasT {
		c.valueCount++
		if o.T >= c.last && literal.LooksLikeEpoch(o.T) {
			c.timestampCount++
		}
		c.last = o.T
	}
	return c.messages >= targetCheckMessageCount
}

func (m *telemetry) warnIfTargetInvalid() {
	c, field := &m.target, m.settings.mapping.T
	c.done = true
	switch {
	case c.messages > 0 && c.valueCount == 0:
		m.log.Warnf("%v has not appeared in the first %d messages, so nothing is being learned. Check its path.", field, c.messages)
	case c.valueCount >= 10 && 10*c.timestampCount >= 9*c.valueCount:
		m.log.Warnf("%v: %d of the first %d values are non-decreasing Unix timestamps; set `t` to the target value and `timestamp` to the event time", field, c.timestampCount, c.valueCount)
	}
}

// counterCheck follows one key at a time for signs that t is cumulative, and moves on when its t decreases.
type counterCheck struct {
	done                    bool
	key                     string
	last                    float64
	rowCount, increaseCount int
}

// observe adds a row, and reports once that its key looks like a counter.
func (c *counterCheck) observe(o *detect.Observation) bool {
	switch {
	case c.done || !o.HasT || c.rowCount > 0 && o.Key != c.key:
		return false
	case o.T < c.last || c.rowCount >= targetCheckMessageCount:
		c.last, c.rowCount, c.increaseCount = 0, 0, 0
		return false
	case c.rowCount == 0:
		c.key = strings.Clone(o.Key) // it may point into a message
	case o.T > c.last:
		c.increaseCount++
	}
	c.last = o.T
	c.rowCount++
	c.done = c.rowCount == targetCheckMessageCount && 2*c.increaseCount > c.rowCount
	return c.done
}

func (m *telemetry) warnOfCounter() {
	m.log.Warnf("%v has not decreased in %d rows of key %q. If it is cumulative, set `counter: true` to model its rate.",
		m.settings.mapping.T, targetCheckMessageCount, m.counter.key)
}
