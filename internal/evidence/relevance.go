package evidence

import (
	"math"
	"slices"
)

// Relevance is the prior of one input under automatic relevance determination (MacKay 1994).
type Relevance struct {
	Order int     // the highest order of the input's columns that is used; 0 if Ratio is 0
	Ratio float64 // β/α of those columns, standardised
}

// InputColumns lists one input's columns of a factor, in order. Each order adds PerOrder of them.
type InputColumns struct {
	Columns  []int
	PerOrder int
}

// RelevanceProblem is what one RelevanceSearch.Maximise reads.
type RelevanceProblem struct {
	Factor   *Factor
	Inputs   []InputColumns // together they have every column but the intercept and t
	MinOrder int
	Beta     float64 // fixed precision of the noise, or 0
	// Tolerance is the gain in log evidence over one pass below which the search ends.
	Tolerance float64
}

// maxPassCount bounds the passes over the inputs in one search.
const maxPassCount = 50

// RelevanceSearch is the workspace that maximises the evidence over every input's α and order. It is
// a coordinate ascent (Tipping and Faul 2003), in which each step is a global search over one input.
type RelevanceSearch struct {
	problem RelevanceProblem
	// matrix is the Gram matrix of the standardised columns and t, plus the prior precision of the
	// columns in use, swept on those columns (Goodnight 1979). The other columns' block is then their
	// Gram matrix given the columns in use, and t's diagonal is the misfit.
	matrix      triangle
	usedCount   int // of columns
	columns     []int
	scales, row []float64
	candidates  []Candidate
	block       Factor
	fit         Fit
}

// Maximise improves relevances, which has one entry for each input, starting from its values.
func (s *RelevanceSearch) Maximise(p RelevanceProblem, relevances []Relevance) {
	s.problem = p
	s.computeStandardisedGram()
	s.usedCount = 0
	for input, relevance := range relevances {
		s.addInput(input, relevance)
	}
	// Trying every order costs far more than updating a ratio, so it waits until the ratios have converged.
	isOrderFree := true
	for range maxPassCount {
		gain, hasOrderChanged := 0.0, false
		for input, previous := range relevances {
			s.removeInput(input, previous)
			relevance, inputGain := s.maximiseInput(input, previous, isOrderFree)
			s.addInput(input, relevance)
			relevances[input] = relevance
			gain += inputGain
			hasOrderChanged = hasOrderChanged || relevance.Order != previous.Order
		}
		hasConverged := gain < p.Tolerance
		if hasConverged && isOrderFree {
			return
		}
		isOrderFree = hasConverged || hasOrderChanged && gain > 1
	}
}

// computeStandardisedGram fills s.matrix, whose index is the factor's less 1. A constant column is all 0.
func (s *RelevanceSearch) computeStandardisedGram() {
	f := s.problem.Factor
	s.columns = s.columns[:0]
	for column := 1; column < f.Width-1; column++ {
		s.columns = append(s.columns, column)
	}
	f.computeGram(&s.matrix, s.columns, &s.row)
	scales := resize(&s.scales, s.matrix.width)
	for i := range scales {
		scales[i] = 0
		// t is standardised too, so that no product of two sums of squares can overflow.
		if variance := s.matrix.row(i)[0] / f.Data[0]; variance > minMeanSquare || i == len(s.columns) && variance > 1e-200 {
			scales[i] = 1 / math.Sqrt(variance)
		}
	}
	for i, scale := range scales {
		row := s.matrix.row(i)
		for j := range row {
			row[j] *= scale * scales[i+j]
		}
	}
}

func (s *RelevanceSearch) listColumns(input, order int) []int {
	in := &s.problem.Inputs[input]
	return in.Columns[:order*in.PerOrder]
}

func (s *RelevanceSearch) addInput(input int, relevance Relevance) {
	for _, column := range s.listColumns(input, relevance.Order) {
		diagonal := &s.matrix.row(column - 1)[0]
		*diagonal = max(*diagonal, 0) + 1/relevance.Ratio
		s.sweep(column-1, 1)
		s.usedCount++
	}
}

