package timeseries

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"
)

var testIntervals = []time.Duration{time.Millisecond, 15 * time.Second, time.Minute, testInterval, time.Hour, day}

func TestStationarySeriesAtEachInterval(t *testing.T) {
	for _, interval := range testIntervals {
		all := learnAll(generateDailyWave(14000, interval))
		assert.Less(t, all[faultRow:].rmse(), 1.08, interval)
		assert.InDelta(t, 0.95, all[faultRow:].coverage(), 0.012, interval)
		assert.Less(t, all[100:].maxBaselineZScore(), 5.5, interval)
		assert.Less(t, all[13000:].meanBaselineScale(), 1.6, interval)
	}
}

func TestFaultLeavesNoTrace(t *testing.T) {
	control := learnAll(generateDailyWave(5400, testInterval))
	for _, value := range []float64{0, -1, 200, math.MaxInt32, 1e100, -1e100} {
		for _, length := range []int{1, 2, 3, 12, 250} {
			t.Run(fmt.Sprint(value, "×", length), func(t *testing.T) {
				rows, end := generateDailyWave(len(control), testInterval), faultRow+length
				setValues(rows[faultRow:end], value)
				all := learnAll(rows)
				assert.InDelta(t, control[end].baselineResidual, all[end].baselineResidual, 0.5)
				assert.Less(t, all[end+1:end+20].rmse(), 1.6, "the prediction returns at once")
				assert.InEpsilon(t, control[end+1:].rmse(), all[end+1:].rmse(), 0.03)
				assert.InEpsilon(t, control[end+1:].baselineRMSE(), all[end+1:].baselineRMSE(), 0.03)
				assert.InEpsilon(t, control[end+1:end+50].meanScale(), all[end+1:end+50].meanScale(), 0.15)
				assert.InEpsilon(t, control[end+1:end+50].meanBaselineScale(), all[end+1:end+50].meanBaselineScale(), 0.15)
			})
		}
	}
}

func TestAcceptedOutageLeavesNoTrace(t *testing.T) {
	for _, value := range []float64{0, math.MaxInt32} {
		for _, dayCount := range []int{2, 4} {
			rows, start := generateDailyWave(36*dayRows, testInterval), 22*dayRows+100
			end := start + dayCount*dayRows
			setValues(rows[start:end], value)
			all := learnAll(rows)
			assert.Less(t, all[end+10:].rmse(), 1.2, "%g for %d days", value, dayCount)
			assert.Less(t, all[end+10:].baselineRMSE(), 1.5, "%g for %d days", value, dayCount)
			assert.Less(t, all[end+10:].meanBaselineScale(), 1.6, "%g for %d days", value, dayCount)
		}
	}
}

func TestLevelShiftMovesBaselineOnlyWhenAccepted(t *testing.T) {
	for _, interval := range testIntervals[2:] {
		rows, key := generateDailyWave(8000, interval), newTestKey(DefaultConfig())
		addToValues(rows[5000:], 100)
		key.learn(rows[:5000])
		fault := key.learn(rows[5000:5200])
		assert.Less(t, fault[3:].rmse(), 1.5, interval)
		assert.InDelta(t, 100, fault.baselineRMSE(), 1.5, interval)
		key.model.AcceptChange(key.state)
		accepted := key.learn(rows[5200:])
		assert.Less(t, accepted.baselineRMSE(), 1.3, interval)
		assert.Less(t, accepted.meanBaselineScale(), 1.5, interval)
	}
}

