// Package delivery lets an input tell processors where a message came from, and lets them
// recognise its retry. Processors see no acks and their metadata is gone on a retry, but a
// pointer in the message's context survives retries, mappings and branches.
package delivery

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Origin is an ordered source of messages that has at most one batch in flight.
type Origin interface {
	// Partition names the source. Each name has its own keys.
	Partition() string
}

// Context follows one source message, and any that are split from it, until it is acknowledged.
type Context struct {
	context.Context

	Origin Origin // nil for an input without partitions
	Offset int64

	// attempt numbers the deliveries of the message's batch. It is nil or 0 where they are not counted.
	attempt *atomic.Uint32

	mu          sync.Mutex // parallel branches share a Context
	firstGroup  resultGroup
	otherGroups map[groupKey]*resultGroup
}

type contextKey struct{}

// Attach replaces each message with one that carries a new Context, and returns the contexts.
func Attach(batch service.MessageBatch, origin Origin) []Context {
	contexts := make([]Context, len(batch))
	for i, msg := range batch {
		c := &contexts[i]
		c.Context, c.Origin = context.Background(), origin
		batch[i] = msg.WithContext(c)
	}
	return contexts
}

// FromContext returns the Context in a message's context, or nil.
func FromContext(ctx context.Context) *Context {
	c, _ := ctx.Value(contextKey{}).(*Context)
	return c
}

// Value makes a Context a context.Context itself, so that a batch of them is one allocation.
func (c *Context) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}
