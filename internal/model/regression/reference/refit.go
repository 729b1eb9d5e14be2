package reference

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// maxPendingChange, per knot, is the squared change of the curve, in its standard errors, that calls for a refit.
	maxPendingChange = 0.25
	// minEvidenceGain is the gain in log evidence that is worth a change of smoothing.
	minEvidenceGain = 0.05
	// smoothingStep is the factor between the values of Model.smoothing that one refit compares.
	smoothingStep              = 4
	minSmoothing, maxSmoothing = 1.0 / 1024, 1 << 20
	// stepRidge, in rows, keeps a step finite where the rows do not determine it. It penalises the step
	// and not the curve, so it adds no bias.
	stepRidge = 1e-5
)

// isRefitDue reports whether the rows since the last refit would move the curve enough to matter. The
// curve of a trending input is not in use.
func (m *Model) isRefitDue() bool {
	if m.learnedWeight < minLearnedWeight+2*float64(len(m.inputs)) {
		return false
	}
	if m.pendingWeight > memoryWeight/32 {
		return true
	}
	// pendingChange is that of one input. With many, the cost of a refit limits how often it is done.
	limit := maxPendingChange * float64(len(m.knots)) / float64(min(len(m.inputs), 4))
	return (m.refitCount == 0 || m.pendingChange > limit) && !m.hasTrendingInput()
}

// refit moves the curve to the posterior mean, and then decays the rows. It climbs the evidence over the
// smoothing, upwards in one refit and downwards in the next.
func (f *Fitter) refit(m *Model) {
	factor := float64(smoothingStep)
	if m.refitCount%2 == 1 {
		factor = 1 / factor
	}
	m.refitCount++
	logEvidence := f.solveStep(m, m.smoothing)
	f.best, f.step = f.step, f.best
	hasBends := len(m.knots) > 2*len(m.inputs)
	for candidate := m.smoothing * factor; hasBends && candidate >= minSmoothing && candidate <= maxSmoothing; candidate *= factor {
		candidateEvidence := f.solveStep(m, candidate)
		if candidateEvidence <= logEvidence+minEvidenceGain {
			break
		}
		m.smoothing, logEvidence = candidate, candidateEvidence
		f.best, f.step = f.step, f.best
	}
	if !math.IsInf(logEvidence, -1) {
		f.moveCurve(m, f.best)
		// The ridge leaves a small part of each step for the next refit, which shows on noiseless data.
		m.pooledNoise = max(m.pooledNoise, 10*stepRidge*floats.Norm(f.best, math.Inf(1)))
	}
	m.raiseNoiseAtBends()
	if m.learnedWeight < youngWeight {
		m.raiseNoiseToMisfit()
	}
	m.decay(math.Exp(-m.pendingWeight / memoryWeight))
	m.pendingChange, m.pendingWeight = 0, 0
	if len(m.inputs) > 1 {
		m.noiseInput = m.selectNoiseInput()
	}
}

// solveStep sets f.step to the posterior mean less the current curve. It returns the log evidence, up
// to a constant, at the best noise precision, or −Inf if the system cannot be solved.
//
// The prior is Gaussian on each inner knot's distance from the line through its neighbours.
func (f *Fitter) solveStep(m *Model, smoothing float64) (logEvidence float64) {
	size := len(m.knots)
	f.matrix.reset(size, max(m.gram.bandwidth, 2))
	rightSide := resize(&f.rightSide, size)
	for i := range m.knots {
		from, _ := m.gram.row(i)
		to, _ := f.matrix.row(i)
		copy(to[len(to)-len(from):], from)
		to[len(to)-1] += stepRidge
		rightSide[i] = m.knots[i].gradient
	}
	misfit := m.residualSquares
	for inputIndex := range m.inputs {
		start, end := m.knotRange(inputIndex)
		for i := start + 1; i < end-1; i++ {
			bend, fraction := computeBend(m.knots, i)
			misfit += smoothing * bend * bend
			coefficients := [3]float64{1 - fraction, -1, fraction}
			for a, coefficient := range coefficients {
				rightSide[i-1+a] -= smoothing * coefficient * bend
				entries, _ := f.matrix.row(i - 1 + a)
				entries = entries[len(entries)-1-a:]
				for b := range entries {
					entries[b] += smoothing * coefficient * coefficients[b]
				}
			}
		}
	}
	if !f.matrix.factorize(resize(&f.scratch, size)) {
		return math.Inf(-1)
	}
	step := resize(&f.step, size)
	copy(step, rightSide)
	f.matrix.solve(step)
	for i, value := range step {
		misfit -= value * rightSide[i]
	}
	bendCount := float64(size - 2*len(m.inputs))
	dof := max(m.totalWeight-float64(len(m.inputs)+1), 1) * m.computeIndependence()
	misfit = max(misfit, 1e-12*m.residualSquares, 1e-200)
	logEvidence = (bendCount*math.Log(smoothing) - f.matrix.logDeterminant() - dof*math.Log(misfit)) / 2
	if math.IsNaN(logEvidence) {
		return math.Inf(-1)
	}
	return logEvidence
}

