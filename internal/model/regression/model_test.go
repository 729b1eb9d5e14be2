package regression

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

func newSlidingConfig(size int) Config {
	return Config{Window: window.Policy{Size: size, MinSize: min(size, 20)}, MaxOrder: 9}
}

// testKey feeds one model, as a detector does.
type testKey struct {
	Engine
	model State
}

func newTestKey(c Config) *testKey { return &testKey{Engine: Engine{Config: c}} }

func (s *testKey) predict(x ...float64) (evidence.Prediction, bool) {
	var prediction model.Prediction
	ok := s.Predict(&s.model, &model.Row{X: x}, &prediction)
	return prediction.Prediction, ok
}

func (s *testKey) stepAt(time int64, row []float64) (evidence.Prediction, bool) {
	x, t := splitRow(row)
	if err := s.ValidateInputCount(&s.model, len(x), true); err != nil {
		panic(err)
	}
	learn := s.Advance(&s.model, time)
	prediction, ok := s.predict(x...)
	if learn {
		s.Learn(&s.model, &model.Row{X: x, T: t, Time: time}, model.Update{BaselineWeight: 1})
	}
	return prediction, ok
}

func (s *testKey) step(row ...float64) (evidence.Prediction, bool) { return s.stepAt(0, row) }

// fitBatch fits rows in one batch.
func fitBatch(c Config, rows [][]float64) *testKey {
	s, ring := newTestKey(c), window.NewRing(len(rows[0]), false)
	for _, row := range rows {
		ring.Push(row, 1, 0, len(rows))
	}
	s.model = *s.FitBatch(ring)
	return s
}

type rowGenerator func(i int, random *rand.Rand) []float64

func (s rowGenerator) rows(seed uint64, n int) (rows [][]float64) {
	random := rand.New(rand.NewPCG(seed, 2))
	for i := range n {
		rows = append(rows, s(i, random))
	}
	return rows
}

var sine rowGenerator = func(_ int, random *rand.Rand) []float64 {
	x := random.Float64()
	return []float64{x, math.Sin(2*math.Pi*x) + 0.3*random.NormFloat64()}
}

func withExtremeValue(column int) rowGenerator {
	return func(i int, random *rand.Rand) []float64 {
		row := sine(i, random)
		if i%150 == 70 {
			row[column] = 1e12
		}
		return row
	}
}

var generators = map[string]rowGenerator{
	"sine": sine, "huge t": withExtremeValue(1), "huge x": withExtremeValue(0),
	"epoch": func(i int, random *rand.Rand) []float64 {
		return []float64{1.7e18 + 6e10*float64(i), math.Sin(float64(i)/15) + 0.1*random.NormFloat64()}
	},
	"few values": func(_ int, random *rand.Rand) []float64 {
		x := float64(random.IntN(3))
		return []float64{x, x*x + random.NormFloat64()}
	},
	"day and night": func(i int, random *rand.Rand) []float64 {
		x := max(0, 900*math.Sin(float64(i)/6)) * (0.5 + random.Float64()/2)
		return []float64{x, 5*x + (1+x/5)*random.NormFloat64()}
	},
	"collinear": func(i int, random *rand.Rand) []float64 {
		row := sine(i, random)
		return []float64{row[0], 3 - 2*row[0], random.NormFloat64(), row[1]}
	},
}

func listConfigVariants(size int) map[string]Config {
	all := map[string]Config{}
	for name, change := range map[string]func(*Config){
		"default":      func(*Config) {},
		"standardised": func(c *Config) { c.Settings.Features = evidence.Standardised },
		"fourier":      func(c *Config) { c.Basis, c.MaxOrder = evidence.Fourier, 3 },
		"gaussian":     func(c *Config) { c.Basis = evidence.Gaussian },
	} {
		c := newSlidingConfig(size)
		c.KeepOutliers = true
		change(&c)
		all[name] = c
	}
	return all
}

