package state

import (
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/parallel"
)

// NotMigratedError reports that saved models do not carry over whole to a new config. Nothing is lost.
type NotMigratedError struct {
	KeyCount   int
	ExampleKey string
}

func (e *NotMigratedError) Error() string {
	return fmt.Sprintf(`the saved models of %d keys, such as %q, do not carry over whole to the new settings; those keys learn the rest again, and `+
		`the old models stay in the store for the previous config, until "connect-evidence state --delete-inactive" removes them`, e.KeyCount, e.ExampleKey)
}

// restore fills the shard, which must be empty, and the writer from the partition's records.
func (w *partitionWriter) restore(c *contents, seeds *partitionSeeds, report func(error)) {
	savedKeys := slices.SortedFunc(maps.Values(c.keys), compareKeys)
	adaptedKeys := make([]adaptedKey, len(savedKeys))
	snapshotSizes := make([]int, len(savedKeys))
	adapters := make([]*keyAdapter, runtime.GOMAXPROCS(0))
	for i := range adapters {
		adapters[i] = newKeyAdapter(w.snapshotter)
	}
	parallel.Each(len(adapters), len(savedKeys), func(worker, i int) {
		saved := savedKeys[i]
		adaptedKeys[i], snapshotSizes[i] = adapters[worker].adapt(saved), len(saved.snapshot.Value)
		saved.snapshot, saved.inactive = Record{}, nil // so that the store is not in memory twice
	})
	for _, err := range c.logErrors {
		report(fmt.Errorf(`%w; skipping its rows; "connect-evidence state --delete-inactive" removes it`, err))
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.shard.Lock()
	defer w.shard.Unlock()
	logs := w.log.restore(c)
	notMigrated := new(NotMigratedError)
	for i, saved := range savedKeys {
		adapted := &adaptedKeys[i]
		if adapted.err != nil {
			w.keys[saved.key] = &storedKey{quarantined: true}
			report(fmt.Errorf(`restore key %q: %w; using an empty model, which will not be saved until the record is removed with "connect-evidence state --delete"`, saved.key, adapted.err))
			continue
		}
		if adapted.entry == nil {
			continue
		}
		stored := &storedKey{snapshotBytes: snapshotSizes[i], hasSnapshot: snapshotSizes[i] > 0, pendingRecords: adapted.records}
		if len(saved.runs) > 0 {
			stored.retainLog(logs[saved.runs[0].firstLog])
		}
		w.restoreKey(saved.key, stored, adapted)
		if adapted.deactivated {
			notMigrated.KeyCount++
			notMigrated.ExampleKey = saved.key
		}
	}
	if notMigrated.KeyCount > 0 {
		report(notMigrated)
	}
	w.useSeeds(seeds)
}

func (w *partitionWriter) restoreKey(key string, stored *storedKey, adapted *adaptedKey) {
	w.keys[key] = stored
	stored.episodeID = adapted.entry.State.Episode().ID
	w.shard.Restore(key, adapted.entry)
	adapted.entry.SetRowLimit(stored.computeRowLimit())
	if adapted.migrated {
		adapted.entry.RequireSnapshot()
	}
	if adapted.needsSave {
		w.shard.MarkChanged(key)
	}
}
