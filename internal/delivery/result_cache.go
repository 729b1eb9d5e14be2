package delivery

import "context"

// DedupKey identifies one message as one processor read it.
type DedupKey struct {
	Processor any
	Call      uint64 // numbers the processor's batches
	Content   uint64 // hash of what the processor read
	// Benthos wraps the context anew for each delivery, while messages that are split from
	// one delivery share it. That tells a retry from a sibling with the same content.
	Delivery context.Context
}

type groupKey struct {
	processor any
	content   uint64
}

// resultGroup holds one processor's results for the messages of equal content that were split from
// one source message, in order of arrival.
type resultGroup struct {
	lastKey      DedupKey
	lastAttempt  uint32
	nextIndex    uint32 // how many of the messages the latest delivery has brought
	firstResult  any    // saves an allocation in the usual case
	otherResults []any
}

// LookupResult returns what was stored for an earlier delivery of the same message, or nil. After
// nil, the caller must call StoreResult.
func (c *Context) LookupResult(key DedupKey) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	group := c.findGroup(key)
	if group == nil {
		return nil
	}
	// `branch` also wraps contexts, so a counted attempt overrides their identity.
	attempt := c.loadAttempt()
	isSameAttempt := attempt != 0 && attempt == group.lastAttempt
	if !isSameAttempt && key.Call != group.lastKey.Call && key.Delivery != group.lastKey.Delivery {
		group.nextIndex = 0
	}
	index := int(group.nextIndex)
	group.lastKey, group.lastAttempt = key, attempt
	group.nextIndex++
	switch {
	case index == 0:
		return group.firstResult
	case index <= len(group.otherResults):
		return group.otherResults[index-1]
	}
	return nil
}

// StoreResult keeps a non-nil result for LookupResult.
func (c *Context) StoreResult(key DedupKey, result any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	group := c.findGroup(key)
	if group != nil {
		group.otherResults = append(group.otherResults, result)
		return
	}
	group = &c.firstGroup
	if group.firstResult != nil {
		if c.otherGroups == nil {
			c.otherGroups = map[groupKey]*resultGroup{}
		}
		group = new(resultGroup)
		c.otherGroups[groupKey{key.Processor, key.Content}] = group
	}
	group.lastKey, group.lastAttempt, group.nextIndex, group.firstResult = key, c.loadAttempt(), 1, result
}

func (c *Context) findGroup(key DedupKey) *resultGroup {
	switch first := &c.firstGroup; {
	case first.firstResult == nil:
		return nil
	case first.lastKey.Content == key.Content && first.lastKey.Processor == key.Processor:
		return first
	}
	return c.otherGroups[groupKey{key.Processor, key.Content}]
}

func (c *Context) loadAttempt() uint32 {
	if c.attempt == nil {
		return 0
	}
	return c.attempt.Load()
}
