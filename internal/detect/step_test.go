package detect

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// forEachModelType runs a test on a time series and on a regression, both with unit noise.
func forEachModelType(t *testing.T, test func(t *testing.T, config *Config, rows observations)) {
	r := rand.New(rand.NewPCG(1, 3))
	t.Run("series", func(t *testing.T) { test(t, newTimeSeriesConfig(), generateDailySine(r, 2000, 5*time.Minute)) })
	t.Run("regression", func(t *testing.T) {
		rows := generateSineRegression(r, 2000, func(int, float64) float64 { return 50 + r.NormFloat64() })
		for i := range rows {
			rows[i].Time = monday.Add(time.Duration(i) * 5 * time.Minute).UnixNano()
		}
		test(t, newRegressionConfig(), rows)
	})
}

func TestEpisodeOpensOnceAndResolvesOnce(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		for _, i := range []int{1000, 1005, 1500} {
			rows[i].T += 30
		}
		out := annotateAll(config, rows)
		assert.Equal(t, []int{1000, 1500}, out.findAlerts(0, 2000))
		assert.Equal(t, []int{1015, 1510}, out.findRows(0, 2000, func(a *Annotation) bool { return a.Resolved }))
		first := out.findRows(0, 2000, func(a *Annotation) bool { return a.Episode == out[1000].Episode })
		assert.Len(t, first, 16)
		assert.Equal(t, out.findAnomalies(0, 2000), out.findRows(0, 2000, func(a *Annotation) bool { return a.Score >= 1 }))
		assert.Equal(t, out, annotateAll(config, rows), "a replay")

		for i := range rows {
			rows[i].Key = "other"
		}
		assert.NotEqual(t, out[1000].Episode, annotateAll(config, rows)[1000].Episode)
	})
}

func TestAlertPolicy(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		rows[1000].T += 15
		rows[1100].T -= 40
		rows[1500].T += 80
		scores := annotateAll(config, rows)
		for _, c := range []struct {
			policy alert.Policy
			alerts []int
		}{
			{alert.Policy{}, []int{1000, 1100, 1500}},
			{alert.Policy{Threshold: 3}, []int{1100, 1500}},
			{alert.Policy{Direction: alert.Up}, []int{1000, 1500}},
			{alert.Policy{Direction: alert.Down}, []int{1100}},
			{alert.Policy{MinDeviation: 25}, []int{1100, 1500}},
			{alert.Policy{MinRelativeDeviation: 1.1}, []int{1500}},
			{alert.Policy{Cooldown: alert.Span{Duration: 12 * time.Hour}}, []int{1000, 1500}},
			{alert.Policy{Cooldown: alert.Span{RowCount: 100}}, []int{1000, 1500}},
			{alert.Policy{Cooldown: alert.Span{RowCount: 99}}, []int{1000, 1100, 1500}},
		} {
			config.Alerts = c.policy
			out := annotateAll(config, rows)
			assert.Equal(t, c.alerts, out.findAlerts(0, 2000), "%+v", c.policy)
			assert.Equal(t, scores[1999], out[1999], "a policy changes nothing that is learned")
		}
	})
}

func TestRecoveryIsNoFaultInTheOtherDirection(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		rows[1000:1008].add(-40)
		config.Alerts.Direction = alert.Up
		assert.Empty(t, annotateAll(config, rows).findAlerts(0, 2000))
	})
}

func TestUnlearnedRowsAreScoredWithoutUpdatingTheModel(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		expected := annotateAll(config, slices.Concat(rows[:1000], rows[1300:]))[1000:]
		for i := 1000; i < 1300; i++ {
			rows[i].T, rows[i].Learn = rows[i].T+100, false
		}
		out := annotateAll(config, rows)
		assert.Len(t, out.findAnomalies(1000, 1300), 300)
		assert.Equal(t, []int{1000}, out.findAlerts(0, 2000))
		assert.Empty(t, out.findAnomalies(1300, 2000))
		for i, a := range out[1300:] {
			require.Equal(t, []float64{expected[i].Prediction, expected[i].Variance, expected[i].PValue}, []float64{a.Prediction, a.Variance, a.PValue})
		}
	})
}

func TestResetStartsAgainAndResolves(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		rows[998:].add(100)
		fresh := annotateAll(config, rows[1000:])
		rows[1000].Reset = true
		out := annotateAll(config, rows)
		assert.Equal(t, Annotation{Episode: out[998].Episode, Reason: "spike", Resolved: true, Resolution: "reset", CumulativeResidual: out[999].CumulativeResidual, HasCumulativeResidual: true}, out[1000])
		assert.Equal(t, fresh[1:], out[1001:])
	})
}

// encodedSections implements SectionDecoder.
type encodedSections map[Section][]byte

func (e encodedSections) Has(section Section) bool { return e[section] != nil }

func (e encodedSections) Decode(section Section, snapshot any) error {
	return cbor.Unmarshal(e[section], snapshot)
}

func (e encodedSections) byteCount() (total int) {
	for _, data := range e {
		total += len(data)
	}
	return total
}

func encodeState(d *Detector, s *State) encodedSections {
	encoded := encodedSections{}
	for section, snapshot := range d.Snapshot(s) {
		data, err := cbor.Marshal(snapshot)
		if err != nil {
			panic(err)
		}
		encoded[section] = data
	}
	return encoded
}

