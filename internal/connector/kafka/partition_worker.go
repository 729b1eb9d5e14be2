package kafka

import (
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

// partitionWorker handles one assignment of a partition. Its goroutine sends one batch at a time and
// waits for the acknowledgement. So between batches, everything that processors have learned has been
// delivered, and can be saved.
type partitionWorker struct {
	in           *input
	session      *session
	id           partitionID
	name         string // of the partition in a state.Store
	queue        *queue
	checkpointer *partitionCheckpointer

	fetching, delivering *operation

	active        context.Context // cancelled when no further batch may be sent
	deactivate    context.CancelFunc
	assigned      context.Context // cancelled when another instance may own the partition
	endAssignment context.CancelFunc
	started       chan struct{} // closed when the previous worker has finished
	finished      chan struct{} // closed when nothing of this assignment is left in the pipeline

	// redeliveryEnd is the end of the records that the previous worker delivered but could not commit.
	// Only the worker's goroutine uses it.
	redeliveryEnd checkpoint.Position

	mu              sync.Mutex
	position        workerPositions
	fetchedEnd      int64
	progress        progress
	commitsDisabled bool
	revokeCallbacks []func()
	revoked         bool
}

// workerPositions are in decreasing order, unless the log has been truncated.
type workerPositions struct {
	delivered checkpoint.Position // the output has acknowledged everything before it
	saved     checkpoint.Position // processors have saved what they learned before it
	committed checkpoint.Position
}

var _ checkpoint.Origin = (*partitionWorker)(nil)

func startPartitionWorker(s *session, id partitionID) *partitionWorker {
	in := s.in
	w := &partitionWorker{
		in: in, session: s, id: id, name: state.FormatPartition(in.group, id.topic, id.number),
		fetching:   in.monitor.newOperation("Fetching "+id.String(), in.connection.stallTimeout),
		delivering: in.monitor.newOperation("Delivering a batch of "+id.String(), slowOperationFactor*in.connection.stallTimeout),
		started:    make(chan struct{}), finished: make(chan struct{}),
		redeliveryEnd: checkpoint.Unset, position: workerPositions{checkpoint.Unset, checkpoint.Unset, checkpoint.Unset},
	}
	partitions := map[string][]int32{id.topic: {id.number}}
	w.queue = newQueue(in.bufferBytes, func() { s.client.PauseFetchPartitions(partitions) }, func() { s.client.ResumeFetchPartitions(partitions) })
	w.assigned, w.endAssignment = context.WithCancel(context.Background())
	w.active, w.deactivate = context.WithCancel(w.assigned)
	w.checkpointer = newPartitionCheckpointer(w)
	go w.run(in.replaceWorker(w))
	return w
}

// Partition implements delivery.Origin.
func (w *partitionWorker) Partition() string { return w.name }

// WaitForRestore implements checkpoint.Origin.
func (w *partitionWorker) WaitForRestore(ctx context.Context, s *checkpoint.PartitionedState, offset int64) (int64, error) {
	if err := w.in.registerState(s); err != nil {
		return 0, err
	}
	if offset < w.positions().delivered.Offset {
		return 0, checkpoint.ErrAcknowledged
	}
	return w.checkpointer.waitForRestore(ctx, s)
}

// OwnsAllPartitions implements checkpoint.Origin.
func (w *partitionWorker) OwnsAllPartitions() bool {
	return w.active.Err() == nil && w.session.ownsAllPartitions()
}

// OnRevoke implements checkpoint.Origin.
func (w *partitionWorker) OnRevoke(callback func()) {
	w.mu.Lock()
	revoked := w.revoked
	if !revoked {
		w.revokeCallbacks = append(w.revokeCallbacks, callback)
	}
	w.mu.Unlock()
	if revoked {
		callback()
	}
}

func (w *partitionWorker) runRevokeCallbacks() {
	w.mu.Lock()
	callbacks := w.revokeCallbacks
	w.revokeCallbacks, w.revoked = nil, true
	w.mu.Unlock()
	for _, callback := range callbacks {
		callback()
	}
}

func (w *partitionWorker) enqueue(topicID [16]byte, fetched kgo.FetchPartition) {
	w.mu.Lock()
	w.fetchedEnd = fetched.Records[len(fetched.Records)-1].Offset + 1
	w.mu.Unlock()
	w.fetching.report(nil)
	w.queue.push(topicID, fetched)
}

func (w *partitionWorker) stop() {
	w.deactivate()
	w.queue.close()
	w.fetching.close()
}

func (w *partitionWorker) run(previous *partitionWorker) {
	defer close(w.finished)
	defer w.runRevokeCallbacks()
	defer w.delivering.close()
	if previous != nil {
		<-previous.finished // its last batch must not be reordered with this worker's first
		w.redeliveryEnd = previous.uncommittedDeliveryEnd()
	}
	close(w.started)
	defer w.checkpointer.finish()
	w.checkpointer.waitForAllRestores() // not in the pipeline, where other partitions would wait too
	for {
		select {
		case <-w.active.Done():
			return
		case <-w.checkpointer.stateAdded:
			w.checkpointer.saveTimer = nil // the shortest interval may have changed
		case <-w.checkpointer.saveDue():
			w.checkpointer.startSave()
		case <-w.queue.nonEmpty:
			next := w.queue.take(w.in.batchBytes)
			if len(next.records) > 0 && !w.process(next) {
				return
			}
		}
	}
}

// process delivers the records. It returns false if the worker was stopped first.
func (w *partitionWorker) process(next recordRange) bool {
	previous := w.positions()
	if next.logStart > previous.delivered.Offset && previous.delivered != checkpoint.Unset {
		w.in.log.Warnf("Skipped offsets %d to %d of %s, which were deleted before they were read", previous.delivered.Offset, next.logStart-1, w.id)
	}
	start := next.startPosition(previous.delivered)
	w.markDelivered(start)
	if previous.saved == checkpoint.Unset || start.Offset < previous.saved.Offset {
		w.markSaved(start)
		w.session.commitDue.notify()
	}
	w.checkpointer.beginBatch(next, start.Offset < previous.delivered.Offset)

	redeliveryEnd := next.replayEnd(w.redeliveryEnd)
	if next.logEnd < w.redeliveryEnd.Offset {
		redeliveryEnd = start.Offset
	}
	if redeliveryEnd < next.nextOffset() {
		w.redeliveryEnd = checkpoint.Unset
	}
	records := slices.DeleteFunc(slices.Clone(next.records), func(r *kgo.Record) bool { return r.Attrs.IsControl() || r.Offset < redeliveryEnd })
	if len(records) > 0 && !w.deliver(newBatch(w, records, next.logEnd)) {
		return false
	}
	return w.checkpointer.recordAck(next.endPosition(start))
}

// deliver sends b until the output has accepted all of it. It returns false if the worker was stopped first.
func (w *partitionWorker) deliver(b *batch) bool {
	for backoff := minBackoff; ; backoff = min(4*backoff, maxBackoff) {
		select {
		case w.in.readyBatches <- b:
		case <-w.active.Done():
			return false
		}
		w.delivering.begin()
		received, nackErr := b.waitForAck(w.in.closed)
		if !received {
			return false
		}
		if nackErr == nil {
			break
		}
		b.tracker.RecordNack(nackErr)
		if !w.in.replayNacks {
			if w.in.closed.Err() != nil {
				return false // nacked by the shutdown, not by the output
			}
			w.in.log.Warnf("Dropped %d rejected messages of %s, because auto_replay_nacks is false", len(b.tracker.Pending()), w.id)
			break
		}
		if !sleep(w.active, backoff) {
			return false
		}
	}
	w.delivering.report(nil)
	return true
}

// uncommittedDeliveryEnd returns the end of the records that the broker will send again after a
// failed commit. Processors without saved state still hold them, and must not learn them twice.
func (w *partitionWorker) uncommittedDeliveryEnd() checkpoint.Position {
	p := w.positions()
	if w.checkpointer.hasLearned() || p.delivered == p.committed {
		return checkpoint.Unset
	}
	return p.delivered
}

// initPosition sets where the assignment starts, unless that is already set, and returns it.
func (w *partitionWorker) initPosition(start checkpoint.Position, committed bool) checkpoint.Position {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.position.delivered == checkpoint.Unset {
		w.position.delivered, w.position.saved, w.fetchedEnd = start, start, start.Offset
		if committed {
			w.position.committed = start
		}
		w.advanceProgress()
	}
	return w.position.delivered
}

func (w *partitionWorker) positions() workerPositions {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.position
}

func (w *partitionWorker) uncommittedPosition() (checkpoint.Position, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.position.saved, !w.commitsDisabled && w.position.saved != w.position.committed
}

func (w *partitionWorker) markDelivered(position checkpoint.Position) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.position.delivered = position
	w.advanceProgress()
}

// markSaved ignores a save that began before the log was truncated.
func (w *partitionWorker) markSaved(position checkpoint.Position) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if position.Offset <= w.position.delivered.Offset {
		w.position.saved = position
	}
}

func (w *partitionWorker) markCommitted(position checkpoint.Position) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.position.committed = position
}

func (w *partitionWorker) disableCommits() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commitsDisabled = true
}
