package report

import (
	"fmt"
)

func (r *Run) buildOverviewChart(d *keyData) chart {
	values := selectAxisRange(d.normalValues, d.values)
	f, legend := r.drawTimeline(d.overview, values, 12, true)
	c := chart{Class: "overview full", Title: r.Target + ", " + r.describeRange(d.positions), Legend: legend, SVG: f.renderSVG(fullWidth, 250)}
	if d.overview.isAggregated() {
		c.Caption = fmt.Sprintf("%s rows, drawn as the mean and range of each %s. Every alert is marked. ",
			FormatCount(d.overview.rowCount), r.describeWidth(d.overview.bucketWidth))
	}
	if values != d.values {
		c.Caption += fmt.Sprintf("Values span %s to %s; anomalies beyond the axis are marked at its edge.",
			formatValue(d.values.low, d.valueScale()), formatValue(d.values.high, d.valueScale()))
	}
	return c
}

func (r *Run) buildCloseUpCharts(d *keyData) (charts []chart) {
	for i, l := range d.closeUps {
		if 2*l.rowCount > d.overview.rowCount || l.rowCount == 0 {
			continue // the overview shows as much
		}
		var values, expected interval
		for _, b := range l.listBuckets() {
			values = values.union(b.values)
			if b.expected.count > 0 {
				expected.include(b.expected.value())
			}
		}
		f, legend := r.drawTimeline(l, values.extendRange(expected, 100), 6, false)
		view := r.newEpisodeView(d.episodes.costliest[i])
		charts = append(charts, chart{
			Class: "close-up", Title: fmt.Sprintf("Episode at %s (%s)", view.Start, view.Reason), SVG: f.renderSVG(halfWidth, halfHeight),
			Caption: fmt.Sprintf("Duration %s, cumulative residual %s.", view.Duration, view.CumulativeResidual),
			Legend:  legend[:2],
		})
	}
	return charts
}

// drawTimeline draws the observed and expected values, with episodes, anomalies, alerts and labels.
func (r *Run) drawTimeline(l *timeline, values interval, maxTickCount int, showInterval bool) (figure, []legendEntry) {
	buckets := l.listBuckets()
	var band interval
	var anomalies, alerts []xy
	for _, b := range buckets {
		if b.expected.count > 0 && showInterval && !l.isAggregated() {
			band = band.union(newInterval(b.lower.value(), b.upper.value()))
		}
		if b.anomalies.isSet {
			anomalies = append(anomalies, xy{b.position.value(), b.anomalies.low}, xy{b.position.value(), b.anomalies.high})
		}
		alerts = append(alerts, b.alerts...)
	}
	f := newFigure(r.newPositionAxis(l.positions, maxTickCount), newValueAxis(values.extendRange(band, 0.1).pad(0.06)))
	episodes := listRuns(buckets, f.y, func(b *bucket) interval { return b.episodeRows })
	labels := listRuns(buckets, newInterval(f.y.low, f.y.interpolate(0.025)), func(b *bucket) interval { return b.labelledRows })
	f.addRectangles(episodes, episodeColour, 2)
	f.addRectangles(labels, accentColour, 2)
	for _, segment := range splitAtGaps(buckets) {
		drawSegment(f, segment, l.isAggregated(), showInterval)
	}
	f.addMarkers(anomalies, anomalyColour, 4)
	f.addMarkers(alerts, alertColour, 7)

	legend := []legendEntry{{"observed", "observed"}, {"model", "expected"}, r.newIntervalLegendEntry()}
	if l.isAggregated() {
		legend[2] = legendEntry{"range", "observed range"}
	}
	if len(episodes)+len(alerts)+len(anomalies) > 0 {
		legend = append(legend, legendEntry{"anomaly", "anomaly"}, legendEntry{"alert", "alert"}, legendEntry{"episode", "episode"})
	}
	if len(labels) > 0 {
		legend = append(legend, legendEntry{"label", "labelled"})
	}
	return f, legend
}

func drawSegment(f figure, buckets []bucket, isAggregated, showInterval bool) {
	var observed, expected, lower, upper []xy
	for _, b := range buckets {
		x := b.position.value()
		if b.expected.count > 0 {
			observed, expected = append(observed, xy{x, b.observed.value()}), append(expected, xy{x, b.expected.value()})
		} else {
			observed = append(observed, xy{x, b.unscored.value()})
		}
		if isAggregated {
			lower, upper = append(lower, xy{x, b.values.low}), append(upper, xy{x, b.values.high})
		} else if b.expected.count > 0 && showInterval {
			lower, upper = append(lower, xy{x, b.lower.value()}), append(upper, xy{x, b.upper.value()})
		}
	}
	if isAggregated {
		f.addArea(lower, upper, rangeColour)
	} else {
		f.addArea(lower, upper, bandColour)
	}
	f.addLine(expected, modelColour, 1.5)
	f.addLine(observed, observedColour, 1.1)
}

// listRuns returns a rectangle for each run of consecutive buckets in which selectRows is not empty.
func listRuns(buckets []bucket, y interval, selectRows func(*bucket) interval) (runs []rectangle) {
	isInRun := false
	for i := range buckets {
		rows := selectRows(&buckets[i])
		switch {
		case rows.isSet && isInRun:
			runs[len(runs)-1].x.high = rows.high
		case rows.isSet:
			runs = append(runs, rectangle{rows, y})
		}
		isInRun = rows.isSet
	}
	return runs
}
