package detect

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

// forEachInterval runs a scenario on a daily sine with unit noise, sampled in several ways.
func forEachInterval(t *testing.T, n int, test func(t *testing.T, rows observations)) {
	for _, interval := range []time.Duration{time.Millisecond, 15 * time.Second, time.Minute, 5 * time.Minute, time.Hour, oneDay} {
		t.Run(interval.String(), func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, r *rand.Rand) { test(t, generateDailySine(r, n, interval)) })
		})
	}
}

// findAcceptedRow returns the row at which a change from startRow on has lasted the default
// `alerts.accept_after` and at least four rows, or len(rows).
func findAcceptedRow(rows observations, startRow int) int {
	row := startRow + 3
	for row < len(rows) && rows[row].Time-rows[startRow].Time < int64(DefaultAcceptDuration) {
		row++
	}
	return row
}

func TestNormalRowsRaiseNoAlerts(t *testing.T) {
	forEachInterval(t, totalRowCount, func(t *testing.T, rows observations) {
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.LessOrEqual(t, len(out.findAlerts(0, totalRowCount)), 1, out.findAlerts(0, totalRowCount))
		assert.Less(t, out[eventRow:].computeRMSE(), 1.1)
		assert.InDelta(t, 0.05, out.computePValueRate(0.05), 0.012)
		assert.Less(t, out.computePValueRate(0.001), 0.0025)
	})
}

func TestSmallSpikeAfterLargeOne(t *testing.T) {
	forEachInterval(t, 3200, func(t *testing.T, rows observations) {
		rows[eventRow].T += 50
		rows[eventRow+2].T = annotateAll(newTimeSeriesConfig(), rows[:eventRow+3])[eventRow+2].Expected + 12
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.Equal(t, []int{eventRow, eventRow + 2}, out.findAnomalies(eventRow, eventRow+100))
		assert.Equal(t, []int{eventRow}, out.findAlerts(eventRow, eventRow+100))
		_, last := out.findResolution(eventRow)
		assert.Equal(t, "spike", last.Reason)
	})
}

func TestLevelShift(t *testing.T) {
	forEachInterval(t, totalRowCount, func(t *testing.T, rows observations) {
		rows[eventRow:].add(100)
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.True(t, out[eventRow].Alert)
		assert.LessOrEqual(t, len(out.findAlerts(eventRow, totalRowCount)), 2, out.findAlerts(eventRow, totalRowCount))
		end, last := out.findResolution(eventRow)
		assert.Equal(t, "shift", out[min(eventRow+20, findAcceptedRow(rows, eventRow))].Reason)
		if acceptedRow := findAcceptedRow(rows, eventRow); end >= 0 || acceptedRow < len(rows) {
			assert.Equal(t, []any{acceptedRow, "accepted"}, []any{end, last.Resolution})
		}
		assert.Less(t, out[eventRow+5:eventRow+300].computeRMSE(), 2.0, "the forecast follows")
	})
}

func TestSmallShiftAWeekAfterALargeOne(t *testing.T) {
	for _, interval := range []time.Duration{time.Minute, 5 * time.Minute, time.Hour} {
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			second := eventRow + int(7*oneDay/interval)
			rows := generateDailySine(r, second+50, interval)
			rows[eventRow:].add(100)
			rows[second:].add(6)
			out := annotateAll(newTimeSeriesConfig(), rows)
			assert.True(t, out[eventRow].Alert)
			assert.NotEmpty(t, out.findAlerts(second, second+50), interval)
		})
	}
}

func TestTemporaryShiftDoesNotMaskALaterOne(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		rows := generateDailySine(r, 5400, 5*time.Minute)
		rows[eventRow : eventRow+200].add(100)
		rows[5300:].add(6)
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.LessOrEqual(t, len(out.findAlerts(eventRow, eventRow+dayRowCount)), 2)
		assert.LessOrEqual(t, len(out.findAlerts(eventRow+dayRowCount, 5300)), 1)
		assert.NotEmpty(t, out.findAlerts(5300, 5320))
	})
}

func TestOfficeHours(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		const holiday = 12
		rows := generateSeries(13*dayRowCount, 5*time.Minute, func(i int, timestamp time.Time) float64 {
			if timestamp.Hour() >= 9 && timestamp.Hour() < 18 && i/dayRowCount != holiday {
				return 80 + 3*r.NormFloat64()
			}
			return 20 + r.NormFloat64()
		})
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.Empty(t, out.findAlerts(7*dayRowCount, holiday*dayRowCount))
		assert.NotEmpty(t, out.findAlerts(holiday*dayRowCount+9*12, holiday*dayRowCount+11*12), "a holiday is an anomaly")
	})
}

