package reference

import (
	"math"
	"slices"
)

// adaptKnots extends or refines the knots of each input for x, and updates f.locations. A key's first
// distinct values all become knots; after that each new knot replaces the least useful one.
func (f *Fitter) adaptKnots(m *Model, x []float64) {
	limit, noise := knotLimit(len(x)), max(m.pooledNoise, computeRoundingNoise(0))
	// Splits are tested on a fraction of the rows, since each test reads all knots of the input.
	maySplit := f.leverage > maxLeverage || int(m.learnedWeight)%16 == 0
	for i, position := range x {
		start, end := m.knotRange(i)
		knots, l := m.knots[start:end], f.locations[i]
		l.index -= start
		switch {
		case l.fraction == 0 || l.fraction == 1:
			continue
		case len(knots) < limit:
		case !l.isInside():
			// A knot is best placed on a row. Room beyond it saves work where new extremes are frequent.
			if limit == 2 || m.inputs[i].isTrending() {
				position = extendRange(knots, position)
			}
		case limit == 2 || !maySplit || !shouldSplit(knots, l, noise):
			continue
		}
		edited, inserted := insertKnot(append(f.edited[:0], knots...), position)
		f.edited = edited
		if len(edited) > limit {
			removed, _ := findCheapestMerge(edited, noise)
			if removed == inserted {
				continue
			}
			edited = removeKnot(edited, removed)
		}
		f.replaceKnots(m, i, edited)
		leverage := f.leverage
		f.locateRow(m, x)
		f.leverage = leverage
	}
}

// replaceKnots gives an input new knots that span its old ones. Each old basis function is written
// in terms of the new, which is exact for a removed knot and for one added where no row lies.
func (f *Fitter) replaceKnots(m *Model, inputIndex int, knots []knot) {
	start, end := m.knotRange(inputIndex)
	growth := len(knots) - (end - start)
	mapping, step := resize(&f.mapping, len(m.knots)), resize(&f.step, len(m.knots))
	clear(step)
	isMoved, next := false, 0 // next indexes the first new knot that is not below the old one
	for i := range m.knots {
		switch old := &m.knots[i]; {
		case i < start:
			mapping[i] = location{index: i}
		case i >= end:
			mapping[i] = location{index: i + growth}
		default:
			for knots[next].x < old.x {
				next++
			}
			if knots[next].x == old.x {
				mapping[i] = location{index: start + next}
				continue
			}
			l := locate(knots, old.x)
			step[i], isMoved = l.interpolateValue(knots)-old.value, true
			mapping[i] = location{start + l.index, l.fraction}
			if math.Abs(step[i]) > m.pooledNoise {
				m.pendingChange = float64(len(m.knots)) // refit at once
			}
		}
	}
	if isMoved {
		f.moveCurve(m, step)
	}

	size := len(m.knots) + growth
	gradient := resize(&f.rightSide, size)
	clear(gradient)
	f.matrix.reset(size, computeBandwidth(len(m.inputs), size))
	for i, to := range mapping {
		gradient[to.index] += (1 - to.fraction) * m.knots[i].gradient
		if to.fraction > 0 {
			gradient[to.index+1] += to.fraction * m.knots[i].gradient
		}
		entries, first := m.gram.row(i)
		if i < start || i >= end {
			// Another input's row is dense, and changes only in this input's columns.
			mapped, _ := f.matrix.row(to.index)
			copy(mapped, entries[:min(start, i+1)])
			if i < start {
				continue
			}
			copy(mapped[end+growth:], entries[end:])
			entries, first = entries[start:end], start
		}
		for j, entry := range entries {
			if first+j == i {
				entry /= 2
			}
			if entry != 0 {
				addMappedPair(&f.matrix, to, mapping[first+j], entry)
			}
		}
	}
	m.gram = bandMatrix{size, f.matrix.bandwidth, append(m.gram.data[:0], f.matrix.data...)}
	m.knots = slices.Replace(m.knots, start, end, knots...)
	for i := range m.knots {
		m.knots[i].gradient = gradient[i]
	}
	for i := inputIndex; i < len(m.inputs); i++ {
		m.inputs[i].end += growth
	}
}

// addMappedPair adds value·(abᵀ + baᵀ), where a and b are the basis vectors at two locations.
func addMappedPair(matrix *bandMatrix, a, b location, value float64) {
	matrix.addPair(a.index, b.index, value*(1-a.fraction)*(1-b.fraction))
	if a.fraction > 0 {
		matrix.addPair(a.index+1, b.index, value*a.fraction*(1-b.fraction))
	}
	if b.fraction > 0 {
		matrix.addPair(a.index, b.index+1, value*(1-a.fraction)*b.fraction)
	}
	if a.fraction > 0 && b.fraction > 0 {
		matrix.addPair(a.index+1, b.index+1, value*a.fraction*b.fraction)
	}
}
