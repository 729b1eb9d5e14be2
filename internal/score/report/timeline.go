package report

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// bucketWidths are in seconds. None lies between 3 hours and a day, since the means of such buckets
// would alternate between day and night.
var bucketWidths = []float64{
	0.001, 0.01, 0.1, 1, 2, 5, 10, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
	hour, 2 * hour, 3 * hour, day, 7 * day, 28 * day, 364 * day,
}

// maxBucketAlerts is more markers than fit in the height of a chart.
const maxBucketAlerts = 64

// timeline aggregates the rows in a range of positions into buckets of equal width. It also keeps
// the rows themselves, as long as there are few enough to draw.
type timeline struct {
	positions           interval
	origin, bucketWidth float64
	buckets             []bucket

	rowCount, maxRowCount int
	rows                  []bucket // one for each row; nil past maxRowCount
}

// bucket aggregates consecutive rows.
type bucket struct {
	position           mean
	observed, expected mean // of the scored rows
	unscored           mean // of t in the other rows
	lower, upper       mean
	values, anomalies  interval
	alerts             []xy
	episodeRows        interval // the positions of rows in an episode
	labelledRows       interval
}

// newTimeline aligns its buckets to the wall clock of zone, which is nil for line numbers.
// pixelWidth is the width of the chart.
func newTimeline(positions interval, zone *time.Location, pixelWidth int) *timeline {
	l := &timeline{positions: positions, origin: positions.low, maxRowCount: pixelWidth * 3 / 2}
	minWidth := positions.width() / (0.7 * float64(pixelWidth))
	l.bucketWidth = max(1, math.Ceil(2*minWidth))
	if zone != nil {
		index, _ := slices.BinarySearch(bucketWidths, minWidth)
		l.bucketWidth = bucketWidths[min(index, len(bucketWidths)-1)]
		offset := findZoneOffset(positions.low, zone)
		l.origin = min(positions.low, math.Floor((positions.low+offset)/l.bucketWidth)*l.bucketWidth-offset)
	}
	l.buckets = make([]bucket, l.findBucket(positions.high)+1)
	return l
}

func (l *timeline) findBucket(position float64) int {
	return int((position - l.origin) / l.bucketWidth)
}

func (l *timeline) isAggregated() bool { return l.rowCount > l.maxRowCount }

// addRow ignores a row outside the timeline's range, and one without t.
func (l *timeline) addRow(p *point) {
	if !l.positions.contains(p.position) || !p.has(hasValue) {
		return
	}
	l.buckets[l.findBucket(p.position)].addRow(p)
	l.rowCount++
	if l.isAggregated() {
		l.rows = nil
		return
	}
	l.rows = append(l.rows, bucket{})
	l.rows[len(l.rows)-1].addRow(p)
}

func (b *bucket) addRow(p *point) {
	b.position.add(p.position)
	b.values.include(p.t)
	if p.has(hasPrediction) {
		b.observed.add(p.t)
		b.expected.add(p.expected)
		b.lower.add(p.lower)
		b.upper.add(p.upper)
	} else {
		b.unscored.add(p.t)
	}
	if p.has(isAlert) {
		b.addAlert(xy{p.position, p.t})
	} else if p.has(isAnomaly) {
		b.anomalies.include(p.t)
	}
	if p.has(isInEpisode) {
		b.episodeRows.include(p.position)
	}
	if p.has(isLabelled) {
		b.labelledRows.include(p.position)
	}
}

// addAlert keeps every alert up to maxBucketAlerts. Past that it drops the one whose neighbours in
// value are closest, which keeps the two extremes and an even spread.
func (b *bucket) addAlert(alert xy) {
	index, _ := slices.BinarySearchFunc(b.alerts, alert, func(a, b xy) int { return cmp.Compare(a.y, b.y) })
	b.alerts = slices.Insert(b.alerts, index, alert)
	if len(b.alerts) <= maxBucketAlerts {
		return
	}
	measureGap := func(i int) float64 { return b.alerts[i+1].y - b.alerts[i-1].y }
	closest := 1
	for i := 2; i < len(b.alerts)-1; i++ {
		if measureGap(i) < measureGap(closest) {
			closest = i
		}
	}
	b.alerts = slices.Delete(b.alerts, closest, closest+1)
}

// listBuckets returns the non-empty buckets in order of position: one per row unless the timeline is aggregated.
func (l *timeline) listBuckets() []bucket {
	if l.isAggregated() {
		return slices.DeleteFunc(slices.Clone(l.buckets), func(b bucket) bool { return b.position.count == 0 })
	}
	slices.SortStableFunc(l.rows, func(a, b bucket) int { return cmp.Compare(a.position.sum, b.position.sum) })
	return l.rows
}

// splitAtGaps splits buckets wherever the data has a long gap, so that no line is drawn across it.
func splitAtGaps(buckets []bucket) (segments [][]bucket) {
	if len(buckets) < 2 {
		return [][]bucket{buckets}
	}
	gaps := make([]float64, len(buckets)-1)
	for i := range gaps {
		gaps[i] = buckets[i+1].position.value() - buckets[i].position.value()
	}
	width := buckets[len(gaps)].position.value() - buckets[0].position.value()
	maxGap := max(width/60, 8*slices.Sorted(slices.Values(gaps))[len(gaps)/2])
	start := 0
	for i, gap := range gaps {
		if gap > maxGap {
			segments, start = append(segments, buckets[start:i+1]), i+1
		}
	}
	return append(segments, buckets[start:])
}
