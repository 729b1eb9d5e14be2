package evidence

import (
	"math"
	"slices"
)

// solveWithRatios evaluates every candidate at the fixed ratios of p, and maximises over β alone. The
// candidates share one prior, so the leading blocks of one posterior factor serve them all.
func (fit *Fit) solveWithRatios(p Problem) bool {
	f, last := p.Factor, p.Factor.Width-1
	weight, maxRatio := f.Data[0], slices.Max(p.Ratios)
	fit.activeColumns, fit.priorScales = fit.activeColumns[:0], fit.priorScales[:0]
	for column, ratio := range p.Ratios {
		if ratio > 0 && len(fit.activeColumns) < int(f.Rows)-3 {
			if variance := f.CenteredSumSquares(column) / weight; variance > minMeanSquare {
				fit.activeColumns = append(fit.activeColumns, column)
				fit.priorScales = append(fit.priorScales, math.Sqrt(ratio/maxRatio/variance))
			}
		}
	}
	f.computeGram(&fit.gram, fit.activeColumns, &fit.scratch.row)
	fit.dof, fit.interceptLogEvidence = f.Rows-1, -0.5*math.Log(weight)
	fit.targetVariance = fit.gram.data[len(fit.gram.data)-1] / weight
	// The prior cannot be weaker than maxRelevance, so an exact fit leaves some misfit.
	fit.noiseFloor = max(NoiseFloor(f.Mean(last)+fit.offset, fit.targetVariance), minRelativeNoise*fit.targetVariance)
	fit.listModels(p.Candidates)

	largest := Model{Ratio: maxRatio, activeCount: len(fit.activeColumns)}
	posterior := fit.factorPosterior(&largest)
	_, undetermined := fit.computeUndetermined(&largest, posterior)
	misfit := posterior.data[len(posterior.data)-1]
	count := largest.activeCount
	for i := len(fit.Models) - 1; i >= 0; i-- {
		for ; count > fit.Models[i].activeCount; count-- {
			row := posterior.row(count - 1)
			misfit += row[0] * row[len(row)-1] * row[len(row)-1]
		}
		fit.Models[i].misfit = misfit
	}
	gamma, logDet, count := 0.0, 0.0, 0
	for i := range fit.Models {
		m := &fit.Models[i]
		for ; count < m.activeCount; count++ {
			gamma += 1 - undetermined[count]
			logDet += math.Log(posterior.row(count)[0] / fit.computePriorPrecision(&largest, count))
		}
		ratio := maxRatio
		if count == 0 {
			ratio = 0
		}
		fit.recordMaximum(m, ratio, fit.estimateNoise(m.misfit, fit.dof), m.misfit, gamma, logDet)
	}
	return fit.computeProbabilities()
}

const (
	// maxRelevance bounds N·β/α, so that the normal equations stay solvable for collinear inputs.
	maxRelevance = 1e11
	// minRelativeNoise is the least noise variance with ARD features, as a fraction of t's variance.
	minRelativeNoise = 100 / maxRelevance
)