func requireSameFit(t *testing.T, expected, actual evidence.Prediction, expectedFit, actualFit *evidence.Fit, row int) {
	t.Helper()
	require.Equal(t, expectedFit.Best.Order, actualFit.Best.Order, "row %d", row)
	require.InDelta(t, expected.Mean, actual.Mean, 1e-6*(expected.Scale+math.Abs(expected.Mean)), "row %d", row)
	require.InEpsilon(t, expected.Scale, actual.Scale, 1e-6, "row %d", row)
	require.InEpsilon(t, expectedFit.Best.Gamma, actualFit.Best.Gamma, 1e-6, "row %d", row)
}

func TestSlidingEqualsAFreshFit(t *testing.T) {
	const size = 60
	for variant, c := range listConfigVariants(size) {
		for name, source := range generators {
			t.Run(variant+"/"+name, func(t *testing.T) {
				s, rows := newTestKey(c), source.rows(1, 500)
				for i, row := range rows {
					x, _ := splitRow(row)
					// While a 1e12 is in the window, the other x differ only in rounding.
					if actual, ok := s.predict(x...); ok && (name != "huge x" || i%150 < 70 || i%150 > 70+size) {
						again := fitBatch(c, rows[max(i-size, 0):i])
						expected, _ := again.predict(x...)
						requireSameFit(t, expected, actual, &again.Fit, &s.Fit, i)
					}
					s.step(row...)
				}
			})
		}
	}
}

func TestLeaveOutEqualsAFreshFitWithoutTheRow(t *testing.T) {
	for variant, c := range listConfigVariants(80) {
		for _, name := range []string{"sine", "huge t", "epoch", "few values", "collinear"} {
			t.Run(variant+"/"+name, func(t *testing.T) {
				rows := generators[name].rows(2, 80)
				all := fitBatch(c, rows)
				for i, row := range rows {
					actual, ok := all.leaveOut(&all.model.stats, &all.model.window.Rows, i)
					require.True(t, ok)
					others := fitBatch(c, slices.Delete(slices.Clone(rows), i, i+1))
					expected, _ := others.predict(row[:len(row)-1]...)
					requireSameFit(t, expected, actual, &others.Fit, &all.Fit, i)
				}
			})
		}
	}
}

func TestDurationWindowHandlesOutOfOrderRows(t *testing.T) {
	c := listConfigVariants(window.MaxSize)["default"]
	c.Window.Duration = 50
	s, rows, random := newTestKey(c), sine.rows(3, 400), rand.New(rand.NewPCG(3, 3))
	var times []int64
	for i, row := range rows {
		times = append(times, int64(i-random.IntN(10)))
		actual, ok := s.stepAt(times[i], row)
		var inside [][]float64
		for j, now := 0, slices.Max(times); j < i; j++ {
			if now-times[j] < 50 {
				inside = append(inside, rows[j])
			}
		}
		require.Equal(t, len(inside) >= 20, ok)
		if ok {
			expected, _ := fitBatch(c, inside).predict(row[0])
			require.InDelta(t, expected.Mean, actual.Mean, 1e-6, "row %d", i)
		}
	}
}

func TestFutureTimestampDoesNotBlockLearning(t *testing.T) {
	for _, kind := range []window.Kind{window.Sliding, window.Tumbling, window.Decay} {
		c := newSlidingConfig(window.MaxSize)
		c.Window.Kind, c.Window.Duration = kind, 50
		s := newTestKey(c)
		for i, row := range sine.rows(4, 900) {
			eventTime := int64(i)
			if i == 100 {
				eventTime = int64(time.Hour)
			} else if i > 100 {
				row[1] += 10
			}
			s.stepAt(eventTime, row)
		}
		p, ok := s.predict(0.25)
		require.True(t, ok)
		assert.InDelta(t, 11, p.Mean, 0.5, "kind %d", kind)
	}
}

func TestTumblingScoresAgainstTheLastFullWindow(t *testing.T) {
	c := newSlidingConfig(40)
	c.Window.Kind = window.Tumbling
	s, rows := newTestKey(c), sine.rows(5, 130)
	for i, row := range rows {
		actual, ok := s.step(row...)
		require.Equal(t, i >= 40, ok)
		if ok {
			expected, _ := fitBatch(c, rows[i/40*40-40:i/40*40]).predict(row[0])
			assert.Equal(t, expected, actual)
		}
	}
}

