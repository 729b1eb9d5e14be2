package timeseries

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

func TestEvidenceChoosesTerms(t *testing.T) {
	const daily, weekly = "sin(1/24h)", "sin(1/168h)"
	weeklyWave := func(_ int, at time.Time) float64 { return 5 * math.Sin(2*math.Pi*at.Sub(monday).Hours()/168) }
	random, walk := newRandom(), 0.0
	for name, c := range map[string]struct {
		interval        time.Duration
		value           func(int, time.Time) float64
		present, absent []string
	}{
		"noise":      {time.Hour, func(int, time.Time) float64 { return 7 }, nil, []string{"trend", daily, "profile(24h)", "recent(1)"}},
		"trend":      {time.Hour, func(i int, _ time.Time) float64 { return 0.05 * float64(i) }, []string{"trend"}, []string{daily}},
		"daily":      {time.Hour, computeDailyWave, []string{daily}, []string{"trend", weekly, "profile(24h)"}},
		"weekly":     {time.Hour, func(i int, at time.Time) float64 { return computeDailyWave(i, at) + weeklyWave(i, at) }, []string{daily, weekly}, []string{"trend"}},
		"daily rows": {day, weeklyWave, []string{weekly}, []string{"trend", daily}},
		"sharp":      {time.Hour, func(i int, _ time.Time) float64 { return float64(i % 24 / 23 * 30) }, []string{"profile(24h)"}, []string{"trend"}},
		"hourly job": {time.Minute, func(i int, _ time.Time) float64 { return float64(i % 60 / 59 * 30) }, []string{"profile(1h)"}, []string{daily}},
		"monthly":    {year / 12, func(i int, _ time.Time) float64 { return float64(i % 12 / 11 * 30) }, []string{"profile(1y)"}, []string{"trend"}},
		"random walk": {time.Hour, func(int, time.Time) float64 {
			walk += 3 * random.NormFloat64()
			return walk
		}, []string{"recent(1)"}, []string{daily}},
	} {
		key := newTestKey(DefaultConfig())
		key.learn(generateRows(2000, c.interval, 1, c.value))
		terms := key.explain().Basis.Terms
		assert.Subset(t, terms, c.present, name)
		for _, term := range c.absent {
			assert.NotContains(t, terms, term, name)
		}
	}
}

func TestDetailAgreesWithPrediction(t *testing.T) {
	key, rows := newTestKey(DefaultConfig()), generateDailyWave(2000, testInterval)
	key.learn(rows[:20])
	for i := 20; i < len(rows); i++ {
		detail := key.explain()
		r := key.learn(rows[i : i+1])[0]
		chosen, probability, gamma := detail.Orders[r.Order], 0.0, 0.0
		for _, order := range detail.Orders {
			probability += order.Probability
			require.LessOrEqual(t, order.Probability, chosen.Probability)
		}
		for _, share := range detail.Determined {
			gamma += share
		}
		require.InDelta(t, 1, probability, 1e-9)
		require.InDelta(t, r.Gamma, gamma, 1e-9)
		require.InDelta(t, r.LogEvidence, chosen.LogEvidence, 1e-6)
	}
	detail := key.explain()
	assert.InDelta(t, 50, detail.Weights[0], 0.2)
	assert.InDelta(t, 10, detail.Weights[slices.Index(detail.Basis.Terms, "sin(1/24h)")], 0.3)
}

func TestForecastFollowsSeasonAndTrend(t *testing.T) {
	for _, slope := range []float64{0, 0.01} {
		truth := func(i int, at time.Time) float64 { return computeDailyWave(i, at) + slope*float64(i) }
		key := newTestKey(DefaultConfig())
		key.learn(generateRows(faultRow, testInterval, 1, truth))
		before, future := key.encode(t), generateRows(faultRow+8*dayRows, testInterval, 0, truth)[faultRow:]
		for _, step := range []int{0, 1, 12, 72, dayRows, 7 * dayRows} {
			r := key.predict(future[step])
			assert.InDelta(t, 0, r.residual, 1, "slope %v, step %d", slope, step)
			assert.InDelta(t, 1.3, r.scale, 0.5, "slope %v, step %d", slope, step)
		}
		assert.Equal(t, before, key.encode(t), "a forecast changes nothing")
	}
}