func TestPermanentlyStuckValueIsAccepted(t *testing.T) {
	rows := generateDailySine(rand.New(rand.NewPCG(1, 1)), 7000, 5*time.Minute)
	for i := range rows[1000:] {
		rows[1000+i].T = 47
	}
	out := annotateAll(newTimeSeriesConfig(), rows)
	assert.Len(t, out.findAlerts(0, len(rows)), 1)
	end, last := out.findResolution(1000)
	assert.Equal(t, []string{"stuck", "accepted"}, []string{last.Reason, last.Resolution})
	assert.InDelta(t, findAcceptedRow(rows, 1000), end, 30, "it counts from the row that is known to be stuck")
}

func TestGapBeforeASeasonIsKnown(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		rows := slices.Delete(generateDailySine(r, 8000, 10*time.Second), eventRow, eventRow+4320)
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.Empty(t, out.findAlerts(0, len(rows)))
	})
}

func TestEarlyShiftDoesNotMaskALaterOne(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		rows := generateDailySine(r, 3000, 5*time.Minute)
		rows[500:].add(-100)
		rows[2500:].add(6)
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.True(t, out[500].Alert)
		assert.Len(t, out.findAlerts(2500, 2550), 1)
	})
}

func TestSpikeADayAfterAHugeOne(t *testing.T) {
	forEachInterval(t, 3500, func(t *testing.T, rows observations) {
		rows[eventRow].T += 1000
		rows[eventRow+dayRowCount].T += 20
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.Equal(t, []int{eventRow, eventRow + dayRowCount}, out.findAlerts(eventRow, eventRow+dayRowCount+50))
		assert.Less(t, out[eventRow+1:eventRow+dayRowCount].computeRMSE(), 1.3)
	})
}

func TestOutlierAmongTheFirstRows(t *testing.T) {
	for _, outlierRow := range []int{0, 1, 10, 17, 19, 20, 25, 100} {
		rows := generateDailySine(rand.New(rand.NewPCG(1, uint64(outlierRow))), 1000, 5*time.Minute)
		rows[outlierRow].T = 1e9
		rows[900].T += 15
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.True(t, out[900].Alert, outlierRow)
		assert.Less(t, out[600:900].computeRMSE(), 1.3, outlierRow)
	}
}

func TestStuckValue(t *testing.T) {
	forEachInterval(t, 4000, func(t *testing.T, rows observations) {
		const releaseRow = eventRow + 600
		for i := eventRow; i < releaseRow; i++ {
			rows[i].T = rows[eventRow-1].T
		}
		out := annotateAll(newTimeSeriesConfig(), rows)
		alerts := out.findAlerts(eventRow, releaseRow)
		require.Len(t, alerts, 1)
		assert.Less(t, alerts[0], eventRow+40)
		lastOpenRow := max(min(releaseRow, findAcceptedRow(rows, eventRow))-1, alerts[0])
		assert.Equal(t, out[alerts[0]].Episode, out[lastOpenRow].Episode, "it is not resolved while it is stuck")
		assert.Equal(t, "stuck", out[lastOpenRow].Reason)
	})
}

func TestBurstOfNoise(t *testing.T) {
	for _, size := range []float64{4, 20} {
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			rows := generateDailySine(r, totalRowCount, 5*time.Minute)
			for i := eventRow; i < totalRowCount; i++ {
				rows[i].T += size * r.NormFloat64()
			}
			out := annotateAll(newTimeSeriesConfig(), rows)
			assert.NotEmpty(t, out.findAlerts(eventRow, eventRow+30))
			assert.NotEmpty(t, out.findRows(eventRow, eventRow+100, func(a *Annotation) bool { return a.Reason == "noise" }))
			assert.LessOrEqual(t, len(out.findAlerts(eventRow, totalRowCount)), 3, "it becomes normal: %v", out.findAlerts(eventRow, totalRowCount))
		})
	}
}

func TestNightlyJob(t *testing.T) {
	for _, interval := range []time.Duration{15 * time.Second, 5 * time.Minute, time.Hour} {
		rowsPerDay := int(oneDay / interval)
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			rows := generateDailySine(r, 17*rowsPerDay, interval)
			for i := rowsPerDay / 8; i < len(rows); i += rowsPerDay {
				rows[i].T += 30
			}
			noon := 16*rowsPerDay + rowsPerDay/2
			rows[noon].T += 30
			out := annotateAll(newTimeSeriesConfig(), rows)
			for i := 7*rowsPerDay + rowsPerDay/8; i < len(rows); i += rowsPerDay {
				assert.Empty(t, out.findAlerts(i, i+6), interval)
			}
			assert.True(t, out[noon].Alert, "the same at another time is an anomaly, at %v", interval)
		})
	}
}

