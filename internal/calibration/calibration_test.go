package calibration

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// learnResidual returns the residual's p-value.
func learnResidual(c *Calibration, bin int, residual float64) float64 {
	var quantileMap QuantileMap
	c.BuildQuantileMap(&quantileMap, bin)
	pValue := evidence.StudentTPValue(quantileMap.ToStudentT(math.Abs(residual)), math.Inf(1))
	c.Learn(&quantileMap, math.Abs(residual), pValue)
	return pValue
}

func TestPValuesHoldTheirRates(t *testing.T) {
	const rowCount = 48000
	random := rand.New(rand.NewPCG(1, 2))
	for name, sample := range map[string]func(bin int) float64{
		"Gaussian":        func(int) float64 { return random.NormFloat64() },
		"wrong scale":     func(int) float64 { return 3 * random.NormFloat64() },
		"heavy tails":     func(int) float64 { return distuv.StudentsT{Sigma: 1, Nu: 3, Src: random}.Rand() },
		"heteroscedastic": func(bin int) float64 { return (0.2 + float64(bin)/6) * random.NormFloat64() },
	} {
		var c Calibration
		var below5, below1, firstBinBelow5 float64
		for i := range rowCount {
			bin := i % model.BinCount
			pValue := learnResidual(&c, bin, sample(bin))
			if pValue < 0.05 {
				below5++
			}
			if pValue < 0.01 {
				below1++
			}
			if pValue < 0.05 && bin == 0 {
				firstBinBelow5++
			}
		}
		assert.InDelta(t, 0.05, below5/rowCount, 0.004, name)
		assert.InDelta(t, 0.01, below1/rowCount, 0.002, name)
		assert.InDelta(t, 0.05, firstBinBelow5*model.BinCount/rowCount, 0.02, name)
	}
}

func TestExactPredictionsLeaveTheIdentity(t *testing.T) {
	var c Calibration
	for range 5000 {
		learnResidual(&c, 0, 0)
	}
	assert.InDelta(t, 0.05, learnResidual(&c, 0, 1.96), 1e-4)
}

func TestRestoredCalibrationContinuesExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var original, restored Calibration
	for i := range 2000 {
		var next Calibration
		require.NoError(t, next.Restore(restored.Snapshot()))
		restored = next
		bin := i % model.BinCount
		residual := float64(1+bin) * float64(1+i/50%2) * random.NormFloat64() / 8
		require.Equal(t, learnResidual(&original, bin, residual), learnResidual(&restored, bin, residual))
	}
	var quantileMap QuantileMap
	restored.BuildQuantileMap(&quantileMap, 3)
	for _, size := range []float64{0.1, 1, 3, 50} {
		assert.InDelta(t, size, quantileMap.FromStudentT(quantileMap.ToStudentT(size)), 1e-9)
	}
	assert.Error(t, restored.Restore(new(Snapshot)))
}