func TestCoverageAtEachHorizon(t *testing.T) {
	for _, persistence := range []float64{0, 0.9, 0.99, 1} {
		random, slowNoise := newRandom(), 0.0
		rows := generateRows(40000, time.Hour, 0.5, func(i int, at time.Time) float64 {
			slowNoise = persistence*slowNoise + random.NormFloat64()
			return 1e4 + computeDailyWave(i, at) + slowNoise
		})
		key, forecasts := newTestKey(DefaultConfig()), map[int]results{}
		key.learn(rows[:1000])
		key.acceptRows = 24
		for origin := 1000; origin < len(rows)-200; origin += 37 {
			for _, step := range []int{1, 3, 10, 24, 48, 168} {
				forecasts[step] = append(forecasts[step], key.predict(rows[origin+step-1]))
			}
			key.learn(rows[origin : origin+37])
		}
		for step, all := range forecasts {
			assert.InDelta(t, 0.95, all.coverage(), 0.035, "persistence %v, step %d", persistence, step)
		}
	}
}

func TestSkipEqualsRecursion(t *testing.T) {
	r := recursion{weights: vector{0.5, 0.2, -0.1, 0.3, 0, 0.1}, rates: vector{1, 0.125, 0.3, 0.02, 0.01, 0.001}}
	start := vector{3, 1, 2, -1, 0.5, 0}
	expected, cache := start, new(powerCache)
	for stepCount := range 300 {
		actual := start
		cache.skip(&r, &actual, stepCount)
		require.InDeltaSlice(t, expected[:], actual[:], 1e-9, stepCount)
		r.observe(&expected, r.predict(&expected))
	}
}

func TestEvidenceChoosesTransform(t *testing.T) {
	for kind, power := range map[model.TransformKind]float64{model.Identity: 0, model.SquareRoot: 0.5, model.Logarithm: 1} {
		random := newRandom()
		rows := generateRows(3000, time.Hour, 0, func(i int, at time.Time) float64 {
			mean := math.Pow(10, (computeDailyWave(i, at)-40)/20)
			return mean + 0.05*math.Pow(mean, power)*random.NormFloat64()
		})
		assert.Equal(t, kind, learnAll(rows)[len(rows)-1].Transform.Kind)

		config := DefaultConfig()
		config.AutoTransform, config.Transform = false, (kind+1)%transformCount
		assert.Equal(t, config.Transform, newTestKey(config).learn(rows[:21])[20].Transform.Kind)
	}
}

func TestInputs(t *testing.T) {
	random, rows := newRandom(), generateDailyWave(2000, time.Hour)
	for i := range rows {
		temperature, isHoliday := 15+8*random.NormFloat64(), float64(i/24%17/16)
		rows[i].X = []float64{temperature, random.NormFloat64(), isHoliday}
		rows[i].T += 2*math.Abs(temperature-15) - 30*isHoliday
	}
	key := newTestKey(DefaultConfig())
	key.acceptRows = 24
	assert.Less(t, key.learn(rows)[1000:].rmse(), 1.3)

	row := model.Row{X: []float64{15, 3, 1}, Time: rows[len(rows)-1].Time + int64(time.Hour)}
	key.predict(row)
	inputs := key.model.Explain(key.state, &row).Inputs
	assert.InDelta(t, 0, inputs[1].Contribution, 0.5)
	assert.InDelta(t, -27, inputs[2].Contribution, 5)
	assert.Greater(t, inputs[0].Gamma, inputs[1].Gamma)
	assert.EqualError(t, key.model.ValidateInputCount(key.state, 2, true), "has 2 inputs, expected the 3 of the key's earlier rows")
}

