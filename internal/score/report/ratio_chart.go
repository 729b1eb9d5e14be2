package report

import "slices"

const minBarRowCount, minBarCount = 6, 60

// comparison is the ratio of observed to expected in percent or, where t is not a positive quantity, their difference.
type comparison struct {
	isRatio     bool
	minExpected float64 // below it a ratio is mostly noise, as at night in a solar plant
}

func newComparison(d *keyData) comparison {
	var expected mean
	for _, b := range d.overview.buckets {
		expected = expected.merge(b.expected)
	}
	// An idle meter may read slightly below zero.
	isPositive := expected.value() > 0 && d.normalValues.low > -0.05*d.normalValues.high
	return comparison{isPositive, 0.15 * expected.value()}
}

// evaluate compares the totals of buckets. It reports false if the result is undefined or mostly noise.
func (c comparison) evaluate(buckets []bucket) (float64, bool) {
	var observed, expected mean
	for i := range buckets {
		observed, expected = observed.merge(buckets[i].observed), expected.merge(buckets[i].expected)
	}
	if c.isRatio {
		return 100 * observed.value() / expected.value(), expected.value() > c.minExpected
	}
	return observed.value() - expected.value(), expected.count > 0
}

func (r *Run) buildRatioChart(d *keyData) chart {
	buckets, comparison := d.overview.buckets, newComparison(d)
	c := chart{Class: "ratio full", Title: "Observed minus expected"}
	reference, ticker := 0.0, newNumberTicker(5)
	if comparison.isRatio {
		c.Title, reference, ticker = "Observed over expected", 100, newPercentTicker(5)
	}

	// A bar spans enough buckets for about minBarRowCount rows, as long as there remain minBarCount bars.
	barSpan := max(1, min(minBarRowCount*len(buckets)/d.overview.rowCount, len(buckets)/minBarCount))
	radius := barSpan * max(3, len(buckets)/barSpan/40) // the window is about 5% of the range
	barWidth := float64(barSpan) * d.overview.bucketWidth
	var bars, anomalousBars []rectangle
	var trend []xy
	var deviations []float64
	for first := 0; first < len(buckets); first += barSpan {
		end := min(first+barSpan, len(buckets))
		v, ok := comparison.evaluate(buckets[first:end])
		if !ok {
			continue
		}
		start := d.overview.origin + float64(first)*d.overview.bucketWidth
		bar := rectangle{newInterval(start, start+barWidth), newInterval(min(v, reference), max(v, reference))}
		if slices.ContainsFunc(buckets[first:end], func(b bucket) bool { return b.anomalies.isSet || len(b.alerts) > 0 }) {
			anomalousBars = append(anomalousBars, bar)
		} else {
			bars = append(bars, bar)
		}
		deviations = append(deviations, v)
		if v, ok := comparison.evaluate(buckets[max(0, first-radius):min(end+radius, len(buckets))]); ok {
			trend = append(trend, xy{min(start+barWidth/2, d.positions.high), v})
		}
	}

	f := newFigure(r.newPositionAxis(d.positions, 12), axis{selectDeviationRange(deviations, reference, comparison.isRatio).pad(0.06), ticker})
	f.addRectangles(listRuns(d.overview.listBuckets(), f.y, func(b *bucket) interval { return b.episodeRows }), episodeColour, 2)
	f.addRectangles(bars, barColour, 1)
	f.addRectangles(anomalousBars, anomalyColour, 1.5)
	f.addHorizontalLine(reference, modelColour)
	f.addLine(trend, observedColour, 1.5)
	c.SVG = f.renderSVG(fullWidth, 170)
	if slices.ContainsFunc(deviations, func(v float64) bool { return !f.y.contains(v) }) {
		c.Caption = "The longest bars are clipped."
	}
	c.Legend = []legendEntry{
		{"bar", "each " + r.describeWidth(barWidth)}, {"bar anomalous", "with an anomaly"},
		{"observed", "moving window of " + r.describeWidth(float64(2*radius+barSpan)*d.overview.bucketWidth)},
	}
	return c
}

// selectDeviationRange returns an axis range that contains reference. That of a ratio starts at 0% or
// above, and ends at 200% or below unless larger ratios are common.
func selectDeviationRange(deviations []float64, reference float64, isRatio bool) interval {
	all, typical := findCentralRange(deviations, 0), findCentralRange(deviations, 0.03)
	all.include(reference)
	typical.include(reference)
	if isRatio {
		return newInterval(max(min(all.low, 99), 0), min(max(all.high, 101), max(typical.high, 200)))
	}
	return selectAxisRange(typical, all)
}