// computeIndependence returns the effective number of independent rows per row, (1 − ρ)/(1 + ρ) for
// residuals with the lag-1 autocorrelation ρ. Without it the curve would follow correlated noise.
func (m *Model) computeIndependence() float64 {
	if m.pooledChange >= math.Sqrt2*m.pooledNoise {
		return 1
	}
	ratio := m.pooledChange / m.pooledNoise // √(2(1 − ρ))
	return max(ratio*ratio/(4-ratio*ratio), minIndependence)
}

// moveCurve adds step to the knots' values, and expresses the statistics about the new curve.
// Keeping them about the curve, not about 0, avoids cancellation when the noise is small beside t.
func (f *Fitter) moveCurve(m *Model, step []float64) {
	product := resize(&f.scratch, len(step))
	m.gram.multiply(product, step)
	for i, change := range step {
		k := &m.knots[i]
		m.residualSquares += change * (product[i] - 2*k.gradient)
		k.gradient -= product[i]
		k.value += change
	}
	m.residualSquares = max(m.residualSquares, 0)
}

// youngWeight is the weight below which most of a model's noise comes from the fallback's errors.
const youngWeight = 200

// raiseNoiseToMisfit keeps the noise above half the curve's own RMS error, which can be far greater
// than the fallback's on nearly noiseless data.
func (m *Model) raiseNoiseToMisfit() {
	floor := math.Sqrt(m.residualSquares/m.totalWeight) / 2
	m.pooledNoise = max(m.pooledNoise, floor)
	for i := range m.knots {
		m.knots[i].noise = max(m.knots[i].noise, floor)
	}
}

// raiseNoiseAtBends keeps the noise above the error of drawing a curve with straight lines, which is
// about an eighth of its bend. The fallback's errors, which set the first noise, can be far less.
func (m *Model) raiseNoiseAtBends() {
	for inputIndex := range m.inputs {
		start, end := m.knotRange(inputIndex)
		for i := start + 1; i < end-1; i++ {
			// Rows that lie on the knots, as a discrete input's do, have no such error.
			if m.knots[i-1].interior+m.knots[i].interior == 0 {
				continue
			}
			bend, _ := computeBend(m.knots, i)
			for j := i - 1; j <= i+1; j++ {
				m.knots[j].noise = max(m.knots[j].noise, math.Abs(bend)/8)
			}
		}
	}
}

// decay multiplies the weight of every row by factor.
func (m *Model) decay(factor float64) {
	m.totalWeight *= factor
	m.residualSquares *= factor
	for i := range m.gram.data {
		m.gram.data[i] *= factor
	}
	for i := range m.knots {
		k := &m.knots[i]
		k.gradient *= factor
		k.weight *= float32(factor)
		k.interior *= float32(factor)
	}
}

// selectNoiseInput returns the input along which the noise varies most: the one whose knots give the
// residuals the greatest likelihood.
func (m *Model) selectNoiseInput() (best int) {
	leastCost, floor := math.Inf(1), max(minNoiseRatio*m.pooledNoise, computeRoundingNoise(0))
	for inputIndex := range m.inputs {
		start, end := m.knotRange(inputIndex)
		var weight, sum, logSum float64
		for _, k := range m.knots[start:end] {
			noise := max(k.noise, floor)
			weight += float64(k.weight)
			sum += float64(k.weight) * noise
			logSum += float64(k.weight) * math.Log(noise)
		}
		// Each knot is charged 1, as by AIC.
		if cost := logSum - weight*math.Log(sum/weight) + float64(end-start); cost < leastCost {
			best, leastCost = inputIndex, cost
		}
	}
	return best
}
