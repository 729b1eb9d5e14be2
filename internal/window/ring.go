// Package window decides which rows are kept. It computes no statistics.
package window

// Ring holds weighted rows of equal width, oldest first. It grows with use, so that a key with few
// rows costs little.
type Ring struct {
	width, head, count int
	values             []float64
	weights            []float32
	times              []int64 // only in a timed ring
	timed              bool
}

// NewRing returns an empty ring. A timed one keeps its rows in order of time.
func NewRing(width int, timed bool) Ring { return Ring{width: width, timed: timed} }

// Len returns the number of rows.
func (r *Ring) Len() int { return r.count }

// Width returns the number of values in a row.
func (r *Ring) Width() int { return r.width }

// Timed reports whether rows keep their times.
func (r *Ring) Timed() bool { return r.timed }

func (r *Ring) slot(i int) int {
	i += r.head
	if i >= len(r.weights) {
		i -= len(r.weights)
	}
	return i
}

// Row returns the values of row i, in place.
func (r *Ring) Row(i int) []float64 {
	at := r.slot(i) * r.width
	return r.values[at : at+r.width]
}

// Weight returns the weight of row i.
func (r *Ring) Weight(i int) float64 { return float64(r.weights[r.slot(i)]) }

// SetWeight sets the weight of row i, to single precision.
func (r *Ring) SetWeight(i int, weight float64) { r.weights[r.slot(i)] = float32(weight) }

// Time returns the time of row i of a timed ring.
func (r *Ring) Time(i int) int64 { return r.times[r.slot(i)] }

// Push copies in a row and returns its index. Memory is never reserved for more than limit rows,
// unless the ring is already that full.
func (r *Ring) Push(row []float64, weight float64, time int64, limit int) int {
	if r.count == len(r.weights) {
		r.reserve(max(min(max(4*r.count, 4), max(2*r.count, 256), limit), r.count+1))
	}
	i := r.count
	r.count++
	if r.timed {
		for ; i > 0 && r.Time(i-1) > time; i-- {
			r.set(i, r.Row(i-1), r.Weight(i-1), r.Time(i-1))
		}
	}
	r.set(i, row, weight, time)
	return i
}

func (r *Ring) set(i int, row []float64, weight float64, time int64) {
	copy(r.Row(i), row)
	r.SetWeight(i, weight)
	if r.timed {
		r.times[r.slot(i)] = time
	}
}

// DropOldest removes row 0.
func (r *Ring) DropOldest() { r.head, r.count = r.slot(1), r.count-1 }

// Truncate keeps the n oldest rows.
func (r *Ring) Truncate(n int) { r.count = n }

// Release empties the ring and frees its memory.
func (r *Ring) Release() { *r = NewRing(r.width, r.timed) }

// spans returns where the rows lie: first from head to end, then from 0 to wrapped.
func (r *Ring) spans() (end, wrapped int) {
	end = min(r.head+r.count, len(r.weights))
	return end, r.head + r.count - end
}

func (r *Ring) reserve(rows int) {
	end, wrapped := r.spans()
	r.values = unwrap(r.values, r.head*r.width, end*r.width, wrapped*r.width, rows*r.width)
	if r.timed {
		r.times = unwrap(r.times, r.head, end, wrapped, rows)
	}
	r.weights, r.head = unwrap(r.weights, r.head, end, wrapped, rows), 0
}

func unwrap[T any](old []T, head, end, wrapped, size int) []T {
	out := make([]T, size)
	copy(out[copy(out, old[head:end]):], old[:wrapped])
	return out
}

// CopyRows returns the rows, oldest first. times is nil unless the ring is timed.
func (r *Ring) CopyRows() (values []float64, weights []float32, times []int64) {
	compact := *r
	compact.reserve(r.count)
	return compact.values, compact.weights, compact.times
}

// NewRingFromRows returns a ring that takes ownership of the results of CopyRows.
func NewRingFromRows(width int, timed bool, values []float64, weights []float32, times []int64) Ring {
	return Ring{width: width, timed: timed, count: len(weights), values: values, weights: weights, times: times}
}
