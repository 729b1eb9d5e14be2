package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

func TestCoverageIsMeasuredFromPValues(t *testing.T) {
	c := collectRows(t, identityModel, false, 1000, func(i int) testRow { return testRow{x: float64(i), t: float64(i)} })
	page := renderPage(t, c, identityModel, "power")
	assert.Contains(t, page, "The 50% interval covered 50.0% of rows, the 95% interval 95.0% and the 99.9% interval 100.00%.")
	assert.Contains(t, page, "Order 1 is selected, with probability 90%.")
	assert.Contains(t, page, "power, lines 2 to 1,001")
}

func TestEpisodesAreListedByCost(t *testing.T) {
	c := collectRows(t, identityModel, true, 1000, func(i int) testRow {
		switch {
		case i == 100:
			return testRow{key: "a", x: 1000, t: 6000, score: 50}
		case 200 <= i && i < 464:
			return testRow{key: "a", x: 1000, t: 1e-101, score: 3}
		case i >= 997:
			return testRow{key: "b", x: 0.5, t: 0.25, score: 2}
		}
		return testRow{key: "a", x: float64(2 * i), t: float64(2 * i)}
	})
	assert.Equal(t, []string{
		"a|2024-01-02 09:20:00|202|1 d 20 h|spike|recovered|0|1,000|3.00|−264,000",
		"a|2024-01-01 16:40:00|102|1 row|spike|recovered|6,000|1,000|50.00|5,000",
		"b|2024-01-07 22:10:00|999|30 min|spike|still open|0.2500|0.5000|2.00|−0.7500",
	}, listEpisodeRows(renderPage(t, c, identityModel, "site")))
}

func TestKeysAreRankedByPeakScore(t *testing.T) {
	c := collectRows(t, identityModel, false, 3, func(i int) testRow {
		return []testRow{{key: "brief", score: 5}, {key: "growing", score: 4}, {key: "growing", score: 77}}[i]
	})
	page := renderPage(t, c, identityModel, "site")
	assert.Contains(t, page, `<a href="#key-1">growing</a></td><td>77.00</td>`)
	assert.Contains(t, page, `<a href="#key-2">brief</a></td><td>5.00</td>`)
}

func TestPageSizeIsBoundedAndOmissionsAreStated(t *testing.T) {
	longName, random := strings.Repeat("<", 500), rand.New(rand.NewPCG(1, 2))
	c := collectRows(t, identityModel, true, 300_000, func(i int) testRow {
		if i%30 == 0 {
			return testRow{key: fmt.Sprint(longName, i), score: 1}
		}
		return testRow{key: fmt.Sprint(i % 30), x: random.Float64(), t: random.Float64(), score: float64(i / 30 % 2 * 2)}
	})
	page := renderPage(t, c, identityModel, "site")
	assert.Less(t, len(page), 10_000_000)
	assert.Regexp(t, `Keys below rank \d+ have no charts \(keys: 10,0\d\d, alerts: [\d,]+\)`, page)
	assert.Regexp(t, `Keys below rank [\d,]+ are not listed`, page)
	assert.Contains(t, page, "The costliest 1,000 of 155,000 episodes are listed.")
	assert.Len(t, listEpisodeRows(page), maxListedEpisodes)
}

func TestKeyPastTheLimitIsTrackedFromItsAlert(t *testing.T) {
	c := collectRows(t, identityModel, false, maxKeys+3, func(i int) testRow {
		if i == maxKeys+2 {
			return testRow{key: "late", score: 9}
		}
		return testRow{key: fmt.Sprint(i)}
	})
	page := renderPage(t, c, identityModel, "site")
	assert.Contains(t, page, `<a href="#key-1">late</a>`)
	assert.Contains(t, page, "rows skipped: 2, alerts: 0")
}

func TestAnyFiniteValuesCanBeDrawn(t *testing.T) {
	value := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1e-320, 1e9, 1e9 + 1e-6, math.MaxFloat64, -math.MaxFloat64}))
	m := linearModel{0.5, 0.5}
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) testRow {
			return testRow{x: value.Draw(t, "x"), otherInputs: []float64{value.Draw(t, "x2")}, t: value.Draw(t, "t"), score: float64(rapid.IntRange(0, 1).Draw(t, "score"))}
		}), 1, 4).Draw(t, "rows")
		c := collectRows(t, m, rapid.Bool().Draw(t, "hasTimestamps"), len(rows), func(i int) testRow { return rows[i] })
		page := renderPage(t, c, m, "power")
		require.NotContains(t, page, "NaN")
		require.NotContains(t, page, "Inf")
	})
}