func TestLastingChangesAreLearned(t *testing.T) {
	for name, change := range map[string]func(i int, at time.Time) float64{
		"new shape": func(i int, at time.Time) float64 { return 3 * computeDailyWave(i, at.Add(7*time.Hour)) },
		"no season": func(int, time.Time) float64 { return 47 },
		"new unit":  func(i int, at time.Time) float64 { return 1e6 + computeDailyWave(i, at) },
		"new trend": func(i int, at time.Time) float64 { return computeDailyWave(i, at) + 0.05*float64(i-faultRow) },
	} {
		all := learnAll(generateRows(10000, testInterval, 1, func(i int, at time.Time) float64 {
			if i < faultRow {
				return computeDailyWave(i, at)
			}
			return change(i, at)
		}))
		assert.Less(t, all[faultRow+3*dayRows:].rmse(), 1.6, name)
		assert.Less(t, all[faultRow+7*dayRows:].maxBaselineZScore(), 5.5, name)
		assert.Less(t, all[9000:].meanBaselineScale(), 10.0, name)
	}
}

func TestLastingNoiseIncreaseIsLearned(t *testing.T) {
	for _, scale := range []float64{4, 20, 1e6} {
		rows, random := generateDailyWave(6000, testInterval), newRandom()
		for i := range rows[faultRow:] {
			rows[faultRow+i].T += scale * random.NormFloat64()
		}
		all := learnAll(rows)
		assert.InDelta(t, 0.95, all[faultRow+2*dayRows:].coverage(), 0.05, scale)
		assert.Less(t, all[faultRow+2*dayRows:].maxBaselineZScore(), 6.0, scale)
	}
}

func TestOutlierAmongFirstRows(t *testing.T) {
	for _, index := range []int{0, 1, 10, 17, 19, 20, 25, 100} {
		rows := generateDailyWave(1000, testInterval)
		rows[index].T = 1e9
		all := learnAll(rows)
		assert.Less(t, all[600:].rmse(), 1.2, index)
		assert.Less(t, all[600:].meanBaselineScale(), 2.0, index)
	}
}

func TestBadStartRecoversWithoutAcceptChange(t *testing.T) {
	for _, value := range []float64{0, 1e9} {
		for _, length := range []int{12, 100} {
			rows := generateDailyWave(2000, testInterval)
			setValues(rows[:length], value)
			all := newTestKey(DefaultConfig()).learn(rows)
			assert.Less(t, all[1200:].baselineRMSE(), 1.5, "%d rows of %g", length, value)
			assert.Less(t, all[1200:].meanBaselineScale(), 2.0, "%d rows of %g", length, value)
		}
	}
}

func TestRecurringJobEntersBaseline(t *testing.T) {
	for name, c := range map[string]struct{ period, firstRow, repetitionCount int }{
		"nightly":     {dayRows, 24, 4},
		"new nightly": {dayRows, 22*dayRows + 24, 3},
		"weekly":      {7 * dayRows, 1000, 2},
	} {
		for _, size := range []float64{30, 1000} {
			rows := generateDailyWave(36*dayRows, testInterval)
			for i := c.firstRow; i < len(rows)-c.period; i += c.period {
				addToValues(rows[i:i+3], size)
			}
			all := learnAll(rows)
			skipped := c.firstRow + (len(rows)-c.firstRow-1)/c.period*c.period
			assert.Less(t, all[c.firstRow+c.repetitionCount*c.period:skipped].maxBaselineZScore(), 5+size/200, "%s of %g", name, size)
			assert.Less(t, all[skipped].baselineZScore, -10.0, "%s of %g is skipped", name, size)
		}
	}
}

func TestUnrelatedFaultsStayOutOfBaseline(t *testing.T) {
	rows := generateDailyWave(42*24, time.Hour)
	starts := []int{340, 445, 530, 650, 720, 841}
	for _, start := range starts {
		setValues(rows[start:start+10], 2000)
	}
	all := learnAll(rows)
	for _, start := range starts {
		assert.Greater(t, all[start].baselineZScore, 50.0)
		assert.Less(t, all[start+10:start+70].baselineRMSE(), 1.4)
	}
}

