package state

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

var firstPartition, secondPartition = FormatPartition("group", "readings", 0), FormatPartition("group", "readings", 1)

// saveHistory returns the instance that learned the rows, and the counts of SaveWarmStart.
func saveHistory(t *testing.T, store Store, rows []detect.Observation) (instance *testInstance, savedCount, skippedCount int) {
	instance = startInstance(t, memoryStore{}, Unpartitioned, newTestConfig())
	instance.score(rows...)
	var history History
	for i := range rows {
		history.Add(&rows[i])
	}
	savedCount, skippedCount, err := instance.SaveWarmStart(t.Context(), store, "group", &history)
	require.NoError(t, err)
	return instance, savedCount, skippedCount
}

func TestEveryPartitionContinuesFromAWarmStart(t *testing.T) {
	store := memoryStore{}
	learner, _, _ := saveHistory(t, store, drawRounds(newRandom(1), 50, 2))
	liveRows := drawRounds(newRandom(2), 3, 2)
	expected := learner.score(liveRows...)
	for _, partition := range []string{firstPartition, secondPartition, Unpartitioned} {
		live := startInstance(t, store, partition, newTestConfig())
		for i, row := range liveRows {
			require.Equal(t, expected[i], live.score(row)[0])
			live.save()
			live = live.restart()
		}
	}
}

func TestWarmStartReplacesLiveModelsOnce(t *testing.T) {
	for _, partition := range []string{firstPartition, Unpartitioned} {
		store := memoryStore{}
		otherGroup := startInstance(t, store, FormatPartition("other", "readings", 0), newTestConfig())
		otherGroup.scoreAndSave(drawRounds(newRandom(3), 5, 1)...)
		live := startInstance(t, store, partition, newTestConfig())
		live.scoreAndSave(drawRounds(newRandom(3), 30, 2)...)

		history := drawRounds(newRandom(4), 50, 1)
		_, savedCount, _ := saveHistory(t, store, history)
		assert.Equal(t, 1, savedCount)
		live = live.restart()
		assert.Equal(t, 50, live.countRows(formatKey(0)))
		assert.Equal(t, 30, live.countRows(formatKey(1)))
		assert.Equal(t, 5, otherGroup.restart().countRows(formatKey(0)))

		live.scoreAndSave(drawRounds(newRandom(5), 2, 1)...)
		_, savedCount, skippedCount := saveHistory(t, store, history)
		assert.Equal(t, [2]int{0, 1}, [2]int{savedCount, skippedCount})
		assert.Equal(t, 52, live.restart().countRows(formatKey(0)))

		saveHistory(t, store, history[:40])
		assert.Equal(t, 40, live.restart().countRows(formatKey(0)))
	}
}

func TestResetKeyDoesNotStartFromItsSeedAgain(t *testing.T) {
	store := memoryStore{}
	saveHistory(t, store, drawRounds(newRandom(6), 50, 1))
	live := startInstance(t, store, firstPartition, newTestConfig())
	shard := live.keys.Shard(firstPartition)
	assert.Equal(t, 50, shard.Detector().Rows(shard.SeedState(formatKey(0))))
	live.scoreAndSave(detect.Observation{Key: formatKey(0), X: []float64{0}, Reset: true})
	assert.Nil(t, shard.SeedState(formatKey(0)))
	assert.Zero(t, live.countRows(formatKey(0)))
	assert.Zero(t, live.restart().countRows(formatKey(0)))
}

func TestSeedsExpireAfterAPartitionsFirstLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memoryStore{}
		saveHistory(t, store, drawRounds(newRandom(7), 50, 3))
		time.Sleep(2 * seedLifetime)
		live := startInstance(t, store, firstPartition, newTestConfig())
		live.save()
		time.Sleep(seedLifetime - time.Hour)
		live = live.restart()
		assert.Equal(t, 50, live.countRows(formatKey(0)))
		time.Sleep(2 * time.Hour)
		live.save()
		assert.Zero(t, live.countRows(formatKey(1)))
		assert.Zero(t, live.restart().countRows(formatKey(2)))
		assert.Equal(t, 50, live.restart().countRows(formatKey(0)))
	})
}

func TestSeedsInAFileAreNotLiveKeysBehindKafka(t *testing.T) {
	store := memoryStore{}
	learner, _, _ := saveHistory(t, store, drawRounds(newRandom(8), 50, 3))
	live := learner.restart()
	checkpointer := StartFileCheckpointer(store, live.Snapshotter, time.Hour, func(err error) { t.Error(err) })
	require.NoError(t, checkpointer.Preload(t.Context()))
	assert.EqualValues(t, 3, live.keys.Keys())

	_, err := live.Load(t.Context(), store, firstPartition, nil)
	require.NoError(t, err)
	assert.Zero(t, live.keys.Keys())
	require.NoError(t, checkpointer.Activate(t.Context()))
	assert.Equal(t, 50, live.countRows(formatKey(0)))
	assert.NoError(t, checkpointer.Close())
}
