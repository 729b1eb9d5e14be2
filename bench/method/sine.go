package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

const (
	noise    = 0.3
	maxOrder = 9
)

func sine(x float64) float64 { return math.Sin(2 * math.Pi * x) }

// sample is noisy points of the sine, at random x between 0 and 1.
type sample struct{ x, t []float64 }

func newSeededRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func newSample(random *rand.Rand, n int) (s sample) {
	for range n {
		x := random.Float64()
		s.x, s.t = append(s.x, x), append(s.t, sine(x)+noise*random.NormFloat64())
	}
	return s
}

// Range makes a sample the bounds of its fit's predictions.
func (s sample) Range() (low, high float64) { return slices.Min(s.t), slices.Max(s.t) }

// expandPowers returns 1 and the powers of x, centred so that they are well conditioned.
func expandPowers(x float64) []float64 {
	powers := make([]float64, maxOrder+1, maxOrder+2)
	powers[0] = 1
	for k := range maxOrder {
		powers[k+1] = powers[k] * (2*x - 1)
	}
	return powers
}

// fitter runs the product's fit on one sample. Each fit is valid until the next.
type fitter struct {
	factor     evidence.Factor
	fit        evidence.Fit
	candidates []evidence.Candidate
}

func newFitter(s sample) *fitter {
	f := &fitter{}
	f.factor.Reset(maxOrder + 2)
	for i, x := range s.x {
		f.factor.Add(append(expandPowers(x), s.t[i]), 1)
	}
	for order := range maxOrder + 1 {
		f.candidates = append(f.candidates, evidence.Candidate{Order: order, Columns: order})
	}
	return f
}

func (f *fitter) solve(settings evidence.Settings, lowest, highest int) *evidence.Fit {
	if !f.fit.Solve(evidence.Problem{Factor: &f.factor, Candidates: f.candidates[lowest : highest+1]}, settings) {
		panic("a sample is too small to fit")
	}
	return &f.fit
}

// fitDefaults fits every order as the processor does when nothing is set.
func (f *fitter) fitDefaults() *evidence.Fit { return f.solve(evidence.Settings{}, 0, maxOrder) }

// fitRidge fits one order of standardised features. A precision of 0 is left to the evidence.
func (f *fitter) fitRidge(order int, alpha, beta float64) *evidence.Fit {
	return f.solve(evidence.Settings{Features: evidence.Standardised, Plugin: true, Alpha: alpha, Beta: beta}, order, order)
}

// computeSquaredError is the sum over the sample's points.
func (s sample) computeSquaredError(fit *evidence.Fit, bounds evidence.Bounds) (sum float64) {
	for i, x := range s.x {
		residual := s.t[i] - fit.Predict(expandPowers(x), bounds).Mean
		sum += residual * residual
	}
	return sum
}

func (s sample) computeRMSE(fit *evidence.Fit, bounds evidence.Bounds) float64 {
	return math.Sqrt(s.computeSquaredError(fit, bounds) / float64(len(s.x)))
}
