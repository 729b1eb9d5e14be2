package evidence

import "slices"

// maxGramCondition bounds the condition number of a posterior precision that is factorised from the
// Gram matrix, which loses that many digits.
const maxGramCondition = 1e6

// computePriorPrecision returns α/β for the weight of the active column at index.
func (fit *Fit) computePriorPrecision(m *Model, index int) float64 {
	return 1 / (m.Ratio * fit.priorScales[index] * fit.priorScales[index])
}

// factorPosterior returns the factor of A/β for m's columns, with t as its last column. It is valid
// until the next call.
func (fit *Fit) factorPosterior(m *Model) *triangle {
	k := m.activeCount
	isWellConditioned := m.Ratio*fit.factor.Data[0]*float64(k) < maxGramCondition
	if fit.settings.Features == ARD || k < fit.gram.width && isWellConditioned {
		fit.factorPosteriorFromGram(m)
	} else {
		fit.factorPosteriorByRotations(m)
	}
	return &fit.posterior
}

func (fit *Fit) factorPosteriorFromGram(m *Model) {
	k, out := m.activeCount, &fit.posterior
	out.resize(k + 1)
	for i := range k {
		from, to := fit.gram.row(i), out.row(i)
		copy(to, from)
		to[0] += fit.computePriorPrecision(m, i)
		to[k-i] = from[len(from)-1]
	}
	out.row(k)[0] = fit.gram.data[len(fit.gram.data)-1]
	out.factorize(0)
}

// factorPosteriorByRotations rotates the prior in as extra rows, which keeps the digits that the
// normal equations would lose.
func (fit *Fit) factorPosteriorByRotations(m *Model) {
	k, out := m.activeCount, &fit.posterior
	out.resize(k + 1)
	out.row(k)[0] = 0
	row := resize(&fit.scratch.row, k+1)
	for i, column := range slices.Backward(fit.activeColumns[:k]) {
		from, to := fit.factor.row(column), out.row(i)
		to[0], to[k-i] = from[0], from[len(from)-1]
		for j := 1; j < k-i; j++ {
			to[j] = from[fit.activeColumns[i+j]-column]
		}
		clear(row)
		row[0] = 1
		rotate(out.tail(i), row[:len(to)], fit.computePriorPrecision(m, i))
	}
}

// computeUndetermined splits α·tr(A⁻¹), the number of m's weights that the prior determines, in two
// ways. byColumn[j] is weight j's part. byPivot[j] is what column j adds to the total of the columns
// before it, so its prefix sums serve every smaller model with the same prior.
func (fit *Fit) computeUndetermined(m *Model, posterior *triangle) (byColumn, byPivot []float64) {
	k := m.activeCount
	vectors := resize(&fit.scratch.vectors, 3*k)
	clear(vectors)
	byColumn, byPivot, v := vectors[:k], vectors[k:2*k], vectors[2*k:]
	for j := range k {
		precision := fit.computePriorPrecision(m, j)
		clear(v[j:])
		v[j] = 1
		for i := j; i < k; i++ {
			value, row := posterior.eliminate(v, i)
			part := precision * value * value / row[0]
			byColumn[j] += part
			byPivot[i] += part
		}
	}
	return byColumn, byPivot
}