func loadFirstKey(t *testing.T, c *Collector, m linearModel) (*keyData, *Run) {
	defer c.Close()
	run := newTestRun(c, m, "x")
	c.closeOpenEpisodes()
	data, err := c.loadKeyData(c.keys, &run)
	require.NoError(t, err)
	return data[0], &run
}

func TestRelevanceIsTheDeviationThatEachInputCauses(t *testing.T) {
	m, random := linearModel{0, 2, -30}, rand.New(rand.NewPCG(1, 2))
	d, _ := loadFirstKey(t, collectRows(t, m, true, 5000, func(int) testRow {
		cause, minor := random.NormFloat64(), random.NormFloat64()
		// The first input is correlated with the cause, but the model ignores it.
		return testRow{x: cause + 0.1*random.NormFloat64(), otherInputs: []float64{minor, cause}, t: 2*minor - 30*cause}
	}), m)
	require.Len(t, d.effects, 3)
	for rank, expected := range []float64{30, 2, 0} {
		assert.Equal(t, 2-rank, d.effects[rank].index)
		assert.InDelta(t, expected, d.effects[rank].relevance, 0.05*expected+1e-9)
	}
}

func TestReferenceCurveIgnoresAnomaliesAndSentinelInputs(t *testing.T) {
	m := linearModel{3}
	d, _ := loadFirstKey(t, collectRows(t, m, true, 5000, func(i int) testRow {
		x := float64(i % 100)
		switch {
		case i == 1000:
			return testRow{x: 9999, t: 150}
		case i > 4000:
			return testRow{x: x, t: 0, score: 2}
		}
		return testRow{x: x, t: 3 * x}
	}), m)
	e := d.effects[0]
	assert.Less(t, e.scatter.x.high, 150.0)
	assert.Greater(t, len(d.listReferenceCurve()), effectSteps/2)
	for _, at := range d.listReferenceCurve() {
		assert.InDelta(t, 3*at.x, at.y, 1e-6)
	}
	assert.Equal(t, 1, e.scatter.outsideCount)
	anomalies := e.scatter.listCells(func(column, row int) bool { return e.scatter.hasAnomaly[column][row] })
	require.Len(t, anomalies, 100)
	assert.InDelta(t, 0, anomalies[50].y, 3)
}

// narrowModel has learned only rows whose second input is below 10, and is wrong elsewhere.
type narrowModel struct{ linearModel }

func (m narrowModel) Predict(key string, x []float64, time int64) (detect.Annotation, bool) {
	if x[1] >= 10 {
		return detect.Annotation{Expected: -5000, HasExpected: true}, true
	}
	return m.linearModel.Predict(key, x, time)
}

func TestEffectsUseOnlyTheRowsAfterAnAcceptedChange(t *testing.T) {
	c, err := NewCollector(false)
	require.NoError(t, err)
	defer c.Close()
	for i := range 1000 {
		o := detect.Observation{X: []float64{float64(i % 17), float64(1000-i) / 50}, HasT: true}
		o.T = 10*o.X[0] + o.X[1]
		a := detect.Annotation{Status: detect.Scored, Expected: o.T, HasExpected: true}
		if i == 800 {
			a.Resolution = "accepted"
		}
		require.NoError(t, c.AddRow(i, &o, &a, false))
	}
	data, err := c.loadKeyData(c.keys, &Run{Inputs: []string{"wind", "air"}, Model: narrowModel{linearModel{10, 1}}})
	require.NoError(t, err)
	assert.Equal(t, 0, data[0].effects[0].index)
	assert.Less(t, data[0].effects[1].relevance, 2.0)
	curve := data[0].listReferenceCurve()
	require.Len(t, curve, 17)
	assert.InDelta(t, 10*curve[5].x+10, curve[5].y, 0.5, "the curve is of the rows' own expected values")
}

