package evidence

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// minSkippedColumns is the size from which a bound costs little beside the search that it may save.
	minSkippedColumns = 48
	// skippedLogOdds is the log odds against the best model below which a large model is not solved.
	// It changes a prediction by less than a millionth of its standard deviation.
	skippedLogOdds = -15
	// maxSkippedLeverage is the leverage beyond which even such a model can affect a prediction.
	maxSkippedLeverage = 4
	// lanczosSteps is the number of bands in the bound on a model's misfit.
	lanczosSteps = 6
)

// searchModels maximises each model's evidence, except where a bound shows that it is negligible.
func (fit *Fit) searchModels() {
	s := &fit.settings
	canSkip := s.Features == Standardised && s.Alpha == 0 && s.Beta == 0
	best := math.Inf(-1)
	for i := range fit.Models {
		m := &fit.Models[i]
		limit := best + skippedLogOdds - m.computeLogPrior()
		// Extrapolation needs order 1, however improbable.
		if canSkip && i > 0 && m.Order > 1 && m.activeCount >= minSkippedColumns && fit.isEvidenceBelow(m, limit) {
			m.LogEvidence, m.Ratio, m.isSkipped, fit.hasSkipped = limit, 0, true, true
			continue
		}
		fit.maximiseBySearch(m)
		best = max(best, m.LogEvidence+m.computeLogPrior())
	}
}

// SolveSkipped maximises the evidence of the models that Solve has only bounded. Best does not change.
func (fit *Fit) SolveSkipped() {
	if !fit.hasSkipped {
		return
	}
	for i := range fit.Models {
		if m := &fit.Models[i]; m.isSkipped {
			m.isSkipped = false
			fit.maximiseBySearch(m)
		}
	}
	fit.hasSkipped = false
	fit.computeProbabilities()
}

// isEvidenceBelow reports whether m's log evidence is provably below limit at every ratio s, in O(k²).
// Each pivot of I + sΦᵀΦ is at least 1 + s times that of ΦᵀΦ, which bounds the determinant. The first
// bands of the bidiagonal form are a Gauss rule, which bounds the misfit (Golub and Meurant 2010).
func (fit *Fit) isEvidenceBelow(m *Model, limit float64) bool {
	if !(m.rss > fit.noiseFloor*fit.dof && m.explained > 0) {
		return false
	}
	fit.computeLeadingBands(m)
	pivots := resize(&fit.scratch.row, m.activeCount)
	for i := range pivots {
		pivots[i] = fit.computeScaledPivot(i)
	}
	// Over a step of s, the determinant is at least that at its start and the misfit that at its end.
	ratio, logDet := 1e-3/(fit.factor.Data[0]*float64(m.activeCount)), 0.0
	for range 100 {
		misfit := fit.profile.evaluate(ratio).misfit
		if !(fit.computeLogEvidence(misfit/fit.dof, misfit, logDet) < limit) {
			return false
		}
		logDet = computeLogDetBound(pivots, ratio)
		margin := limit - fit.computeLogEvidence(misfit/fit.dof, misfit, logDet)
		// The misfit's excess over rss falls no faster than 1/s. allowed is the excess that would use the margin up.
		allowed := misfit*math.Exp(-1.98*margin/fit.dof) - m.rss
		if allowed <= 0 {
			return true
		}
		ratio *= (misfit - m.rss) / allowed
	}
	return false
}

// computeLogDetBound returns Σ ln(1 + ratio·pivot).
func computeLogDetBound(pivots []float64, ratio float64) (sum float64) {
	product := 1.0
	for _, pivot := range pivots {
		product *= 1 + ratio*pivot
		if product > 1e100 {
			sum, product = sum+math.Log(product), 1
		}
	}
	return sum + math.Log(product)
}

// computeLeadingBands fills the profile with the first bands of m's bidiagonal form, by the Lanczos
// recurrence on R (Golub and Kahan 1965).
func (fit *Fit) computeLeadingBands(m *Model) {
	k := m.activeCount
	r := triangle{data: fit.scratch.block}
	r.resize(k)
	fit.scratch.block = r.data
	vectors := resize(&fit.scratch.vectors, 2*k)
	clear(vectors)
	left, right := vectors[:k], vectors[k:]
	for i, column := range fit.activeColumns[:k] {
		from, to := fit.factor.row(column), r.row(i)
		root := math.Sqrt(from[0])
		left[i], to[0] = root*from[len(from)-1], root*fit.priorScales[i]
		for j := i + 1; j < k; j++ {
			to[j-i] = root * from[fit.activeColumns[j]-column] * fit.priorScales[j]
		}
	}
	fit.profile = profile{bands: fit.profile.bands[:0], rss: m.rss, explained: m.explained}
	floats.Scale(1/math.Sqrt(m.explained), left)
	for below := 0.0; len(fit.profile.bands) < lanczosSteps; {
		floats.Scale(-math.Sqrt(below), right)
		for i, value := range left {
			floats.AddScaled(right[i:], value, r.row(i))
		}
		diagonal := floats.Dot(right, right)
		fit.profile.bands = append(fit.profile.bands, band{diagonal, below})
		floats.Scale(1/math.Sqrt(diagonal), right)
		for i := range left {
			left[i] = floats.Dot(r.row(i), right[i:]) - math.Sqrt(diagonal)*left[i]
		}
		below = floats.Dot(left, left)
		if !(below > 1e-12*diagonal) {
			return // the rule is exact
		}
		floats.Scale(1/math.Sqrt(below), left)
	}
}
