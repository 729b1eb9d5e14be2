package evidence

import "math"

const (
	// minGramColumns is the number of standardised columns from which the Gram matrix is worth forming.
	minGramColumns = 12
	// maxDeterminantError is the relative error of |ΦᵀΦ| beyond which a tridiagonal form is rejected.
	maxDeterminantError = 1e-7
	// minGramPivot is the variance of a standardised column, beyond the earlier ones, below which the
	// tridiagonal form would fail that test.
	minGramPivot = 1e-8
)

// ensureGram makes fit.gram cover the first k active columns. At first it leaves out the columns of
// larger models that may be skipped.
func (fit *Fit) ensureGram(k int) {
	if k < fit.gram.width {
		return
	}
	columns := fit.activeColumns
	if fit.gram.width == 0 {
		columns = columns[:min(len(columns), max(k, minSkippedColumns))]
	}
	fit.factor.computeGram(&fit.gram, columns, &fit.scratch.row)
}

// computeScaledPivot returns the sum of squares of the active column at index, times its prior scale,
// beyond the earlier columns.
func (fit *Fit) computeScaledPivot(index int) float64 {
	return fit.factor.Diagonal(fit.activeColumns[index]) * fit.priorScales[index] * fit.priorScales[index]
}

// tryTridiagonalise is bidiagonalise at a third of the cost, for columns that are conditioned well
// enough. It checks the result's determinant against the factor's, and reports whether they agree.
func (fit *Fit) tryTridiagonalise(k int) bool {
	for i := range k {
		if fit.computeScaledPivot(i) < minGramPivot*fit.factor.Data[0] {
			return false
		}
	}
	fit.tridiagonalise(k)
	ratio := 1.0
	for i, b := range fit.profile.bands {
		ratio *= b.diagonal / fit.computeScaledPivot(i)
	}
	return math.Abs(ratio-1) < maxDeterminantError
}

// tridiagonalise fills the profile's bands for the first k active columns. It reflects ΦᵀΦ to a
// tridiagonal T whose first axis is along Φᵀt, and factorises T = BᵀB from its last row up.
func (fit *Fit) tridiagonalise(k int) {
	fit.ensureGram(k)
	matrix := triangle{data: fit.scratch.block}
	matrix.resize(k)
	fit.scratch.block = matrix.data
	vectors := resize(&fit.scratch.vectors, 4*k)
	clear(vectors)
	v, w, next, product := vectors[:k], vectors[k:2*k], vectors[2*k:3*k], vectors[3*k:]
	for i, scale := range fit.priorScales[:k] {
		from, to := fit.gram.row(i), matrix.row(i)
		for j, other := range fit.priorScales[i:k] {
			to[j] = from[j] * scale * other
		}
		next[i] = from[len(from)-1] * scale
	}
	bands := fit.profile.bands[:0]
	for i := range k {
		// The rows from i on still lack the update −vwᵀ − wvᵀ of the last reflection.
		square, scale := buildReflector(next[i:])
		updateAndMultiply(matrix.tail(i), v[i:], w[i:], next[i:], product[i:])
		v, next = next, v
		shift := 0.0
		for j := i; j < k; j++ {
			shift += product[j] * v[j]
		}
		shift *= scale / 2
		for j := i; j < k; j++ {
			w[j] = scale * (product[j] - shift*v[j])
		}
		for j, value := range matrix.row(i) {
			next[i+j] = value - v[i]*w[i+j] - w[i]*v[i+j]
		}
		bands = append(bands, band{diagonal: next[i], below: square})
	}
	for i := k - 1; i > 0; i-- {
		b := &bands[i]
		if b.diagonal > 0 {
			b.below /= b.diagonal
			bands[i-1].diagonal -= b.below
		} else {
			*b = band{}
		}
	}
	bands[0] = band{diagonal: max(bands[0].diagonal, 0)}
	fit.profile.bands = bands
}

// updateAndMultiply subtracts vwᵀ + wvᵀ from a packed symmetric matrix, and sets product to the result
// times x. It takes rows in pairs, so that they share the loads of the vectors.
func updateAndMultiply(data, v, w, x, product []float64) {
	clear(product)
	for len(v) >= 2 {
		n := len(v)
		upper, lower := data[:n], data[n:2*n-1]
		v0, w0, x0, v1, w1, x1 := v[0], w[0], x[0], v[1], w[1], x[1]
		upper[0] -= 2 * v0 * w0
		upper[1] -= v0*w1 + w0*v1
		lower[0] -= 2 * v1 * w1
		sum0, sum1 := product[0]+upper[0]*x0+upper[1]*x1, product[1]+upper[1]*x0+lower[0]*x1
		head := product[:2]
		data, v = data[2*n-1:], v[2:]
		upper, lower, w, x, product = upper[2:][:len(v)], lower[1:][:len(v)], w[2:][:len(v)], x[2:][:len(v)], product[2:][:len(v)]
		for j, vj := range v {
			wj, xj := w[j], x[j]
			a, b := upper[j]-(v0*wj+w0*vj), lower[j]-(v1*wj+w1*vj)
			upper[j], lower[j] = a, b
			sum0 += a * xj
			sum1 += b * xj
			product[j] += a*x0 + b*x1
		}
		head[0], head[1] = sum0, sum1
	}
	if len(v) == 1 {
		data[0] -= 2 * v[0] * w[0]
		product[0] += data[0] * x[0]
	}
}