func TestYearOfRowsIsAggregatedByDay(t *testing.T) {
	d, run := loadFirstKey(t, collectRows(t, identityModel, true, 365*144, func(i int) testRow {
		x := float64(i % 144)
		if i/144 == 200 {
			return testRow{x: x, t: 0.85 * x}
		}
		return testRow{x: x, t: x}
	}), identityModel)
	buckets := d.overview.listBuckets()
	require.Len(t, buckets, 365)
	assert.Equal(t, newInterval(0, 143), buckets[0].values)
	assert.Contains(t, run.buildOverviewChart(d).Caption, "52,560 rows, drawn as the mean and range of each day")

	comparison := newComparison(d)
	require.True(t, comparison.isRatio)
	for day, expected := range map[int]float64{199: 100, 200: 85} {
		actual, _ := comparison.evaluate(buckets[day : day+1])
		assert.InDelta(t, expected, actual, 1e-9)
	}
}

func TestSignedValuesAreComparedByDifference(t *testing.T) {
	d, _ := loadFirstKey(t, collectRows(t, identityModel, true, 100, func(i int) testRow {
		return testRow{x: float64(i - 30), t: float64(i - 28)}
	}), identityModel)
	actual, ok := newComparison(d).evaluate(d.overview.buckets)
	assert.True(t, ok)
	assert.InDelta(t, 2, actual, 1e-9)
}

func TestTrailingRowsWithoutTargetAreTheForecast(t *testing.T) {
	c := collectRows(t, identityModel, true, 100, func(int) testRow { return testRow{x: 1, t: 1} })
	for i, hasT := range []bool{false, true, false, false} {
		a := detect.Annotation{Status: detect.Predicted, Prediction: float64(i)}
		require.NoError(t, c.AddRow(102+i, &detect.Observation{X: []float64{1}, HasT: hasT, Time: (testStart + 600*int64(100+i)) * 1e9}, &a, false))
	}
	d, _ := loadFirstKey(t, c, identityModel)
	require.Len(t, d.forecast, 2)
	assert.Equal(t, []float64{2, 3}, []float64{d.forecast[0].expected, d.forecast[1].expected})
}

func TestFullBucketKeepsItsAlertsSpread(t *testing.T) {
	var b bucket
	for i := range 1000 {
		b.addAlert(xy{0, float64(i * 617 % 1000)})
	}
	require.Len(t, b.alerts, maxBucketAlerts)
	assert.Equal(t, []float64{0, 999}, []float64{b.alerts[0].y, b.alerts[maxBucketAlerts-1].y})
	for i := 1; i < len(b.alerts); i++ {
		assert.Less(t, b.alerts[i].y-b.alerts[i-1].y, 40.0, "a marker is about a twenty-fifth of a chart's height")
	}
}

func TestValueAndDurationFormats(t *testing.T) {
	for expected, arguments := range map[string][2]float64{
		"0": {-1.251e-101, 2000}, "−1,235": {-1234.6, 2000}, "12.35": {12.346, 50}, "0.0001234": {0.0001234, 0.0005}, "1.235e−12": {1.2346e-12, 1e-11},
	} {
		assert.Equal(t, expected, formatValue(arguments[0], arguments[1]))
	}
	for seconds, expected := range map[float64]string{0.25: "0.25 s", 90: "1 min 30 s", 7199: "2 h", 44 * hour: "1 d 20 h"} {
		assert.Equal(t, expected, formatDuration(seconds))
	}
}

func TestTickLabels(t *testing.T) {
	listLabels := func(a axis) (labels []string) {
		for _, tick := range a.ticker.Ticks(a.low, a.high) {
			labels = append(labels, tick.Label)
		}
		return labels
	}
	numbers, times := newNumberTicker(4), newTimeTicker(4, time.FixedZone("", -7*hour))
	const newYear = testStart + 7*hour
	assert.Equal(t, []string{"−1,000", "0", "1,000", "2,000"}, listLabels(axis{newInterval(-1100, 2100), numbers}))
	assert.Equal(t, []string{"0.2", "0.3", "0.4"}, listLabels(axis{newInterval(0.11, 0.42), numbers}))
	assert.Equal(t, []string{"0", "0.5M", "1.0M"}, listLabels(axis{newInterval(0, 1.4e6), numbers}))
	assert.Equal(t, []string{"18:00", "1 Jan", "06:00"}, listLabels(axis{newInterval(newYear-7*hour, newYear+7*hour), times}))
	assert.Equal(t, []string{"Jan 2024", "Apr 2024", "Jul 2024", "Oct 2024"}, listLabels(axis{newInterval(newYear, newYear+300*day), times}))
	assert.Equal(t, []string{"2025", "2030", "2035"}, listLabels(axis{newInterval(newYear, newYear+5000*day), times}))
}
