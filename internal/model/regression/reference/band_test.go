package reference

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
)

func TestBandMatrixMatchesGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const size = 9
	for _, bandwidth := range []int{1, 2, 5, size - 1} {
		var band bandMatrix
		band.reset(size, bandwidth)
		dense, vector := mat.NewSymDense(size, nil), make([]float64, size)
		for i := range size {
			vector[i] = random.NormFloat64()
			for j := max(i-bandwidth, 0); j <= i; j++ {
				value := random.Float64()
				if i == j {
					value += size
				}
				band.add(i, j, value)
				dense.SetSym(i, j, value)
			}
		}
		var expected mat.VecDense
		expected.MulVec(dense, mat.NewVecDense(size, vector))
		product := make([]float64, size)
		band.multiply(product, vector)
		require.InDeltaSlice(t, expected.RawVector().Data, product, 1e-12)

		var cholesky mat.Cholesky
		require.True(t, cholesky.Factorize(dense))
		require.True(t, band.factorize(make([]float64, size)))
		require.InDelta(t, cholesky.LogDet(), band.logDeterminant(), 1e-12)
		band.solve(product)
		require.InDeltaSlice(t, vector, product, 1e-12)
	}
}

func TestFactorizeRejectsIndefiniteMatrix(t *testing.T) {
	band := bandMatrix{size: 2, bandwidth: 1, data: []float64{1, 2, 1}}
	require.False(t, band.factorize(make([]float64, 2)))
}
