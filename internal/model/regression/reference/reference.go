// Package reference is the long-memory model of a regression key: what t is at x when nothing is
// wrong. It is an additive piecewise-linear spline with adaptive knots, whose smoothness is set by
// the evidence, and a noise scale that varies with x. docs/method.md gives the formulas.
package reference

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

const (
	// memoryWeight is the total row weight over which older rows decay by the factor e.
	memoryWeight = 20000.0
	// saturationWeight is the weight at a knot beyond which further rows there count less, so that
	// a long stay at one x, such as a night, does not age the rest of the curve.
	saturationWeight = 2500.0
	// noiseMemoryWeight bounds the weight behind a knot's noise.
	noiseMemoryWeight = 500.0
	// minLearnedWeight, plus 2 for each input, is the weight that the model needs before it predicts.
	minLearnedWeight = 30.0
	// minRowWeight is the weight below which a row changes nothing.
	minRowWeight = 0.01
	// maxLeverage is 1 / the fewest rows near x at which the model predicts.
	maxLeverage = 0.5
	// minGapFraction is the fraction of an input's range that the curve bridges without any rows.
	minGapFraction = 1.0 / 16
	// leverageInflation widens the scale where rows are few, since the noise is uncertain there too.
	leverageInflation = 10.0
	// minNoiseRatio bounds the noise at any x from below, as a fraction of the noise over all x.
	minNoiseRatio = 0.35
	// noiseClipZ is the most deviations that one row counts as in the noise.
	noiseClipZ = 2.0
	// minIndependence bounds the fraction of the rows that count as independent.
	minIndependence = 1.0 / 32
	// maxTrend is the fraction of an input's changes that set a new extreme, above which the input is
	// treated as a clock: the next row will lie where there are none.
	maxTrend = 0.25
)

// deviationPerMeanAbsolute is the standard deviation of a Gaussian over its mean absolute
// deviation, with each clipped at noiseClipZ.
const deviationPerMeanAbsolute = 1.28

// Model is the state of one key. The zero value has no rows.
type Model struct {
	inputs []input
	knots  []knot     // of all inputs, each input's in increasing order of x
	gram   bandMatrix // Σ weight·φφᵀ; tridiagonal with one input

	residualSquares float64 // Σ weight·residual² about the current curve
	totalWeight     float64 // of the rows in gram
	learnedWeight   float64 // of all rows since the start, without decay
	pooledNoise     float64 // mean |residual| over all x
	pooledChange    float64 // mean |residual − the previous residual|
	lastResidual    float64
	smoothing       float64 // α/β: the precision of the curve's bends, in rows
	pendingChange   float64 // Σ weight·leverage·z² over the rows since the last refit
	pendingWeight   float64 // of those rows
	refitCount      int
	noiseInput      int // the input whose knots give the noise

	guard guard
	tails tails
}

// input is what the model knows of one input, apart from its knots.
type input struct {
	end                 int // of its knots in Model.knots
	low, high, previous float64
	changeCount         float32 // at most trendMemory
	trend               float32 // the fraction of recent changes that set a new extreme
}

// trendMemory is the number of an input's changes over which its trend is averaged.
const trendMemory = 128

func (in *input) observe(x float64) {
	if x == in.previous {
		return
	}
	isExtreme := float32(0)
	if x < in.low || x > in.high {
		in.low, in.high, isExtreme = min(in.low, x), max(in.high, x), 1
	}
	if in.changeCount < trendMemory {
		in.changeCount++
	}
	in.previous = x
	// The added constant keeps the average from becoming subnormal, which is slow.
	in.trend += (isExtreme + 1e-9 - in.trend) / max(in.changeCount, 16)
}

func (in *input) isTrending() bool { return in.trend > maxTrend }

func (m *Model) hasTrendingInput() bool {
	for i := range m.inputs {
		if m.inputs[i].isTrending() {
			return true
		}
	}
	return false
}

