package evidence

import "math"

// maxSquare bounds variances, so that far extrapolation stays finite.
const maxSquare = 1e300

// Prediction is a Student-t distribution, which is Gaussian when Dof is infinite.
type Prediction struct {
	Mean, Scale, Dof float64
	Leverage         float64 // variance from the weights, as a multiple of the noise
}

// Variance includes the noise. With 2.5 degrees of freedom or fewer it is that of 2.5, since the
// true one diverges at 2.
func (p Prediction) Variance() float64 {
	return p.Scale * p.Scale * (1 + 2/max(p.Dof-2, 0.5))
}

// Bounds gives the range of t among the rows. It is called only when extrapolating.
type Bounds interface {
	Range() (low, high float64)
}

// Predict returns the distribution of t at the columns [1, φ₁ … φₖ], which it leaves as they are.
// With bounds, an averaged prediction far from the rows is limited.
func (fit *Fit) Predict(columns []float64, bounds Bounds) Prediction {
	if fit.hasSkipped && !(fit.computeLeastSquaresLeverage(columns) < maxSkippedLeverage) {
		fit.SolveSkipped()
	}
	n := len(fit.Models)
	means, leverages := resize(&fit.scratch.means, n), resize(&fit.scratch.leverages, n)
	switch fit.settings.Features {
	case Orthonormal:
		fit.predictOrthonormal(columns, means, leverages)
	case ARD:
		fit.predictNested(columns, means, leverages)
	default:
		fit.predictRidge(columns, means, leverages)
	}

	p := Prediction{Dof: fit.factor.Rows}
	var bestMean, bestLeverage float64
	for i := range fit.Models {
		m := &fit.Models[i]
		if m == fit.Best {
			bestMean, bestLeverage = means[i], leverages[i]
		}
		if m.Probability > 0 {
			p.Mean += m.Probability * means[i]
			p.Leverage += m.Probability * leverages[i]
			p.Dof -= m.Probability * m.Gamma
		}
	}
	if fit.settings.Plugin {
		return fit.makeFinite(Prediction{bestMean, math.Sqrt(fit.Best.Noise * (1 + bestLeverage)), math.Inf(1), bestLeverage})
	}
	if !(p.Leverage <= 1) && bounds != nil {
		// Improbable high orders would dominate the average in extrapolation.
		p.Mean = bestMean
		if meanVariance := fit.Best.Noise * bestLeverage; fit.Best.Order > 1 && !(meanVariance < 0.1*fit.targetVariance) {
			p.Mean = fit.limitExtrapolation(bestMean, meanVariance, means, bounds)
		}
	}
	square := 0.0
	for i := range fit.Models {
		if m := &fit.Models[i]; m.Probability > 0 {
			deviation := means[i] - p.Mean
			square += m.Probability * (m.Noise*(1+leverages[i]) + deviation*deviation)
		}
	}
	p.Scale = math.Sqrt(square)
	p.Dof = max(p.Dof, 1)
	if fit.settings.Beta > 0 {
		p.Dof = math.Inf(1) // the noise is known
	}
	return fit.makeFinite(p)
}

// limitExtrapolation averages a mean, whose variance is meanVariance, with the mean of order 1, which
// is given the variance of t. It clamps the result to the range of t, widened by a quarter each way.
func (fit *Fit) limitExtrapolation(mean, meanVariance float64, means []float64, bounds Bounds) float64 {
	line := fit.factor.Mean(fit.factor.Width - 1)
	for i := 0; fit.Models[i].Order <= 1; i++ {
		line = means[i]
	}
	if fraction := fit.targetVariance / (fit.targetVariance + meanVariance); fraction > 0 {
		line += fraction * (mean - line)
	}
	low, high := bounds.Range()
	margin := (high - low) / 4
	return min(max(line, low-margin-fit.offset), high+margin-fit.offset)
}

// makeFinite restores t's offset, and replaces an overflow by the greatest variance.
func (fit *Fit) makeFinite(p Prediction) Prediction {
	if !(p.Mean*p.Mean < maxSquare) {
		p.Mean, p.Scale = 0, math.Inf(1)
	}
	if !(p.Scale*p.Scale < maxSquare) {
		p.Scale = math.Sqrt(maxSquare)
	}
	p.Mean += fit.offset
	return p
}

