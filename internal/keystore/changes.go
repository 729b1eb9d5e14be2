package keystore

import (
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/rowlog"
)

// minRowLimit is how many rows any key buffers between two saves.
const minRowLimit = 16

// Change is what has happened to a key since it was last taken.
type Change struct {
	Entry *Entry // nil if the key was removed
	// Rows has RowCount rows in rowlog's encoding. Applying them repeats the change, unless NeedsSnapshot is set.
	Rows          []byte
	RowCount      int
	NeedsSnapshot bool
	// Created says that Rows start from NewEntry, and not from the key's earlier entry.
	Created bool
}

// entryChanges is what has to be saved of one entry.
type entryChanges struct {
	rows                          []byte
	rowCount, rowLimit            int32
	dirty, needsSnapshot, created bool
}

// shardChanges is what has to be saved of a shard, and where its missing keys are found.
type shardChanges struct {
	dirtyKeys []string
	seeds     SeedSource
}

// NewEntry returns the entry that a shard starts from for a key's first observation.
func NewEntry(first *detect.Observation) *Entry { return &Entry{LastEventTime: first.Time} }

// SetRowLimit sets how many rows are buffered between two saves. After more, the key needs a snapshot.
func (e *Entry) SetRowLimit(rowLimit int) { e.changes.rowLimit = int32(rowLimit) }

// RequireSnapshot makes the entry's next Change need a snapshot.
func (e *Entry) RequireSnapshot() { e.changes.needsSnapshot, e.changes.rows = true, nil }

// recordRow notes that Entry.Apply was, or will be by Flush, called with o and e.LastUsedTime.
func (s *Shard) recordRow(e *Entry, o *detect.Observation, isNewKey bool) {
	if !s.store.saving {
		return
	}
	s.markDirty(e)
	changes := &e.changes
	changes.created = changes.created || isNewKey
	switch {
	case changes.needsSnapshot:
	case changes.rowCount >= max(changes.rowLimit, minRowLimit):
		e.RequireSnapshot()
	default:
		changes.rows = rowlog.Append(changes.rows, o, e.LastUsedTime)
		changes.rowCount++
	}
}

// recordChange notes that e changed other than by a row.
func (s *Shard) recordChange(e *Entry) {
	e.RequireSnapshot()
	s.markDirty(e)
}

// recordRemoval notes that e was evicted, expired or reset.
func (s *Shard) recordRemoval(e *Entry) { s.markDirty(e) }

func (s *Shard) markDirty(e *Entry) {
	if s.store.saving && !e.changes.dirty {
		e.changes.dirty = true
		s.changes.dirtyKeys = append(s.changes.dirtyKeys, e.key)
	}
}

// TakeChangedKeys returns the keys that have changed since the last call. A key may occur more than once.
func (s *Shard) TakeChangedKeys() []string {
	keys := s.changes.dirtyKeys
	s.changes.dirtyKeys = nil
	return keys
}

// TakeChange returns and clears a key's change. It reports false for a live key that has none.
func (s *Shard) TakeChange(key string) (Change, bool) {
	e := s.entries[key]
	if e == nil {
		return Change{}, true
	}
	taken := e.changes
	e.changes = entryChanges{rowLimit: taken.rowLimit}
	return Change{Entry: e, Rows: taken.rows, RowCount: int(taken.rowCount), NeedsSnapshot: taken.needsSnapshot, Created: taken.created}, taken.dirty
}

// MarkChanged asks for a snapshot of a live key.
func (s *Shard) MarkChanged(key string) {
	if e := s.entries[key]; e != nil {
		s.recordChange(e)
	}
}

// MarkAllChanged asks for a snapshot of every key.
func (s *Shard) MarkAllChanged() {
	for _, e := range s.entries {
		s.recordChange(e)
	}
}

// SeedSource has the initial entries of some keys that a shard has not had.
type SeedSource interface {
	Has(key string) bool
	// Load returns a new entry for a key that it has, or nil if the seed is unreadable.
	Load(key string) *Entry
	// Take is Load, after which Has is false for the key.
	Take(key string) *Entry
}

// SetSeedSource makes the shard start its new keys from seeds, which may be nil.
func (s *Shard) SetSeedSource(seeds SeedSource) { s.changes.seeds = seeds }

// SeedState returns a copy of the state that a key would start from, or nil.
func (s *Shard) SeedState(key string) *detect.State {
	if seeds := s.changes.seeds; seeds != nil && seeds.Has(key) {
		if e := seeds.Load(key); e != nil {
			return &e.State
		}
	}
	return nil
}

// findEntry returns a key's entry, which it inserts if the key has a seed and is admitted, or nil.
func (s *Shard) findEntry(key string) *Entry {
	e, seeds := s.entries[key], s.changes.seeds
	if e != nil || seeds == nil || !seeds.Has(key) || !s.admit(key) {
		return e
	}
	e = seeds.Take(key)
	if e != nil {
		s.insert(key, e)
		s.recordChange(e)
	}
	return e
}
