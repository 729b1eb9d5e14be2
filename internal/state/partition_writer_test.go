package state

import (
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// drawMixedRows returns rows of keys with very different rates, among them outliers, queries and resets.
func drawMixedRows(random *rand.Rand, rowCount, keyCount int) (rows []detect.Observation) {
	for range rowCount {
		row := drawRow(random, formatKey(random.IntN(1+random.IntN(keyCount))))
		switch choice := random.IntN(500); {
		case choice < 10:
			row.T += 50
		case choice < 20:
			row.HasT = false
		case choice < 30:
			row.Learn = false
		case choice < 32:
			row.Reset, row.HasT = true, choice == 30
		}
		rows = append(rows, row)
	}
	return rows
}

func TestRestartsAndFailedWritesChangeNoAnnotation(t *testing.T) {
	const keyCount = 80
	random, store := newRandom(1), memoryStore{}
	uninterrupted := startInstance(t, memoryStore{}, Unpartitioned, newTestConfig())
	instance := startInstance(t, store, Unpartitioned, newTestConfig())
	replayCount := 0
	for range 300 {
		rows := drawMixedRows(random, 1+random.IntN(100), keyCount)
		require.Equal(t, uninterrupted.score(rows...), instance.score(rows...))
		err := instance.getWriter(Unpartitioned).save(1000, func(records []Record) error {
			if random.IntN(5) == 0 {
				return io.ErrShortWrite
			}
			return store.Write(t.Context(), Unpartitioned, records)
		})
		if err != nil || random.IntN(8) > 0 {
			continue
		}
		replayCount += min(len(store.findNames(kindLogPrefix)), 1)
		instance = instance.restart()
		require.Empty(t, instance.reports)
		for index := range keyCount {
			require.Equal(t, uninterrupted.encodeSections(formatKey(index)), instance.encodeSections(formatKey(index)), index)
		}
	}
	assert.Greater(t, replayCount, 10)
}

func TestCrashDuringASaveLeavesEachKeyAtASavedState(t *testing.T) {
	const keyCount = 3 * keysPerLock
	random, store := newRandom(2), memoryStore{}
	instance := startInstance(t, store, Unpartitioned, newTestConfig())
	instance.score(drawRounds(random, 30, keyCount)...)
	instance.save()
	for range 12 {
		before := instance.restart()
		instance.score(drawRounds(random, 1, keyCount)...)
		var crashedStores []memoryStore
		require.NoError(t, instance.getWriter(Unpartitioned).save(1, func(records []Record) error {
			crashedStores = append(crashedStores, store.clone())
			return store.Write(t.Context(), Unpartitioned, records)
		}))
		require.NotEmpty(t, crashedStores)
		recovered := startInstance(t, crashedStores[len(crashedStores)-1], Unpartitioned, newTestConfig())
		for index := range keyCount {
			key := formatKey(index)
			require.Contains(t, [][]byte{before.encodeSections(key), instance.encodeSections(key)}, recovered.encodeSections(key))
		}
	}
}

// countPageBytes returns what bbolt has written: the dirty pages of each transaction, and a meta page.
func countPageBytes(store *FileStore, transactionCount int) int64 {
	stats := store.db.Stats()
	return stats.TxStats.GetPageAlloc() + int64(transactionCount*os.Getpagesize())
}

func countRecordBytes(t testing.TB, store Store, prefix string) (byteCount int) {
	require.NoError(t, store.Load(t.Context(), Unpartitioned, prefix, func(record Record) { byteCount += len(record.Value) }))
	return byteCount
}

func TestWritesPerRowAndStoreSizeAreBounded(t *testing.T) {
	const keyCount, saveCount = 400, 60
	for name, c := range map[string]struct{ historyRounds, rowsPerSave, restartInterval int }{
		"mature keys":       {256, keyCount, saveCount},
		"new keys":          {0, keyCount, saveCount},
		"rows out of phase": {256, keyCount * 5 / 6, saveCount},
		"frequent restarts": {256, keyCount, 4},
	} {
		t.Run(name, func(t *testing.T) {
			random, store := newRandom(3), openTestFile(t)
			instance := startInstance(t, store, Unpartitioned, newTestConfig())
			instance.score(drawRounds(random, c.historyRounds, keyCount)...)
			instance.save()
			initialPageBytes, keyOrder := countPageBytes(store, 0), random.Perm(keyCount)
			for save := range saveCount {
				if save%c.restartInterval == 0 {
					instance = instance.restart()
				}
				for row := range c.rowsPerSave {
					instance.score(drawRow(random, formatKey(keyOrder[(save*c.rowsPerSave+row)%keyCount])))
				}
				instance.save()
			}
			bytesPerRow := int(countPageBytes(store, saveCount)-initialPageBytes) / (c.rowsPerSave * saveCount)
			t.Logf("%d bytes per row", bytesPerRow)
			assert.LessOrEqual(t, bytesPerRow, 1000)

			prefix := instance.identity
			logBytes, snapshotBytes := countRecordBytes(t, store, formatName(prefix, kindLogPrefix)), countRecordBytes(t, store, prefix+"/")
			assert.Less(t, logBytes, snapshotBytes/5)
		})
	}
}

func TestIdleKeyDoesNotKeepTheLog(t *testing.T) {
	random, store := newRandom(4), memoryStore{}
	instance := startInstance(t, store, Unpartitioned, newTestConfig())
	instance.score(drawRounds(random, 100, 2)...)
	instance.save()
	instance.scoreAndSave(drawRow(random, formatKey(1)))
	firstLog := store.findNames(kindLogPrefix)
	require.Len(t, firstLog, 1)
	firstValue := store[Unpartitioned][firstLog[0]]
	for _, row := range drawRounds(random, 100, 1) {
		instance = instance.restart()
		instance.scoreAndSave(row)
	}
	assert.NotEqual(t, firstValue, store[Unpartitioned][firstLog[0]])
	assert.Equal(t, 101, instance.restart().countRows(formatKey(1)))
}

func TestMarkAllDirtyRefillsALostStore(t *testing.T) {
	random, store := newRandom(5), memoryStore{}
	instance := startInstance(t, store, Unpartitioned, newTestConfig())
	instance.score(drawRounds(random, 100, 5)...)
	instance.save()
	clear(store)
	instance.scoreAndSave(drawRounds(random, 1, 2)...)
	instance.MarkAllDirty(Unpartitioned)
	instance.save()
	restarted := instance.restart()
	for index := range 5 {
		assert.Equal(t, instance.encodeSections(formatKey(index)), restarted.encodeSections(formatKey(index)))
	}
}

func TestRecordsFitMaxRecordBytes(t *testing.T) {
	random := newRandom(6)
	instance := startInstance(t, memoryStore{}, Unpartitioned, newTestConfig())
	for _, roundCount := range []int{300, 15} {
		instance.score(drawRounds(random, roundCount, 100)...)
		for _, record := range instance.Changes(Unpartitioned) {
			require.LessOrEqual(t, len(record.Name)+len(record.Value), instance.MaxRecordBytes(1))
		}
	}
}
