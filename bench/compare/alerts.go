package main

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
)

// quietRowCount is how long a peer's score must stay low before it can alert again. Without it, a
// peer that flags every row of an episode would be charged for each.
const quietRowCount = 10

// findOnsets returns the rows that reach a threshold which none of the quietRowCount before them reached.
func findOnsets(scores []float64, threshold float64) (rows []int) {
	last := -quietRowCount - 1
	for row, score := range scores {
		if score >= threshold {
			if row-last > quietRowCount {
				rows = append(rows, row)
			}
			last = row
		}
	}
	return rows
}

// measureScores judges scores, which hold the corpus's series end to end.
func measureScores(c *corpus.Corpus, scores []float64, threshold float64) float64 {
	alerts := make([][]int, len(c.Series))
	for i, s := range c.Series {
		alerts[i] = findOnsets(scores[:len(s.Values)], threshold)
		scores = scores[len(s.Values):]
	}
	return c.Measure(c.CountAlerts(alerts))
}

// measureBestThreshold tries thresholds that pass from a third of the rows down to one.
func measureBestThreshold(c *corpus.Corpus, scores []float64) float64 {
	sorted := slices.Sorted(slices.Values(scores))
	best := math.Inf(-1)
	for count := len(scores) / 3; count > 0; count = count * 9 / 10 {
		best = max(best, measureScores(c, scores, sorted[len(sorted)-count]))
	}
	return best
}
