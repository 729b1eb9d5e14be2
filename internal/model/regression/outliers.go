package regression

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	// outlierZScore is the residual, in deviations, that an outlier is weighted to count as.
	outlierZScore = 4
	// outlierInputDeviations is the distance from an input's mean beyond which its row gets weight 0.
	outlierInputDeviations = 8
	// changePointRunLength consecutive outliers are a change point, and get their weights back.
	changePointRunLength = 3
)

// outlierCandidate is a down-weighted row whose weight is restored if it begins a change point.
type outlierCandidate struct {
	row              []float64
	weight           float64
	zScore, residual float64 // its residual, in deviations and in units of t
	distance         float64 // of x from the other rows, or 0 if it is among them
	// lacksScale says that the input was constant or the fit exact, so any other value is an outlier. Such
	// rows need not be consecutive, or a rarely set flag and a sparse count would never be learned.
	lacksScale bool
}

// outlierExemption keeps the nonzero residuals of an otherwise exact fit at full weight while they
// recur. They are all of its noise, so down-weighting them would make the fit exact again.
type outlierExemption struct {
	residual      float64 // the greatest that is exempt
	remainingRows int     // until the exemption expires
}

func (x *outlierExemption) renew(windowRowCount int) { x.remainingRows = 4 * max(windowRowCount, 256) }

// computeRowWeight returns the weight of a new row, and records it if it is an outlier.
func (e *Engine) computeRowWeight(s *State, row []float64, zScore float64) float64 {
	if e.KeepOutliers {
		return 1
	}
	candidate := outlierCandidate{zScore: math.Abs(zScore), weight: model.OutlierWeight(zScore, outlierZScore)}
	if s.exemption.remainingRows > 0 {
		s.exemption.remainingRows--
	}
	if candidate.weight < 1 {
		candidate.residual, candidate.lacksScale = math.Abs(row[len(row)-1]-e.prediction.Mean), e.Fit.IsExact()
		if s.exemption.remainingRows > 0 && candidate.residual <= s.exemption.residual {
			candidate.weight = 1
			s.exemption.renew(s.window.Rows.Len())
		}
	}
	for i := range s.stats.scalers {
		if distance := s.stats.computeOutlierDistance(i, row[i]); distance > 0 {
			candidate.weight, candidate.distance = 0, max(candidate.distance, distance)
			candidate.lacksScale = candidate.lacksScale || s.stats.scalers[i].isConstant()
		}
	}
	if candidate.weight < 1 {
		candidate.row = slices.Clone(row)
		s.outlierCandidates = append(s.outlierCandidates, candidate)
	} else if len(s.outlierCandidates) > 0 {
		s.outlierCandidates = slices.DeleteFunc(s.outlierCandidates, func(c outlierCandidate) bool { return !c.lacksScale })
	}
	return candidate.weight
}

// reviewOutlierCandidates restores the weights of a run of outliers, except one that is an outlier among them.
func (e *Engine) reviewOutlierCandidates(s *State) {
	if len(s.outlierCandidates) < changePointRunLength {
		return
	}
	a, b, c := &s.outlierCandidates[0], &s.outlierCandidates[1], &s.outlierCandidates[2]
	medianZScore, medianDistance := computeMedian(a.zScore, b.zScore, c.zScore), computeMedian(a.distance, b.distance, c.distance)
	if a.lacksScale && b.lacksScale && c.lacksScale && medianDistance == 0 {
		s.exemption.residual = outlierZScore * computeMedian(a.residual, b.residual, c.residual)
		s.exemption.renew(s.window.Rows.Len())
	}
	for _, candidate := range s.outlierCandidates {
		weight := model.OutlierWeight(candidate.zScore, max(outlierZScore, outlierInputDeviations*medianZScore))
		if candidate.distance > outlierInputDeviations*medianDistance || weight <= candidate.weight {
			continue
		}
		if e.Window.Kind == window.Sliding && !setWeight(&s.window.Rows, candidate, weight) {
			continue
		}
		e.increaseRowWeight(s, candidate.row, weight, candidate.weight)
	}
	s.outlierCandidates = s.outlierCandidates[:0]
}

func computeMedian(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }

// setWeight reports false if the candidate has left the window.
func setWeight(rows *window.Ring, candidate outlierCandidate, weight float64) bool {
	for i := rows.Len() - 1; i >= 0; i-- {
		if rows.Weight(i) == candidate.weight && slices.Equal(rows.Row(i), candidate.row) {
			rows.SetWeight(i, weight)
			return true
		}
	}
	return false
}

// computeOutlierDistance returns the scaled distance of x from an input's mean if it is an outlier, and otherwise 0.
func (stats *sufficientStats) computeOutlierDistance(input int, x float64) float64 {
	scaler := &stats.scalers[input]
	if scaler.covers(x) {
		return 0
	}
	mean, deviation := scaler.computeMoments(stats.totalWeight())
	if distance := math.Abs(scaler.normalize(x) - mean); distance > outlierInputDeviations*deviation {
		return distance
	}
	return 0
}
