package regression

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

var allFeatures = []evidence.Features{evidence.Orthonormal, evidence.Standardised, evidence.Raw, evidence.ARD}

func listWindowConfigs() map[string]Config {
	tumbling := newSlidingConfig(256)
	tumbling.Window.Kind = window.Tumbling
	return map[string]Config{"sliding": newSlidingConfig(256), "decay": newDecayConfig(177), "tumbling": tumbling}
}

// sineAndNoise has a sine of its first input, and 9 irrelevant inputs.
var sineAndNoise rowGenerator = func(_ int, random *rand.Rand) []float64 {
	row := make([]float64, 11)
	for i := range 10 {
		row[i] = random.Float64()
	}
	row[10] = math.Sin(2*math.Pi*row[0]) + 0.1*random.NormFloat64()
	return row
}

func TestARDIgnoresIrrelevantInputs(t *testing.T) {
	for name, config := range listWindowConfigs() {
		alone := newTestKey(config)
		config.Settings.Features = evidence.ARD
		together := newTestKey(config)
		var aloneError, togetherError float64
		for i, row := range sineAndNoise.rows(1, 900) {
			expected, _ := alone.step(row[0], row[10])
			actual, _ := together.step(row...)
			if i >= 300 {
				aloneError += math.Abs(row[10] - expected.Mean)
				togetherError += math.Abs(row[10] - actual.Mean)
			}
		}
		assert.Less(t, togetherError/aloneError, 1.05, name)
		inputs := together.Explain(&together.model, nil).Inputs
		assert.Greater(t, inputs[0].Gamma, 2.9, name)
		irrelevantGamma := 0.0
		for _, input := range inputs[1:] {
			irrelevantGamma += input.Gamma
		}
		assert.Less(t, irrelevantGamma/9, 0.6, name)
	}
}

func TestARDFollowsAChangeOfRelevantInput(t *testing.T) {
	config := newSlidingConfig(100)
	config.Settings.Features = evidence.ARD
	key, random := newTestKey(config), rand.New(rand.NewPCG(2, 2))
	for i := range 450 {
		x := []float64{random.Float64(), random.Float64()}
		key.step(x[0], x[1], 5*x[i/300]+0.1*random.NormFloat64())
	}
	prediction, _ := key.predict(0.1, 0.9)
	assert.InDelta(t, 4.5, prediction.Mean, 0.1)
}

func TestARDFitsDegenerateInputs(t *testing.T) {
	for name, generate := range map[string]func(x, noise float64) []float64{
		"exact":      func(x, _ float64) []float64 { return []float64{x, x * x * x, 3*x + 1} },
		"duplicate":  func(x, noise float64) []float64 { return []float64{x, x, 3*x + 1 + 0.01*noise} },
		"constant x": func(x, noise float64) []float64 { return []float64{x, 7, 3*x + 1 + 0.01*noise} },
		"constant t": func(x, noise float64) []float64 { return []float64{x, noise, 2.5} },
		"large t":    func(x, noise float64) []float64 { return []float64{x, noise, 1e99 * (3*x + 1)} },
	} {
		config := newSlidingConfig(100)
		config.Settings.Features = evidence.ARD
		key, random := newTestKey(config), rand.New(rand.NewPCG(3, 3))
		for i := range 300 {
			row := generate(random.Float64(), random.NormFloat64())
			prediction, ok := key.step(row...)
			require.Equal(t, i >= 20, ok, "%s, row %d", name, i)
			if i > 60 {
				require.InEpsilon(t, row[2], prediction.Mean, 0.05, "%s, row %d", name, i)
				require.Less(t, math.Abs(row[2]-prediction.Mean), 5*prediction.Scale, "%s, row %d", name, i)
			}
		}
	}
}

func TestInputDetailsSumToGammaAndPrediction(t *testing.T) {
	for _, features := range allFeatures {
		config := newSlidingConfig(200)
		config.Settings.Features, config.MaxOrder, config.KeepOutliers = features, 4, true
		random, rows, meanTarget := rand.New(rand.NewPCG(4, 4)), make([][]float64, 200), 0.0
		for i := range rows {
			x := []float64{random.Float64(), random.Float64(), random.Float64()}
			rows[i] = append(x, 8*x[0]*x[0]-2*x[1]+0.1*random.NormFloat64())
			meanTarget += rows[i][3] / 200
		}
		key, row := fitBatch(config, rows), model.Row{X: []float64{0.9, 0.9, 0.9}}
		prediction, _ := key.predict(row.X...)
		inputs := key.Explain(&key.model, &row).Inputs
		assert.InDelta(t, 8*(0.81-1.0/3), inputs[0].Contribution, 0.4, features)
		assert.InDelta(t, -2*0.4, inputs[1].Contribution, 0.12, features)
		assert.InDelta(t, 0, inputs[2].Contribution, 0.05, features)
		tolerance := 1e-7
		if features == evidence.Raw {
			tolerance = 0.02 // its intercept has a prior too
		}
		assert.InDelta(t, key.Fit.Best.Gamma, 1+inputs[0].Gamma+inputs[1].Gamma+inputs[2].Gamma, tolerance, features)
		assert.InDelta(t, prediction.Mean, meanTarget+inputs[0].Contribution+inputs[1].Contribution+inputs[2].Contribution, tolerance, features)
	}
}