func newDecayConfig(halfLife float64) Config {
	c := newSlidingConfig(window.MaxSize)
	c.Window.Kind, c.Window.HalfLife = window.Decay, halfLife
	return c
}

func TestDecayEqualsAWeightedFit(t *testing.T) {
	for _, name := range []string{"sine", "epoch", "day and night"} {
		c := newDecayConfig(30)
		c.KeepOutliers, c.MaxOrder = true, 5
		s, rows := newTestKey(c), generators[name].rows(6, 600)
		ring, total := window.NewRing(2, false), 0.0
		for i, row := range rows {
			s.step(row...)
			// The first 20 rows are fitted together, and decay from then on.
			weight := math.Exp2(-float64(len(rows)-1-max(i, 19)) / 30)
			ring.Push(row, weight, 0, len(rows))
			total += weight
		}
		x := rows[len(rows)-5][0]
		actual, _ := s.predict(x)
		assert.Zero(t, s.model.window.Rows.Len())
		weighted := newTestKey(c)
		weighted.buildStats(&weighted.model.stats, &ring)
		weighted.model.stats.factor.Rows = total
		expected, _ := weighted.predict(x)
		assert.InDelta(t, expected.Mean, actual.Mean, 1e-4*expected.Scale, name)
		assert.InEpsilon(t, expected.Scale, actual.Scale, 1e-4, name)
	}
}

func TestDecayRescalesNarrowOrConstantInput(t *testing.T) {
	s := newTestKey(newDecayConfig(30))
	for i, row := range sine.rows(7, 30_000) {
		switch {
		case i < 200:
			row[0] *= 30
		case i > 2000 && i < 29_000:
			row = []float64{0.25, 1 + row[1]/10}
		}
		p, _ := s.step(row...)
		require.False(t, math.IsNaN(p.Mean+p.Scale))
		if i == 2000 || i == 29_999 {
			p, _ = s.predict(0.75)
			assert.InDelta(t, -1, p.Mean, 0.3, "row %d", i)
		}
	}
}

func TestFitIsInvariantToUnits(t *testing.T) {
	for name, change := range map[string]func(x, t float64) (float64, float64){
		"epoch x": func(x, t float64) (float64, float64) { return 1.7e18 + 1e15*x, t },
		"small t": func(x, t float64) (float64, float64) { return -x, t * 1e-9 },
		"large t": func(x, t float64) (float64, float64) { return x * 1e-20, t + 1e9 },
	} {
		plain, changed := newTestKey(newSlidingConfig(50)), newTestKey(newSlidingConfig(50))
		for i, row := range withExtremeValue(1).rows(8, 400) {
			expected, ok := plain.step(row...)
			x, target := change(row[0], row[1])
			actual, _ := changed.step(x, target)
			if ok {
				require.Equal(t, plain.Fit.Best.Order, changed.Fit.Best.Order, "%s, row %d", name, i)
				require.InDelta(t, plain.Fit.Best.Gamma, changed.Fit.Best.Gamma, 1e-4, "%s, row %d", name, i)
				require.InEpsilon(t, (row[1]-expected.Mean)/expected.Scale, (target-actual.Mean)/actual.Scale, 1e-2, "%s, row %d", name, i)
			}
		}
	}
}

func TestOutliersDoNotBiasMeanOrScale(t *testing.T) {
	tumbling := newSlidingConfig(100)
	tumbling.Window.Kind = window.Tumbling
	for name, c := range map[string]Config{"sliding": newSlidingConfig(256), "decay": newDecayConfig(177), "tumbling": tumbling} {
		for _, outlierRows := range [][]int{{0}, {1}, {10}, {19}, {20}, {60}, {3, 4}, {40, 41}} {
			for column := range 2 {
				for seed := range uint64(5) {
					s, rows := newTestKey(c), sine.rows(seed, 120)
					for i, row := range rows {
						if slices.Contains(outlierRows, i) {
							row[column] = 1e6
						}
						s.step(row...)
					}
					p, _ := s.predict(0.25)
					label := fmt.Sprint(name, outlierRows, column, seed)
					assert.InDelta(t, 1, p.Mean, 0.25, label)
					assert.Less(t, p.Scale, 0.5, label)
				}
			}
		}
	}
}

