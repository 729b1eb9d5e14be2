package report

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const (
	maxCloseUps      = 4
	minCloseUpMargin = 30 // rows on each side of an episode
	complexityBins   = 100
	inputSampleSize  = 2000
	maxRecentRows    = 4000 // the history that can precede a forecast
)

// nominalLevels are the interval probabilities whose coverage is measured.
var nominalLevels = []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999}

// keyData is what the charts of one key are drawn from. Its size is bounded.
type keyData struct {
	*keyStats
	visitedCount int

	overview      *timeline
	closeUps      []*timeline // of the costliest episodes
	complexity    [complexityBins]struct{ position, order, gamma mean }
	coveredCounts []int // scored rows inside each of nominalLevels

	recent   []point // the last rows with t
	forecast []point // the rows without t that follow them

	random        *rand.Rand
	inputSample   []sampleRow // of the rows that are not anomalous
	restartIndex  int         // in inputSample, of the first row after the last accepted change or reset
	inputRanges   []interval
	referenceBins [effectSteps]struct{ x, expected mean } // over the most relevant input
	effects       []*inputEffect                          // most relevant first
}

type sampleRow struct {
	x        []float64
	residual float64 // from the expected value
}

func newKeyData(k *keyStats, zone *time.Location) *keyData {
	d := &keyData{
		keyStats: k, overview: newTimeline(k.positions, zone, fullWidth),
		coveredCounts: make([]int, len(nominalLevels)), random: rand.New(rand.NewPCG(1, 1)),
	}
	for _, e := range k.episodes.costliest[:min(len(k.episodes.costliest), maxCloseUps)] {
		fault := e.positions
		margin := max(fault.width()/2, minCloseUpMargin*k.meanSpacing())
		positions := newInterval(max(fault.low-margin, k.positions.low), min(fault.high+margin, k.positions.high))
		d.closeUps = append(d.closeUps, newTimeline(positions, zone, halfWidth))
	}
	return d
}

func (d *keyData) addRow(p *point) {
	d.visitedCount++
	d.overview.addRow(p)
	for _, closeUp := range d.closeUps {
		closeUp.addRow(p)
	}
	d.updateRecentRows(p)
	if !p.has(hasValue) {
		return
	}
	d.sampleInputs(p)
	if !p.has(isScored) {
		return
	}
	bin := &d.complexity[d.positions.findBin(p.position, complexityBins)]
	bin.position.add(p.position)
	bin.order.add(p.order)
	bin.gamma.add(p.gamma)
	for i, level := range nominalLevels {
		if p.pValue >= 1-level {
			d.coveredCounts[i]++
		}
	}
}

func (d *keyData) updateRecentRows(p *point) {
	switch {
	case p.has(hasValue):
		d.forecast = d.forecast[:0]
		if d.rowCount-d.visitedCount < maxRecentRows {
			d.recent = append(d.recent, *p)
		}
	case p.has(hasPrediction) && len(d.forecast) < detect.MaxForecastSteps:
		d.forecast = append(d.forecast, *p)
	}
}

func (d *keyData) sampleInputs(p *point) {
	if len(p.x) != len(d.inputRanges) { // the first row, or a reset that changed the input count
		d.inputSample, d.restartIndex, d.inputRanges = nil, 0, make([]interval, len(p.x))
	}
	for i, x := range p.x {
		d.inputRanges[i].include(x)
	}
	if p.has(restartsModel) {
		d.restartIndex = len(d.inputSample)
	}
	if len(p.x) > 0 && p.has(isScored) && !p.has(isAnomaly) && d.random.IntN(d.rowCount) < inputSampleSize {
		d.inputSample = append(d.inputSample, sampleRow{slices.Clone(p.x), p.t - p.expected})
	}
}
