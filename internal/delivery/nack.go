package delivery

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// NackTracker decides which messages of a batch must be retried after a nack.
//
// A service.BatchError is not sufficient. When a processor splits a batch, Benthos builds one that
// lists every source message, and marks as failed only those whose context a failed output message
// carries. A message that was merged into another one appears to have succeeded. So the tracker also
// records the lookups of Benthos's collapsed count, which an output makes for each message that it
// has written, and `archive` for the message whose context the merged one inherits.
type NackTracker struct {
	contexts []Context
	probes   []countProbe
	pending  []int // nil before the first nack
}

// countProbe is the parent of a message's Context.
type countProbe struct {
	context.Context
	counted atomic.Bool
}

func (p *countProbe) Value(key any) any {
	if t := reflect.TypeOf(key); t != nil && t.Kind() == reflect.Int && t.Name() == "batchedCountKeyType" {
		p.counted.Store(true)
	}
	return p.Context.Value(key)
}

// NewNackTracker returns a tracker for the result of Attach, whose messages must not be in use yet.
func NewNackTracker(contexts []Context) *NackTracker {
	t := &NackTracker{contexts: contexts, probes: make([]countProbe, len(contexts))}
	for i := range contexts {
		t.probes[i].Context = contexts[i].Context
		contexts[i].Context = &t.probes[i]
	}
	return t
}

// Pending returns the indexes of the messages that are not known to be delivered.
func (t *NackTracker) Pending() []int {
	if t.pending == nil {
		t.pending = make([]int, len(t.contexts))
		for i := range t.pending {
			t.pending[i] = i
		}
	}
	return t.pending
}

// RecordNack removes from Pending the messages that were delivered in spite of nackErr.
func (t *NackTracker) RecordNack(nackErr error) {
	succeeded := listResults(nackErr)
	counted, merged := map[int]bool{}, false
	for _, i := range t.Pending() {
		if t.probes[i].counted.Swap(false) {
			counted[i] = true
			// A failed message was not written, so a merge counted it. Any other may be part of it.
			merged = merged || !succeeded[&t.contexts[i]]
		}
	}
	// If no message was counted, a single write failed in part, and the results are the output's own.
	remaining := slices.DeleteFunc(slices.Clone(t.pending), func(i int) bool {
		return succeeded[&t.contexts[i]] && (counted[i] || len(counted) == 0)
	})
	if !merged && len(remaining) > 0 {
		t.pending = remaining
	}
}

// listResults returns whether each source message that nackErr lists succeeded. It returns nil if
// nackErr has no per-message results, or if a failed message has no Context.
func listResults(nackErr error) map[*Context]bool {
	var batchErr *service.BatchError
	if !errors.As(nackErr, &batchErr) {
		return nil
	}
	succeeded := map[*Context]bool{}
	//nolint:staticcheck // Its successor needs every batch to be indexed in advance; Context does that here.
	batchErr.WalkMessages(func(_ int, message *service.Message, err error) bool {
		source := FromContext(message.Context())
		if source == nil && err != nil {
			succeeded = nil
			return false
		}
		siblingsSucceeded, seen := succeeded[source]
		succeeded[source] = err == nil && (siblingsSucceeded || !seen)
		return true
	})
	return succeeded
}