func TestChangePointExcludesOutlier(t *testing.T) {
	s := newTestKey(newSlidingConfig(50))
	for i, row := range sine.rows(9, 150) {
		if i >= 100 {
			row[1] += 100
		}
		if i == 101 {
			row[1] = 1e6
		}
		s.step(row...)
	}
	p, _ := s.predict(0.25)
	assert.InDelta(t, 101, p.Mean, 1)
	assert.Less(t, p.Scale, 30.0)
}

func TestRareFlagIsLearned(t *testing.T) {
	s := newTestKey(newSlidingConfig(256))
	for i, row := range sine.rows(10, 250) {
		flag := 0.0
		if i%40 == 30 {
			flag = 1
		}
		s.step(row[0], flag, row[1]+20*flag)
	}
	p, _ := s.predict(0.25, 1)
	assert.InDelta(t, 21, p.Mean, 1)
}

func TestRareCountsAreNoise(t *testing.T) {
	var counts rowGenerator = func(_ int, random *rand.Rand) []float64 {
		return []float64{random.Float64(), math.Floor(random.Float64() + 0.03)}
	}
	rows := counts.rows(13, 3000)
	for _, c := range []Config{newSlidingConfig(256), newDecayConfig(177)} {
		s := newTestKey(c)
		for i, row := range rows {
			p, _ := s.step(row...)
			if i > 400 {
				require.InDelta(t, 0.2, p.Scale, 0.15, "row %d", i)
			}
		}
	}
	p, _ := fitBatch(newSlidingConfig(3000), rows).predict(0.5)
	assert.InEpsilon(t, 0.03, p.Variance(), 0.2)
}

func TestExtrapolation(t *testing.T) {
	fit := func(f func(float64) float64, noise float64) *testKey {
		s, random := newTestKey(newSlidingConfig(100)), rand.New(rand.NewPCG(11, 0))
		for range 100 {
			x := random.Float64()
			s.step(x, f(x)+noise*random.NormFloat64())
		}
		return s
	}
	line, _ := fit(func(x float64) float64 { return 2*x + 1 }, 0.05).predict(10)
	assert.InDelta(t, 21, line.Mean, 0.5)
	parabola, _ := fit(func(x float64) float64 { return x * x }, 0.005).predict(3)
	assert.InDelta(t, 9, parabola.Mean, 0.2)

	wave, variance := fit(func(x float64) float64 { return math.Sin(2 * math.Pi * x) }, 0.3), 0.0
	for _, x := range []float64{0.5, 1.5, 3, 1e6, 1e100} {
		p, _ := wave.predict(x)
		assert.Less(t, math.Abs(p.Mean), 3.0)
		assert.Greater(t, p.Variance(), variance)
		variance = p.Variance()
	}
	assert.False(t, math.IsInf(variance, 0))
}

func TestNewValueOfConstantInputWidensInterval(t *testing.T) {
	s := newTestKey(newSlidingConfig(50))
	for _, row := range sine.rows(14, 30) {
		s.step(0, row[1])
	}
	here, _ := s.predict(0)
	elsewhere, _ := s.predict(5)
	assert.Greater(t, elsewhere.Scale, 100*here.Scale)
}

func TestFirstRowWithOtherInputCountIsReplaced(t *testing.T) {
	s := newTestKey(newSlidingConfig(50))
	s.step(1, 2, 3, 4)
	for _, row := range sine.rows(12, 30) {
		s.step(row...)
	}
	assert.Equal(t, 30, s.RowCount(&s.model))
	assert.ErrorContains(t, s.ValidateInputCount(&s.model, 2, true), "has 2 inputs, where this key's model has 1")
}

func BenchmarkStep(b *testing.B) {
	for _, size := range []int{20, 256, 100_000} {
		for _, name := range []string{"sine", "epoch", "day and night", "few values"} {
			b.Run(fmt.Sprint(size, "/", name), func(b *testing.B) {
				s, rows := newTestKey(newSlidingConfig(size)), generators[name].rows(1, size+b.N)
				for i, row := range rows {
					if i == size {
						b.ResetTimer()
					}
					s.step(row...)
				}
			})
		}
	}
}
