package main

import (
	"errors"
	"runtime"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// memory measures what one more key costs once its window is full.
func (b *bench) memory() (string, error) {
	const month = 30 * 86400 / rowInterval
	table := markdown.Table{{"Memory for a key", "Size"}}
	for _, c := range []struct {
		name, settings string
		measure        func(string, stream) (float64, error)
		keys, rowsEach int
	}{
		{"Regression, live", regression, liveBytes, 1000, 2 * windowSize},
		{"Regression, resident", regression, b.residentBytes, 10_000, windowSize + 50},
		{"Time series, live", timeSeries, liveBytes, 100, month},
	} {
		keys := max(b.scaleCount(c.keys), 10)
		bytes, err := c.measure(c.settings, stream{rows: keys * c.rowsEach, keys: keys, series: c.settings == timeSeries})
		if err != nil {
			return "", err
		}
		kB := bytes / float64(keys) / 1000
		table.Add(c.name, formatFigure(kB)+" KB")
	}
	return table.String(), nil
}

// liveBytes returns the heap that the key store retains after a collection.
func liveBytes(settings string, s stream) (float64, error) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first only marks pooled objects as unused
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	shard, err := newShard(settings)
	if err != nil {
		return 0, err
	}
	defer runtime.KeepAlive(shard)
	before := heap()
	for r := range s.values() {
		shard.Add(&detect.Item{Observation: r.observation()})
		shard.Flush()
	}
	return heap() - before, nil
}

// residentBytes returns the binary's peak resident memory, with all of its fixed costs.
func (b *bench) residentBytes(settings string, s stream) (float64, error) {
	o, err := b.runOnStdin(settings, s.write)
	return o.peak, errors.Join(err, o.exit, o.check(s.rows, scored))
}
