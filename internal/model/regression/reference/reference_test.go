package reference

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
)

// vagueEstimate is a fallback that accepts every row of these tests.
var vagueEstimate = Estimate{Mean: 0, Scale: 100}

type testKey struct {
	fitter Fitter
	model  Model
}

// step predicts a row against a fallback, and learns it at full weight.
func (k *testKey) step(x []float64, t float64, fallback Estimate) Estimate {
	estimate := k.fitter.Predict(&k.model, x, fallback)
	k.fitter.Learn(&k.model, &Row{X: x, T: t, Weight: 1, FallbackWeight: 1, FallbackMean: fallback.Mean})
	return estimate
}

// train learns rowCount rows of curve(x) plus Gaussian noise, with inputs uniform on [0, 1].
func (k *testKey) train(random *rand.Rand, rowCount, inputCount int, noise float64, curve func(x []float64) float64) {
	x := make([]float64, inputCount)
	for range rowCount {
		for i := range x {
			x[i] = random.Float64()
		}
		k.step(x, curve(x)+noise*random.NormFloat64(), Estimate{curve(x), noise})
	}
}

func (k *testKey) predict(x ...float64) Estimate { return k.fitter.Predict(&k.model, x, vagueEstimate) }

func computeSine(x []float64) float64 { return math.Sin(2 * math.Pi * x[0]) }

func TestMeanAndScaleConverge(t *testing.T) {
	for _, inputCount := range []int{1, 2, 10} {
		var key testKey
		key.train(rand.New(rand.NewPCG(1, 2)), 4000, inputCount, 0.1, computeSine)
		for x := 0.05; x < 1; x += 0.1 {
			row := slices.Repeat([]float64{x}, inputCount)
			estimate := key.predict(row...)
			require.InDelta(t, computeSine(row), estimate.Mean, 0.07, "%d inputs at x = %g", inputCount, x)
			require.InEpsilon(t, 0.11, estimate.Scale, 0.3, "%d inputs at x = %g", inputCount, x)
		}
	}
}

func TestMaximumInputCountFitsHyperplane(t *testing.T) {
	var key testKey
	key.train(rand.New(rand.NewPCG(1, 3)), 700, 100, 0.1, func(x []float64) float64 { return 5*x[0] - 3*x[99] })
	require.InDelta(t, 1.2, key.predict(slices.Repeat([]float64{0.6}, 100)...).Mean, 0.05)
}

func TestScaleFollowsTheInputThatSetsTheNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	var key testKey
	for range 6000 {
		x := []float64{random.Float64(), random.Float64(), random.Float64()}
		noise := 0.5 + 2*x[1]
		key.step(x, x[0]+noise*random.NormFloat64(), Estimate{x[0], noise})
	}
	require.InEpsilon(t, 0.7, key.predict(0.5, 0.1, 0.5).Scale, 0.25)
	require.InEpsilon(t, 2.3, key.predict(0.5, 0.9, 0.5).Scale, 0.25)
}

func TestEvidenceSmoothsLineMoreThanCurve(t *testing.T) {
	var line, curve testKey
	line.train(rand.New(rand.NewPCG(1, 5)), 3000, 1, 0.1, func(x []float64) float64 { return 3 * x[0] })
	curve.train(rand.New(rand.NewPCG(1, 5)), 3000, 1, 0.1, func(x []float64) float64 { return math.Sin(20 * x[0]) })
	require.Greater(t, line.model.smoothing, 1000*curve.model.smoothing)
}

// With knots that only merge, the statistics are exact, so the fit is that of a batch on the final knots.
func TestFitAfterMergesEqualsBatchLeastSquares(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	var key testKey
	const rowCount = 28 // too few for a refit, which would decay the rows
	inputs, targets := make([][]float64, rowCount), make([]float64, rowCount)
	for i := range inputs {
		inputs[i], targets[i] = []float64{random.Float64()}, random.NormFloat64()
		key.step(inputs[i], targets[i], vagueEstimate)
	}
	for len(key.model.knots) > 5 {
		index, _ := findCheapestMerge(key.model.knots, 1)
		key.fitter.replaceKnots(&key.model, 0, removeKnot(slices.Clone(key.model.knots), index))
	}
	design := mat.NewDense(rowCount, 5, nil)
	for i, x := range inputs {
		l := locate(key.model.knots, x[0])
		design.Set(i, l.index, 1-l.fraction)
		design.Set(i, l.index+1, l.fraction)
	}
	var expected mat.VecDense
	require.NoError(t, expected.SolveVec(design, mat.NewVecDense(rowCount, targets)))
	key.fitter.solveStep(&key.model, 1e-9)
	for i, k := range key.model.knots {
		require.InDelta(t, expected.AtVec(i), k.value+key.fitter.step[i], 1e-4)
	}
}

func TestFallbackIsUsedWhereThereAreNoRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	var key testKey
	require.Equal(t, vagueEstimate, key.predict(0.5), "no rows")
	for i := range 2000 {
		x := random.Float64() + float64(i%2)*10
		key.step([]float64{x}, x+random.NormFloat64(), Estimate{x, 1})
	}
	require.InDelta(t, 10.5, key.predict(10.5).Mean, 0.2)
	for _, x := range []float64{-1, 5, 13, 1e100} {
		require.Equal(t, vagueEstimate, key.predict(x), "x = %g", x)
	}
	require.Equal(t, vagueEstimate, key.predict(0.5, 0.5), "another input count")
}

