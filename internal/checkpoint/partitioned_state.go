package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/state"
)

// StoreConfig says where and how often a PartitionedState is saved.
type StoreConfig struct {
	Topic string      // in the input's cluster
	File  state.Store // if Topic is empty

	Interval       time.Duration
	MaxRecordBytes int // of a record's name and value
}

// Snapshotter is the part of state.Snapshotter that a PartitionedState uses.
type Snapshotter interface {
	Identity() string
	Load(ctx context.Context, store state.Store, partition string, report func(error)) (checkpoint state.Record, err error)
	Changes(partition string) []state.Record
	MarkAllDirty(partition string)
	Drop(partition string)
}

// PartitionedState is one processor's keys, grouped by an input's partitions. The input calls it for
// a partition only while that has no batch in the processor, but for several partitions concurrently.
type PartitionedState struct {
	StoreConfig
	// CountFailure counts a failed restore or save, which the input logs.
	CountFailure func()

	snapshotter Snapshotter
	report      func(error)
	registry    *registry // set by RegisterState

	mu          sync.Mutex
	inputs      []Input           // those that restore and save it
	origins     map[string]Origin // the restored partitions
	quarantined map[string]bool   // partitions whose checkpoint has a newer format, and is not overwritten
	closed      bool
}

// NewPartitionedState returns a state that passes the errors of unreadable records to report.
func NewPartitionedState(snapshotter Snapshotter, config StoreConfig, report func(error), countFailure func()) *PartitionedState {
	return &PartitionedState{
		StoreConfig: config, CountFailure: countFailure, snapshotter: snapshotter, report: report,
		origins: map[string]Origin{}, quarantined: map[string]bool{},
	}
}

// Identity is the name of the checkpoint record, and the prefix of every other record's name.
func (s *PartitionedState) Identity() string { return s.snapshotter.Identity() }

// Restore loads a partition's keys from store, and returns the position at which they were saved.
func (s *PartitionedState) Restore(ctx context.Context, store state.Store, origin Origin) (Position, error) {
	partition := origin.Partition()
	report := func(err error) { s.report(fmt.Errorf("partition %s: %w", partition, err)) }
	record, err := s.snapshotter.Load(ctx, store, partition, report)
	if err != nil {
		return Unset, err
	}
	position := Unset
	if record.Value != nil {
		position, err = decodePosition(record)
	}
	if err != nil {
		report(fmt.Errorf("restore checkpoint: %w; messages that were saved but not committed will be learned twice", err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.origins[partition] = origin
	s.quarantined[partition] = errors.Is(err, state.ErrUnsupportedVersion)
	return position, nil
}

// Origins returns the partitions whose keys are restored, including those that have had no message.
func (s *PartitionedState) Origins() []Origin {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.origins))
}

// Changes returns the records that have changed since the last call.
func (s *PartitionedState) Changes(partition string) []state.Record {
	return s.snapshotter.Changes(partition)
}

// MarkAllDirty makes the next Changes return every key of the partition.
func (s *PartitionedState) MarkAllDirty(partition string) { s.snapshotter.MarkAllDirty(partition) }

// AppendCheckpoint appends the record from which Restore reads position.
func (s *PartitionedState) AppendCheckpoint(records []state.Record, partition string, position Position) []state.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.quarantined[partition] {
		return records
	}
	return append(records, state.Record{Name: s.Identity(), Value: encodePosition(s.Identity(), position)})
}

// Drop removes a partition's keys from memory.
func (s *PartitionedState) Drop(partition string) {
	s.mu.Lock()
	delete(s.origins, partition)
	delete(s.quarantined, partition)
	s.mu.Unlock()
	s.snapshotter.Drop(partition)
}

// AddInput makes Close detach the state from input. It returns ErrClosed after Close.
func (s *PartitionedState) AddInput(input Input) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	if !slices.Contains(s.inputs, input) {
		s.inputs = append(s.inputs, input)
	}
	return nil
}

// RemoveInput undoes AddInput, for an input that has closed.
func (s *PartitionedState) RemoveInput(input Input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inputs = slices.DeleteFunc(s.inputs, func(other Input) bool { return other == input })
}

// Close has each running input save and drop the state, so that a processor that replaces this one
// restores all that it learned. Later calls do nothing.
func (s *PartitionedState) Close(ctx context.Context) {
	if s.registry != nil {
		s.registry.removeState(s)
	}
	s.mu.Lock()
	inputs := s.inputs
	s.inputs, s.closed = nil, true
	s.mu.Unlock()
	for _, input := range inputs {
		input.DetachState(ctx, s)
	}
}
