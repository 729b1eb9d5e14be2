package keystore

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

var startTime = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// testShard feeds a shard rows on a simulated wall clock.
type testShard struct {
	*Shard
	now    time.Time
	random *rand.Rand
}

func newTestShard(config detect.Config) *testShard {
	config.Regression = regression.Config{Window: window.Policy{Size: 30, MinSize: 5}, MaxOrder: 1}
	config.Coverage = 0.95
	return &testShard{Shard: New(&config, false).Shard(""), now: startTime, random: rand.New(rand.NewPCG(1, 1))}
}

func (s *testShard) addObservation(o detect.Observation) detect.Annotation {
	item := detect.Item{Observation: o}
	s.Tick(s.now)
	s.Add(&item)
	s.Flush()
	return item.Annotation
}

func (s *testShard) newRow(key string, offset float64) detect.Observation {
	return detect.Observation{Key: key, X: []float64{s.random.Float64()}, T: offset + s.random.NormFloat64(), HasT: true, Learn: true}
}

func (s *testShard) addRow(key int) detect.Annotation {
	return s.addObservation(s.newRow(strconv.Itoa(key), 0))
}

// rotate gives each key from firstKey burstLength rows in turn, and returns the keys whose first row in
// the last round was scored.
func (s *testShard) rotate(firstKey, keyCount, roundCount, burstLength int) (scoredCount int) {
	for round := range roundCount {
		for i := range keyCount * burstLength {
			isScored := s.addRow(firstKey+i/burstLength).Status == detect.Scored
			if isScored && round == roundCount-1 && i%burstLength == 0 {
				scoredCount++
			}
		}
	}
	return scoredCount
}

func (s *testShard) openEpisode(t *testing.T, key string) string {
	for range 300 {
		s.addObservation(s.newRow(key, 0))
	}
	annotation := s.addObservation(s.newRow(key, 1000))
	require.True(t, annotation.Alert)
	return annotation.Episode
}

func TestRotationBeyondMaxKeysKeepsMaxKeysModels(t *testing.T) {
	for _, c := range []struct{ keyCount, burstLength int }{{51, 1}, {150, 1}, {1000, 1}, {51, 20}, {400, 4}} {
		s := newTestShard(detect.Config{MaxKeys: 50})
		assert.GreaterOrEqual(t, s.rotate(0, c.keyCount, 20, c.burstLength), 49, "%+v", c)
		assert.EqualValues(t, 50, s.store.Keys())
	}
}

func TestRandomArrivalsRarelyEvictAnActiveKey(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 200})
	scoredCount := 0
	for i := range 40_000 {
		if s.addRow(s.random.IntN(220)).Status == detect.Scored && i >= 30_000 {
			scoredCount++
		}
	}
	assert.Greater(t, scoredCount, 8900, "200 of 220 keys are 9,091 of 10,000 rows")
}

func TestIdleKeysAreReplaced(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 50})
	s.rotate(0, 50, 10, 1)
	assert.Equal(t, 50, s.rotate(100, 50, 12, 1))
	evictedCount, _ := s.store.DrainRemovalCounts()
	assert.EqualValues(t, 50, evictedCount)
}

func TestIdleKeyIsReplacedUnderLowTraffic(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 1000})
	s.rotate(0, 1000, 2, 1)
	minuteCount := 0
	for ; minuteCount < 1000 && s.addRow(-1).Status == detect.Untracked; minuteCount++ {
		s.now = s.now.Add(time.Minute)
	}
	assert.InDelta(t, 55, minuteCount, 10)
}

func TestPauseMakesNoKeyIdle(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 50})
	s.rotate(0, 51, 10, 1)
	s.now = s.now.Add(24 * time.Hour)
	assert.Equal(t, detect.Untracked, s.addRow(50).Status)
	assert.Equal(t, 50, s.rotate(0, 51, 1, 1))
}

func TestSlowKeySurvivesOneOffKeysWithoutBlockingTheirEviction(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 20})
	for range 6 {
		s.addRow(-1)
		s.rotate(0, 1, 1000, 1)
	}
	s.addRow(-1)
	for key := range 900 {
		s.addRow(1 + key)
	}
	evictedCount, _ := s.store.DrainRemovalCounts()
	assert.Greater(t, evictedCount, int64(100))
	assert.Equal(t, detect.Scored, s.addRow(-1).Status)
}

func TestNewPartitionGetsItsShareOfAFullStore(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 10})
	s.rotate(0, 10, 1, 1)
	other := &testShard{Shard: s.store.Shard("other"), now: s.now, random: s.random}
	assert.Equal(t, 5, other.rotate(0, 8, 6, 1))
	s.Tick(s.now)
	assert.EqualValues(t, 10, s.store.Keys())
}

func TestRemovedKeyResolvesItsEpisode(t *testing.T) {
	s := newTestShard(detect.Config{MaxKeys: 10, IdleExpiry: time.Hour})
	episode := s.openEpisode(t, "expired")
	s.Tick(s.now.Add(2 * time.Hour))
	events := s.store.DrainEvents()
	require.Len(t, events, 1)
	assert.Equal(t, []any{"expired", episode, alert.Evicted}, []any{events[0].Key, events[0].Status.ID, events[0].Status.Resolution})

	episode = s.openEpisode(t, "gap")
	row := s.newRow("gap", 0)
	row.Time = int64(2 * time.Hour)
	assert.Equal(t, detect.Annotation{Episode: episode, Resolution: "evicted"}, selectEpisode(s.addObservation(row)))

	episode = s.openEpisode(t, "reset")
	annotation := s.addObservation(detect.Observation{Key: "reset", X: []float64{0}, Reset: true})
	assert.Equal(t, detect.Annotation{Episode: episode, Resolution: "reset"}, selectEpisode(annotation))
	assert.Nil(t, s.State("reset"))
	assert.Empty(t, s.store.DrainEvents())
}

func selectEpisode(a detect.Annotation) detect.Annotation {
	return detect.Annotation{N: a.N, Episode: a.Episode, Resolution: a.Resolution}
}
