package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

// minDeterminedSquare is the mean square, beyond the earlier columns, below which the evidence ignores a column.
const minDeterminedSquare = 1e-10

// selection is a factor from which the evidence drops columns, group by group.
type selection struct {
	factor     evidence.Factor
	fit        evidence.Fit
	candidates []evidence.Candidate
	parts      []int // the last column of each part that is kept, ascending
}

func (s *selection) copyFrom(other *selection) {
	s.factor.CopyFrom(&other.factor)
	s.parts = append(s.parts[:0], other.parts...)
}

// solve fits the nested models that have from minPartCount to all of the parts.
func (s *selection) solve(minPartCount int) bool {
	s.candidates = s.candidates[:0]
	if minPartCount == 0 {
		s.candidates = append(s.candidates, evidence.Candidate{})
	}
	for i := max(minPartCount-1, 0); i < len(s.parts); i++ {
		s.candidates = append(s.candidates, evidence.Candidate{Order: i + 1, Columns: s.parts[i]})
	}
	return s.fit.Solve(evidence.Problem{Factor: &s.factor, Candidates: s.candidates}, evidence.Settings{})
}

// keep adds the columns from first until end in parts of partSize, except those that the rows do not determine.
func (s *selection) keep(first, end, partSize int) {
	for ; first < end; first += partSize {
		isDetermined := false
		for column := first; column < first+partSize; column++ {
			isDetermined = isDetermined || s.isDetermined(column)
		}
		if isDetermined {
			s.parts = append(s.parts, first+partSize-1)
		} else {
			s.drop(first, first+partSize)
		}
	}
}

func (s *selection) isDetermined(column int) bool {
	return s.factor.Diagonal(column) > minDeterminedSquare*s.factor.Diagonal(0)
}

// extend keeps as many parts of partSize columns from first until end as the evidence chooses.
func (s *selection) extend(first, end, partSize int) {
	keptCount := len(s.parts)
	s.keep(first, end, partSize)
	if len(s.parts) == keptCount {
		return
	}
	chosenCount := keptCount
	if s.solve(keptCount) {
		chosenCount = s.fit.Best.Order
	}
	if chosenCount > keptCount {
		first = s.parts[chosenCount-1] + 1
	}
	s.parts = s.parts[:chosenCount]
	s.drop(first, end)
}

func (s *selection) drop(first, end int) {
	for column := first; column < end; column++ {
		s.factor.Drop(column)
	}
}

// finish fits the kept parts, and returns the best model's log posterior up to a constant.
func (s *selection) finish() float64 {
	if !s.solve(0) {
		return math.Inf(-1)
	}
	return s.fit.Best.LogEvidence - math.Ln2*float64(s.fit.Best.Order)
}
