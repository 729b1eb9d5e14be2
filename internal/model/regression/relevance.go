package regression

import (
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

const (
	// relevanceRefitsPerWindow is how often the relevances are refitted while a window's rows are replaced.
	relevanceRefitsPerWindow = 4
	// minRelevanceInterval and maxRelevanceInterval bound the rows between those refits.
	minRelevanceInterval, maxRelevanceInterval = 4, 256
	// The gains in log evidence at which a search ends. In a stream, the next refit continues it.
	streamTolerance, batchTolerance = 0.05, 1e-7
)

// fitRelevances maximises the evidence over each input's α and order, if the features are ARD.
func (e *Engine) fitRelevances(stats *sufficientStats, tolerance float64) {
	if e.Settings.Features != evidence.ARD || !stats.isBuilt() {
		return
	}
	if len(stats.relevances) != len(stats.scalers) {
		stats.relevances = make([]evidence.Relevance, len(stats.scalers))
	}
	e.relevanceSearch.Maximise(evidence.RelevanceProblem{
		Factor: &stats.factor, Inputs: e.selectLayout(len(stats.scalers)).inputs,
		MinOrder: e.MinOrder, Beta: e.Settings.Beta, Tolerance: tolerance,
	}, stats.relevances)
	stats.relevanceAge = 0
}

// refitRelevancesIfDue counts one more row in a sliding or decay window.
func (e *Engine) refitRelevancesIfDue(stats *sufficientStats) {
	if e.Settings.Features != evidence.ARD {
		return
	}
	stats.relevanceAge++
	interval := int(stats.factor.Rows) / relevanceRefitsPerWindow
	if stats.relevanceAge >= min(max(interval, minRelevanceInterval), maxRelevanceInterval) {
		e.fitRelevances(stats, streamTolerance)
	}
}

// expandRatios returns β/α for each column of the factor.
func (e *Engine) expandRatios(stats *sufficientStats) []float64 {
	e.ratios = slices.Grow(e.ratios[:0], stats.factor.Width-1)[:stats.factor.Width-1]
	clear(e.ratios)
	for input, relevance := range stats.relevances {
		in := &e.layout.inputs[input]
		for _, column := range in.Columns[:relevance.Order*in.PerOrder] {
			e.ratios[column] = relevance.Ratio
		}
	}
	return e.ratios
}