func TestConfiguredPeriods(t *testing.T) {
	rows := generateRows(3000, 20*time.Millisecond, 1, func(i int, _ time.Time) float64 { return 10 * math.Sin(2*math.Pi*float64(i)/25) })
	config := DefaultConfig()
	config.AutoPeriods = false
	assert.Greater(t, newTestKey(config).learn(rows)[2000:].baselineRMSE(), 5.0)
	config.Periods = []time.Duration{500 * time.Millisecond}
	assert.Less(t, newTestKey(config).learn(rows)[2000:].baselineRMSE(), 1.1)
}

func TestDaylightSavingTime(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	rows := generateRows(80*24, time.Hour, 1, func(i int, at time.Time) float64 { return 10 * computeDailyWave(i, at.In(zone)) })
	assert.Greater(t, learnAll(rows)[1000:].maxBaselineZScore(), 10.0)
	config := DefaultConfig()
	config.Zone = zone
	assert.Less(t, newTestKey(config).learn(rows)[1000:].maxBaselineZScore(), 5.0)
}

func TestWindows(t *testing.T) {
	for name, expected := range map[string]struct{ firstWarmRow, rowCount int }{
		"default": {20, 3000}, "sliding": {20, 600}, "sliding by time": {20, 2 * dayRows}, "tumbling": {600, 600},
		"tumbling by time": {dayRows, dayRows}, "decay": {100, 574}, "decay by time": {5, 415}, // half-life / ln 2
	} {
		config := DefaultConfig()
		config.Window = testWindows[name]
		key := newTestKey(config)
		all := key.learn(generateDailyWave(3000, testInterval))
		assert.Equal(t, expected.firstWarmRow, slices.IndexFunc(all, func(r result) bool { return r.isWarm }), name)
		assert.InDelta(t, expected.rowCount, key.model.RowCount(key.state), 2, name)
		assert.Less(t, all[2000:].rmse(), 1.15, name)
	}
}

func TestIrregularTimestamps(t *testing.T) {
	random := newRandom()
	for name, change := range map[string]func(rows []model.Row) []model.Row{
		"missing": func(rows []model.Row) []model.Row {
			return slices.DeleteFunc(rows, func(model.Row) bool { return random.Float64() < 0.6 })
		},
		"jitter": func(rows []model.Row) []model.Row {
			for i := range rows {
				rows[i].Time += random.Int64N(int64(time.Minute)) - int64(30*time.Second)
			}
			return rows
		},
		"repeated": func(rows []model.Row) []model.Row {
			for i := range rows {
				rows[i].Time = rows[i-i%3].Time
			}
			return rows
		},
		"late": func(rows []model.Row) []model.Row {
			for i := 200; i < len(rows); i += 1 + random.IntN(40) {
				late := i - random.IntN(150)
				rows[i], rows[late] = rows[late], rows[i]
			}
			return rows
		},
		"far off": func(rows []model.Row) []model.Row {
			rows[5].Time -= int64(30 * year)
			rows[1000].Time += int64(200 * year)
			return rows
		},
		"slower": func(rows []model.Row) []model.Row {
			return slices.DeleteFunc(rows, func(row model.Row) bool { return row.Time > rows[1000].Time && row.Time%int64(30*time.Minute) != 0 })
		},
		"faster": func(rows []model.Row) []model.Row {
			return slices.DeleteFunc(rows, func(row model.Row) bool {
				return row.Time < monday.Add(14*day).UnixNano() && row.Time%int64(time.Hour) != 0
			})
		},
	} {
		all := newTestKey(DefaultConfig()).learn(change(generateDailyWave(8000, testInterval)))
		assert.Less(t, all[len(all)-1000:].rmse(), 1.15, name)
		assert.InDelta(t, 0.95, all[len(all)-1000:].coverage(), 0.025, name)
		assert.Less(t, all[1010:].maxBaselineZScore(), 5.5, name)
	}
}

func TestPredictionsScaleWithUnit(t *testing.T) {
	rows := generateDailyWave(3500, testInterval)
	rows[2000].T += 30
	addToValues(rows[faultRow:], 5)
	expected := learnAll(rows)
	for _, unit := range []struct{ scale, offset float64 }{{1e-9, 0}, {1e90, 0}, {1, 1e9}, {-3, 7}} {
		scaled := slices.Clone(rows)
		for i := range scaled {
			scaled[i].T = scaled[i].T*unit.scale + unit.offset
		}
		for i, r := range learnAll(scaled) {
			require.InDelta(t, expected[i].residual, r.residual/unit.scale, 1e-3, "%v, row %d", unit, i)
			require.InDelta(t, expected[i].scale, r.scale/math.Abs(unit.scale), 1e-3, "%v, row %d", unit, i)
		}
	}
}

