// Package keystore holds the state of every key, in one shard per input partition. It admits, evicts
// and expires keys, and finds those that have gone silent.
package keystore

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// Store holds every key's state. It is safe for concurrent use.
type Store struct {
	config *detect.Config
	saving bool

	mu     sync.Mutex // guards shards; each shard has its own lock
	shards map[string]*Shard
	events eventQueue

	keyCount, shardCount, evictedCount, expiredCount atomic.Int64
}

// New returns an empty store. With saving, its shards track which keys change.
func New(config *detect.Config, saving bool) *Store {
	return &Store{config: config, saving: saving, shards: map[string]*Shard{}}
}

// Config returns the store's config.
func (s *Store) Config() *detect.Config { return s.config }

// Shard returns a partition's shard, which it creates if needed. An input without partitions uses "".
func (s *Store) Shard(partition string) *Shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	shard := s.shards[partition]
	if shard == nil {
		shard = newShard(s, partition)
		s.shards[partition] = shard
		s.shardCount.Add(1)
	}
	return shard
}

// Shards returns the existing shards, in order of partition.
func (s *Store) Shards() []*Shard {
	s.mu.Lock()
	defer s.mu.Unlock()
	shards := make([]*Shard, 0, len(s.shards))
	for _, partition := range slices.Sorted(maps.Keys(s.shards)) {
		shards = append(shards, s.shards[partition])
	}
	return shards
}

// Partition returns the name of the shard's partition. It needs no lock.
func (s *Shard) Partition() string { return s.partition }

// Drop discards a partition that has moved to another instance. Its keys do not count as removed.
func (s *Store) Drop(partition string) {
	s.mu.Lock()
	shard := s.shards[partition]
	delete(s.shards, partition)
	s.mu.Unlock()
	if shard == nil {
		return
	}
	shard.Lock()
	defer shard.Unlock()
	s.keyCount.Add(-int64(len(shard.entries)))
	s.shardCount.Add(-1)
	shard.entries, shard.changes, shard.admission = map[string]*Entry{}, shardChanges{}, admission{}
	shard.byRecency.Init()
}

// Keys returns the number of live keys.
func (s *Store) Keys() int64 { return s.keyCount.Load() }

// DrainRemovalCounts returns how many keys were evicted and how many expired since the last call.
func (s *Store) DrainRemovalCounts() (evicted, expired int64) {
	return s.evictedCount.Swap(0), s.expiredCount.Swap(0)
}
