package delivery

import (
	"errors"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
)

// batchedCountKeyType stands in for Benthos's private key. The Kafka connector's tests use the real one.
type batchedCountKeyType int

func TestNackTrackerKeepsEveryMessageThatMayBeUndelivered(t *testing.T) {
	errWrite := errors.New("write failed")
	for name, c := range map[string]struct{ failed, counted, expected []int }{
		"no per-message results":        {nil, nil, []int{0, 1, 2, 3}},
		"one write failed in part":      {[]int{1}, nil, []int{1}},
		"other messages were written":   {[]int{1}, []int{0, 2, 3}, []int{1}},
		"a message reached no output":   {[]int{2}, []int{0}, []int{1, 2, 3}},
		"the failed message is a merge": {[]int{2}, []int{0, 2}, []int{0, 1, 2, 3}},
	} {
		batch := service.MessageBatch{service.NewMessage(nil), service.NewMessage(nil), service.NewMessage(nil), service.NewMessage(nil)}
		tracker := NewNackTracker(Attach(batch, nil))
		nackErr := service.NewBatchError(batch, errWrite)
		for _, i := range c.failed {
			nackErr = nackErr.Failed(i, errWrite)
		}
		for _, i := range c.counted {
			batch[i].Context().Value(batchedCountKeyType(0))
		}
		tracker.RecordNack(nackErr)
		assert.Equal(t, c.expected, tracker.Pending(), name)
	}
}
