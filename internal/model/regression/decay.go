package regression

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

const (
	// minEffectiveRowCount is the effective number of rows below which a decay window starts again.
	minEffectiveRowCount = 3
	// minScaledDeviation is the standard deviation of u below which its high powers are collinear.
	minScaledDeviation = 0.1
)

// decayStats multiplies the weight of a decay window's rows by factor.
func (e *Engine) decayStats(s *State, factor float64) {
	stats := &s.stats
	if !stats.isBuilt() {
		return
	}
	stats.factor.Decay(factor)
	if stats.factor.Rows < minEffectiveRowCount {
		stats.scalers, s.outlierCandidates = stats.scalers[:0], nil
		return
	}
	// The range of t shrinks too, more slowly than the weights.
	mean, rangeDecay := stats.offset+stats.factor.Mean(stats.factor.Width-1), (1-factor)/4
	stats.extendTargetRange(mean)
	stats.minTarget += rangeDecay * (mean - stats.minTarget)
	stats.maxTarget += rangeDecay * (mean - stats.maxTarget)
	needsRescaling := false
	for input := range stats.scalers {
		stats.scalers[input].sum *= factor
		stats.scalers[input].sumSquares *= factor
		needsRescaling = needsRescaling || e.isScalerTooWide(stats, input)
	}
	if needsRescaling {
		e.rescaleInputs(stats, nil)
	}
}

// isScalerTooWide reports whether an input's rows lie in a small part of its scaler's range. A narrower
// range magnifies the old rows outside it, so it reports false until their weight has decayed.
func (e *Engine) isScalerTooWide(stats *sufficientStats, input int) bool {
	scaler, l := &stats.scalers[input], e.selectLayout(len(stats.scalers))
	if l.bases[input].Basis != evidence.Polynomial || scaler.isConstant() || l.maxOrder == 0 {
		return false
	}
	_, deviation := scaler.computeMoments(stats.totalWeight())
	highestColumn := l.inputs[input].Columns[l.maxOrder-1]
	return deviation < minScaledDeviation && scaler.scale > 1e-100 && stats.factor.CenteredSumSquares(highestColumn) < 100*stats.totalWeight()
}

// rescaleInputs replaces the scalers that do not cover x, if it is given, or that are too wide. Without
// the rows, the new columns are found as combinations of the old. That is exact for polynomials.
func (e *Engine) rescaleInputs(stats *sufficientStats, x []float64) {
	l, last := e.selectLayout(len(stats.scalers)), stats.factor.Width-1
	mappings := make([]*mat.Dense, len(stats.scalers))
	for input, old := range stats.scalers {
		if (x == nil || old.covers(x[input])) && !e.isScalerTooWide(stats, input) {
			continue
		}
		stats.scalers[input] = e.replaceScaler(stats, input, x)
		mappings[input] = regressColumns(l.bases[input].Basis, &old, &stats.scalers[input], len(l.inputs[input].Columns))
	}
	shift := stats.offset
	stats.offset += stats.factor.Mean(last)
	shift -= stats.offset
	stats.factor.Project(stats.factor.Width, func(from, to []float64) {
		copy(to, from)
		to[last] += shift * from[0]
		for input, mapping := range mappings {
			if mapping == nil {
				continue
			}
			termCount, _ := mapping.Dims()
			columns := l.inputs[input].Columns
			for j, column := range columns {
				sum := from[0] * mapping.At(0, j)
				for n := 1; n < termCount; n++ {
					sum += from[columns[n-1]] * mapping.At(n, j)
				}
				to[column] = sum
			}
		}
	})
}

// replaceScaler returns a scaler for an input's weighted rows that also covers x, if it is given.
func (e *Engine) replaceScaler(stats *sufficientStats, input int, x []float64) inputScaler {
	old, weight := &stats.scalers[input], stats.totalWeight()
	mean, deviation := old.computeMoments(weight)
	low, high := -old.limit, old.limit
	if e.inputBasis(input).Basis == evidence.Polynomial && !old.isConstant() {
		halfWidth := max(2.5*deviation, minScaledDeviation)
		low, high = mean-halfWidth, mean+halfWidth
	}
	low, high = old.centre+low*old.scale, old.centre+high*old.scale
	if x != nil {
		low, high = min(low, x[input]), max(high, x[input])
	}
	scaler := e.newInputScaler(input, low, high)
	mean, deviation = scaler.normalize(old.centre+mean*old.scale), deviation*old.scale/scaler.scale
	scaler.sum, scaler.sumSquares = weight*mean, weight*(mean*mean+deviation*deviation)
	return scaler
}

// regressColumns returns, for each of columnCount columns under the scaler to, its weights on the
// intercept and the columns under old, by least squares over old's range.
func regressColumns(basis evidence.Basis, old, to *inputScaler, columnCount int) *mat.Dense {
	if columnCount == 0 {
		return nil
	}
	nodeCount, termCount := 4*columnCount, columnCount+1
	if old.isConstant() {
		nodeCount, termCount = 1, 1
	}
	before, after := mat.NewDense(nodeCount, termCount, nil), mat.NewDense(nodeCount, columnCount, nil)
	for i := range nodeCount {
		u := math.Sin(math.Pi * ((float64(i)+0.5)/float64(nodeCount) - 0.5))
		before.Set(i, 0, 1)
		basis.Expand(u, before.RawRowView(i)[1:], 1)
		basis.Expand(to.normalize(old.centre)+u*old.scale/to.scale, after.RawRowView(i), 1)
	}
	var mapping mat.Dense
	_ = mapping.Solve(before, after) // its only error warns of poor conditioning, and the result is still set
	return &mapping
}
