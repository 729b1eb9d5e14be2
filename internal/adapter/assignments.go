package adapter

import (
	"maps"
	"sync"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

// assignments holds the partitions that have sent the processor a message and are still assigned.
type assignments struct {
	mu          sync.Mutex
	byPartition map[string]checkpoint.Origin
}

func (a *assignments) add(source delivery.Origin) {
	origin, ok := source.(checkpoint.Origin)
	if !ok {
		return
	}
	partition := origin.Partition()
	a.mu.Lock()
	isKnown := a.byPartition[partition] == origin
	a.byPartition[partition] = origin
	a.mu.Unlock()
	if isKnown {
		return
	}
	origin.OnRevoke(func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.byPartition[partition] == origin {
			delete(a.byPartition, partition)
		}
	})
}

// listAssignments returns the partitions whose keys this instance owns, by name.
func (e *Evidence) listAssignments() map[string]checkpoint.Origin {
	e.assignments.mu.Lock()
	origins := maps.Clone(e.assignments.byPartition)
	e.assignments.mu.Unlock()
	if e.store != nil {
		for _, origin := range e.store.partitioned.Origins() { // these need not have had a message
			origins[origin.Partition()] = origin
		}
	}
	return origins
}