// predictOrthonormal orthogonalises the point once. Each model then shrinks a prefix of the sums.
func (fit *Fit) predictOrthonormal(columns, means, leverages []float64) {
	f, last := fit.factor, fit.factor.Width-1
	v := resize(&fit.scratch.row, last)
	for j := 1; j < last; j++ {
		v[j] = columns[j] - f.Data[j]
	}
	weight := f.Data[0]
	mean, leverage, count := 0.0, 0.0, 0
	for i := range fit.Models {
		m := &fit.Models[i]
		for ; count < m.activeCount; count++ {
			column := fit.activeColumns[count]
			r, x, rest := f.row(column), v[column], v[column+1:]
			for j, u := range r[1:][:len(rest)] {
				rest[j] -= x * u
			}
			mean += x * r[len(r)-1]
			leverage += x * x / r[0]
		}
		shrinkage := fit.computeShrinkage(m)
		means[i], leverages[i] = f.Data[last]+shrinkage*mean, 1/weight+shrinkage*leverage
	}
}

// computeLeastSquaresLeverage returns the leverage at columns of the largest model without its prior.
func (fit *Fit) computeLeastSquaresLeverage(columns []float64) (leverage float64) {
	f := fit.factor
	factor, v := triangle{f.Width, f.Data}, resize(&fit.scratch.row, f.Width-1)
	copy(v, columns)
	for i := range v {
		value, row := factor.eliminate(v, i)
		if row[0] > 0 {
			leverage += value * value / row[0]
		}
	}
	return leverage
}

// centreColumns returns the first count active columns, less their means if the intercept is flat,
// and that intercept's part of the mean and the leverage.
func (fit *Fit) centreColumns(columns []float64, count int) (centred []float64, mean, leverage float64) {
	f, isFlat := fit.factor, fit.settings.Features != Raw
	centred = resize(&fit.scratch.row, count)
	for j, column := range fit.activeColumns[:count] {
		centred[j] = columns[column]
		if isFlat {
			centred[j] -= f.Mean(column)
		}
	}
	if !isFlat {
		return centred, 0, 0
	}
	return centred, f.Mean(f.Width - 1), 1 / f.Data[0]
}

// predictRidge gives equations 3.58 and 3.59 for each model that affects the result.
func (fit *Fit) predictRidge(columns, means, leverages []float64) {
	for i := range fit.Models {
		m := &fit.Models[i]
		if m.Ratio == 0 || m.Probability == 0 && m.Order != 1 || fit.settings.Plugin && m != fit.Best {
			_, means[i], leverages[i] = fit.centreColumns(columns, 0)
			continue
		}
		posterior := fit.factorPosterior(m)
		v, mean, leverage := fit.centreColumns(columns, m.activeCount)
		means[i], leverages[i] = addPosteriorTerms(posterior, v, 0, len(v), mean, leverage)
	}
}

// predictNested is predictRidge for models that share one prior, and so the largest one's posterior.
func (fit *Fit) predictNested(columns, means, leverages []float64) {
	largest := &fit.Models[len(fit.Models)-1]
	if fit.posterior.width != largest.activeCount+1 {
		fit.factorPosterior(largest) // an explanation has replaced it with a smaller model's
	}
	v, mean, leverage := fit.centreColumns(columns, largest.activeCount)
	count := 0
	for i := range fit.Models {
		mean, leverage = addPosteriorTerms(&fit.posterior, v, count, fit.Models[i].activeCount, mean, leverage)
		means[i], leverages[i], count = mean, leverage, fit.Models[i].activeCount
	}
}

// addPosteriorTerms adds the parts of the columns from start to end to mean and leverage. It
// overwrites v, from which the columns before start have been eliminated.
func addPosteriorTerms(posterior *triangle, v []float64, start, end int, mean, leverage float64) (newMean, newLeverage float64) {
	for j := start; j < end; j++ {
		value, row := posterior.eliminate(v, j)
		mean += value * row[len(row)-1]
		leverage += value * value / row[0]
	}
	return mean, leverage
}
