package regression

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// stepAgainstBaseline learns a row with the weight that a detector gives it, and returns its z-score.
func (s *testKey) stepAgainstBaseline(values ...float64) (zScore float64) {
	x, t := splitRow(values)
	if err := s.ValidateInputCount(&s.model, len(x), true); err != nil {
		panic(err)
	}
	row, prediction := model.Row{X: x, T: t}, model.Prediction{}
	s.Advance(&s.model, 0)
	if s.Predict(&s.model, &row, &prediction) {
		zScore = (t - prediction.Baseline.Mean) / prediction.Baseline.Scale
	}
	weight := model.OutlierWeight(zScore, 3)
	s.Learn(&s.model, &row, model.Update{BaselineWeight: weight * weight})
	return zScore
}

func (s *testKey) predictAll(x ...float64) (prediction model.Prediction) {
	s.Predict(&s.model, &model.Row{X: x}, &prediction)
	return prediction
}

// learnLine learns rowCount rows of t = 10 + 3x + shift with noise of 0.1, and returns the fraction
// that are beyond 7 deviations of the baseline.
func (s *testKey) learnLine(random *rand.Rand, rowCount int, shift float64) (outlierFraction float64) {
	for range rowCount {
		x := random.Float64()
		if math.Abs(s.stepAgainstBaseline(x, 10+3*x+shift+0.1*random.NormFloat64())) > 7 {
			outlierFraction += 1 / float64(rowCount)
		}
	}
	return outlierFraction
}

func requireHealthyBaseline(t *testing.T, key *testKey, label string) {
	t.Helper()
	prediction := key.predictAll(0.5)
	require.NotEqual(t, prediction.Scale, prediction.Baseline.Scale, label)
	require.InDelta(t, 11.5, prediction.Baseline.Mean, 0.1, label)
	require.InDelta(t, 0.25, prediction.Baseline.Scale, 0.2, label)
}

func TestBaselineDoesNotLearnAFaultUntilItIsAccepted(t *testing.T) {
	for name, config := range listWindowConfigs() {
		key, random := newTestKey(config), rand.New(rand.NewPCG(1, 1))
		assert.Less(t, key.learnLine(random, 1500, 0), 0.002, name)
		assert.Greater(t, key.learnLine(random, 1400, -5), 0.99, name)
		assert.InDelta(t, 6.5, key.predictAll(0.5).Mean, 0.1, name)
		requireHealthyBaseline(t, key, name)

		key.AcceptChange(&key.model)
		assert.Zero(t, key.learnLine(random, 500, -5), name)
		assert.InDelta(t, 6.5, key.predictAll(0.5).Baseline.Mean, 0.1, name)
	}
}

func TestFaultInFirstRowsDoesNotPoisonBaseline(t *testing.T) {
	for _, fault := range []struct {
		start, length int
		shift         float64
	}{{0, 10, -10}, {0, 300, -10}, {5, 3, 9999}, {25, 15, 1e9}, {25, 30, -3}} {
		key, random := newTestKey(newSlidingConfig(256)), rand.New(rand.NewPCG(2, 2))
		key.learnLine(random, fault.start, 0)
		key.learnLine(random, fault.length, fault.shift)
		key.learnLine(random, 2000, 0)
		requireHealthyBaseline(t, key, fmt.Sprint(fault))
	}
}

func TestSentinelRunDoesNotWidenBaseline(t *testing.T) {
	key, random := newTestKey(newSlidingConfig(256)), rand.New(rand.NewPCG(3, 3))
	key.learnLine(random, 1000, 0)
	key.learnLine(random, 3, 9999)
	key.learnLine(random, 100, 0)
	require.Greater(t, key.predictAll(0.5).Scale, 100.0)
	requireHealthyBaseline(t, key, "")
}

func TestFaultIsNotLearnedAtNewInputs(t *testing.T) {
	key, random := newTestKey(newSlidingConfig(50)), rand.New(rand.NewPCG(4, 4))
	key.learnLine(random, 1000, 0)
	for range 500 {
		key.stepAgainstBaseline(2*random.Float64(), 0.1*random.NormFloat64())
	}
	prediction := key.predictAll(1.8)
	assert.Equal(t, model.Baseline{Mean: prediction.Mean, Scale: prediction.Scale}, prediction.Baseline)
}

