package detect

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// generateRectifiedSine is a regression whose t is 0 for about half of x.
func generateRectifiedSine(rowCount int) observations {
	random := rand.New(rand.NewPCG(1, 6))
	rows := generateSineRegression(random, rowCount, func(int, float64) float64 { return 0.2 * random.NormFloat64() })
	for i := range rows {
		rows[i].T = max(rows[i].T, 0)
	}
	return rows
}

func hasNegativeLower(a *Annotation) bool { return a.Lower < 0 }

func TestNonNegativeKeyHasAMinimumOfZeroUntilANegativeValue(t *testing.T) {
	rows := generateRectifiedSine(600)
	rows[500].T = -0.01
	out := annotateAll(newRegressionConfig(), rows)
	assert.NotEmpty(t, out.findRows(0, 100, hasNegativeLower))
	assert.Empty(t, out.findRows(100, 501, hasNegativeLower))
	assert.NotEmpty(t, out.findRows(501, 600, hasNegativeLower))
	for i, a := range out[:500] {
		if a.Status == Scored {
			require.Equal(t, a.PValue < 0.05, rows[i].T < a.Lower || rows[i].T > a.Upper, "row %d", i)
		}
	}
}

func TestTextbookPredictionIsNotBounded(t *testing.T) {
	config := newRegressionConfig()
	config.Regression.Settings.Plugin = true
	assert.NotEmpty(t, annotateAll(config, generateRectifiedSine(300)).findRows(100, 300, hasNegativeLower))
}

func TestExplicitBoundsLimitEveryValue(t *testing.T) {
	config := newRegressionConfig()
	config.Bounds = Bounds{Min: new(-0.05), Max: new(0.8)}
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, a := range annotateAll(config, generateRectifiedSine(400))[100:] {
		require.True(t, a.Lower <= a.Prediction && a.Prediction <= a.Upper, "%+v", a)
		lowest, highest = min(lowest, a.Lower, a.Expected), max(highest, a.Upper, a.Expected)
	}
	assert.Equal(t, []float64{-0.05, 0.8}, []float64{lowest, highest})
}
