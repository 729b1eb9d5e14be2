package loglimit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAddReportsEachOccurrenceOnce(t *testing.T) {
	limiter, start := New(time.Minute), time.Unix(0, 0)
	assert.Zero(t, limiter.Add("a", 0, start))
	assert.EqualValues(t, 2, limiter.Add("a", 2, start))
	assert.Zero(t, limiter.Add("a", 3, start.Add(time.Minute-1)))
	assert.EqualValues(t, 1, limiter.Add("b", 1, start), "subjects are independent")
	assert.EqualValues(t, 3, limiter.Add("a", 0, start.Add(time.Minute)))
	assert.Zero(t, limiter.Add("a", 4, start.Add(time.Minute)))
	assert.EqualValues(t, 4, limiter.Drain())
	assert.Zero(t, limiter.Drain())
}

func TestAllowPassesNewCauseAndResetSubject(t *testing.T) {
	limiter, now := New(time.Minute), time.Unix(0, 0)
	assert.True(t, limiter.Allow("connect", "refused", now))
	assert.False(t, limiter.Allow("connect", "refused", now))
	assert.True(t, limiter.Allow("connect", "timeout", now))
	assert.True(t, limiter.Reset("connect"))
	assert.False(t, limiter.Reset("connect"))
	assert.True(t, limiter.Allow("connect", "timeout", now))
}