// knotRange returns the bounds of an input's knots in m.knots.
func (m *Model) knotRange(inputIndex int) (start, end int) {
	if inputIndex > 0 {
		start = m.inputs[inputIndex-1].end
	}
	return start, m.inputs[inputIndex].end
}

// Estimate is the distribution of a normal row: its mean and its standard deviation.
type Estimate struct{ Mean, Scale float64 }

// rejectedZ is the |z-score| beyond which a row contradicts an estimate.
const rejectedZ = 4

func (e Estimate) rejects(t float64) bool { return math.Abs(t-e.Mean) > rejectedZ*e.Scale }

// Fitter is the workspace that predicts from and updates any number of models. The zero value is
// ready to use. It is not safe for concurrent use.
type Fitter struct {
	// Of the last Predict:
	locations   []location // indexes are into Model.knots
	leverage    float64    // the greatest over the inputs
	curveMean   float64
	estimate    Estimate
	isSupported bool // the estimate is the model's own

	matrix                         bandMatrix
	rightSide, step, best, scratch []float64
	edited                         []knot
	mapping                        []location
}

// Predict returns the model's estimate at x, or fallback if it has too few rows near x.
func (f *Fitter) Predict(m *Model, x []float64, fallback Estimate) Estimate {
	f.estimate, f.isSupported = fallback, false
	if len(m.inputs) != len(x) {
		return fallback
	}
	f.locateRow(m, x)
	if f.leverage > maxLeverage || m.refitCount == 0 || m.hasTrendingInput() {
		return fallback
	}
	noise := max(f.locations[m.noiseInput].interpolateNoise(m.knots), minNoiseRatio*m.pooledNoise)
	scale := m.tails.widen(deviationPerMeanAbsolute*noise) * (1 + leverageInflation*f.leverage)
	f.estimate, f.isSupported = Estimate{f.curveMean, max(scale, computeRoundingNoise(f.curveMean))}, true
	return f.estimate
}

// computeRoundingNoise returns the least scale for a value of this size.
func computeRoundingNoise(value float64) float64 { return max(1e-12*math.Abs(value), 1e-100) }

// locateRow sets f.locations, f.leverage and f.curveMean for x.
func (f *Fitter) locateRow(m *Model, x []float64) {
	f.locations, f.leverage, f.curveMean = f.locations[:0], 0, 0
	start := 0
	for i, value := range x {
		in := &m.inputs[i]
		end := in.end
		l := locate(m.knots[start:end], value)
		l.index += start
		if leverage := l.computeLeverage(m.knots, minGapFraction*(in.high-in.low)); leverage > f.leverage {
			f.leverage = leverage
		}
		f.curveMean += l.clamp(1).interpolateValue(m.knots)
		f.locations = append(f.locations, l)
		start = end
	}
}

// Row is an observation, and how it is to be learned.
type Row struct {
	X []float64
	T float64
	// Weight, from 0 to 1, is the row's weight in the fit, the noise and the forgetting.
	Weight float64
	// FallbackWeight also bounds the weight where the model has no rows near X.
	FallbackWeight float64
	// FallbackMean is the mean that was passed to Predict.
	FallbackMean float64
}

// Learn adds the row of the last Predict. A row with another number of inputs starts a new model.
func (f *Fitter) Learn(m *Model, row *Row) {
	if len(m.inputs) != len(row.X) {
		m.initialize(row.X, row.T)
		f.locateRow(m, row.X)
	}
	for i, x := range row.X {
		m.inputs[i].observe(x)
	}
	weight := row.Weight
	if !f.isSupported {
		weight = min(weight, row.FallbackWeight)
	}
	m.tails.observe(row.T, f.isSupported && f.estimate.rejects(row.T), m.guard.fault)
	weight = m.guard.adjustWeight(weight, f.isSupported)
	if f.isSupported && m.guard.observe(row, f.estimate, weight, m.learnedWeight) {
		*m = Model{guard: guard{age: m.guard.age}}
		return
	}
	if weight < minRowWeight {
		return
	}
	f.adaptKnots(m, row.X)
	f.accumulate(m, row.T, weight)
	if m.isRefitDue() {
		f.refit(m)
	}
}