func TestWeeklyJob(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		rows := generateDailySine(r, 35*dayRowCount, 5*time.Minute)
		for i := 1000; i < len(rows); i += 7 * dayRowCount {
			rows[i : i+3].add(40)
		}
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.True(t, out[1000].Alert)
		for i := 1000 + 14*dayRowCount; i < len(rows); i += 7 * dayRowCount {
			assert.Empty(t, out.findAlerts(i, i+12))
		}
	})
}

func TestLowWeekends(t *testing.T) {
	for _, interval := range []time.Duration{5 * time.Minute, 30 * time.Minute, time.Hour, oneDay} {
		week := int(7 * oneDay / interval)
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			rows := generateSeries(8*week, interval, func(_ int, timestamp time.Time) float64 {
				if day := timestamp.Weekday(); day == time.Saturday || day == time.Sunday {
					return computeDailySine(timestamp) - 20 + r.NormFloat64()
				}
				return computeDailySine(timestamp) + r.NormFloat64()
			})
			assert.LessOrEqual(t, len(annotateAll(newTimeSeriesConfig(), rows).findAlerts(3*week, len(rows))), 1, interval)
		})
	}
}

func TestGap(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		rows := slices.Delete(generateDailySine(r, totalRowCount, 5*time.Minute), eventRow, eventRow+7*dayRowCount/2)
		out := annotateAll(newTimeSeriesConfig(), rows)
		assert.Empty(t, out.findAlerts(eventRow, eventRow+100))
		assert.Less(t, out[eventRow:eventRow+50].computeRMSE(), 1.4)

		rows[eventRow].T += 30
		assert.True(t, annotateAll(newTimeSeriesConfig(), rows)[eventRow].Alert, "a fault after a gap alerts")
	})
}

func TestGapInARandomWalk(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		level := 0.0
		rows := generateSeries(totalRowCount, 5*time.Minute, func(int, time.Time) float64 { level += r.NormFloat64(); return level })
		out := annotateAll(newTimeSeriesConfig(), slices.Delete(rows, eventRow, eventRow+dayRowCount))
		assert.Empty(t, out.findAlerts(eventRow, eventRow+10))
		assert.Less(t, out[eventRow+2:eventRow+100].computeRMSE(), 1.4)
	})
}

func TestSparseCounts(t *testing.T) {
	for _, mean := range []float64{0.01, 0.05, 0.3, 3} {
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			counts := distuv.Poisson{Lambda: mean, Src: r}
			rows := generateSeries(totalRowCount+1, 5*time.Minute, func(int, time.Time) float64 { return counts.Rand() })
			rows[totalRowCount].T = 30
			out := annotateAll(newTimeSeriesConfig(), rows)
			assert.LessOrEqual(t, len(out.findAlerts(0, totalRowCount)), 2, "mean %v: %v", mean, out.findAlerts(0, totalRowCount))
			assert.True(t, out[totalRowCount].Anomaly)
		})
	}
}

func TestConstantSeries(t *testing.T) {
	for _, row := range []int{30, eventRow} {
		for value, alerts := range map[float64][]int{20: nil, 20.1: nil, 35: {row}} {
			rows := generateSeries(row+500, 5*time.Minute, func(int, time.Time) float64 { return 20 })
			rows[row].T = value
			assert.Equal(t, alerts, annotateAll(newTimeSeriesConfig(), rows).findAlerts(0, len(rows)), "one row of %v", value)
			rows[row+1:].add(value - 20)
			assert.Equal(t, alerts, annotateAll(newTimeSeriesConfig(), rows).findAlerts(0, len(rows)), "%v from then on", value)
		}
	}
}

func TestNoiselessSeriesRaiseNoAlerts(t *testing.T) {
	for name, value := range map[string]func(int, time.Time) float64{
		"zero":     func(int, time.Time) float64 { return 0 },
		"counter":  func(i int, _ time.Time) float64 { return 7 * float64(i) },
		"sine":     func(_ int, timestamp time.Time) float64 { return computeDailySine(timestamp) },
		"toggle":   func(i int, _ time.Time) float64 { return float64(i % 2) },
		"sawtooth": func(i int, _ time.Time) float64 { return float64(i % 17) },
	} {
		assert.Empty(t, annotateAll(newTimeSeriesConfig(), generateSeries(3*totalRowCount, 5*time.Minute, value)).findAlerts(0, 3*totalRowCount), name)
	}
}

