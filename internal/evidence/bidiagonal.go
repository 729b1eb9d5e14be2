package evidence

import "math"

// computeProfile fills the profile for m, and returns the trace of its ΦᵀΦ.
func (fit *Fit) computeProfile(m *Model) (trace float64) {
	k := m.activeCount
	fit.profile = profile{bands: fit.profile.bands[:0], rss: m.rss, explained: m.explained}
	switch features := fit.settings.Features; {
	case features == Orthonormal:
		for range k {
			fit.profile.bands = append(fit.profile.bands, band{diagonal: fit.factor.Data[0]})
		}
		return float64(k) * fit.factor.Data[0]
	case features == ARD:
		fit.tridiagonalise(k)
	case features != Standardised || k < minGramColumns || !fit.tryTridiagonalise(k):
		fit.bidiagonalise(k)
	}
	for _, b := range fit.profile.bands {
		trace += b.diagonal + b.below
	}
	return trace
}

// bidiagonalise fills the profile's bands for the first k active columns. It reflects R itself (Golub
// and Kahan 1965): forming RᵀR would lose the small eigenvalues of raw features.
func (fit *Fit) bidiagonalise(k int) {
	f := fit.factor
	fit.profile.bands = fit.profile.bands[:0]
	// Row i is t's component, then the columns from the last, which in raw features is the largest.
	// A row of zeros follows, since reflections take rows in pairs, and then their workspace.
	stride := k + 1
	block := resize(&fit.scratch.block, (k+2)*stride)
	clear(block)
	for i, column := range fit.activeColumns[:k] {
		r, out := f.row(column), block[i*stride:][:stride]
		root := math.Sqrt(r[0])
		out[0], out[k-i] = root*r[len(r)-1], root*fit.priorScales[i]
		for j := i + 1; j < k; j++ {
			out[k-j] = root * r[fit.activeColumns[j]-column] * fit.priorScales[j]
		}
	}
	for i := range k {
		corner := block[i*stride+i:]
		b := band{below: reflectColumn(corner, k-i, stride, block[(k+1)*stride:])}
		b.diagonal = reflectRow(corner[1:], k-i, stride)
		if i == 0 {
			b.below = 0 // that column was t
		}
		fit.profile.bands = append(fit.profile.bands, b)
	}
}

// computeHouseholder returns the first entry of the vector v that reflects x onto its first axis, given
// x's first entry and squared norm, and 2/‖v‖². The rest of v is x.
func computeHouseholder(first, square float64) (head, scale float64) {
	norm := math.Copysign(math.Sqrt(square), first)
	return first + norm, 1 / (square + first*norm)
}

// buildReflector turns x into the vector v of the reflection I − scale·vvᵀ that maps x onto its first
// axis. It also returns x's squared norm. scale is 0 where no reflection is needed.
func buildReflector(x []float64) (square, scale float64) {
	for _, value := range x {
		square += value * value
	}
	if len(x) > 1 && square >= minReflectedSquare {
		x[0], scale = computeHouseholder(x[0], square)
	}
	return square, scale
}

// minReflectedSquare is the squared norm below which a reflection would overflow.
const minReflectedSquare = 1e-290

// reflectColumn takes n rows of n + 1 entries, reflects them so that the first column lies on its
// first axis, and returns that column's squared norm.
func reflectColumn(a []float64, n, stride int, sums []float64) (square float64) {
	for i := range n {
		square += a[i*stride] * a[i*stride]
	}
	if n == 1 || square < minReflectedSquare {
		return square
	}
	var scale float64
	a[0], scale = computeHouseholder(a[0], square)
	sums = sums[:n]
	clear(sums)
	for i := 0; i < n; i += 2 {
		upper, lower := a[i*stride+1:][:len(sums)], a[(i+1)*stride+1:][:len(sums)]
		u, v := a[i*stride]*scale, a[(i+1)*stride]*scale
		for j := range sums {
			sums[j] += u*upper[j] + v*lower[j]
		}
	}
	for i := 0; i < n; i += 2 {
		upper, lower := a[i*stride+1:][:len(sums)], a[(i+1)*stride+1:][:len(sums)]
		u, v := a[i*stride], a[(i+1)*stride]
		for j, sum := range sums {
			upper[j] -= u * sum
			lower[j] -= v * sum
		}
	}
	return square
}

// reflectRow is reflectColumn for the first row of an n × n matrix.
func reflectRow(a []float64, n, stride int) (square float64) {
	v := a[:n]
	square, scale := buildReflector(v)
	if scale == 0 {
		return square
	}
	for i := 1; i < n; i += 2 {
		upper, lower := a[i*stride:][:len(v)], a[(i+1)*stride:][:len(v)]
		var p, q float64
		for j, x := range v {
			p += x * upper[j]
			q += x * lower[j]
		}
		p, q = p*scale, q*scale
		for j, x := range v {
			upper[j] -= p * x
			lower[j] -= q * x
		}
	}
	return square
}