func TestWeekdayShapes(t *testing.T) {
	for name, value := range map[string]func(int, time.Time) float64{
		"low weekends": func(i int, at time.Time) float64 {
			if isWeekend(at) {
				return computeDailyWave(i, at) - 20
			}
			return computeDailyWave(i, at)
		},
		"office hours": func(_ int, at time.Time) float64 {
			if !isWeekend(at) && (at.Hour() >= 9 && at.Hour() < 18 || at.Hour() == 0) {
				return 80
			}
			return 20
		},
	} {
		for _, interval := range testIntervals[2:] {
			weekRows := int(week / interval)
			all := learnAll(generateRows(max(5*weekRows, 140), interval, 1, value))
			assert.Less(t, all[4*weekRows:].maxBaselineZScore(), 5.5, "%s every %v", name, interval)
			assert.Less(t, all[len(all)-max(weekRows, 70):].baselineRMSE(), 2.5, "%s every %v", name, interval)
		}
	}
}

func TestSteepRamp(t *testing.T) {
	rows := generateRows(4000, testInterval, 1, func(i int, _ time.Time) float64 { return 2 * float64(i) })
	addToValues(rows[faultRow:faultRow+100], -1000)
	all := learnAll(rows)
	assert.Less(t, all[100:faultRow].baselineRMSE(), 1.2)
	assert.Less(t, all[faultRow+100:].baselineRMSE(), 1.2)
}

func TestSlowLeakLeavesBaseline(t *testing.T) {
	random, slowNoise := newRandom(), 0.0
	all := newTestKey(DefaultConfig()).learn(generateRows(16*dayRows, testInterval, 0, func(i int, _ time.Time) float64 {
		slowNoise = 0.9*slowNoise + 2*random.NormFloat64()
		return 500 + slowNoise + float64(max(i-14*dayRows, 0))/6
	}))
	assert.Less(t, all[100:14*dayRows].maxBaselineZScore(), 5.0)
	assert.Greater(t, all[len(all)-1].baselineZScore, 10.0)
}

func TestNoiseDependsOnTimeOfDay(t *testing.T) {
	random := newRandom()
	rows := generateRows(22*dayRows, testInterval, 0, func(i int, at time.Time) float64 {
		return distuv.Poisson{Lambda: 40 * math.Pow(50, (computeDailyWave(i, at)-40)/20), Src: random}.Rand()
	})
	trough := 21*dayRows + 18*12
	rows[trough].T = 0
	all := learnAll(rows)
	assert.Less(t, all[trough].baselineZScore, -6.0)
	assert.InDelta(t, 0.95, all[faultRow:].coverage(), 0.015)
}

func TestSparseCountsHaveAScale(t *testing.T) {
	for _, mean := range []float64{0.01, 0.05, 0.3} {
		counts := distuv.Poisson{Lambda: mean, Src: newRandom()}
		all := learnAll(generateRows(5000, testInterval, 0, func(int, time.Time) float64 { return counts.Rand() }))
		assert.InEpsilon(t, math.Sqrt(mean), all[1000:].meanScale(), 0.4, mean)
		assert.InEpsilon(t, math.Sqrt(mean), all[1000:].meanBaselineScale(), 0.4, mean)
	}
}

func TestGap(t *testing.T) {
	all := learnAll(slices.Delete(generateDailyWave(5000, testInterval), faultRow, faultRow+7*dayRows/2))
	assert.Less(t, all[faultRow:faultRow+50].rmse(), 1.3)
	assert.Less(t, all[faultRow].scale, 1.6)

	random, level := newRandom(), 0.0
	rows := generateRows(5000, testInterval, 0, func(int, time.Time) float64 {
		level += random.NormFloat64()
		return level
	})
	all = learnAll(slices.Delete(rows, faultRow, faultRow+dayRows))
	assert.InEpsilon(t, math.Sqrt(dayRows), all[faultRow].scale, 0.5)
	assert.Less(t, all[faultRow+1:faultRow+100].rmse(), 1.3)
}

func TestGapBeforeSeasonIsKnown(t *testing.T) {
	all := learnAll(slices.Delete(generateDailyWave(9000, 10*time.Second), faultRow, faultRow+4320))
	assert.Less(t, all[faultRow+5:].rmse(), 1.2)
	assert.Less(t, all[faultRow:].maxBaselineZScore(), 10.0)
}
