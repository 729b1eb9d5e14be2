package state

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// FileCheckpointer loads the keys of inputs without partitions, and saves them at an interval.
//
// Behind Kafka those records are only seeds, which must not count as live keys. So they are not loaded,
// or are dropped again, until a message without a partition needs them.
type FileCheckpointer struct {
	snapshotter *Snapshotter
	store       Store
	report      func(error)

	mu             sync.Mutex
	loaded, active bool // active: a message has used the keys

	saveMu        sync.Mutex // held while the keys are saved or dropped; taken before mu
	stop, stopped chan struct{}
}

// StartFileCheckpointer must be called before any other use of snapshotter. It loads nothing. report receives the errors of
// failed saves, and those that Snapshotter.Load reports.
func StartFileCheckpointer(store Store, snapshotter *Snapshotter, interval time.Duration, report func(error)) *FileCheckpointer {
	c := &FileCheckpointer{snapshotter: snapshotter, store: store, report: report, stop: make(chan struct{}), stopped: make(chan struct{})}
	snapshotter.beforePartitionLoad = c.dropUnusedKeys
	go c.saveEvery(interval)
	return c
}

// Preload loads the keys, so that they can expire or go silent before any message. They are dropped if a
// Kafka partition is loaded before Activate.
func (c *FileCheckpointer) Preload(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.load(ctx)
}

func (c *FileCheckpointer) load(ctx context.Context) (err error) {
	if !c.loaded {
		_, err = c.snapshotter.Load(ctx, c.store, Unpartitioned, c.report)
		c.loaded = err == nil
	}
	return err
}

// Activate loads the keys unless they are loaded. It must precede the scoring of messages without a partition.
func (c *FileCheckpointer) Activate(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active = true
	return c.load(ctx)
}

func (c *FileCheckpointer) dropUnusedKeys() {
	c.saveMu.Lock()
	defer c.saveMu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded && !c.active {
		c.snapshotter.Drop(Unpartitioned)
		c.loaded = false
	}
}

func (c *FileCheckpointer) saveEvery(interval time.Duration) {
	defer close(c.stopped)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-c.stop:
			return
		case <-ticker.C:
			if err := c.Save(); err != nil {
				c.report(err)
			}
		}
	}
}

// Save writes the keys that have changed. The next call retries what cannot be written.
func (c *FileCheckpointer) Save() error {
	c.saveMu.Lock()
	defer c.saveMu.Unlock()
	c.mu.Lock()
	loaded := c.loaded
	c.mu.Unlock()
	if !loaded {
		return nil
	}
	err := c.snapshotter.getWriter(Unpartitioned).save(writeBatchBytes, func(records []Record) error {
		return c.store.Write(context.Background(), Unpartitioned, records)
	})
	if err != nil {
		return fmt.Errorf("%w; the previously saved state is intact", err)
	}
	return nil
}

// Close stops the periodic saves and saves once more. It leaves the store open, and may be called only once.
func (c *FileCheckpointer) Close() error {
	close(c.stop)
	<-c.stopped
	return c.Save()
}