func TestMessageWithoutTChangesNothing(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		config.Detail = true
		d, state := NewDetector(config), new(State)
		for _, part := range []observations{rows[:5], rows[5:20], rows[20:1000]} {
			stepAll(d, state, part)
			before, query := encodeState(d, state), rows[1999]
			query.HasT = false
			assert.NotEqual(t, Scored, stepAll(d, state, observations{query})[0].Status)
			assert.Equal(t, before, encodeState(d, state))
		}
	})
}

var seriesWindows = map[string]window.Policy{
	"default":          {Kind: window.Decay, MinSize: 20},
	"sliding":          {Size: 600, MinSize: 20},
	"small sliding":    {Size: 3, MinSize: 3},
	"sliding by time":  {Size: window.MaxSize, Duration: 2 * oneDay, MinSize: 20},
	"tumbling":         {Kind: window.Tumbling, Size: 600, MinSize: 20},
	"tumbling by time": {Kind: window.Tumbling, Size: window.MaxSize, Duration: 2 * oneDay, MinSize: 20},
	"decay":            {Kind: window.Decay, HalfLife: 400, MinSize: 100},
	"decay by time":    {Kind: window.Decay, Duration: oneDay, MinSize: 5},
}

// drawExtremeRows draws runs of ordinary, extreme and degenerate values and times.
func drawExtremeRows(t *rapid.T) (rows observations) {
	r, timestamp := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), monday.UnixNano()
	sizes := rapid.SampledFrom([]float64{0, 1e-300, 1e-100, 1e-9, 1, 1e9, 4e99})
	for range rapid.IntRange(1, 8).Draw(t, "runs") {
		level, noise := sizes.Draw(t, "level"), sizes.Draw(t, "noise")
		step := rapid.SampledFrom([]int64{0, 1, 1e6, 300e9, 3600e9, -300e9, 86400e9, 1e18}).Draw(t, "step")
		for range rapid.SampledFrom([]int{1, 3, 25, 150}).Draw(t, "rows") {
			timestamp += step
			rows = append(rows, Observation{X: []float64{r.Float64()}, T: level + noise*(2*r.Float64()-1), Time: timestamp, HasT: r.IntN(20) > 0, Learn: r.IntN(20) > 0})
		}
	}
	return rows
}

func isFinite(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Float64:
		return !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case reflect.Pointer:
		return v.IsNil() || isFinite(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			if !isFinite(field) {
				return false
			}
		}
	case reflect.Slice:
		for _, item := range v.Seq2() {
			if !isFinite(item) {
				return false
			}
		}
	}
	return true
}

func TestExtremeRowsStayFiniteAndRestoreExactly(t *testing.T) {
	configs := map[string]*Config{"regression": newRegressionConfig()}
	for name, policy := range seriesWindows {
		configs[name] = newTimeSeriesConfig()
		configs[name].Series.Window = policy
	}
	for name, config := range configs {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			rows := drawExtremeRows(t)
			splitRow := rapid.IntRange(0, len(rows)).Draw(t, "cut")
			if config.Series != nil {
				config.Series.KeepOutliers = rapid.Bool().Draw(t, "keep")
			}
			d, state := NewDetector(config), new(State)
			head := stepAll(d, state, rows[:splitRow])
			encoded := encodeState(d, state)
			restored, err := d.Restore(encoded)
			require.NoError(t, err)
			require.LessOrEqual(t, encoded.byteCount(), config.MaxStateBytes(1))
			require.True(t, isFinite(reflect.ValueOf(d.Explain(state))), "%+v", d.Explain(state))
			tail := stepAll(d, state, rows[splitRow:])
			for i, a := range append(head, tail...) {
				a.Alpha = min(a.Alpha, 1)
				require.True(t, isFinite(reflect.ValueOf(a)) && (a.Status == Warming || a.Variance > 0), "row %d: %+v", i, a)
			}
			require.Equal(t, tail, stepAll(NewDetector(config), &restored, rows[splitRow:]))
		}))
	}
}

func TestStepsDoNotAllocate(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		d, state, next := NewDetector(config), new(State), 1000
		stepAll(d, state, rows[:next])
		var annotation Annotation
		assert.Zero(t, testing.AllocsPerRun(20, func() {
			for range 32 {
				_ = d.Step(state, &rows[next], &annotation)
				next++
			}
		}))
	})
}

func BenchmarkStep(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 3))
	run := func(config *Config, rows observations) func(*testing.B) {
		return func(b *testing.B) {
			d, state := NewDetector(config), new(State)
			stepAll(d, state, rows)
			var annotation Annotation
			for i := 0; b.Loop(); i++ {
				o := &rows[i%len(rows)]
				o.Time += int64(len(rows)) * int64(5*time.Minute)
				_ = d.Step(state, o, &annotation)
			}
		}
	}
	b.Run("series", run(newTimeSeriesConfig(), generateDailySine(r, 28*dayRowCount, 5*time.Minute)))
	b.Run("regression", run(newRegressionConfig(), gaussianCurve(r, 28*dayRowCount)))
}
