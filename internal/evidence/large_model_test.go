package evidence

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
)

func solveAdditive(t *testing.T, rows testRows, inputCount int) *Fit {
	t.Helper()
	var fit Fit
	candidates := listAdditiveCandidates(inputCount, (len(rows[0])-2)/inputCount)
	require.True(t, fit.Solve(Problem{Factor: rows.factor(), Candidates: candidates}, Settings{Features: Standardised}))
	return &fit
}

func TestTridiagonalFormEqualsBidiagonalForm(t *testing.T) {
	fit := solveAdditive(t, generateAdditiveRows(3, 100, 5, 5, computeCubicAndLine), 5)
	for _, m := range fit.Models[1:] {
		fit.profile.rss, fit.profile.explained = m.rss, m.explained
		fit.bidiagonalise(m.activeCount)
		expected := fit.profile.evaluate(0.3)
		require.True(t, fit.tryTridiagonalise(m.activeCount))
		actual := fit.profile.evaluate(0.3)
		assert.InEpsilon(t, expected.misfit, actual.misfit, 1e-10)
		assert.InEpsilon(t, expected.gamma, actual.gamma, 1e-10)
		assert.InEpsilon(t, expected.det, actual.det, 1e-10)

		m.Ratio = 0.3
		fit.factorPosteriorByRotations(&m)
		expectedFactor := append([]float64(nil), fit.posterior.data...)
		fit.factorPosteriorFromGram(&m)
		last := len(expectedFactor) - 1
		assert.InDeltaSlice(t, expectedFactor[:last], fit.posterior.data[:last], 1e-9)
	}
}

func TestNearlyCollinearColumnsAreNotTridiagonalised(t *testing.T) {
	rows := generateAdditiveRows(4, 100, 15, 1, computeCubicAndLine)
	for _, row := range rows {
		row[2] = row[1] + 3e-5*row[2]
	}
	fit := solveAdditive(t, rows, 15)
	require.Equal(t, 15, fit.Models[1].activeCount)
	assert.False(t, fit.tryTridiagonalise(15))
}

func TestEvidenceBoundIsNeverBelowTheMaximum(t *testing.T) {
	tightCount := 0
	for seed := range uint64(12) {
		strength := math.Pow(3, float64(seed%4)-3)
		rows := generateAdditiveRows(seed, 150+50*int(seed%3), 25, 3, func(u []float64) float64 {
			return strength * (floats.Sum(u) + float64(seed%2)*floats.Dot(u, u))
		})
		fit := solveAdditive(t, rows, 25)
		fit.SolveSkipped()
		for i := 2; i < len(fit.Models); i++ {
			m := &fit.Models[i]
			require.False(t, fit.isEvidenceBelow(m, m.LogEvidence-1e-6), "seed %d, order %d", seed, m.Order)
			if fit.isEvidenceBelow(m, m.LogEvidence+10) {
				tightCount++
			}
		}
	}
	assert.GreaterOrEqual(t, tightCount, 20, "of 24 bounds are within 10 of the maximum")
}

func TestSkippedOrdersDoNotChangeThePrediction(t *testing.T) {
	rows := generateAdditiveRows(5, 256, 50, 2, floats.Sum)
	distant := append([]float64(nil), rows[0]...)
	floats.Scale(1e4, distant[1:])
	for name, point := range map[string][]float64{"near": rows[0], "distant": distant} {
		fit, complete := solveAdditive(t, rows, 50), solveAdditive(t, rows, 50)
		require.True(t, fit.Models[2].isSkipped)
		complete.SolveSkipped()
		assert.Less(t, complete.Models[2].LogEvidence, fit.Models[2].LogEvidence)
		expected, actual := complete.Predict(point, nil), fit.Predict(point, nil)
		assert.InDelta(t, expected.Mean, actual.Mean, 1e-6*expected.Scale, name)
		assert.InEpsilon(t, expected.Scale, actual.Scale, 1e-6, name)
		assert.Equal(t, name == "near", fit.Models[2].isSkipped, name)
	}
}
