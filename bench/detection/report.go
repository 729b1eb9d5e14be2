package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/bench/detection/synthetic"
	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// result is a corpus's outcome under classifiers that were not fitted to the series that they score.
type result struct {
	tracedCorpus
	curve curve
}

var corpusTitles = map[string]string{
	corpus.NAB: "NAB", corpus.Cloud: "Cloud", corpus.KPI: "KPI", corpus.SMD: "SMD", corpus.Web: "Web", synthetic.Name: "Generated",
}

// isCrossValidated reports whether the corpus is one of the four public ones that are fitted on.
func (r *result) isCrossValidated() bool { return r.Name != corpus.Web && r.Name != synthetic.Name }

func (r *result) countRows() (total int) {
	for _, s := range r.Series {
		total += len(s.Values) - s.Probation()
	}
	return total
}

// computeMean returns the mean normalized measure of the cross-validated corpora at one threshold.
func computeMean(results []result, thresholdIndex int) float64 {
	var sum, count float64
	for _, r := range results {
		if r.isCrossValidated() {
			sum += r.Normalize(r.curve[thresholdIndex])
			count++
		}
	}
	return sum / count
}

func describeResults(results []result) markdown.Table {
	table := markdown.Table{{"Corpus", "Series are", "Measure", "At threshold 1", "Events detected", "False alerts", "At the best threshold"}}
	for _, r := range results {
		counts, bestIndex := r.curve[defaultIndex], 0
		for i := range r.curve {
			if r.Measure(r.curve[i]) > r.Measure(r.curve[bestIndex]) {
				bestIndex = i
			}
		}
		usage, measure := "out of fold", "event F1"
		switch r.Name {
		case corpus.NAB:
			measure = "NAB score"
		case corpus.Web:
			usage = "never fitted"
		}
		table.Add(corpusTitles[r.Name], usage, measure, r.Format(r.Measure(counts)),
			fmt.Sprintf("%d of %d", counts.Detected, counts.Events), fmt.Sprint(counts.FalseAlerts),
			fmt.Sprintf("%s at %.2f", r.Format(r.Measure(r.curve[bestIndex])), thresholds[bestIndex]))
	}
	table.Add("Mean of the first four", "out of fold", "NAB/100 and F1", fmt.Sprintf("%.3f", computeMean(results, defaultIndex)), "", "", "")
	return table
}

// markedIndices are those of the thresholds that the table and the figure show: 0.71, 1, 1.41, 2 and 4.
var markedIndices = []int{defaultIndex - 6, defaultIndex, defaultIndex + 6, defaultIndex + 12, defaultIndex + 24}

// computeRates returns the percentage of events detected, and the false alerts per 10,000 rows.
func (r *result) computeRates(thresholdIndex int) (detected, falseAlerts float64) {
	counts := r.curve[thresholdIndex]
	return 100 * float64(counts.Detected) / float64(counts.Events), 1e4 * float64(counts.FalseAlerts) / float64(r.countRows())
}

func describeThresholds(results []result) markdown.Table {
	table := markdown.Table{{"`alerts.threshold`"}}
	for _, r := range results {
		table[0] = append(table[0], corpusTitles[r.Name])
	}
	for _, index := range markedIndices {
		row := []string{fmt.Sprintf("%.2g", thresholds[index])}
		for _, r := range results {
			detected, falseAlerts := r.computeRates(index)
			row = append(row, fmt.Sprintf("%.0f%%, %.2f", detected, falseAlerts))
		}
		table.Add(row...)
	}
	return table
}

// describeNoise counts the alerts on stationary noise from a seed that nothing was fitted on.
func describeNoise(classifier *anomaly.Classifier) markdown.Table {
	const rowCount, warmupRowCount = 65000, 5000
	table := markdown.Table{{"Noise", "As a time series", "As a regression"}}
	for _, pair := range synthetic.GenerateNoise(trainingSeed+1, rowCount) {
		row := []string{pair[0].Name}
		for i := range pair {
			alerts := findAlerts(&pair[i], recordTrace(&pair[i], func(int, *detect.Annotation) {}), classifier, []float64{1})[0]
			first, _ := slices.BinarySearch(alerts, warmupRowCount)
			row = append(row, fmt.Sprintf("%.1f", 1e4*float64(len(alerts)-first)/(rowCount-warmupRowCount)))
		}
		table.Add(row...)
	}
	return table
}

var pValueLevels = [...]float64{0.05, 0.01, 0.001}

// predictionStatistics describes the predictions for a corpus, after each series' probation.
type predictionStatistics struct {
	normalRowCount float64
	lowRowCounts   [len(pValueLevels)]float64 // of the normal rows, with a p-value under each level
	// For each series, the sums of squared errors of the prediction and of repeating the last value.
	squares, naiveSquares []float64
}

func (p *predictionStatistics) addRow(seriesIndex int, s *corpus.Series, row int, annotation *detect.Annotation) {
	if seriesIndex == len(p.squares) {
		p.squares, p.naiveSquares = append(p.squares, 0), append(p.naiveSquares, 0)
	}
	if row < s.Probation() || annotation.Status != detect.Scored {
		return
	}
	change := s.Values[row] - s.Values[row-1]
	p.squares[seriesIndex] += annotation.Residual * annotation.Residual
	p.naiveSquares[seriesIndex] += change * change
	if s.IsLabelled(row) {
		return
	}
	p.normalRowCount++
	for i, level := range pValueLevels {
		if annotation.PValue < level {
			p.lowRowCounts[i]++
		}
	}
}

func describePredictions(results []result) markdown.Table {
	table := markdown.Table{{"Corpus", "p < 0.05", "p < 0.01", "p < 0.001", "RMSE over the last value's"}}
	for _, r := range results {
		if r.Name == synthetic.Name {
			continue
		}
		p, row := &r.predictions, []string{corpusTitles[r.Name]}
		for _, count := range p.lowRowCounts {
			row = append(row, fmt.Sprintf("%.2f%%", 100*count/p.normalRowCount))
		}
		var ratios []float64
		for i, naive := range p.naiveSquares {
			if naive > 0 {
				ratios = append(ratios, math.Sqrt(p.squares[i]/naive))
			}
		}
		slices.Sort(ratios)
		table.Add(append(row, fmt.Sprintf("%.2f", (ratios[(len(ratios)-1)/2]+ratios[len(ratios)/2])/2))...)
	}
	return table
}