// generateExtremeRows alternates between regimes of extreme values and timestamps.
func generateExtremeRows(seed uint64, rowCount int) []model.Row {
	random, rows := newRandom(), make([]model.Row, rowCount)
	for range seed {
		random.Uint64()
	}
	var scale, offset float64
	var now, interval int64
	for i := range rows {
		if i == 0 || random.IntN(150) == 0 {
			sizes := []float64{0, 0, 1e-300, 1e-30, 1, 1, 1e9, 1e99}
			scale, offset = sizes[random.IntN(len(sizes))], sizes[random.IntN(len(sizes))]*float64(random.IntN(3)-1)
			interval = []int64{0, 1, 1e9, 3e11, 36e11, 864e11, -36e11, 1e17}[random.IntN(8)]
		}
		now += interval
		rows[i] = model.Row{Time: now, T: offset + scale*random.NormFloat64()}
		if random.IntN(200) == 0 {
			rows[i].Time, rows[i].T = int64(random.Uint64()), 1e100
		}
		for range seed % 3 {
			rows[i].X = append(rows[i].X, offset+scale*random.Float64())
		}
	}
	return rows
}

func TestExtremeRowsGiveFiniteResults(t *testing.T) {
	for name, policy := range testWindows {
		for seed := range uint64(12) {
			config := DefaultConfig()
			config.Window, config.KeepOutliers = policy, seed%5 == 4
			config.AutoTransform, config.Transform = seed%4 == 3, model.TransformKind(seed%4%3)
			key := newTestKey(config)
			key.acceptRows = 40
			for i, r := range key.learn(generateExtremeRows(seed, 2500)) {
				sum := r.Mean + r.Variance() + r.Baseline.Mean + r.Baseline.Scale + r.Gamma + r.Beta + r.LogEvidence + r.residual
				if r.isWarm && (sum-sum != 0 || !(r.Scale > 0 && r.Baseline.Scale > 0 && r.Alpha >= 0)) {
					require.Failf(t, "not finite", "%s, seed %d, row %d: %v", name, seed, i, r)
				}
			}
		}
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	rows, key := generateDailyWave(6000, testInterval), newTestKey(DefaultConfig())
	key.learn(rows[:4000])
	rows = rows[4000:]
	var prediction model.Prediction
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		for i := range rows[:500] {
			key.model.Predict(key.state, &rows[i], &prediction)
			key.model.Learn(key.state, &rows[i], model.Update{BaselineWeight: 1})
		}
		rows = rows[500:]
	}))
}

// BenchmarkKey reports the time per row and the live memory of keys with each number of rows.
func BenchmarkKey(b *testing.B) {
	for _, c := range []struct {
		interval time.Duration
		rowCount int
	}{{time.Minute, 10}, {time.Minute, 100}, {time.Hour, 1000}, {testInterval, 20000}, {time.Minute, 40000}} {
		b.Run(fmt.Sprint(c.interval, "×", c.rowCount), func(b *testing.B) {
			m, rows := New(DefaultConfig()), generateDailyWave(c.rowCount, c.interval)
			var states []model.State
			var prediction model.Prediction
			for b.Loop() {
				state := m.NewState()
				for i := range rows {
					m.Predict(state, &rows[i], &prediction)
					m.Learn(state, &rows[i], model.Update{BaselineWeight: 1})
				}
				states = append(states[:min(len(states), 100)], state)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*c.rowCount), "ns/row")
			withStates := measureLiveBytes()
			keyCount := len(states)
			clear(states)
			b.ReportMetric((withStates-measureLiveBytes())/float64(keyCount), "B/key")
			runtime.KeepAlive(rows)
		})
	}
}

func measureLiveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
