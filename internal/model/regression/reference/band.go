package reference

import (
	"math"
	"slices"
)

// bandMatrix is a symmetric matrix that stores, row by row, the entries of its lower triangle
// within bandwidth of the diagonal. A bandwidth of size − 1 or more makes it dense.
type bandMatrix struct {
	size, bandwidth int
	data            []float64
}

// reset makes the matrix zero, reusing its memory.
func (b *bandMatrix) reset(size, bandwidth int) {
	b.size, b.bandwidth = size, bandwidth
	count := b.rowOffset(size)
	b.data = slices.Grow(b.data[:0], count)[:count]
	clear(b.data)
}

func (b *bandMatrix) rowOffset(i int) int {
	full := min(i, b.bandwidth)
	return full*(full+1)/2 + (i-full)*(b.bandwidth+1)
}

// row returns the stored entries of row i, which end at the diagonal, and the column of the first.
func (b *bandMatrix) row(i int) (entries []float64, firstColumn int) {
	firstColumn = max(i-b.bandwidth, 0)
	return b.data[b.rowOffset(i):][:i-firstColumn+1], firstColumn
}

// add adds value to the entry (i, j), for j ≤ i within the band.
func (b *bandMatrix) add(i, j int, value float64) { b.data[b.rowOffset(i+1)-1-(i-j)] += value }

// addPair adds value·(eᵢeⱼᵀ + eⱼeᵢᵀ). Outside the band it adds |value| to both diagonal entries
// instead, which keeps the matrix positive semidefinite.
func (b *bandMatrix) addPair(i, j int, value float64) {
	i, j = max(i, j), min(i, j)
	switch {
	case i == j:
		b.add(i, i, 2*value)
	case i-j <= b.bandwidth:
		b.add(i, j, value)
	default:
		b.add(i, i, math.Abs(value))
		b.add(j, j, math.Abs(value))
	}
}

// multiply sets product to the matrix times vector.
func (b *bandMatrix) multiply(product, vector []float64) {
	for i, v := range vector {
		entries, first := b.row(i)
		last := len(entries) - 1
		sum := entries[last] * v
		for j, entry := range entries[:last] {
			sum += entry * vector[first+j]
			product[first+j] += entry * v
		}
		product[i] = sum
	}
}

// factorize replaces the matrix by the L of its factorisation LDLᵀ, with 1/D on the diagonal. It
// reports false if the matrix is not positive definite.
func (b *bandMatrix) factorize(scratch []float64) bool {
	for i := range b.size {
		entries, first := b.row(i)
		last := len(entries) - 1
		diagonal := entries[last]
		for j, sum := range entries[:last] {
			end := b.rowOffset(first+j+1) - 1
			earlier := b.data[end-j : end]
			for k, scaled := range scratch[:len(earlier)] {
				sum -= scaled * earlier[k]
			}
			scratch[j], entries[j] = sum, sum*b.data[end]
			diagonal -= sum * entries[j]
		}
		if !(diagonal > 0) {
			return false
		}
		entries[last] = 1 / diagonal
	}
	return true
}

// solve replaces vector by the solution of the factorised system.
func (b *bandMatrix) solve(vector []float64) {
	for i, sum := range vector {
		entries, first := b.row(i)
		for j, entry := range entries[:len(entries)-1] {
			sum -= entry * vector[first+j]
		}
		vector[i] = sum
	}
	for i := range vector {
		vector[i] *= b.data[b.rowOffset(i+1)-1]
	}
	for i := len(vector) - 1; i > 0; i-- {
		entries, first := b.row(i)
		for j, entry := range entries[:len(entries)-1] {
			vector[first+j] -= entry * vector[i]
		}
	}
}

// logDeterminant returns ln |LDLᵀ| of a factorised matrix.
func (b *bandMatrix) logDeterminant() float64 {
	sum, product := 0.0, 1.0
	for i := range b.size {
		product *= b.data[b.rowOffset(i+1)-1]
		if product < 1e-200 || product > 1e200 {
			sum, product = sum+math.Log(product), 1
		}
	}
	return -sum - math.Log(product)
}
