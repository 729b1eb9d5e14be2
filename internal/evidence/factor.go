// Package evidence fits Bayesian linear regression by maximising the evidence (Bishop, Pattern
// Recognition and Machine Learning, section 3.5). It has no notion of keys, time or storage.
package evidence

import (
	"slices"
)

const (
	// ridge keeps an undetermined column's diagonal above rounding noise, so that rows can still
	// be removed. It assumes columns of about unit size.
	ridge = 1e-18
	// minMeanSquare is the mean square, beyond the earlier columns, below which a column is dropped.
	minMeanSquare = 1e-10
)

// Factor is the QR factor of weighted rows [1, φ₁ … φₖ, t], held without square roots as
// RᵀR = UᵀDU (Gentleman 1973). Its leading block is the factor of every smaller nested model.
// The columns φ should be of about unit size; t may have any scale.
type Factor struct {
	Width int       // k + 2
	Rows  float64   // the N of the evidence; fractional after Decay
	Data  []float64 // row i is Dᵢ, then Uᵢⱼ for j > i
}

// Reset empties the factor and sets its width.
func (f *Factor) Reset(width int) {
	size := width * (width + 1) / 2
	f.Width, f.Rows, f.Data = width, 0, slices.Grow(f.Data[:0], size)[:size]
	clear(f.Data)
	for i := range width - 1 {
		f.row(i)[0] = ridge
	}
}

// CopyFrom makes f equal to src, reusing f's memory.
func (f *Factor) CopyFrom(src *Factor) {
	f.Width, f.Rows, f.Data = src.Width, src.Rows, append(f.Data[:0], src.Data...)
}

func (f *Factor) row(i int) []float64 {
	start := i*f.Width - i*(i-1)/2
	return f.Data[start : start+f.Width-i]
}

// Diagonal returns the sum of squares of column i beyond the earlier columns. For column 0 that
// is the total weight, and for the last the residual sum of squares.
func (f *Factor) Diagonal(i int) float64 { return f.row(i)[0] }

// Mean returns the weighted mean of column i > 0.
func (f *Factor) Mean(i int) float64 { return f.Data[i] }

// CenteredSumSquares returns the weighted sum of squares of column i > 0 about its mean.
func (f *Factor) CenteredSumSquares(i int) float64 {
	sum := f.Diagonal(i)
	for j := 1; j < i; j++ {
		r := f.row(j)
		sum += r[0] * r[i-j] * r[i-j]
	}
	return sum
}

// Add includes a row whose noise variance is 1/weight times the usual. It overwrites row.
func (f *Factor) Add(row []float64, weight float64) {
	f.Rows++
	rotate(f.Data, row[:f.Width], weight)
}

// AddWeight adds weight to a row that is already counted. It overwrites row.
func (f *Factor) AddWeight(row []float64, weight float64) {
	rotate(f.Data, row[:f.Width], weight)
}

// Remove deletes a row that was added with this weight, and overwrites row. It returns
// 1 − the row's leverage: rounding errors grow by its inverse, and at 0 the factor is invalid.
func (f *Factor) Remove(row []float64, weight float64) float64 {
	f.Rows--
	remaining := rotate(f.Data, row[:f.Width], -weight)
	if remaining == 0 {
		return 0
	}
	return -weight / remaining
}

// Decay multiplies the weight of every row so far by keep.
func (f *Factor) Decay(decayFactor float64) {
	f.Rows *= decayFactor
	rowStart := 0
	for n := f.Width; n > 1; n-- {
		f.Data[rowStart] = max(f.Data[rowStart]*decayFactor, ridge)
		rowStart += n
	}
	f.Data[rowStart] *= decayFactor
}

// HasLostPrecision updates peaks, which has one entry per column, and reports whether a diagonal has
// fallen so far below its peak that it is mostly rounding error. offset was subtracted from t.
func (f *Factor) HasLostPrecision(peaks []float64, offset float64) (hasLost bool) {
	last, rowStart := f.Width-1, 0
	minDiagonal := minMeanSquare / 100 * f.Data[0]
	for i, peak := range peaks[:last] {
		if d := f.Data[rowStart]; d > peak {
			peaks[i] = d
		} else if d < 1e-2*peak && peak > minDiagonal {
			hasLost = true
		}
		rowStart += f.Width - i
	}
	rss, peak := f.Data[rowStart], peaks[last]
	if rss > peak {
		peaks[last] = rss
	}
	return hasLost || rss < 1e-4*peak && peak > 1e-4*f.Rows*NoiseFloor(f.Mean(last)+offset, f.CenteredSumSquares(last)/f.Data[0])
}

// rotate adds a row into a packed triangle of the same width by Givens rotations. It returns
// the weight that reaches the last column, or 0 if a diagonal would not stay positive.
func rotate(data, row []float64, weight float64) float64 {
	for len(row) > 1 {
		x, rest := row[0], row[1:]
		r := data[1:len(row)]
		if x != 0 {
			wx := weight * x
			d := data[0] + wx*x
			if !(d > 0) {
				return 0
			}
			inverse := 1 / d
			c, s := data[0]*inverse, wx*inverse
			data[0], weight = d, weight*c
			r = r[:len(rest)]
			for k, v := range rest {
				u := r[k]
				rest[k], r[k] = v-x*u, c*u+s*v
			}
		}
		data, row = data[len(row):], rest
	}
	data[0] = max(data[0]+weight*row[0]*row[0], 0)
	return weight
}

func (f *Factor) isFullRank() bool {
	minDiagonal, rowStart := minMeanSquare*f.Data[0], 0
	for n := f.Width; n > 1; n-- {
		if f.Data[rowStart] <= minDiagonal {
			return false
		}
		rowStart += n
	}
	return true
}

// prune zeroes the row of each undetermined column, after rotating it into the later
// columns (Miller 1992, algorithm AS 274).
func (f *Factor) prune() {
	minDiagonal := minMeanSquare * f.Data[0]
	for i := 1; i < f.Width-1; i++ {
		if f.Diagonal(i) <= minDiagonal {
			f.eliminateColumn(i)
		}
	}
}

// Drop removes column i > 0 from every model.
func (f *Factor) Drop(i int) {
	f.eliminateColumn(i)
	for j := range i {
		f.row(j)[i-j] = 0
	}
}

func (f *Factor) eliminateColumn(i int) {
	r, later := f.row(i), f.Width-i-1
	rotate(f.Data[len(f.Data)-later*(later+1)/2:], r[1:], r[0])
	clear(r)
}

// Project replaces every row so far by change(row), for a linear change that keeps the leading 1.
// It drops what the rows did not determine, which the change could magnify.
func (f *Factor) Project(width int, change func(from, to []float64)) {
	var old Factor
	old.CopyFrom(f)
	old.prune()
	f.Reset(width)
	f.Rows = old.Rows
	from, to := make([]float64, old.Width), make([]float64, width)
	for i := range old.Width {
		r := old.row(i)
		clear(from)
		copy(from[i:], r)
		from[i] = 1
		change(from, to)
		rotate(f.Data, to, r[0])
	}
}