func computeTurbinePower(speed, direction float64) float64 {
	return speed*speed + 10*math.Cos(direction*math.Pi/180)
}

// The directions turn without wrapping, so only a periodic basis can predict them.
func TestBasisAndPeriodByInput(t *testing.T) {
	for name, config := range listWindowConfigs() {
		for _, features := range allFeatures {
			label := fmt.Sprint(name, features)
			config.Settings.Features, config.MaxOrder = features, 3
			config.InputBases = []InputBasis{{evidence.Fourier, 360}, {}}
			key, random := newTestKey(config), rand.New(rand.NewPCG(5, 5))
			for i := range 600 {
				speed, direction := (1+float64(i)/60)*random.Float64(), 37*float64(i)
				key.step(direction, speed, computeTurbinePower(speed, direction)+0.1*random.NormFloat64())
			}
			row, prediction := model.Row{X: []float64{360*1000 + 60, 5}}, model.Prediction{}
			require.True(t, key.Predict(&key.model, &row, &prediction))
			assert.InDelta(t, 30, prediction.Mean, 0.1, label)
			assert.InDelta(t, 30, prediction.Baseline.Mean, 0.5, label)
			assert.NotEqual(t, prediction.Scale, prediction.Baseline.Scale, label)

			detail := key.Explain(&key.model, &row)
			require.Equal(t, "mixed", detail.Basis.Type)
			require.Equal(t, []string{"1", "sin(1*pi*u0)", "u1^1", "cos(1*pi*u0)", "sin(2*pi*u0)", "u1^2", "cos(2*pi*u0)"}, detail.Basis.Terms[:7])
			u, formula := (5-detail.Basis.Centre[1])/detail.Basis.Scale[1], detail.Weights[0]
			for i, weights := range slices.Collect(slices.Chunk(detail.Weights[1:], 3)) {
				order := float64(i + 1)
				formula += weights[0]*math.Sin(order*math.Pi/3) + weights[1]*math.Pow(u, order) + weights[2]*math.Cos(order*math.Pi/3)
			}
			assert.InDelta(t, 30, formula, 0.1, label)
		}
	}
}

func TestInputBasesRequireTheirInputCount(t *testing.T) {
	config := Config{InputBases: make([]InputBasis, 2)}
	require.NoError(t, config.CheckInputs(2))
	require.ErrorContains(t, config.CheckInputs(3), "set by name for 2")
}

func TestOutputsAreFiniteForExtremeValues(t *testing.T) {
	values := []float64{0, 1, -1, 1e-300, 1e-100, 1e100, -1e100, 1e9}
	kinds := []window.Kind{window.Sliding, window.Tumbling, window.Decay}
	for seed := range 48 {
		config := newSlidingConfig(40)
		config.Settings.Features, config.Window.Kind, config.Window.HalfLife = allFeatures[seed%4], kinds[seed%3], 20
		config.KeepOutliers, config.MaxOrder = seed%5 < 2, 5
		key, random := newTestKey(config), rand.New(rand.NewPCG(uint64(seed), 6))
		for index := range 150 {
			row := make([]float64, 4)
			for i := range row {
				row[i] = random.Float64()
				if random.IntN(1+seed) == 0 {
					row[i] *= values[random.IntN(len(values))]
				}
			}
			if key.model.stats.isBuilt() {
				p := key.predictAll(row[:3]...)
				outputs := []any{p.Mean, p.Variance(), p.Dof, p.Gamma, p.Beta, p.LogEvidence, p.Baseline, 1 / p.Baseline.Scale}
				if !key.hasPrediction {
					outputs = nil
				} else if index%10 == 0 {
					outputs = append(outputs, key.Explain(&key.model, &model.Row{X: row[:3]}))
				}
				_, err := json.Marshal(outputs) // it fails on NaN and infinity
				require.NoError(t, err, "seed %d, row %d: %+v", seed, index, outputs)
			}
			key.stepAgainstBaseline(row...)
		}
	}
}
