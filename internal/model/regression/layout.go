package regression

import (
	"strconv"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

// layout assigns a factor's columns to inputs. After the intercept they are grouped by order, so that
// the orders are nested. Each group has one column for every input, then the cosines of the Fourier inputs.
type layout struct {
	inputs          []evidence.InputColumns
	bases           []InputBasis
	columnsPerOrder int
	maxOrder        int
	candidates      []evidence.Candidate
	hasPeriod       bool
	// usesPowers says that the prior is on powers of the polynomial inputs, not on their Chebyshev columns.
	usesPowers bool
	terms      []string // the formulas of the columns; nil until listTerms is called
}

func newLayout(c *Config, inputCount int) *layout {
	l := &layout{columnsPerOrder: c.countColumnsPerOrder(inputCount), maxOrder: c.computeMaxOrder(inputCount)}
	isOnPowers := c.Settings.Features == evidence.Standardised || c.Settings.Features == evidence.Raw
	cosinePosition := inputCount
	for input := range inputCount {
		basis := c.inputBasis(input)
		positions := []int{input}
		if basis.Basis == evidence.Fourier {
			positions = append(positions, cosinePosition)
			cosinePosition++
		}
		var columns []int
		for order := range l.maxOrder {
			for _, position := range positions {
				columns = append(columns, 1+order*l.columnsPerOrder+position)
			}
		}
		l.inputs = append(l.inputs, evidence.InputColumns{Columns: columns, PerOrder: len(positions)})
		l.bases = append(l.bases, basis)
		l.hasPeriod = l.hasPeriod || basis.Period > 0
		l.usesPowers = l.usesPowers || isOnPowers && basis.Basis == evidence.Polynomial && l.maxOrder > 0
	}
	for order := c.MinOrder; order <= l.maxOrder; order++ {
		l.candidates = append(l.candidates, evidence.Candidate{Order: order, Columns: order * l.columnsPerOrder})
	}
	return l
}

// width returns the width of a factor: the intercept, the columns and t.
func (l *layout) width() int { return l.columnsPerOrder*l.maxOrder + 2 }

// expandInput writes an input's functions of u to its columns of row.
func (l *layout) expandInput(input int, u float64, row []float64) {
	columns, basis := l.inputs[input].Columns, l.bases[input].Basis
	switch {
	case len(columns) == 0:
	case basis != evidence.Fourier:
		basis.Expand(u, row[columns[0]:len(row)-1], l.columnsPerOrder)
	default:
		var values [2 * MaxOrder]float64
		basis.Expand(u, values[:len(columns)], 1)
		for n, column := range columns {
			row[column] = values[n]
		}
	}
}

// listTerms returns the formulas of the intercept and the columns.
func (l *layout) listTerms() []string {
	if l.terms != nil {
		return l.terms
	}
	l.terms = make([]string, l.width()-1)
	l.terms[0] = "1"
	for input := range l.inputs {
		variable := "u"
		if len(l.inputs) > 1 {
			variable += strconv.Itoa(input)
		}
		for n, column := range l.inputs[input].Columns {
			l.terms[column] = l.bases[input].Basis.Term(n, variable)
		}
	}
	return l.terms
}

// resetTransform makes transform the identity on every column but those of the polynomial inputs.
func (l *layout) resetTransform(transform *evidence.BasisTransform) {
	transform.Reset(l.columnsPerOrder, l.maxOrder)
	for position := range l.columnsPerOrder {
		if position >= len(l.bases) || l.bases[position].Basis != evidence.Polynomial {
			transform.SetIdentity(position)
		}
	}
}