func TestHeavyTailsRarelyAlert(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		noise := distuv.StudentsT{Sigma: 1, Nu: 3, Src: r}
		out := annotateAll(newTimeSeriesConfig(), generateSeries(2*totalRowCount, 5*time.Minute, func(_ int, timestamp time.Time) float64 { return computeDailySine(timestamp) + noise.Rand() }))
		assert.LessOrEqual(t, len(out.findAlerts(0, len(out))), 15)
		assert.InDelta(t, 0.05, out.computePValueRate(0.05), 0.01)
		assert.Less(t, out.computePValueRate(0.001), 0.0022)
	})
}

func TestIrregularTimestamps(t *testing.T) {
	for name, perturb := range map[string]func(r *rand.Rand, rows observations) observations{
		"irregular": func(r *rand.Rand, rows observations) observations {
			return slices.DeleteFunc(rows, func(Observation) bool { return r.Float64() < 0.6 })
		},
		"repeated": func(_ *rand.Rand, rows observations) observations {
			for i := range rows {
				rows[i].Time = rows[i-i%3].Time
			}
			return rows
		},
		"late": func(r *rand.Rand, rows observations) observations {
			for i := 200; i < len(rows); i += 1 + r.IntN(40) {
				late := rows[i-r.IntN(150)]
				late.T = computeDailySine(time.Unix(0, late.Time).UTC()) + r.NormFloat64()
				rows[i] = late
			}
			return rows
		},
		"a clock that is wrong once": func(_ *rand.Rand, rows observations) observations {
			rows[5].Time -= int64(365 * 30 * oneDay)
			rows[1000].Time += int64(365 * 200 * oneDay)
			return rows
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, r *rand.Rand) {
				rows := perturb(r, generateDailySine(r, totalRowCount, 5*time.Minute))
				last := len(rows) - 1
				rows[last].T += 15
				out := annotateAll(newTimeSeriesConfig(), rows)
				assert.LessOrEqual(t, len(out.findAlerts(0, last)), 1, out.findAlerts(0, last))
				assert.True(t, out[last].Anomaly)
				assert.Less(t, out[last-500:last].computeRMSE(), 1.15)
			})
		})
	}
}

func TestDaylightSaving(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	for _, change := range []time.Time{time.Date(2024, 3, 10, 7, 0, 0, 0, time.UTC), time.Date(2024, 11, 3, 6, 0, 0, 0, time.UTC)} {
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			offset := change.Sub(monday) - eventRow*5*time.Minute
			rows := generateSeries(4000, 5*time.Minute, func(_ int, timestamp time.Time) float64 {
				return 10*computeDailySine(timestamp.Add(offset).In(zone)) + r.NormFloat64()
			})
			for i := range rows {
				rows[i].Time += int64(offset)
			}
			config := newTimeSeriesConfig()
			assert.NotEmpty(t, annotateAll(config, rows).findAlerts(eventRow, 4000), "in UTC the change is a fault")
			config.Series.Zone = zone
			assert.Empty(t, annotateAll(config, rows).findAlerts(eventRow, eventRow+dayRowCount))
		})
	}
}

func TestScoresDoNotDependOnTheUnit(t *testing.T) {
	rows := generateDailySine(rand.New(rand.NewPCG(1, 1)), 3500, 5*time.Minute)
	rows[2000].T += 30
	rows[eventRow:].add(5)
	expected := annotateAll(newTimeSeriesConfig(), rows)
	for _, unit := range []struct{ scale, offset float64 }{{1e-9, 0}, {1e90, 0}, {-3, 0}} {
		scaled := slices.Clone(rows)
		for i := range scaled {
			scaled[i].T = scaled[i].T*unit.scale + unit.offset
		}
		got := annotateAll(newTimeSeriesConfig(), scaled)
		assert.Equal(t, expected.findAlerts(0, len(rows)), got.findAlerts(0, len(rows)), unit)
		differing := 0
		for i := range expected {
			if expected[i].Order != got[i].Order || math.Abs(expected[i].PValue-got[i].PValue) > 1e-3 || math.Abs(expected[i].Score-got[i].Score) > 1e-3 {
				differing++
			}
		}
		assert.Zero(t, differing, unit)
	}
}
