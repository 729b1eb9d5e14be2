package evidence

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
)

// testRows is rows of [1, columns…, t].
type testRows [][]float64

func generateSineRows(seed uint64, n, columns int) testRows {
	random := rand.New(rand.NewPCG(seed, 1))
	rows := make(testRows, n)
	for i := range rows {
		u := 2*random.Float64() - 1
		row := make([]float64, columns+2)
		row[0], row[columns+1] = 1, 0.5+math.Sin(math.Pi*u)+0.3*random.NormFloat64()
		Polynomial.Expand(u, row[1:columns+1], 1)
		rows[i] = row
	}
	return rows
}

func (s testRows) factor() *Factor {
	var f Factor
	f.Reset(len(s[0]))
	for _, row := range s {
		f.Add(slices.Clone(row), 1)
	}
	return &f
}

func (s testRows) column(j int) []float64 {
	out := make([]float64, len(s))
	for i, row := range s {
		out[i] = row[j]
	}
	return out
}

func (s testRows) target() []float64 { return s.column(len(s[0]) - 1) }

// design returns the columns under the prior, built without the factor.
func (s testRows) design(features Features, k int) *mat.Dense {
	n := len(s)
	phi := mat.NewDense(n, k+1, nil)
	for j := range k + 1 {
		column := s.column(j)
		if features != Raw && j > 0 {
			mean, deviation := stat.PopMeanStdDev(column, nil)
			floats.AddConst(-mean, column)
			floats.Scale(1/deviation, column)
		}
		phi.SetCol(j, column)
	}
	switch features {
	case Raw:
		return phi
	case Orthonormal:
		var qr mat.QR
		var q mat.Dense
		qr.Factorize(phi)
		qr.QTo(&q)
		phi.Scale(math.Sqrt(float64(n)), q.Slice(0, n, 0, k+1))
	}
	return phi.Slice(0, n, 1, k+1).(*mat.Dense)
}

// density is the evidence as an N × N Gaussian. A very wide prior approximates a flat one.
func (s testRows) density(t *testing.T, features Features, k int, alpha, beta float64) float64 {
	const wide = 1e7
	n := len(s)
	var covariance mat.SymDense
	covariance.SymOuterK(1/alpha, s.design(features, k))
	flat := 0.0
	for i := range n {
		covariance.SetSym(i, i, covariance.At(i, i)+1/beta)
		for j := i; features != Raw && j < n; j++ {
			covariance.SetSym(i, j, covariance.At(i, j)+wide)
			flat = 0.5 * math.Log(2*math.Pi*wide)
		}
	}
	normal, ok := distmv.NewNormal(make([]float64, n), &covariance, nil)
	require.True(t, ok)
	return normal.LogProb(s.target()) + flat
}

func listCandidates(from, to int) (candidates []Candidate) {
	for order := from; order <= to; order++ {
		candidates = append(candidates, Candidate{order, order})
	}
	return candidates
}

func solve(t testing.TB, s testRows, settings Settings, from, to int) *Fit {
	var fit Fit
	require.True(t, fit.Solve(Problem{Factor: s.factor(), Candidates: listCandidates(from, to)}, settings))
	return &fit
}

var featuresByName = map[string]Features{"orthonormal": Orthonormal, "standardised": Standardised, "raw": Raw}

func TestEvidenceIsTheGreatestGaussianDensity(t *testing.T) {
	for name, features := range featuresByName {
		for _, fixed := range []Settings{{}, {Alpha: 0.7}, {Beta: 9}, {Alpha: 0.7, Beta: 9}} {
			t.Run(fmt.Sprint(name, fixed.Alpha, fixed.Beta), func(t *testing.T) {
				fixed.Features = features
				for seed := range uint64(3) {
					s := generateSineRows(seed, 15, 6)
					for _, m := range solve(t, s, fixed, 1, 6).Models {
						assert.InDelta(t, s.density(t, features, m.Columns, m.Alpha(), 1/m.Noise), m.LogEvidence, 1e-5)
						for _, alpha := range listGridValues(fixed.Alpha, 1e-2, 1e3) {
							for _, beta := range listGridValues(fixed.Beta, 0.5, 50) {
								require.LessOrEqual(t, s.density(t, features, m.Columns, alpha, beta), m.LogEvidence+1e-5)
							}
						}
					}
				}
			})
		}
	}
}

func listGridValues(fixed, low, high float64) []float64 {
	if fixed > 0 {
		return []float64{fixed}
	}
	return floats.LogSpan(make([]float64, 9), low, high)
}

