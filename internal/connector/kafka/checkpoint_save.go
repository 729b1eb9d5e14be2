package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

// saveDue fires at the shortest interval of any state, and never if there is none.
func (c *partitionCheckpointer) saveDue() <-chan time.Time {
	if c.saveTimer == nil {
		var interval time.Duration
		for s := range c.listEntries() {
			if interval == 0 || s.Interval < interval {
				interval = s.Interval
			}
		}
		if interval == 0 {
			return nil
		}
		c.saveTimer = time.NewTimer(interval)
	}
	return c.saveTimer.C
}

// startSave takes a snapshot and writes it in the background, unless a save is in progress.
func (c *partitionCheckpointer) startSave() {
	c.saveTimer = nil
	select {
	case c.saveLock <- struct{}{}:
	default:
		return
	}
	s := c.takeSnapshot()
	go func() {
		defer c.unlockSave()
		c.save(c.worker.assigned, s)
	}()
}

func (c *partitionCheckpointer) unlockSave() { <-c.saveLock }

// snapshot is the changes of the states that have no unacknowledged batch.
type snapshot struct {
	position checkpoint.Position // which may be committed once the snapshot is written; unset if a state is missing
	byTopic  map[string][]state.Record
	byFile   map[state.Store][]state.Record
}

// takeSnapshot requires saveLock, and its result must be passed to save.
func (c *partitionCheckpointer) takeSnapshot() snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	result := snapshot{c.worker.positions().delivered, map[string][]state.Record{}, map[state.Store][]state.Record{}}
	for s, entry := range c.entries {
		if entry.hasUnackedBatch {
			result.position = checkpoint.Unset
		}
		if entry.hasUnackedBatch || !entry.restored {
			continue
		}
		if entry.needsFullSnapshot {
			s.MarkAllDirty(c.worker.name)
		}
		records := s.Changes(c.worker.name)
		if len(records) == 0 && entry.position == entry.savedPosition && !entry.needsFullSnapshot {
			continue
		}
		records = s.AppendCheckpoint(records, c.worker.name, entry.position)
		entry.savedPosition, entry.needsFullSnapshot = entry.position, false
		if s.Topic != "" {
			result.byTopic[s.Topic] = append(result.byTopic[s.Topic], records...)
		} else {
			result.byFile[s.File] = append(result.byFile[s.File], records...)
		}
	}
	return result
}

// save writes a snapshot. If it cannot, it ends the assignment, since a later snapshot would lack these changes.
func (c *partitionCheckpointer) save(ctx context.Context, s snapshot) {
	w := c.worker
	c.saving.begin()
	for backoff := 4 * minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		_, err := c.recoverDeletedTopics(ctx)
		if err == nil {
			err = c.writeSnapshot(ctx, s)
		}
		if errors.Is(err, statestore.ErrWriterFailed) {
			deleted, _ := c.recoverDeletedTopics(ctx)
			if !deleted {
				c.abortSave(err)
				return
			}
			continue
		}
		if err == nil {
			break
		}
		if ctx.Err() == nil {
			c.saving.report(err)
			c.countFailure()
		}
		if !sleep(ctx, backoff) {
			c.abortSave(err)
			return
		}
	}
	c.saving.report(nil)
	if s.position != checkpoint.Unset {
		w.markSaved(s.position)
	}
	w.session.commitDue.notify()
}

// abortSave discards the unsaved state. If the worker is running, a new session finds out which
// instance owns the partition, and reads it again from the last save.
func (c *partitionCheckpointer) abortSave(cause error) {
	w := c.worker
	if w.assigned.Err() == nil {
		w.in.log.Warnf("Reverting to the last saved state of %s: %v", w.id, cause)
		c.countFailure()
	}
	if w.active.Err() == nil {
		w.session.restartDue.notify()
	}
	w.endAssignment()
}

