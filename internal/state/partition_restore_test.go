package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// startLoggingInstance returns an instance whose two keys have 102 rows, of which the last 2 are logged.
func startLoggingInstance(t *testing.T, config *detect.Config) (*testInstance, memoryStore) {
	random, store := newRandom(7), memoryStore{}
	instance := startInstance(t, store, Unpartitioned, config)
	instance.score(drawRounds(random, 100, 2)...)
	instance.save()
	instance.scoreAndSave(drawRounds(random, 2, 2)...)
	require.Len(t, store.findNames(kindLogPrefix), 4)
	return instance, store
}

func TestLoggedRowsAreReplayedUnderTheirOwnSettings(t *testing.T) {
	instance, store := startLoggingInstance(t, newTestConfig())
	sensitive := newTestConfig()
	sensitive.Alerts.Threshold = 1e-9 // under which a replay would open an episode that nobody was paged for
	restarted := startInstance(t, store, Unpartitioned, sensitive)
	assert.Equal(t, instance.encodeSections(formatKey(0)), restarted.encodeSections(formatKey(0)))
}

func TestMigratedKeyKeepsItsLoggedRows(t *testing.T) {
	_, store := startLoggingInstance(t, newTestConfig())
	lowerOrder := newTestConfig()
	lowerOrder.Regression.MaxOrder = 1
	instance := startInstance(t, store, Unpartitioned, lowerOrder)
	instance.scoreAndSave(drawRounds(newRandom(8), 3, 1)...)
	restarted := instance.restart()
	assert.Empty(t, restarted.reports)
	assert.Equal(t, instance.encodeSections(formatKey(0)), restarted.encodeSections(formatKey(0)))
	assert.Equal(t, 105, restarted.countRows(formatKey(0)))
	assert.Equal(t, 102, restarted.countRows(formatKey(1)))
}

func TestModelThatDoesNotMigrateIsKeptForItsConfig(t *testing.T) {
	// A decay window has no rows from which to fit a higher order.
	newDecayConfig := func(maxOrder int) *detect.Config {
		config := newTestConfig()
		config.Regression.Window, config.Regression.MaxOrder = window.Policy{Kind: window.Decay, Size: 256, HalfLife: 1000, MinSize: 20}, maxOrder
		return config
	}
	original, store := startLoggingInstance(t, newDecayConfig(3))

	changed := startInstance(t, store, Unpartitioned, newDecayConfig(5))
	require.Len(t, changed.reports, 1)
	var notMigrated *NotMigratedError
	require.ErrorAs(t, changed.reports[0], &notMigrated)
	assert.Equal(t, 2, notMigrated.KeyCount)
	assert.Zero(t, changed.countRows(formatKey(0)))
	changed.scoreAndSave(drawRounds(newRandom(9), 5, 1)...)
	assert.Empty(t, changed.restart().reports)

	rolledBack := original.restart()
	assert.Empty(t, rolledBack.reports)
	rolledBack.save()
	for _, instance := range []*testInstance{rolledBack, rolledBack.restart()} {
		assert.Equal(t, original.encodeSections(formatKey(0)), instance.encodeSections(formatKey(0)))
		assert.Equal(t, original.encodeSections(formatKey(1)), instance.encodeSections(formatKey(1)))
	}
	assert.Equal(t, 5, changed.restart().countRows(formatKey(0)))

	deletedCount, err := DeleteInactive(t.Context(), store, nil)
	require.NoError(t, err)
	assert.Equal(t, 1, deletedCount)
	assert.Zero(t, changed.restart().countRows(formatKey(0)))
	assert.Equal(t, original.encodeSections(formatKey(0)), original.restart().encodeSections(formatKey(0)))
}

func TestUnreadableRecordIsReportedAndKept(t *testing.T) {
	for expected, offset := range map[error]int{ErrCorrupt: 20, ErrUnsupportedVersion: 5} {
		for _, namePart := range []string{"/" + formatKey(0), kindLogPrefix} {
			instance, store := startLoggingInstance(t, newTestConfig())
			name := store.findNames(namePart)[0]
			store[Unpartitioned][name][offset]++
			unreadable := store[Unpartitioned][name]

			instance = instance.restart()
			require.Len(t, instance.reports, 1)
			assert.ErrorIs(t, instance.reports[0], expected)
			assert.ErrorContains(t, instance.reports[0], namePart[1:])
			assert.Equal(t, 102, instance.countRows(formatKey(1)))
			instance.scoreAndSave(drawRounds(newRandom(10), 30, 2)...)
			assert.Equal(t, unreadable, store[Unpartitioned][name])

			_, err := DeleteKey(t.Context(), store, formatKey(0))
			require.NoError(t, err)
			_, err = DeleteInactive(t.Context(), store, nil)
			require.NoError(t, err)
			assert.Empty(t, instance.restart().reports)
		}
	}
}

func TestDeleteKeyRemovesItsLoggedRows(t *testing.T) {
	instance, store := startLoggingInstance(t, newTestConfig())
	deletedCount, err := DeleteKey(t.Context(), store, formatKey(0))
	require.NoError(t, err)
	assert.Equal(t, 1, deletedCount)
	assert.Zero(t, instance.restart().countRows(formatKey(0)))

	rowCounts := map[string]int{}
	require.NoError(t, VisitModels(t.Context(), store, nil, func(m *Model) { rowCounts[m.Key] = m.RowCount }))
	assert.Equal(t, map[string]int{formatKey(1): 102}, rowCounts)
}

func TestCopyPartitionReplacesOnlyItsIdentities(t *testing.T) {
	instance, target := startLoggingInstance(t, newTestConfig())
	backup := memoryStore{}
	_, err := CopyPartition(t.Context(), target, Unpartitioned, backup, Unpartitioned)
	require.NoError(t, err)
	instance.scoreAndSave(drawRounds(newRandom(11), 2, 3)...)
	target[Unpartitioned]["other/0123456789abcdef/key"] = []byte("x")

	_, err = CopyPartition(t.Context(), backup, Unpartitioned, target, Unpartitioned)
	require.NoError(t, err)
	backup[Unpartitioned]["other/0123456789abcdef/key"] = []byte("x")
	assert.Equal(t, backup, target)
}
