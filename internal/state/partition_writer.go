package state

import (
	"slices"
	"sync"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

const (
	// bytesPerRow is what a logged row adds to the store's writes: its own bytes, and the rest in
	// snapshots. A larger value would shorten the log, and so the replay at a start.
	bytesPerRow = 600
	// minRotationBytesPerRow keeps the log bounded when rows or keys are large.
	minRotationBytesPerRow = 200
	// maxSnapshotBytesPerRow decides when a changed key gets a snapshot instead of log entries. It is
	// below bytesPerRow because a file rewrites the neighbours of a record too.
	maxSnapshotBytesPerRow = 300
	// keysPerLock is how many keys are saved while the stream waits.
	keysPerLock = 64
)

// partitionWriter turns the changes of one shard into records. A key with few new rows has them logged.
// Snapshots rotate through the keys in order of name, which is the order of a file's pages, and a log
// record is deleted when snapshots have superseded all of its rows.
type partitionWriter struct {
	snapshotter *Snapshotter
	shard       *keystore.Shard

	mu       sync.Mutex // taken before the shard's lock
	keys     map[string]*storedKey
	log      logWriter
	rotation []string // the keys with logged rows that the rotation has yet to visit
	seeds    *partitionSeeds
	batch    recordBatch

	// What a save that failed has left for the next.
	unwritten   []Record
	unsavedKeys []string
}

// storedKey is what the store holds of one key.
type storedKey struct {
	snapshotBytes  int // when it was last encoded; 0 if unknown
	hasSnapshot    bool
	episodeID      string   // open in its snapshot
	quarantined    bool     // its record is unreadable, and must not be replaced
	firstLog       *liveLog // has its oldest row that is in no snapshot
	pendingRecords []Record // to write with its next snapshot or deletion
}

func (k *storedKey) computeRowLimit() int { return k.snapshotBytes / maxSnapshotBytesPerRow }

func (k *storedKey) retainLog(log *liveLog) {
	if k.firstLog == nil && log != nil {
		k.firstLog = log
		log.keyCount++
	}
}

func newPartitionWriter(snapshotter *Snapshotter, shard *keystore.Shard) *partitionWriter {
	w := &partitionWriter{snapshotter: snapshotter, shard: shard, keys: map[string]*storedKey{}}
	w.log = logWriter{snapshotter: snapshotter, batch: &w.batch}
	return w
}

// save passes the changes to write, in batches of about batchBytes that each leave the store consistent.
// After an error, the next call continues from the failed batch.
func (w *partitionWriter) save(batchBytes int, write func([]Record) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.writeUnwritten(write); err != nil {
		return err
	}
	w.shard.Lock()
	w.shard.Tick(time.Now())
	w.unsavedKeys = append(w.unsavedKeys, w.shard.TakeChangedKeys()...)
	w.expireSeeds()
	w.shard.Unlock()
	slices.Sort(w.unsavedKeys)
	w.unsavedKeys = slices.Compact(w.unsavedKeys)
	for done := false; !done; {
		done = w.saveNextKeys()
		if done || w.batch.size >= batchBytes {
			w.log.flush()
			w.unwritten = w.batch.take()
			if err := w.writeUnwritten(write); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *partitionWriter) writeUnwritten(write func([]Record) error) error {
	if len(w.unwritten) == 0 {
		return nil
	}
	if err := write(w.unwritten); err != nil {
		return err
	}
	w.unwritten = nil
	return nil
}

// saveNextKeys saves up to keysPerLock changed keys, and after those the keys that the rotation has a
// budget for. It reports true when none is left.
func (w *partitionWriter) saveNextKeys() (done bool) {
	w.shard.Lock()
	defer w.shard.Unlock()
	for range keysPerLock {
		if len(w.unsavedKeys) > 0 {
			w.saveChange(w.unsavedKeys[0])
			w.unsavedKeys = w.unsavedKeys[1:]
		} else if !w.rotate() {
			w.unsavedKeys = nil
			return true
		}
	}
	return false
}

func (w *partitionWriter) saveChange(key string) {
	change, changed := w.shard.TakeChange(key)
	stored, exists := w.keys[key]
	if !changed || exists && stored.quarantined {
		return
	}
	if !exists {
		stored = new(storedKey)
		w.keys[key] = stored
	}
	if change.Entry == nil {
		w.deleteKey(key, stored)
		return
	}
	// The rows of a key that was removed and created again must not follow its earlier records. An alert or a
	// resolution must not depend on a replay, which a later release may score differently.
	required := change.NeedsSnapshot || change.Created && exists || change.Entry.State.Episode().ID != stored.episodeID
	affordableBytes := max(change.RowCount*maxSnapshotBytesPerRow, len(change.Rows))
	if required || stored.snapshotBytes <= affordableBytes {
		// The size is known only after encoding, since a young key grows.
		snapshot := w.encodeSnapshot(key, stored, change.Entry)
		if required || len(snapshot.Value) <= affordableBytes {
			w.putSnapshot(key, stored, change.Entry, snapshot)
			return
		}
	}
	stored.retainLog(w.log.append(key, change.Rows))
	w.log.rotationBudget += int64(max(change.RowCount*bytesPerRow-len(key)-len(change.Rows), change.RowCount*minRotationBytesPerRow))
}

// rotate saves a snapshot of the next key with logged rows. It reports false if the budget does not cover one.
func (w *partitionWriter) rotate() bool {
	key, stored := w.findRotationKey()
	if stored == nil {
		w.log.rotationBudget = 0
		return false
	}
	if w.log.rotationBudget <= int64(stored.snapshotBytes) {
		return false
	}
	w.log.rotationKey = key
	change, _ := w.shard.TakeChange(key)
	if change.Entry == nil {
		w.deleteKey(key, stored)
		return true
	}
	snapshot := w.encodeSnapshot(key, stored, change.Entry)
	w.log.rotationBudget -= int64(len(snapshot.Value))
	w.putSnapshot(key, stored, change.Entry, snapshot)
	return true
}

// findRotationKey returns the next key with logged rows in cyclic order of name, or a nil storedKey.
func (w *partitionWriter) findRotationKey() (string, *storedKey) {
	for ; len(w.rotation) > 0; w.rotation = w.rotation[1:] {
		if stored := w.keys[w.rotation[0]]; stored != nil && stored.firstLog != nil {
			return w.rotation[0], stored
		}
	}
	if len(w.log.live) == 0 {
		return "", nil
	}
	for key, stored := range w.keys {
		if stored.firstLog != nil {
			w.rotation = append(w.rotation, key)
		}
	}
	if len(w.rotation) == 0 {
		return "", nil
	}
	slices.Sort(w.rotation)
	start, found := slices.BinarySearch(w.rotation, w.log.rotationKey)
	if found {
		start++
	}
	if start < len(w.rotation) {
		w.rotation = w.rotation[start:]
	}
	return w.rotation[0], w.keys[w.rotation[0]]
}

func (w *partitionWriter) encodeSnapshot(key string, stored *storedKey, entry *keystore.Entry) Record {
	snapshot := w.snapshotter.encodeKey(key, w.shard.Detector(), entry)
	stored.snapshotBytes = len(snapshot.Value)
	entry.SetRowLimit(stored.computeRowLimit())
	return snapshot
}

func (w *partitionWriter) putSnapshot(key string, stored *storedKey, entry *keystore.Entry, snapshot Record) {
	w.batch.put(snapshot)
	stored.hasSnapshot, stored.episodeID = true, entry.State.Episode().ID
	w.supersede(key, stored)
}

func (w *partitionWriter) deleteKey(key string, stored *storedKey) {
	if stored.hasSnapshot {
		w.batch.put(Record{Name: formatKeyName(w.snapshotter.identity, kindCurrent, key)})
	}
	w.supersede(key, stored)
	w.markSeedRemoved(key)
	delete(w.keys, key)
}

// supersede discards a key's logged rows, in the batch that has its snapshot or deletion.
func (w *partitionWriter) supersede(key string, stored *storedKey) {
	for _, record := range stored.pendingRecords {
		w.batch.put(record)
	}
	stored.pendingRecords = nil
	if stored.firstLog != nil {
		stored.firstLog.keyCount--
		stored.firstLog = nil
		w.log.append(key, nil)
	}
}
