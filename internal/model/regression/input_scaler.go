package regression

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

// inputScaler maps one input onto u, which is about [−1, 1] over the rows.
type inputScaler struct {
	centre, scale   float64
	limit           float64 // greatest |u| that needs no new scaler; 0 for a constant input
	sum, sumSquares float64 // of u, weighted

	// A Fourier or Gaussian model depends on its range. Rounding the rows' range outwards to whole
	// cells makes the model a function of the rows alone, yet one that seldom changes.
	cellWidth                   float64
	lowCellCount, highCellCount int // rows in the outermost cells
}

const minCellCount = 16

func (c *Config) newInputScaler(input int, low, high float64) inputScaler {
	basis := c.inputBasis(input)
	switch {
	case basis.Period > 0:
		return inputScaler{scale: basis.Period / 2, limit: math.Inf(1)}
	case !(high-low > 1e-290):
		return inputScaler{centre: low, scale: 1}
	case basis.Basis == evidence.Polynomial:
		// Chebyshev polynomials grow beyond |u| = 1, and faster with their degree.
		margin := min(0.5, 40/float64(c.MaxOrder*c.MaxOrder+1))
		return inputScaler{centre: (low + high) / 2, scale: (high - low) / 2, limit: 1 + margin}
	}
	_, exponent := math.Frexp(high - low)
	cell := math.Ldexp(1, exponent)
	for math.Ceil(high/cell)-math.Floor(low/cell) < minCellCount {
		cell /= 2
	}
	low, high = math.Floor(low/cell)*cell, math.Ceil(high/cell)*cell
	return inputScaler{centre: (low + high) / 2, scale: (high - low) / 2, limit: 1, cellWidth: cell}
}

func (s *inputScaler) normalize(x float64) float64 { return (x - s.centre) / s.scale }

func (s *inputScaler) isConstant() bool { return s.limit == 0 }

func (s *inputScaler) covers(x float64) bool { return math.Abs(x-s.centre) <= s.limit*s.scale }

// accumulate adds a weight and a count of rows at x, both negative for a removal. It reports whether
// the scaler is still the one that the rows would get.
func (s *inputScaler) accumulate(x, weight float64, rowCount int) bool {
	u := s.normalize(x)
	s.sum += weight * u
	s.sumSquares += weight * u * u
	switch offset := x - s.centre; {
	case s.cellWidth == 0:
	case offset < s.cellWidth-s.scale:
		s.lowCellCount += rowCount
		return s.lowCellCount > 0
	case offset > s.scale-s.cellWidth:
		s.highCellCount += rowCount
		return s.highCellCount > 0
	}
	return true
}

// computeMoments returns the mean and standard deviation of u, given the total weight.
func (s *inputScaler) computeMoments(weight float64) (mean, deviation float64) {
	mean = s.sum / weight
	return mean, math.Sqrt(max(s.sumSquares/weight-mean*mean, 0))
}
