package state

import (
	"context"
	"fmt"
	"time"
	"weak"

	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// seedLifetime is how long after its first load a partition still takes keys from the seeds, which stay
// in memory until then.
const seedLifetime = 7 * 24 * time.Hour

// seedSet is the keys of the Unpartitioned partition. A Kafka partition starts from a copy of a key's
// seed when it first gets the key, so a warm start need not know the partitioning. It is read-only.
type seedSet struct {
	keys map[string]*savedKey
}

// partitionSeeds is one partition's use of the seeds. The shard's lock guards it.
type partitionSeeds struct {
	*seedSet
	start   seedStartBody
	isNew   bool            // start is not saved yet
	used    map[string]bool // keys that the partition has or had, which must not start from a seed again
	adapter *keyAdapter
	report  func(error)
	skipped bool // a seed did not apply to the config
}

// seedStartBody is the body of a kindSeedStart record.
type seedStartBody struct {
	Time int64 `cbor:"1,keyasint"`
}

func (b seedStartBody) isExpired() bool { return time.Since(time.Unix(0, b.Time)) > seedLifetime }

// loadSeeds returns the seeds for the partition of c, or nil if they have expired there.
func (s *Snapshotter) loadSeeds(ctx context.Context, store Store, c *contents, report func(error)) (*partitionSeeds, error) {
	seeds := &partitionSeeds{used: c.removedSeeds, report: report}
	if decodeValue(c.seedStart, &seeds.start) != nil { // absent, or corrupt and safe to replace
		seeds.start, seeds.isNew = seedStartBody{time.Now().UnixNano()}, true
	}
	if seeds.start.isExpired() {
		return nil, nil
	}
	s.seedsMu.Lock()
	defer s.seedsMu.Unlock()
	seeds.seedSet = s.seeds.Value()
	if seeds.seedSet == nil {
		unpartitioned, err := readContents(ctx, store, Unpartitioned, s.identity)
		if err != nil {
			return nil, err
		}
		seeds.seedSet = &seedSet{unpartitioned.keys}
		s.seeds = weak.Make(seeds.seedSet)
	}
	return seeds, nil
}

// useSeeds makes the shard start its missing keys from seeds, which may be nil.
func (w *partitionWriter) useSeeds(seeds *partitionSeeds) {
	w.seeds = seeds
	if seeds == nil || len(seeds.keys) == 0 {
		w.shard.SetSeedSource(nil)
		return
	}
	for key := range w.keys {
		if seeds.keys[key] != nil {
			seeds.used[key] = true
		}
	}
	if seeds.isNew {
		name := formatName(w.snapshotter.identity, kindSeedStart)
		w.batch.put(Record{name, encodeValue(name, seeds.start)})
	}
	seeds.adapter = newKeyAdapter(w.snapshotter)
	w.shard.SetSeedSource(seeds)
}

// Has implements keystore.SeedSource.
func (p *partitionSeeds) Has(key string) bool { return p.keys[key] != nil && !p.used[key] }

// Take implements keystore.SeedSource.
func (p *partitionSeeds) Take(key string) *keystore.Entry {
	p.used[p.keys[key].key] = true // key may point into a message
	return p.Load(key)
}

// Load implements keystore.SeedSource.
func (p *partitionSeeds) Load(key string) *keystore.Entry {
	adapted := p.adapter.adapt(p.keys[key])
	switch {
	case adapted.err != nil:
		p.report(fmt.Errorf("restore the warm start of key %q: %w; using an empty model", key, adapted.err))
		return nil
	case adapted.deactivated && !p.skipped:
		p.skipped = true
		p.report(fmt.Errorf(`the warm start of keys such as %q does not carry over whole to these settings; run "score --save-state" with this config`, key))
	}
	return adapted.entry
}

func (w *partitionWriter) expireSeeds() {
	if w.seeds != nil && w.seeds.start.isExpired() {
		w.useSeeds(nil)
	}
}

// markSeedRemoved keeps a key that was reset from starting from its seed again after a restart.
func (w *partitionWriter) markSeedRemoved(key string) {
	if w.seeds != nil && w.seeds.keys[key] != nil {
		name := formatKeyName(w.snapshotter.identity, kindSeedRemoved, key)
		w.batch.put(Record{name, encodeValue(name, struct{}{})})
	}
}
