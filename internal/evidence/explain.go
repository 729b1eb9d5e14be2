package evidence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Weights returns m's posterior mean as weights on the intercept and its m.Columns columns, as
// they were before centring, scaling or orthogonalising. A dropped column gets 0.
func (fit *Fit) Weights(m *Model) []float64 { return fit.WeightsTo(make([]float64, m.Columns+1), m) }

// WeightsTo is Weights into the caller's slice, which may be longer than m needs.
func (fit *Fit) WeightsTo(weights []float64, m *Model) []float64 {
	f, active := fit.factor, fit.activeColumns[:m.activeCount]
	clear(weights)
	switch {
	case m.Ratio == 0:
	case fit.settings.Features == Orthonormal:
		shrinkage := fit.computeShrinkage(m)
		for i, column := range slices.Backward(active) {
			r := f.row(column)
			weights[column] = shrinkage * r[len(r)-1]
			for _, later := range active[i+1:] {
				weights[column] -= r[later-column] * weights[later]
			}
		}
	default:
		posterior := fit.factorPosterior(m)
		for i, column := range slices.Backward(active) {
			r := posterior.row(i)
			weights[column] = r[len(r)-1]
			for j, later := range active[i+1:] {
				weights[column] -= r[j+1] * weights[later]
			}
		}
	}
	if fit.settings.Features != Raw {
		weights[0] = f.Mean(f.Width - 1)
		for _, column := range active {
			weights[0] -= weights[column] * f.Mean(column)
		}
		weights[0] += fit.offset
	}
	return weights
}

// computeShrinkage returns the factor by which the prior shrinks each orthonormal weight of m.
func (fit *Fit) computeShrinkage(m *Model) float64 {
	return m.Ratio * fit.factor.Data[0] / (1 + m.Ratio*fit.factor.Data[0])
}

// ColumnGammas returns each weight's part of m.Gamma, 1 − α·(A⁻¹)ⱼⱼ, indexed as Weights are.
func (fit *Fit) ColumnGammas(m *Model) []float64 {
	gammas, active := make([]float64, m.Columns+1), fit.activeColumns[:m.activeCount]
	if fit.settings.Features != Raw {
		gammas[0] = 1
	}
	switch {
	case m.Ratio == 0:
	case fit.settings.Features == Orthonormal:
		for _, column := range active {
			gammas[column] = fit.computeShrinkage(m)
		}
	default:
		undetermined, _ := fit.computeUndetermined(m, fit.factorPosterior(m))
		for i, column := range active {
			gammas[column] = max(1-undetermined[i], 0)
		}
	}
	return gammas
}

// minContributionProbability is the probability below which a model is left out of Contributions.
const minContributionProbability = 1e-9

// Contributions returns each column's part of the mean at columns, relative to the mean at the rows'
// average. It averages the models' weights as Predict averages their means.
func (fit *Fit) Contributions(columns []float64) []float64 {
	contributions, weights := make([]float64, fit.factor.Width-1), make([]float64, fit.factor.Width-1)
	for i := range fit.Models {
		m := &fit.Models[i]
		probability := m.Probability
		if fit.settings.Plugin {
			m, probability = fit.Best, 1
		}
		if probability < minContributionProbability {
			continue
		}
		fit.WeightsTo(weights, m)
		for column := 1; column <= m.Columns; column++ {
			contributions[column] += probability * weights[column] * (columns[column] - fit.factor.Mean(column))
		}
		if fit.settings.Plugin {
			break
		}
	}
	return contributions
}

// Determined returns λ/(λ+α) for each direction in weight space, from the greatest. They sum to
// m.Gamma. A flat intercept comes first, as 1.
func (fit *Fit) Determined(m *Model) []float64 {
	fractions := make([]float64, 0, m.activeCount+1)
	if fit.settings.Features != Raw {
		fractions = append(fractions, 1)
	}
	for _, eigenvalue := range fit.computeEigenvalues(m) {
		fractions = append(fractions, 1/(1+1/(m.Ratio*eigenvalue)))
	}
	return fractions
}

// computeEigenvalues returns the eigenvalues of m's ΦᵀΦ.
func (fit *Fit) computeEigenvalues(m *Model) []float64 {
	k := m.activeCount
	if k == 0 || fit.settings.Features == Orthonormal {
		return slices.Repeat(fit.factor.Data[:1], k)
	}
	fit.computeProfile(m)
	b := mat.NewDense(k, k, nil)
	for i, band := range fit.profile.bands {
		b.Set(i, i, math.Sqrt(band.diagonal))
		if i > 0 {
			b.Set(i-1, i, math.Sqrt(band.below))
		}
	}
	var svd mat.SVD
	if !svd.Factorize(b, mat.SVDNone) {
		return nil
	}
	values := svd.Values(nil)
	for i := range values {
		values[i] *= values[i]
	}
	return values
}

// LogLikelihood returns the fit term of m's log evidence, N/2 ln(β/2π) − β/2 ‖t − Φm‖².
// The rest is the log of the Occam factor.
func (fit *Fit) LogLikelihood(m *Model) float64 {
	return -0.5 * (fit.factor.Rows*math.Log(2*math.Pi*m.Noise) + fit.computeResidualSquares(m)/m.Noise)
}

// computeResidualSquares returns ‖t − Φm‖².
func (fit *Fit) computeResidualSquares(m *Model) float64 {
	if fit.settings.Features == ARD {
		sumSquares, weights := m.misfit, fit.Weights(m)
		for i, column := range fit.activeColumns[:m.activeCount] {
			sumSquares -= fit.computePriorPrecision(m, i) * weights[column] * weights[column]
		}
		return max(sumSquares, 0)
	}
	fit.computeProfile(m)
	if point := fit.profile.evaluate(m.Ratio); point.misfit-point.penalty > m.rss {
		return point.misfit - point.penalty
	}
	return m.rss // which is also the limit at a ratio so great that the profile overflows
}