func (s *RelevanceSearch) removeInput(input int, relevance Relevance) {
	for _, column := range slices.Backward(s.listColumns(input, relevance.Order)) {
		s.sweep(column-1, -1)
		s.matrix.row(column - 1)[0] -= 1 / relevance.Ratio
		s.usedCount--
	}
}

// entry returns the address of the symmetric matrix's entry (i, j).
func (s *RelevanceSearch) entry(i, j int) *float64 { return &s.matrix.row(min(i, j))[max(i-j, j-i)] }

// sweep applies the sweep operator at index if sign is 1, and its inverse if sign is −1.
func (s *RelevanceSearch) sweep(index int, sign float64) {
	column := resize(&s.row, s.matrix.width)
	for j := range column {
		column[j] = *s.entry(index, j)
	}
	inverse := 1 / column[index]
	addOuterProduct(s.matrix.data, -inverse, column)
	for j, value := range column {
		*s.entry(index, j) = sign * value * inverse
	}
	*s.entry(index, index) = -inverse
}

// maximiseInput returns the best relevance of an input that is not in use, given those that are, and
// its gain in log evidence over previous. Each order beyond the first halves the prior probability.
func (s *RelevanceSearch) maximiseInput(input int, previous Relevance, isOrderFree bool) (best Relevance, gain float64) {
	p, in := &s.problem, &s.problem.Inputs[input]
	// With more columns than half the rows, maximising over every α would fit the noise.
	maxOrder := min(len(in.Columns), int(p.Factor.Rows-1)/2-s.usedCount) / in.PerOrder
	minOrder := max(p.MinOrder, 1)
	if !isOrderFree {
		minOrder = max(minOrder, previous.Order)
		maxOrder = min(maxOrder, minOrder)
	}
	s.candidates = s.candidates[:0]
	for order := minOrder; order <= maxOrder; order++ {
		s.candidates = append(s.candidates, Candidate{Order: order, Columns: order * in.PerOrder})
	}
	if len(s.candidates) == 0 {
		return Relevance{}, 0
	}
	s.factorizeBlock(s.listColumns(input, maxOrder))
	fit, targetScale := &s.fit, s.scales[len(s.scales)-1]
	settings := Settings{Features: prescaled}
	if p.Beta > 0 && targetScale > 0 {
		settings.Beta = p.Beta / (targetScale * targetScale)
	}
	if !fit.Solve(Problem{Factor: &s.block, Candidates: s.candidates}, settings) {
		return Relevance{}, 0
	}
	if fit.Best.Ratio > 0 {
		best = Relevance{fit.Best.Order, min(fit.Best.Ratio, maxRelevance/p.Factor.Data[0])}
	}
	return best, s.computeLogPosterior(best) - s.computeLogPosterior(previous)
}

// computeLogPosterior returns the log evidence plus the log prior of a relevance of the input in s.fit.
func (s *RelevanceSearch) computeLogPosterior(relevance Relevance) float64 {
	fit := &s.fit
	index := slices.IndexFunc(fit.Models, func(m Model) bool { return m.Order == relevance.Order })
	m := fit.Models[max(index, 0)]
	fit.recordInfiniteAlpha(&m)
	if index < 0 {
		return m.LogEvidence
	}
	m.LogEvidence = math.Inf(-1)
	fit.computeProfile(&m)
	fit.updateMaximum(&m, relevance.Ratio)
	return m.LogEvidence + m.computeLogPrior() + math.Ln2
}

// factorizeBlock makes s.block the factor of these columns and t, given the columns in use.
func (s *RelevanceSearch) factorizeBlock(columns []int) {
	weight, target := s.problem.Factor.Data[0], s.matrix.width-1
	s.block.Reset(len(columns) + 2)
	s.block.Rows, s.block.Data[0] = s.problem.Factor.Rows, weight
	centred := triangle{len(columns) + 1, s.block.Data[s.block.Width:]}
	for i, column := range columns {
		row := centred.row(i)
		for j, other := range columns[i:] {
			row[j] = *s.entry(column-1, other-1)
		}
		row[len(row)-1] = *s.entry(column-1, target)
	}
	centred.row(len(columns))[0] = *s.entry(target, target)
	centred.factorize(minMeanSquare * weight)
	rss := &centred.row(len(columns))[0]
	*rss = max(*rss, minMeanSquare*weight)
}
