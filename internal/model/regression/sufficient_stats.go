package regression

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// sufficientStats is all that a fit needs of the rows. It excludes rows of weight 0.
type sufficientStats struct {
	scalers  []inputScaler // empty until built
	factor   evidence.Factor
	offset   float64 // subtracted from t
	rowCount int     // rows it was built from

	diagonalPeaks []float64 // of the factor's diagonal since the build
	removalCount  int       // since the build
	isStale       bool      // must be built again before use

	// With ARD features:
	relevances   []evidence.Relevance // of each input
	relevanceAge int                  // rows since they were fitted

	minTarget, maxTarget float64 // of t, over the rows of full weight
	isRangeStale         bool    // an extreme row has been removed, so the range is too wide
}

func (stats *sufficientStats) isBuilt() bool { return len(stats.scalers) > 0 }

func (stats *sufficientStats) totalWeight() float64 { return stats.factor.Diagonal(0) }

func (stats *sufficientStats) copyFrom(src *sufficientStats) {
	own := *stats
	*stats = *src
	stats.scalers, stats.factor, stats.diagonalPeaks, stats.relevances = own.scalers, own.factor, own.diagonalPeaks, own.relevances
	stats.scalers, stats.diagonalPeaks = append(stats.scalers[:0], src.scalers...), append(stats.diagonalPeaks[:0], src.diagonalPeaks...)
	stats.relevances = append(stats.relevances[:0], src.relevances...)
	stats.factor.CopyFrom(&src.factor)
}

// buildStats computes stats from the rows. It keeps the relevances.
func (e *Engine) buildStats(stats *sufficientStats, rows *window.Ring) {
	inputCount := rows.Width() - 1
	*stats = sufficientStats{
		scalers: stats.scalers[:0], factor: stats.factor, diagonalPeaks: stats.diagonalPeaks, rowCount: rows.Len(),
		minTarget: math.Inf(1), maxTarget: math.Inf(-1), relevances: stats.relevances, relevanceAge: stats.relevanceAge,
	}
	for input := range inputCount {
		low, high := computeColumnRange(rows, input, math.SmallestNonzeroFloat64)
		stats.scalers = append(stats.scalers, e.newInputScaler(input, low, high))
	}
	stats.offset = computeMeanTarget(rows)
	stats.factor.Reset(e.selectLayout(inputCount).width())
	for i := range rows.Len() {
		if weight := rows.Weight(i); weight > 0 {
			e.addRow(stats, rows.Row(i), weight, 1)
		}
	}
	stats.diagonalPeaks = slices.Grow(stats.diagonalPeaks[:0], stats.factor.Width)[:stats.factor.Width]
	clear(stats.diagonalPeaks)
	stats.factor.HasLostPrecision(stats.diagonalPeaks, stats.offset)
}

// computeColumnRange returns the extremes of a column over the rows of at least this weight, or zeros.
func computeColumnRange(rows *window.Ring, column int, minWeight float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for i := range rows.Len() {
		if rows.Weight(i) >= minWeight {
			value := rows.Row(i)[column]
			low, high = min(low, value), max(high, value)
		}
	}
	if low > high {
		return 0, 0
	}
	return low, high
}

// computeMeanTarget is exact for a constant t.
func computeMeanTarget(rows *window.Ring) (mean float64) {
	total := 0.0
	for i := range rows.Len() {
		if weight := rows.Weight(i); weight > 0 {
			_, t := splitRow(rows.Row(i))
			total += weight
			mean += (t - mean) * (weight / total)
		}
	}
	return mean
}

func (stats *sufficientStats) covers(x []float64) bool {
	for i := range stats.scalers {
		if !stats.scalers[i].covers(x[i]) {
			return false
		}
	}
	return true
}

// addRow gives a row more weight. count is 1 for a row that had none, and otherwise 0.
func (e *Engine) addRow(stats *sufficientStats, row []float64, weight float64, count int) {
	x, t := splitRow(row)
	for i := range x {
		stats.scalers[i].accumulate(x[i], weight, count)
	}
	if columns := e.expandRow(stats, x, t); count > 0 {
		stats.factor.Add(columns, weight)
	} else {
		stats.factor.AddWeight(columns, weight)
	}
	if weight == 1 {
		stats.extendTargetRange(t)
	}
}

func (stats *sufficientStats) extendTargetRange(t float64) {
	if t < stats.minTarget {
		stats.minTarget = t
	}
	if t > stats.maxTarget {
		stats.maxTarget = t
	}
}

// minRemovalMargin is the 1 − leverage below which a removal costs too many digits.
const minRemovalMargin = 1e-3

// removeRow removes a row, or marks stats stale where that would not be accurate.
func (e *Engine) removeRow(stats *sufficientStats, row []float64, weight float64) {
	if weight == 0 || stats.isStale {
		return
	}
	x, t := splitRow(row)
	for i := range x {
		if !stats.scalers[i].accumulate(x[i], -weight, -1) {
			stats.isStale = true
		}
	}
	margin := stats.factor.Remove(e.expandRow(stats, x, t), weight)
	stats.removalCount++
	stats.isStale = stats.isStale || !(margin > minRemovalMargin) || stats.factor.HasLostPrecision(stats.diagonalPeaks, stats.offset)
	stats.isRangeStale = stats.isRangeStale || t <= stats.minTarget || t >= stats.maxTarget
}

// targetRange finds the range of t only when a prediction needs it, which few do.
type targetRange struct {
	stats *sufficientStats
	rows  *window.Ring

	low, high float64
	scanned   bool // low and high were computed from rows
}

func (r *targetRange) Range() (low, high float64) {
	stats := r.stats
	r.low, r.high, r.scanned = stats.minTarget, stats.maxTarget, stats.isRangeStale
	if r.scanned {
		r.low, r.high = computeColumnRange(r.rows, r.rows.Width()-1, 1)
	}
	mean := stats.offset + stats.factor.Mean(stats.factor.Width-1)
	return min(r.low, mean), max(r.high, mean)
}

// storeRange keeps the result of a scan for later rows. Range cannot, since a prediction changes no state.
func (r *targetRange) storeRange() {
	if r.scanned {
		r.stats.minTarget, r.stats.maxTarget, r.stats.isRangeStale = r.low, r.high, false
	}
}
