package timeseries

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
)

func TestRestoredKeyContinuesExactly(t *testing.T) {
	ordinary := generateDailyWave(2500, time.Minute)
	addToValues(ordinary[1700:1900], 50)
	for name, policy := range testWindows {
		for _, rows := range [][]model.Row{ordinary, generateExtremeRows(1, 1500)} {
			config := DefaultConfig()
			config.Window = policy
			original, restored := newTestKey(config), newTestKey(config)
			original.acceptRows, restored.acceptRows = 100, 100
			for chunk := range slices.Chunk(rows, 13) {
				data := restored.encode(t)
				require.LessOrEqual(t, len(data), restored.model.MaxSnapshotBytes(len(rows[0].X)))
				restored.model = New(config)
				require.NoError(t, restored.restore(data), name)
				require.Equal(t, original.learn(chunk), restored.learn(chunk), name)
			}
		}
	}
}

func TestCorruptSnapshotIsRefusedOrRuns(t *testing.T) {
	rows, key, random := generateDailyWave(260, time.Hour), newTestKey(DefaultConfig()), newRandom()
	key.learn(rows[:230])
	data, refusedCount := key.encode(t), 0
	for i := range data {
		corrupt := slices.Clone(data)
		corrupt[i] ^= byte(1 + random.IntN(255))
		if key.restore(corrupt) != nil {
			refusedCount++
			continue
		}
		require.NotPanics(t, func() {
			key.learn(rows[230:])
			key.explain()
		}, "byte %d", i)
	}
	assert.Positive(t, refusedCount)
}

func TestConfigSnapshot(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	for _, config := range []Config{
		DefaultConfig(),
		{Periods: []time.Duration{time.Hour}, Zone: zone, Transform: model.Logarithm, Window: testWindows["sliding"], KeepOutliers: true},
	} {
		restored, err := config.Snapshot().Restore()
		require.NoError(t, err)
		assert.Equal(t, config, restored)
	}
	_, err = (&ConfigSnapshot{Periods: []time.Duration{0}}).Restore()
	assert.Error(t, err)
}

// migrate moves the key to another config, through a snapshot under it.
func (k *testKey) migrate(t *testing.T, config Config) {
	saved := k.model
	k.model = New(config)
	require.True(t, k.model.Migrate(k.state, saved))
	require.NoError(t, k.restore(k.encode(t)))
}

func TestMigrationKeepsSeasons(t *testing.T) {
	zone, err := time.LoadLocation("Asia/Kolkata")
	require.NoError(t, err)
	sharp := generateRows(4000, testInterval, 1, func(i int, at time.Time) float64 { return computeDailyWave(i, at) + float64(i%dayRows/250*30) })
	for name, change := range map[string]func(*Config){
		"zone":         func(c *Config) { c.Zone = zone },
		"fewer":        func(c *Config) { c.AutoPeriods, c.Periods = false, []time.Duration{day} },
		"more":         func(c *Config) { c.AutoPeriods, c.Periods = false, []time.Duration{day, week, 30 * day} },
		"shorter":      func(c *Config) { c.AutoPeriods, c.Periods = false, []time.Duration{time.Hour, day} },
		"transform":    func(c *Config) { c.AutoTransform, c.Transform = false, model.Logarithm },
		"keep outlier": func(c *Config) { c.KeepOutliers = true },
	} {
		for _, rows := range [][]model.Row{generateDailyWave(4000, testInterval), sharp} {
			key, config := newTestKey(DefaultConfig()), DefaultConfig()
			key.learn(rows[:faultRow])
			change(&config)
			key.migrate(t, config)
			all := key.learn(rows[faultRow:])
			assert.True(t, all[0].isWarm, name)
			assert.Less(t, all[:dayRows].baselineRMSE(), 1.4, name)
			assert.Less(t, all.rmse(), 1.25, name)
		}
	}
}

func TestMigrationBetweenWindows(t *testing.T) {
	rows := generateDailyWave(2000, testInterval)
	for fromName, from := range testWindows {
		for toName, to := range testWindows {
			config := DefaultConfig()
			config.Window = from
			key := newTestKey(config)
			key.learn(rows[:1300])
			config.Window = to
			key.migrate(t, config)
			all := key.learn(rows[1300:])
			assert.False(t, slices.ContainsFunc(all, func(r result) bool { return !r.isWarm }), "%s to %s", fromName, toName)
			assert.Less(t, all.rmse(), 1.25, "%s to %s", fromName, toName)
		}
	}
}

func TestMigrationFromRegressionIsRefused(t *testing.T) {
	saved := new(regression.Engine)
	assert.False(t, New(DefaultConfig()).Migrate(saved.NewState(), saved))
}

func TestSeededKeyPredictsAtOnce(t *testing.T) {
	weekendDrop := func(at time.Time) float64 {
		if isWeekend(at) {
			return -20
		}
		return 8
	}
	rows := generateRows(8*dayRows, testInterval, 1, func(i int, at time.Time) float64 { return computeDailyWave(i, at) + weekendDrop(at) })
	for name, policy := range testWindows {
		config := DefaultConfig()
		config.Window = policy
		key := newTestKey(config)
		key.state = key.model.NewSeededState(&Seed{
			RowCount: 5000, LastTime: rows[0].Time, Interval: 300, Age: 5000 * 300, Level: 50, LastValue: rows[0].T,
			NoiseVariance: 1, BaselineVariance: 1, Periods: []time.Duration{day, week},
			Shape: func(wallTime int64, period time.Duration) float64 {
				at := time.Unix(0, wallTime).UTC().Round(time.Second)
				return map[time.Duration]float64{day: computeDailyWave(0, at) - 50, week: computeDailyWave(0, at) - 50 + weekendDrop(at)}[period]
			},
		})
		require.NoError(t, key.restore(key.encode(t)))
		all := key.learn(rows[1:])
		assert.True(t, all[0].isWarm, name)
		assert.Less(t, all[:dayRows].baselineRMSE(), 1.2, name)
		if name == "default" {
			assert.Less(t, all.baselineRMSE(), 1.2, "the weekend is known")
		}
	}
}