func (c *partitionCheckpointer) writeSnapshot(ctx context.Context, s snapshot) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for file, records := range s.byFile {
		if err := file.Write(ctx, c.worker.name, records); err != nil {
			return err
		}
		delete(s.byFile, file)
	}
	if len(s.byTopic) == 0 {
		return nil
	}
	writer, err := c.ensureWriter(ctx)
	if err != nil {
		return err
	}
	return writer.Write(ctx, s.byTopic)
}

// recoverDeletedTopics recreates each state topic that has been deleted since the restore, and makes the
// next snapshot a full one: the keys in memory are now the only copy.
func (c *partitionCheckpointer) recoverDeletedTopics(ctx context.Context) (anyDeleted bool, err error) {
	w := c.worker
	for s, entry := range c.listEntries() {
		c.mu.Lock()
		restored, knownID := entry.restored, entry.stateTopicID
		c.mu.Unlock()
		if !restored || s.Topic == "" {
			continue
		}
		topic, err := w.in.stateCluster.NewStore(w.session.client, s.Topic).Describe(ctx)
		deleted := errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && topic.ID != knownID
		if !deleted {
			continue
		}
		newID, err := c.prepareTopic(ctx, s)
		if err != nil {
			return true, fmt.Errorf("state.topic %q was deleted: %w", s.Topic, err)
		}
		if newID == knownID && newID != (kadm.TopicID{}) {
			continue // one broker's metadata was stale
		}
		w.in.log.Errorf("state.topic %q was deleted; saving the state of %s to a new topic of that name", s.Topic, w.id)
		s.CountFailure()
		c.closeWriter() // its client never adopts the new topic id
		c.mu.Lock()
		entry.stateTopicID, entry.needsFullSnapshot = newID, true
		c.mu.Unlock()
		anyDeleted = true
	}
	return anyDeleted, nil
}

// saveNow saves synchronously, including the full snapshot that a deleted topic calls for. It requires saveLock.
func (c *partitionCheckpointer) saveNow(ctx context.Context) {
	if _, err := c.recoverDeletedTopics(ctx); err != nil {
		c.abortSave(err)
		return
	}
	c.save(ctx, c.takeSnapshot())
}

// detach saves s and drops it, while the worker keeps running. If the save fails, the records since
// the last one are read again.
func (c *partitionCheckpointer) detach(ctx context.Context, s *checkpoint.PartitionedState) {
	entry := c.listEntries()[s]
	if entry == nil {
		return
	}
	entry.cancelRestore()
	<-entry.restoreDone
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.worker.assigned, cancel)()
	if c.waitForAck(ctx, entry) && c.lockSave(ctx) {
		defer c.unlockSave()
		c.saveNow(ctx)
	} else {
		c.abortSave(errors.New("its processor was closed before a batch was acknowledged and saved"))
	}
	c.mu.Lock()
	delete(c.entries, s)
	c.mu.Unlock()
	s.Drop(c.worker.name)
}

func (c *partitionCheckpointer) waitForAck(ctx context.Context, entry *stateEntry) bool {
	for {
		c.mu.Lock()
		acked := !entry.hasUnackedBatch
		c.mu.Unlock()
		if acked {
			return true
		}
		select {
		case <-entry.batchAcked:
		case <-ctx.Done():
			return false
		}
	}
}

func (c *partitionCheckpointer) lockSave(ctx context.Context) bool {
	select {
	case c.saveLock <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// finish saves the remaining changes, if they were all delivered, and drops the states.
func (c *partitionCheckpointer) finish() {
	w := c.worker
	c.mu.Lock()
	c.finished = true
	savable := len(c.entries) > 0
	for _, entry := range c.entries {
		savable = savable && !entry.hasUnackedBatch
	}
	c.mu.Unlock()

	w.deactivate()
	c.waitForAllRestores()
	c.saveLock <- struct{}{}
	defer c.unlockSave()
	if savable && w.assigned.Err() == nil {
		c.saveNow(w.assigned)
	}
	c.saving.close()
	c.closeWriter()

	c.mu.Lock()
	entries := c.entries
	c.entries = nil
	c.mu.Unlock()
	for s := range entries {
		s.Drop(w.name)
	}
}
