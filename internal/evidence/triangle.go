package evidence

import "gonum.org/v1/gonum/floats"

// triangle is the upper triangle of a square matrix, packed by rows. It holds a symmetric matrix, or
// that matrix's factor UᵀDU, where row i is Dᵢ and then Uᵢⱼ for j > i.
type triangle struct {
	width int
	data  []float64
}

// resize sets the width and leaves the contents unspecified.
func (t *triangle) resize(width int) {
	t.width, t.data = width, resize(&t.data, width*(width+1)/2)
}

// row returns row i from its diagonal on.
func (t *triangle) row(i int) []float64 {
	start := i*t.width - i*(i-1)/2
	return t.data[start : start+t.width-i]
}

// tail returns the packed rows from row i on, which are a triangle too.
func (t *triangle) tail(i int) []float64 { return t.data[i*t.width-i*(i-1)/2:] }

// addOuterProduct adds weight·vvᵀ to a packed triangle as wide as v.
func addOuterProduct(data []float64, weight float64, v []float64) {
	for ; len(v) >= minVectorLength; v = v[1:] {
		floats.AddScaled(data[:len(v)], weight*v[0], v)
		data = data[len(v):]
	}
	for ; len(v) > 0; v = v[1:] {
		row, scale := data[:len(v)], weight*v[0]
		for j, value := range v {
			row[j] += scale * value
		}
		data = data[len(v):]
	}
}

// minVectorLength is the length from which gonum's vector instructions repay the cost of a call.
const minVectorLength = 8

// factorize replaces a positive semidefinite matrix by its factor UᵀDU. A pivot of at most minPivot
// becomes 0, with its row.
func (t *triangle) factorize(minPivot float64) {
	for i := range t.width {
		row := t.row(i)
		if !(row[0] > minPivot) {
			clear(row)
			continue
		}
		floats.Scale(1/row[0], row[1:])
		addOuterProduct(t.tail(i+1), -row[0], row[1:])
	}
}

// eliminate performs step i of solving Uᵀy = v in place, and returns yᵢ and row i. v may be narrower
// than the factor.
func (t *triangle) eliminate(v []float64, i int) (value float64, row []float64) {
	value, row = v[i], t.row(i)
	rest := v[i+1:]
	if len(rest) >= minVectorLength {
		floats.AddScaled(rest, -value, row[1:][:len(rest)])
		return value, row
	}
	for j, u := range row[1:][:len(rest)] {
		rest[j] -= value * u
	}
	return value, row
}

// computeGram sets gram to the centred sums of products of some columns of f, in increasing order,
// and of t. workspace has room for one row.
func (f *Factor) computeGram(gram *triangle, columns []int, workspace *[]float64) {
	gram.resize(len(columns) + 1)
	clear(gram.data)
	v, first := resize(workspace, gram.width), 0
	for i := 1; i < f.Width-1; i++ {
		r := f.row(i)
		for first < len(columns) && columns[first] < i {
			first++
		}
		for j := first; j < len(columns); j++ {
			v[j] = r[columns[j]-i]
		}
		if first < len(columns) && columns[first] == i {
			v[first] = 1
		}
		v[len(columns)] = r[len(r)-1]
		addOuterProduct(gram.tail(first), r[0], v[first:])
	}
	gram.data[len(gram.data)-1] += f.Data[len(f.Data)-1]
}
