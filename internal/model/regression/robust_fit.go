package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	// minRobustFitRows is the number of rows at which a robust fit that began with fewer is repeated.
	minRobustFitRows     = 20
	maxReweightingRounds = 8
)

// fitRobust computes stats from rows that have no weights yet, by iteratively reweighted least squares
// on their leave-one-out residuals.
func (e *Engine) fitRobust(stats *sufficientStats, rows *window.Ring) {
	for i := range rows.Len() {
		rows.SetWeight(i, 1)
	}
	if e.KeepOutliers {
		e.buildStats(stats, rows)
		e.fitRelevances(stats, batchTolerance)
		return
	}
	// An outlying t starts at weight 0, or two of them would mask each other.
	isExcluded := make([]bool, rows.Len())
	for column := range rows.Width() {
		low, high := computeOutlierLimits(rows, column)
		for i := range rows.Len() {
			if value := rows.Row(i)[column]; value < low || value > high {
				rows.SetWeight(i, 0)
				isExcluded[i] = isExcluded[i] || column < rows.Width()-1
			}
		}
	}
	e.buildStats(stats, rows)
	e.fitRelevances(stats, batchTolerance)
	if isSparse(rows) {
		return
	}
	weights := make([]float64, rows.Len())
	for round, hasConverged := 0, false; round < maxReweightingRounds && !hasConverged; round++ {
		hasChanged := false
		hasConverged = true
		e.computeLeaveOutWeights(stats, rows, weights)
		for i, weight := range weights {
			if before := rows.Weight(i); weight != before && !isExcluded[i] {
				rows.SetWeight(i, weight)
				hasChanged, hasConverged = true, hasConverged && weight < 2*before && before < 2*weight
			}
		}
		if hasChanged {
			e.buildStats(stats, rows)
			e.fitRelevances(stats, batchTolerance)
		}
	}
}

// isSparse reports whether t nearly always has one value, but has others too often for them to be
// outliers. Each of those would be an outlier on its own.
func isSparse(rows *window.Ring) bool {
	values := sortColumn(rows, rows.Width()-1)
	otherCount := 0
	for _, value := range values {
		if value != values[len(values)/2] {
			otherCount++
		}
	}
	return otherCount >= changePointRunLength && otherCount <= len(values)/8
}

func sortColumn(rows *window.Ring, column int) []float64 {
	values := make([]float64, rows.Len())
	for i := range values {
		values[i] = rows.Row(i)[column]
	}
	slices.Sort(values)
	return values
}

// computeLeaveOutWeights fills weights from the rows' leave-one-out residuals.
func (e *Engine) computeLeaveOutWeights(stats *sufficientStats, rows *window.Ring, weights []float64) {
	// In a large window, a row with a small residual and little leverage needs no refit.
	clear(weights)
	if rows.Len() > 2*minRobustFitRows && e.solve(stats) {
		for i := range weights {
			x, t := splitRow(rows.Row(i))
			p := e.predict(stats, rows, x)
			if rows.Weight(i) == 1 && p.Leverage < 0.2 && math.Abs(t-p.Mean) < outlierZScore/2*p.Scale {
				weights[i] = 1
			}
		}
	}
	for i := range weights {
		if weights[i] == 1 {
			continue
		}
		weights[i] = 1
		if p, ok := e.leaveOut(stats, rows, i); ok && p.Dof > 2 {
			_, t := splitRow(rows.Row(i))
			weights[i] = model.OutlierWeight((t-p.Mean)/math.Sqrt(p.Variance()), outlierZScore)
		}
	}
}

// computeOutlierLimits returns the range beyond which a column's value is far from all but a few of the others.
func computeOutlierLimits(rows *window.Ring, column int) (low, high float64) {
	n := rows.Len()
	if n < 5 {
		return math.Inf(-1), math.Inf(1)
	}
	values := sortColumn(rows, column)
	trimCount := min(max(n/8, 1), changePointRunLength-1)
	if percentCount := n / 100; percentCount > trimCount && values[percentCount] < values[n-1-percentCount] {
		trimCount = percentCount
	}
	values = values[trimCount : n-trimCount]
	low, high = values[0], values[len(values)-1]
	mean, deviation := stat.MeanStdDev(values, nil)
	distance := outlierInputDeviations * deviation
	if n < 10 {
		distance *= 100 // so few values may lie close together by chance
	}
	return min(mean-distance, low-(high-low)/4), max(mean+distance, high+(high-low)/4)
}