func TestMaximumSatisfiesTheFixedPointEquations(t *testing.T) {
	for name, features := range featuresByName {
		t.Run(name, func(t *testing.T) {
			const n, k = 40, 5
			s := generateSineRows(4, n, k)
			fit := solve(t, s, Settings{Features: features, Plugin: true}, k, k)
			alpha, beta, target, gamma := fit.Best.Alpha(), 1/fit.Best.Noise, s.target(), 0.0
			if features != Raw {
				floats.AddConst(-stat.Mean(target, nil), target)
				gamma = 1
			}
			phi := s.design(features, k)
			_, size := phi.Dims()
			var a, inverse mat.Dense
			a.Mul(phi.T(), phi)
			a.Scale(beta, &a)
			for i := range size {
				a.Set(i, i, a.At(i, i)+alpha)
			}
			require.NoError(t, inverse.Inverse(&a))
			var projected, m, residual mat.VecDense
			projected.MulVec(phi.T(), mat.NewVecDense(n, target))
			m.MulVec(&inverse, &projected)
			m.ScaleVec(beta, &m)
			residual.MulVec(phi, &m)
			residual.SubVec(mat.NewVecDense(n, target), &residual)
			determined, misfit := float64(size)-alpha*inverse.Trace(), mat.Dot(&residual, &residual)

			assert.InEpsilon(t, gamma+determined, fit.Best.Gamma, 1e-8)
			assert.InEpsilon(t, determined/mat.Dot(&m, &m), alpha, 1e-7)
			assert.InEpsilon(t, misfit/(n-fit.Best.Gamma), 1/beta, 1e-7)
			assert.InEpsilon(t, fit.Best.Gamma, floats.Sum(fit.Determined(fit.Best)), 1e-8)
			assert.InDelta(t, n/2*math.Log(beta/2/math.Pi)-beta/2*misfit, fit.LogLikelihood(fit.Best), 1e-7)
			// The log Occam factor of equation 3.86, computed without the evidence.
			logDet, _ := mat.LogDet(&a)
			logOccam := -alpha/2*mat.Dot(&m, &m) - (logDet-float64(size)*math.Log(alpha))/2 - gamma/2*math.Log(n*beta/2/math.Pi)
			assert.InDelta(t, logOccam, fit.Best.LogEvidence-fit.LogLikelihood(fit.Best), 1e-7)

			p, point := fit.Predict(s[0], nil), phi.RowView(0)
			assert.InDelta(t, s.target()[0]-residual.AtVec(0), p.Mean, 1e-8)
			assert.InDelta(t, p.Mean, floats.Dot(fit.Weights(fit.Best), s[0][:k+1]), 1e-8)
			assert.InEpsilon(t, (1+gamma/n)/beta+mat.Inner(point, &inverse, point), p.Variance(), 1e-8)
		})
	}
}

// Equations 3.98 and 3.99.
func TestLargeSamplesDetermineEveryWeight(t *testing.T) {
	const k = 7
	fit := solve(t, generateSineRows(5, 100_000, k), Settings{Features: Raw}, k, k)
	weights := fit.Weights(fit.Best)
	assert.InDelta(t, k+1, fit.Best.Gamma, 1e-3)
	assert.InEpsilon(t, (k+1)/floats.Dot(weights, weights), fit.Best.Alpha(), 1e-3)
	assert.InEpsilon(t, 0.3*0.3, fit.Best.Noise, 0.02)
}

// Columns of very different sizes give the evidence several maxima.
func TestSearchFindsTheGlobalMaximum(t *testing.T) {
	for seed := range uint64(60) {
		s := generateSineRows(seed, 12, 6)
		for _, row := range s {
			for j := 1; j <= 6; j++ {
				row[j] *= math.Pow(10, float64((int(seed)+j*j)%5)-1)
			}
		}
		fit := solve(t, s, Settings{Features: Raw}, 6, 6)
		for _, ratio := range floats.LogSpan(make([]float64, 500), 1e-10, 1e6) {
			point := fit.profile.evaluate(ratio)
			require.LessOrEqual(t, fit.computeLogEvidence(point.misfit/12, point.misfit, point.logDet()), fit.Best.LogEvidence+1e-7, "seed %d", seed)
		}
	}
}

func TestCollinearColumnsAreDropped(t *testing.T) {
	plain, padded := generateSineRows(6, 50, 3), generateSineRows(6, 50, 3)
	for i, row := range padded {
		padded[i] = slices.Insert(row, 2, 1-0.5*row[1])
	}
	for _, features := range []Features{Orthonormal, Standardised} {
		expected, actual := solve(t, plain, Settings{Features: features}, 3, 3), solve(t, padded, Settings{Features: features}, 4, 4)
		assert.InDelta(t, expected.Best.LogEvidence, actual.Best.LogEvidence, 1e-8)
		assert.InDelta(t, expected.Predict(plain[0], nil).Mean, actual.Predict(padded[0], nil).Mean, 1e-8)
	}
}

func TestRemoveUndoesAdd(t *testing.T) {
	s := generateSineRows(7, 30, 5)
	f := s.factor()
	assert.Positive(t, f.Remove(slices.Clone(s[0]), 1))
	assert.InDeltaSlice(t, s[1:].factor().Data, f.Data, 1e-10)
}

func TestKernelDoesNotAllocate(t *testing.T) {
	for name, features := range featuresByName {
		step := newSlidingStep(features)
		step()
		assert.Zero(t, testing.AllocsPerRun(50, step), name)
	}
}

// newSlidingStep slides a window of 256 rows on by one, refits orders 0 to 9 and predicts.
func newSlidingStep(features Features) func() {
	const size = 256
	s := generateSineRows(8, 4*size, 9)
	f, candidates, row, i := s[:size].factor(), listCandidates(0, 9), make([]float64, 11), 0
	var fit Fit
	return func() {
		next := s[(i+size)%len(s)]
		fit.Solve(Problem{Factor: f, Candidates: candidates}, Settings{Features: features})
		fit.Predict(next, nil)
		f.Add(append(row[:0], next...), 1)
		f.Remove(append(row[:0], s[i%len(s)]...), 1)
		i++
	}
}

func BenchmarkKernel(b *testing.B) {
	for name, features := range featuresByName {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for step := newSlidingStep(features); b.Loop(); {
				step()
			}
		})
	}
}
