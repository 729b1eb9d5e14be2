package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
)

// unloggedAttempts is how often a restore may fail before that is logged. New topics and transaction
// coordinators are briefly unavailable.
const unloggedAttempts = 3

// partitionCheckpointer manages processor state for one partition assignment. It restores the state on
// assignment, saves it between batches every state.interval, and drops it on revocation. All the state
// in topics is saved in one transaction, since one processor may read what another wrote to a message.
type partitionCheckpointer struct {
	worker     *partitionWorker
	stateAdded signal
	saving     *operation
	saveTimer  *time.Timer   // used only by the worker's goroutine
	saveLock   chan struct{} // a semaphore, held from a snapshot until it is written

	writerMu sync.Mutex
	writer   *statestore.Writer

	mu           sync.Mutex
	entries      map[*checkpoint.PartitionedState]*stateEntry
	batch        recordRange // the one in flight
	learned      bool        // a processor with saved state has received a batch
	batchDropped bool        // a processor has dropped messages
	finished     bool
}

// stateEntry is one processor's state in the partition. The checkpointer's mu guards it.
type stateEntry struct {
	cancelRestore context.CancelFunc
	restoreDone   chan struct{}
	restored      bool

	position          checkpoint.Position // the state includes every record before it
	savedPosition     checkpoint.Position
	stateTopicID      kadm.TopicID
	needsFullSnapshot bool

	hasUnackedBatch bool // it has learned from the batch in flight, and so cannot be saved
	batchAcked      signal
}

func newPartitionCheckpointer(w *partitionWorker) *partitionCheckpointer {
	c := &partitionCheckpointer{
		worker: w, stateAdded: newSignal(), saveLock: make(chan struct{}, 1), entries: map[*checkpoint.PartitionedState]*stateEntry{},
		saving: w.in.monitor.newOperation("Saving the state of "+w.id.String(), w.in.connection.stallTimeout),
	}
	c.saving.onStall = c.countFailure
	return c
}

// startRestore returns the entry of s, whose restore it starts if it is new. It returns nil after finish.
func (c *partitionCheckpointer) startRestore(s *checkpoint.PartitionedState) *stateEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.finished {
		return nil
	}
	if c.entries[s] == nil {
		ctx, cancel := context.WithCancel(c.worker.active)
		entry := &stateEntry{cancelRestore: cancel, restoreDone: make(chan struct{}), batchAcked: newSignal()}
		c.entries[s] = entry
		c.stateAdded.notify()
		go func() {
			defer close(entry.restoreDone)
			defer cancel()
			select {
			case <-c.worker.started:
				c.restoreWithRetry(ctx, s, entry)
			case <-ctx.Done():
			}
		}()
	}
	return c.entries[s]
}

func (c *partitionCheckpointer) restoreWithRetry(ctx context.Context, s *checkpoint.PartitionedState, entry *stateEntry) {
	in := c.worker.in
	subject := "Restoring the state of " + c.worker.id.String()
	if s.Topic != "" {
		subject += fmt.Sprintf(" from state.topic %q", s.Topic)
	}
	restoring := in.monitor.newOperation(subject, in.connection.stallTimeout)
	restoring.onStall = s.CountFailure
	defer restoring.close()
	restoring.begin()
	for attempt := 1; ; attempt++ {
		err := c.restore(ctx, s, entry)
		if err == nil {
			restoring.report(nil)
			return
		}
		if ctx.Err() == nil && (attempt > unloggedAttempts || statestore.IsConfigError(err)) {
			restoring.report(err)
			s.CountFailure()
		}
		if !sleep(ctx, min(time.Duration(attempt)*2*minBackoff, maxBackoff)) {
			return
		}
	}
}

func (c *partitionCheckpointer) restore(ctx context.Context, s *checkpoint.PartitionedState, entry *stateEntry) error {
	w, store := c.worker, s.File
	var stateTopicID kadm.TopicID
	if s.Topic != "" {
		if err := w.in.validateStoreConfig(s); err != nil {
			return err
		}
		var err error
		stateTopicID, err = c.prepareTopic(ctx, s)
		if err != nil {
			return err
		}
		if _, err := c.ensureWriter(ctx); err != nil {
			return err
		}
		store = w.in.stateCluster.NewStore(w.session.client, s.Topic)
	}
	saved, err := s.Restore(ctx, store, w)
	if err != nil {
		return err
	}
	position, err := c.validatePosition(ctx, saved)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	entry.restored, entry.position, entry.savedPosition, entry.stateTopicID = true, position, saved, stateTopicID
	return nil
}