func TestBaselineScaleCoversNoiseThatIsMostlyZero(t *testing.T) {
	for name, test := range map[string]struct {
		generate    func(x float64, random *rand.Rand) float64
		maxFraction float64
	}{
		"sparse count": {func(_ float64, random *rand.Rand) float64 { return math.Floor(random.Float64() + 0.03) }, 0},
		"clipped":      {func(_ float64, random *rand.Rand) float64 { return min(100, 101+random.NormFloat64()) }, 0.02},
		"exact line":   {func(x float64, _ *rand.Rand) float64 { return 3*x + 1 }, 0},
		"exact curve":  {func(x float64, _ *rand.Rand) float64 { return math.Sin(2 * math.Pi * x) }, 0.001},
	} {
		key, random, outlierCount := newTestKey(newSlidingConfig(256)), rand.New(rand.NewPCG(5, 5)), 0.0
		for i := range 8000 {
			x := random.Float64()
			zScore := key.stepAgainstBaseline(x, test.generate(x, random))
			if i >= 4000 && math.Abs(zScore) > 7 {
				outlierCount++
			}
		}
		assert.LessOrEqual(t, outlierCount/4000, test.maxFraction, name)
	}
}

// restoreKey returns a key with the state of a snapshot that edit has changed.
func restoreKey(t *testing.T, key *testKey, edit func(*Snapshot)) *testKey {
	t.Helper()
	restored := newTestKey(key.Config)
	state, err := restored.Restore(func(snapshot any) error {
		*snapshot.(*Snapshot) = *key.Snapshot(&key.model).(*Snapshot)
		edit(snapshot.(*Snapshot))
		return nil
	})
	require.NoError(t, err)
	restored.model = *state.(*State)
	return restored
}

func TestStateWithoutReferenceSeedsOneFromItsWindow(t *testing.T) {
	for name, config := range listWindowConfigs() {
		key, random := newTestKey(config), rand.New(rand.NewPCG(6, 6))
		key.learnLine(random, 600, 0)
		restored := restoreKey(t, key, func(s *Snapshot) { s.Reference = nil })
		requireHealthyBaseline(t, restored, name)
		assert.Greater(t, restored.learnLine(random, 500, -5), 0.9, name)
	}
}

func TestRestoredARDKeyContinuesBitForBit(t *testing.T) {
	config := newSlidingConfig(100)
	config.Settings.Features = evidence.ARD
	key, rows := newTestKey(config), sineAndNoise.rows(7, 300)
	for _, row := range rows[:210] {
		key.stepAgainstBaseline(row...)
	}
	restored := restoreKey(t, key, func(s *Snapshot) { s.Stats.DiagonalPeaks = append([]float64(nil), s.Stats.DiagonalPeaks...) })
	for _, row := range rows[210:] {
		require.Equal(t, key.predictAll(row[:10]...), restored.predictAll(row[:10]...))
		key.stepAgainstBaseline(row...)
		restored.stepAgainstBaseline(row...)
	}
}

func TestMigrationKeepsReferenceAndRows(t *testing.T) {
	for name, change := range map[string]func(*Config){
		"duration": func(c *Config) { c.Window.Duration = time.Hour },
		"size":     func(c *Config) { c.Window.Size = 100 },
		"tumbling": func(c *Config) { c.Window.Kind = window.Tumbling },
		"decay":    func(c *Config) { c.Window.Kind, c.Window.HalfLife = window.Decay, 100 },
		"basis":    func(c *Config) { c.Basis = evidence.Gaussian },
		"ard":      func(c *Config) { c.Settings.Features = evidence.ARD },
	} {
		saved, random := newTestKey(newSlidingConfig(256)), rand.New(rand.NewPCG(8, 8))
		saved.learnLine(random, 1000, 0)
		saved.learnLine(random, 300, -5)
		config := saved.Config
		change(&config)
		key := newTestKey(config)
		key.model = saved.model
		require.True(t, key.Migrate(&key.model, &saved.Engine), name)
		assert.InDelta(t, 6.5, key.predictAll(0.5).Mean, 0.1, name)
		requireHealthyBaseline(t, key, name)
	}
}

func TestStepDoesNotAllocate(t *testing.T) {
	for _, features := range allFeatures {
		config := newSlidingConfig(256)
		config.Settings.Features, config.KeepOutliers = features, true
		key, rows, index := newTestKey(config), sine.rows(9, 2000), 0
		row, prediction := model.Row{}, model.Prediction{}
		step := func() {
			row.X, row.T = splitRow(rows[index])
			index++
			require.NoError(t, key.ValidateInputCount(&key.model, 1, true))
			key.Predict(&key.model, &row, &prediction)
			key.Learn(&key.model, &row, model.Update{BaselineWeight: 1})
		}
		for range 1000 {
			step()
		}
		assert.Zero(t, testing.AllocsPerRun(400, step), features)
	}
}
