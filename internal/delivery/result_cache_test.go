package delivery

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

// cacheUser looks results up as a processor does, with one call for each message.
type cacheUser struct {
	source             Context
	callCount, learned int
}

func (u *cacheUser) process(delivery context.Context, content uint64) any {
	u.callCount++
	key := DedupKey{Processor: u, Call: uint64(u.callCount), Content: content, Delivery: delivery}
	result := u.source.LookupResult(key)
	if result == nil {
		u.learned++
		result = u.learned
		u.source.StoreResult(key, result)
	}
	return result
}

func newDeliveryContext() context.Context {
	return context.WithValue(context.Background(), contextKey{}, nil)
}

func TestRetryGetsEachSiblingsResultInOrder(t *testing.T) {
	user := new(cacheUser)
	for range 3 {
		delivery := newDeliveryContext()
		var results []any
		for _, content := range []uint64{7, 8, 7, 9, 8, 7} {
			results = append(results, user.process(delivery, content))
		}
		assert.Equal(t, []any{1, 2, 3, 4, 5, 6}, results)
	}
}

func TestCountedAttemptDistinguishesSiblingsWithOwnContexts(t *testing.T) {
	user := new(cacheUser)
	user.source.attempt = new(atomic.Uint32)
	for range 2 {
		user.source.attempt.Add(1)
		assert.Equal(t, []any{1, 2}, []any{user.process(newDeliveryContext(), 7), user.process(newDeliveryContext(), 7)})
	}
}