// prepareTopic returns the id of s's topic, which it creates if it is missing.
func (c *partitionCheckpointer) prepareTopic(ctx context.Context, s *checkpoint.PartitionedState) (kadm.TopicID, error) {
	in, client := c.worker.in, c.worker.session.client
	if err := in.prepareStateTopic(ctx, client, s); err != nil {
		return kadm.TopicID{}, err
	}
	topic, err := in.stateCluster.NewStore(client, s.Topic).Describe(ctx)
	return topic.ID, err
}

func (c *partitionCheckpointer) ensureWriter(ctx context.Context) (_ *statestore.Writer, err error) {
	c.writerMu.Lock()
	defer c.writerMu.Unlock()
	if c.writer == nil {
		c.writer, err = c.worker.in.stateCluster.OpenWriter(ctx, c.worker.name)
	}
	return c.writer, err
}

func (c *partitionCheckpointer) closeWriter() {
	c.writerMu.Lock()
	defer c.writerMu.Unlock()
	if c.writer != nil {
		c.writer.Close()
		c.writer = nil
	}
}

// validatePosition discards a checkpoint beyond the end of the log, which has then been truncated or
// recreated. The end must be listed after the restore: the one in a fetch can predate the checkpoint.
func (c *partitionCheckpointer) validatePosition(ctx context.Context, saved checkpoint.Position) (checkpoint.Position, error) {
	if saved.Offset <= 0 {
		return saved, nil
	}
	w := c.worker
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ends, listErr := kadm.NewClient(w.session.client).ListEndOffsets(ctx, w.id.topic)
	end, err := lookupOffset(ends, w.id)
	switch {
	case err != nil:
		return saved, cmp.Or(listErr, err)
	case end < saved.Offset:
		w.in.log.Warnf("Ignoring the checkpoint of %s at offset %d, because its log ends at %d; the models are kept", w.id, saved.Offset, end)
		return checkpoint.Unset, nil
	}
	return saved, nil
}

func (c *partitionCheckpointer) listEntries() map[*checkpoint.PartitionedState]*stateEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.entries)
}

func (c *partitionCheckpointer) hasLearned() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.learned
}

func (c *partitionCheckpointer) countFailure() {
	for s := range c.listEntries() {
		s.CountFailure()
	}
}

func (c *partitionCheckpointer) waitForAllRestores() {
	for _, entry := range c.listEntries() {
		<-entry.restoreDone
	}
}

// beginBatch sets the batch in flight. rewound means that it starts before the previous one ended.
func (c *partitionCheckpointer) beginBatch(batch recordRange, rewound bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batch = batch
	for _, entry := range c.entries {
		if rewound && batch.logEnd < entry.position.Offset {
			entry.position = checkpoint.Unset
		}
	}
}

// waitForRestore returns the end of the records in flight that s already includes.
func (c *partitionCheckpointer) waitForRestore(ctx context.Context, s *checkpoint.PartitionedState) (int64, error) {
	entry := c.startRestore(s)
	if entry != nil {
		select {
		case <-entry.restoreDone:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.finished || !entry.restored:
		c.batchDropped = true
		return 0, checkpoint.ErrRevoked
	case c.batch.records == nil:
		return 0, checkpoint.ErrAcknowledged
	}
	c.learned, entry.hasUnackedBatch = true, true
	return c.batch.replayEnd(entry.position), nil
}

// recordAck records that the batch in flight, which ends at end, was acknowledged. It returns false if
// a processor dropped part of it.
func (c *partitionCheckpointer) recordAck(end checkpoint.Position) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.batchDropped {
		return false
	}
	for _, entry := range c.entries {
		if entry.hasUnackedBatch && c.batch.replayEnd(entry.position) < end.Offset {
			maxTimestamp := max(entry.position.MaxTimestamp, end.MaxTimestamp)
			entry.position = end
			entry.position.MaxTimestamp = maxTimestamp
		}
		entry.hasUnackedBatch = false
		entry.batchAcked.notify()
	}
	c.batch = recordRange{}
	c.worker.markDelivered(end)
	if !c.learned || len(c.entries) == 0 {
		c.worker.markSaved(end)
	}
	return true
}
