package adapter

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/state"
)

// stateFile is the path of a store.
type stateFile string

func newStateFile(t testing.TB) stateFile { return stateFile(filepath.Join(t.TempDir(), "state.db")) }

func (f stateFile) formatConfig(name, settings string) string {
	return fmt.Sprintf("{state: {path: %q, name: %s}, %s}", string(f), name, settings)
}

// run starts a processor on the store, processes bodies and closes it.
func (f stateFile) run(t testing.TB, settings string, bodies ...string) (output []string, log string) {
	p := newStreamProcessor(t, f.formatConfig("default", settings))
	if len(bodies) > 0 {
		output = p.processBodies(bodies...)
	}
	p.close()
	return output, p.log.String()
}

func (f stateFile) withStore(t testing.TB, visit func(state.Store)) {
	store, err := state.OpenFileStore(string(f), true)
	require.NoError(t, err)
	visit(store)
	require.NoError(t, store.Close())
}

func (f stateFile) readRecords(t testing.TB) (records []state.Record) {
	f.withStore(t, func(store state.Store) {
		require.NoError(t, state.Walk(t.Context(), store, func(_ string, record state.Record) {
			records = append(records, state.Record{Name: record.Name, Value: bytes.Clone(record.Value)})
		}))
	})
	return records
}

func (f stateFile) writeRecords(t testing.TB, records ...state.Record) {
	f.withStore(t, func(store state.Store) { require.NoError(t, store.Write(t.Context(), state.Unpartitioned, records)) })
}

// readRowCounts returns the row count of each model, by key, with a suffix for an inactive one.
func (f stateFile) readRowCounts(t testing.TB) map[string]int {
	rowCounts := map[string]int{}
	f.withStore(t, func(store state.Store) {
		require.NoError(t, state.VisitModels(t.Context(), store, nil, func(m *state.Model) {
			require.NoError(t, m.Err)
			rowCounts[m.Key+map[bool]string{true: " (inactive)"}[m.Inactive]] = m.RowCount
		}))
	})
	return rowCounts
}

// The configs of a group read the same expressions, so they open each other's records.
var configGroups = map[string]map[string]string{
	"key: this.k, x: this.x, timestamp: this.time": {
		"sliding":           "window: {size: 40}",
		"sliding-duration":  "window: {duration: 2h}",
		"tumbling":          "window: {type: tumbling, size: 30}, model: {basis: gaussian}",
		"tumbling-duration": "window: {type: tumbling, duration: 2h}",
		"decay":             "window: {half_life: 30}, model: {features: standardised, max_order: 3}",
		"decay-duration":    "window: {half_life: 1h}, model: {basis: fourier, max_order: 2}",
		"series-with-input": "model: {type: time_series}",
	},
	"key: this.k, timestamp: this.time": {
		"series":          "coverage: 0.9",
		"series-timezone": "model: {timezone: Asia/Tokyo}",
		"series-sliding":  "window: {duration: 2h}, model: {periods: [30m], timezone: Europe/Berlin}",
		"series-tumbling": "window: {type: tumbling, size: 30}, alerts: {cooldown: 3h}",
	},
	"key: this.k, x: [this.x, this.time], t: this.time + this.t": {
		"inputs":  "model: {max_order: 3}",
		"ard":     "model: {features: ard, max_order: 3}",
		"counter": "timestamp: this.time, counter: true, model: {max_order: 3}",
	},
}

// generateOutlierMessages has outliers, alone and in runs, so that state is saved during them.
func generateOutlierMessages(count, keyCount int) []string {
	bodies := generateSineMessages(1, count, keyCount, 1)
	for i := range bodies {
		if i%97 == 0 || i%400 > 380 {
			bodies[i] = strings.TrimSuffix(bodies[i], "}") + "e2}"
		}
	}
	return bodies
}

func TestRestartChangesNoAnnotation(t *testing.T) {
	bodies := generateOutlierMessages(1300, 2)
	for inputs, group := range configGroups {
		for name, settings := range group {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				settings := inputs + ", " + settings
				file, expected := newStateFile(t), newStreamProcessor(t, "{"+settings+"}").processBodies(bodies...)
				// The short runs are saved in the log, and the long ones as snapshots.
				runLengths := []int{3, 150, 2, 5, 1, 37}
				for run, start := 0, 0; start < len(bodies); run++ {
					end := min(start+runLengths[run%len(runLengths)], len(bodies))
					actual, log := file.run(t, settings, bodies[start:end]...)
					for i := range actual {
						require.Equal(t, expected[start+i], actual[i])
					}
					require.NotContains(t, log, "level=ERROR")
					start = end
				}
			})
		}
	}
}