func TestClockInputUsesFallback(t *testing.T) {
	for _, rowsPerTick := range []int{1, 20} {
		var key testKey
		for i := range 3000 {
			estimate := key.step([]float64{float64(i / rowsPerTick)}, math.Sin(float64(i)), vagueEstimate)
			if i >= 200 {
				require.Equal(t, vagueEstimate, estimate, "row %d with %d rows per tick", i, rowsPerTick)
			}
		}
	}
}

func TestOutlyingInputsDoNotCoarsenKnots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 8))
	var key testKey
	key.train(random, 500, 1, 0.05, computeSine)
	for range 100 {
		key.step([]float64{-9999}, 0.05*random.NormFloat64(), Estimate{0, 0.05})
	}
	key.train(random, 2000, 1, 0.05, computeSine)
	require.InDelta(t, 1, key.predict(0.25).Mean, 0.03)
	require.InDelta(t, -1, key.predict(0.75).Mean, 0.03)
}

func TestKnotsFollowGrowingSkewedRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	var key testKey
	for i := range 10000 {
		x := math.Exp(min(float64(i)/2000, 2) * random.NormFloat64())
		key.step([]float64{x}, math.Log(x)+0.1*random.NormFloat64(), Estimate{math.Log(x), 0.1})
	}
	for _, x := range []float64{0.1, 1, 10, 100} {
		require.InDelta(t, math.Log(x), key.predict(x).Mean, 0.15, "x = %g", x)
	}
}

func TestLongStayAtOneInputDoesNotAgeOtherKnots(t *testing.T) {
	var key testKey
	key.train(rand.New(rand.NewPCG(1, 10)), 2000, 1, 0.1, computeSine)
	for range 200_000 {
		key.step([]float64{0}, 0, Estimate{0, 0.1})
	}
	estimate := key.predict(0.75)
	require.InDelta(t, -1, estimate.Mean, 0.05)
	require.Less(t, estimate.Scale, 0.2)
}

func TestRowOfZeroWeightChangesNoEstimate(t *testing.T) {
	var key testKey
	key.train(rand.New(rand.NewPCG(1, 11)), 2000, 1, 0.1, computeSine)
	expected := key.predict(0.3)
	for range 900 {
		key.predict(0.3)
		key.fitter.Learn(&key.model, &Row{X: []float64{0.3}, T: 50})
	}
	require.Equal(t, expected, key.predict(0.3))
}

func TestRestoredModelContinuesBitForBit(t *testing.T) {
	for _, inputCount := range []int{1, 3} {
		for _, rowCount := range []int{0, 1, 20, 700} {
			var original, restored testKey
			original.train(rand.New(rand.NewPCG(1, 12)), rowCount, inputCount, 0.1, computeSine)
			snapshot := original.model.Snapshot()
			var err error
			restored.model, err = snapshot.Restore()
			require.NoError(t, err)
			require.Equal(t, original.model, restored.model)
			original.train(rand.New(rand.NewPCG(1, 13)), 300, inputCount, 0.1, computeSine)
			restored.train(rand.New(rand.NewPCG(1, 13)), 300, inputCount, 0.1, computeSine)
			require.Equal(t, original.model, restored.model)
		}
	}
}

func TestCorruptSnapshotIsRefused(t *testing.T) {
	var key testKey
	key.train(rand.New(rand.NewPCG(1, 14)), 100, 2, 0.1, computeSine)
	for name, corrupt := range map[string]func(*Snapshot){
		"short array":    func(s *Snapshot) { s.Noise = s.Noise[1:] },
		"short matrix":   func(s *Snapshot) { s.Gram = s.Gram[1:] },
		"knot count":     func(s *Snapshot) { s.Inputs[0].KnotCount = 1 << 40 },
		"unordered knot": func(s *Snapshot) { s.X[1] = math.NaN() },
		"noise input":    func(s *Snapshot) { s.NoiseInput = 2 },
	} {
		snapshot := key.model.Snapshot()
		corrupt(&snapshot)
		_, err := snapshot.Restore()
		require.Error(t, err, name)
	}
}

func TestEstimatesAreFiniteForExtremeValues(t *testing.T) {
	values := []float64{0, 1, -1, 5e-324, 1e-300, 1e-100, 1e100, -1e100, 1e9, 1e9 + 1}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 15))
		var key testKey
		x, draw := make([]float64, []int{1, 2, 5, 70}[seed%4]), func() float64 { return values[random.IntN(len(values))] }
		for row := range 40000 / (len(x) + 30) / (1 + len(x)/30) {
			for i := range x {
				x[i] = random.Float64()
				if random.IntN(1+int(seed)) == 0 {
					x[i] *= draw()
				}
			}
			estimate := key.step(x, draw()*random.Float64(), Estimate{0, 1e100})
			require.True(t, math.Abs(estimate.Mean) < 1e150 && estimate.Scale > 0 && estimate.Scale < 1e150, "seed %d, row %d: %+v", seed, row, estimate)
		}
		snapshot := key.model.Snapshot()
		_, err := snapshot.Restore()
		require.NoError(t, err, "seed %d", seed)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, rowsPerKey := range []int{500, 50_000} {
		b.Run(fmt.Sprint(rowsPerKey, " rows per key"), func(b *testing.B) {
			random, rows := rand.New(rand.NewPCG(1, 16)), make([][3]float64, 1<<14)
			for i := range rows {
				rows[i][0] = random.Float64()
				rows[i][1] = computeSine(rows[i][:1])
				rows[i][2] = rows[i][1] + 0.3*random.NormFloat64()
			}
			var key testKey
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i%rowsPerKey == 0 {
					key.model = Model{}
				}
				row := &rows[i%len(rows)]
				key.step(row[:1], row[2], Estimate{row[1], 0.3})
			}
		})
	}
}