// initialize gives each input a knot at x and an empty one just above it, on the constant curve t.
func (m *Model) initialize(x []float64, t float64) {
	*m = Model{inputs: make([]input, len(x)), knots: make([]knot, 0, 2*len(x)), smoothing: 0.25, guard: guard{age: m.guard.age}}
	for i, value := range x {
		m.knots = append(m.knots, knot{x: value}, knot{x: value + computeRoundingNoise(value)})
		m.inputs[i] = input{end: len(m.knots), low: value, high: value, previous: value}
	}
	m.tails.previous = t
	m.knots[0].value, m.knots[1].value = t, t
	m.gram.reset(len(m.knots), computeBandwidth(len(x), len(m.knots)))
}

// computeBandwidth returns the bandwidth of the Gram matrix.
func computeBandwidth(inputCount, knotCount int) int {
	if inputCount == 1 {
		return 1
	}
	return knotCount - 1
}

// accumulate adds a row at f.locations, which are inside the knots, to the sufficient statistics.
func (f *Fitter) accumulate(m *Model, t, weight float64) {
	// The noise is that of the estimate that judged the row, which may be the fallback.
	clipped := ewma.Clamp(t-f.estimate.Mean, noiseClipZ*f.estimate.Scale)
	absoluteError, residual := math.Abs(clipped), t-f.curveMean
	m.learnedWeight += weight
	at := f.locations[m.noiseInput]
	left, right := float64(m.knots[at.index].weight), float64(m.knots[at.index+1].weight)
	fitWeight := weight
	if local := left + at.fraction*(right-left); local > saturationWeight {
		fitWeight *= saturationWeight * saturationWeight / (local * local)
	}
	m.totalWeight += fitWeight
	m.pendingWeight += fitWeight
	z := ewma.Clamp(residual/f.estimate.Scale, rejectedZ)
	m.pendingChange += fitWeight * ewma.Clamp(f.leverage, 1) * z * z
	m.residualSquares += fitWeight * residual * residual
	rate := computeNoiseRate(fitWeight, m.totalWeight, memoryWeight)
	m.pooledNoise += rate * (absoluteError - m.pooledNoise)
	m.pooledChange += rate * (math.Abs(clipped-m.lastResidual) - m.pooledChange)
	m.lastResidual = clipped
	for i, l := range f.locations {
		m.knots[l.index].interior += float32(fitWeight * l.fraction * (1 - l.fraction))
		for side, basis := range [2]float64{1 - l.fraction, l.fraction} {
			k, weighted := &m.knots[l.index+side], fitWeight*basis
			if weighted == 0 {
				continue
			}
			k.weight += float32(weighted)
			k.gradient += weighted * residual
			k.noise += (absoluteError - k.noise) * computeNoiseRate(weighted, float64(k.weight), noiseMemoryWeight)
			entries, first := m.gram.row(l.index + side)
			for _, earlier := range f.locations[:i] {
				upper := weighted * earlier.fraction
				entries[earlier.index] += weighted - upper
				entries[earlier.index+1] += upper
			}
			entries[len(entries)-1] += weighted * basis
			if side == 1 {
				entries[l.index-first] += weighted * (1 - basis)
			}
		}
	}
}

// computeNoiseRate returns the step of a running mean that has totalWeight, this row included. It is
// twice that of a plain mean, so the errors of a key's first predictions decay with the square of its age.
func computeNoiseRate(weight, totalWeight, memory float64) float64 {
	if totalWeight > 2*memory {
		totalWeight = 2 * memory
	}
	return 2 * weight / (totalWeight + weight)
}

// resize sets a workspace's length, with unspecified contents.
func resize[T any](buffer *[]T, length int) []T {
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	return *buffer
}