func TestAnyKeyIsSaved(t *testing.T) {
	var bodies []string
	for _, key := range []string{"", "../up", "a/b/c", "#log-1", "ключ", strings.Repeat("k", 900)} {
		bodies = append(bodies, formatKeyedPoint(key, 0))
	}
	file := newStateFile(t)
	file.run(t, "key: this.k", bodies...)
	output, _ := file.run(t, "key: this.k", bodies...)
	for _, body := range output {
		assert.Contains(t, body, `"n":1,`)
	}
}

func TestConfigChangeKeepsWhatStillApplies(t *testing.T) {
	bodies, query := generateSineMessages(2, 100, 1, 1), formatPoint(0.3, nil)
	file := newStateFile(t)
	queryUnder := func(settings string) testAnnotation {
		p := newStreamProcessor(t, file.formatConfig("default", settings))
		defer p.close()
		return p.annotateLast(query)
	}
	file.run(t, "window: {size: 80}", bodies...)
	assert.Zero(t, queryUnder("window: {size: 80}, x: this.x * 2").N)
	file.run(t, "window: {size: 80}, t: this.t + 5", bodies[:25]...)
	assert.Equal(t, 80, queryUnder("window: {size: 80}").N)

	actual := queryUnder("window: {size: 30}, model: {max_order: 1}")
	expected := newBatchProcessor(t, "model: {max_order: 1}").annotateLast(append(bodies[70:], query)...)
	assert.Equal(t, 30, actual.N)
	assert.InDelta(t, expected.Prediction, actual.Prediction, 1e-9)
	assert.Equal(t, 30, queryUnder("window: {type: decay}").N)
	assert.Equal(t, 30, queryUnder("window: {half_life: 50}").N)
	assert.Equal(t, "warming", queryUnder("window: {half_life: 50}, model: {max_order: 2}").Status)
	assert.Equal(t, 30, queryUnder("window: {half_life: 50}").N)
}

// A model either carries over to another config, or is kept whole for its own.
func TestNoConfigChangeErasesAModel(t *testing.T) {
	bodies := generateSineMessages(1, 260, 1, 1)
	history, next := bodies[:200], bodies[200:]
	for inputs, group := range configGroups {
		for _, before := range slices.Sorted(maps.Keys(group)) {
			t.Run(before, func(t *testing.T) {
				t.Parallel()
				beforeSettings, original := inputs+", "+group[before], newStateFile(t)
				original.run(t, beforeSettings, history...)
				records := original.readRecords(t)
				expected, _ := original.run(t, beforeSettings, next[len(next)-1])
				for after, afterSettings := range group {
					file := newStateFile(t)
					file.writeRecords(t, records...)
					output, log := file.run(t, inputs+", "+afterSettings, next[:len(next)-1]...)
					require.NotContains(t, log, "level=ERROR", after)
					assert.Contains(t, output[len(output)-1], `"scored"`, after)
					if before == "series" && after == "series-sliding" {
						assert.Contains(t, log, "do not carry over", "the daily season is dropped")
					}
					if !strings.Contains(log, "do not carry over") {
						assert.NotContains(t, output[0], `"n":0,`, "%s lost the model without a warning", after)
						continue
					}
					actual, _ := file.run(t, beforeSettings, next[len(next)-1])
					assert.Equal(t, expected, actual, "after %s", after)
				}
			})
		}
	}
}

func TestProcessorsShareAFileButNotAName(t *testing.T) {
	file, resources := newStateFile(t), service.MockResources()
	open := func(name string) (*testProcessor, error) {
		conf, err := EvidenceSpec().ParseYAML(file.formatConfig(name, "key: this.k"), nil)
		require.NoError(t, err)
		evidence, err := NewEvidence(conf, resources)
		return &testProcessor{BatchProcessor: evidence, t: t}, err
	}
	first, err := open("a")
	require.NoError(t, err)
	second, err := open("b")
	require.NoError(t, err)
	defer second.close()
	_, err = open("a")
	assert.ErrorContains(t, err, "state.name")

	first.processBodies(generateSineMessages(4, 3, 1, 1)...)
	second.processBodies(generateSineMessages(4, 5, 1, 1)...)
	first.close()
	reloaded, err := open("a")
	require.NoError(t, err)
	defer reloaded.close()
	assert.Equal(t, 3, reloaded.annotateLast(formatKeyedPoint("key0", 0)).N)
}

func TestExpiredKeysAreDeletedAndUnchangedOnesAreNotWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const settings = "key: this.k, idle_expiry: 1h"
		file := newStateFile(t)
		file.run(t, settings, generateSineMessages(1, 200, 2, 1)...)
		before := file.readRecords(t)
		time.Sleep(40 * time.Minute)
		file.run(t, settings, formatKeyedPoint("new", 0))
		assert.Equal(t, map[string]int{"key0": 100, "key1": 100, "new": 1}, file.readRowCounts(t))
		assert.Subset(t, file.readRecords(t), before)
		time.Sleep(40 * time.Minute)
		file.run(t, settings, `{"k":"query","x":1}`)
		assert.Equal(t, map[string]int{"new": 1}, file.readRowCounts(t))
	})
}
