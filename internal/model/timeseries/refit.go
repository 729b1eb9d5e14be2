package timeseries

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	maxRefitInterval = 128
	// minEvidenceRows is the number of independent rows that a factor counts for at least.
	minEvidenceRows = 8
	// trendMargin is the log evidence that a trend must add, since a false one is extrapolated.
	trendMargin = 2
	// The prior standard deviations of a profile's weight, and of an input's effect over the value's spread.
	profilePriorScale = 0.5
	inputPriorScale   = 2
)

// refitIfDue spaces refits by about an eighth of the rows, which is too few to move the weights much.
func (m *Model) refitIfDue(s *state, weight float64) {
	interval := int64(maxRefitInterval)
	for interval > 1 && 8*interval > int64(s.fitAge) {
		interval /= 2
	}
	if s.holdRows > 0 {
		s.holdRows--
		return
	}
	if !s.baseline.isRefitDue && s.rowCount&(interval-1) != 0 {
		return
	}
	s.baseline.isRefitDue = false
	s.baseline.noise.bins.UpdateShrinkage()
	s.recent.noise.bins.UpdateShrinkage()
	m.refitBaseline(s)
	m.refitAutoregression(s)
	if transform := m.selectTransform(s); transform != s.transform && weight >= faultWeight && s.carry.runLength == 0 {
		m.changeTransform(s, transform, s.baseline.evaluate(m.row.columns))
	}
}

// selectBaselineTerms returns the best of the models with and without profiles, or nil if there are too few rows.
func (m *Model) selectBaselineTerms(s *state) *selection {
	l := &s.layout
	smooth, shaped := &m.selections[0], &m.selections[1]
	smooth.factor.CopyFrom(s.baseline.currentFactor())
	rows := smooth.factor.Rows
	smooth.factor.Rows = min(max(rows*s.baseline.computeIndependentFraction(l), minEvidenceRows+float64(l.inputCount)), rows)
	smooth.parts = smooth.parts[:0]
	smooth.keep(trendColumn, l.meanColumn, 1)
	noise := smooth.factor.Diagonal(l.targetColumn) / smooth.factor.Rows
	for i := range s.inputs {
		// An input's usual deviation should move the value by no more than the value's own spread.
		precision := ewma.Clamp(s.inputs[i].deviation.Value*s.baseline.unit/(inputPriorScale*max(s.baseline.spread.Value, m.row.baselineScale)), maxColumnSize)
		firstHinge := l.hingeColumn + i*countHinges(l.inputCount)
		m.addWeightPrior(smooth, inputColumn+i, inputColumn+i+1, noise*precision*precision)
		m.addWeightPrior(smooth, firstHinge, firstHinge+countHinges(l.inputCount), noise*precision*precision)
	}
	shaped.copyFrom(smooth)
	m.addWeightPrior(shaped, l.meanColumn, l.hingeColumn, noise/(profilePriorScale*profilePriorScale))

	smooth.drop(l.meanColumn, l.hingeColumn)
	m.addSmoothTerms(s, smooth)
	best, bestScore := smooth, smooth.finish()
	if slices.ContainsFunc(s.profiles, func(p profile) bool { return p.active }) {
		for i := range s.profiles {
			if !s.profiles[i].active {
				shaped.drop(l.meanColumn+i, l.meanColumn+i+1)
				shaped.drop(l.lastColumn+i, l.lastColumn+i+1)
			}
		}
		// The profiles are one part: a choice among nearly equal columns would change at random.
		shaped.keep(l.meanColumn, l.hingeColumn, l.hingeColumn-l.meanColumn)
		m.addSmoothTerms(s, shaped)
		if score := shaped.finish(); score > bestScore {
			best, bestScore = shaped, score
		}
	}
	if math.IsInf(bestScore, -1) {
		return nil
	}
	if len(best.parts) == 0 || best.parts[0] != trendColumn {
		return best
	}
	flat := &m.selections[2]
	flat.copyFrom(best)
	flat.drop(trendColumn, trendColumn+1)
	flat.parts = slices.Delete(flat.parts, 0, 1)
	if flat.finish()+trendMargin > bestScore {
		return flat
	}
	return best
}

// addWeightPrior adds a ridge to the columns from first until end. Orthonormal features alone would let
// nearly equal columns take huge opposite weights.
func (m *Model) addWeightPrior(chosen *selection, first, end int, ridge float64) {
	for column := first; column < end; column++ {
		if chosen.isDetermined(column) {
			row := m.scratchRow(chosen.factor.Width)
			row[column] = 1
			chosen.factor.AddWeight(row, ridge)
		}
	}
}

// addSmoothTerms chooses the inputs' hinges and each season's harmonics.
func (m *Model) addSmoothTerms(s *state, chosen *selection) {
	l := &s.layout
	hingeCount := countHinges(l.inputCount)
	for first := l.hingeColumn; first < l.harmonicColumn; first += hingeCount {
		chosen.extend(first, first+hingeCount, hingeCount)
	}
	for i, season := range l.seasons {
		first, end := season.harmonicColumn, season.harmonicColumn+2*season.harmonicCount
		// Part of a cycle fits anything.
		cycles := 2.0
		if i <= l.mainSeason {
			cycles = 1
		}
		if min(s.clock.age, 2*m.computeWindowRows(s)*l.interval) < cycles*season.period.Seconds() {
			chosen.drop(first, end)
			continue
		}
		chosen.extend(first, end, 2)
	}
}

func (m *Model) refitBaseline(s *state) {
	b, l, r := &s.baseline, &s.layout, &m.row
	if spread := max(b.spread.Value, r.baselineScale); spread > maxUnitDrift*b.unit || b.unit > maxUnitDrift*spread {
		b.unit = spread
		if m.config.Window.Kind == window.Sliding && m.isWarm(s) {
			s.holdRows = m.config.Window.MinSize
		}
		if m.config.Window.Kind != window.Tumbling {
			b.factor.Reset(l.width())
		}
		b.window.Rows.Truncate(0)
	}
	chosen := m.selectBaselineTerms(s)
	if chosen == nil {
		return
	}
	weights := chosen.fit.WeightsTo(m.scratchRow(l.targetColumn), chosen.fit.Best)
	weights[0] = 0
	for j := range weights {
		if !(math.Abs(weights[j]) < maxColumnSize) {
			return
		}
		if !l.isProfileColumn(j) {
			weights[j] *= b.unit
		}
	}
	oldBaseline, oldSeasonal := b.evaluate(r.columns), b.computeSeasonal(r.columns)
	copy(b.weights, weights)
	// The prediction of the last row must not change.
	s.recent.addToMeans(oldBaseline - b.evaluate(r.columns))
	s.recent.stepMeans[0] += b.computeSeasonal(r.columns) - oldSeasonal
	b.summary.set(&chosen.fit, 0)
	b.summary.alpha /= b.unit * b.unit
}

func (m *Model) refitAutoregression(s *state) {
	a, chosen := &s.recent, &m.selections[0]
	chosen.factor.CopyFrom(a.currentFactor())
	chosen.parts = chosen.parts[:0]
	m.addWeightPrior(chosen, 1, recentWidth-1, chosen.factor.Diagonal(recentWidth-1)/max(chosen.factor.Rows, 1))
	chosen.extend(1, stepColumn, 1)
	chosen.extend(stepColumn, stepColumn+stepCount, 1)
	if math.IsInf(chosen.finish(), -1) {
		return
	}
	weights := chosen.fit.WeightsTo(m.scratchRow(recentWidth), chosen.fit.Best)
	sum := 0.0
	for _, weight := range weights[1:] {
		if !(math.Abs(weight) < 100) {
			return
		}
	}
	for _, weight := range weights[1:stepColumn] {
		sum += weight
	}
	// A sum above 1 would make forecasts diverge.
	for k := range meanCount {
		a.weights[k] = weights[1+k] / max(sum, 1)
	}
	a.weights[meanCount] = 1 - min(sum, 1)
	copy(a.stepWeights[:], weights[stepColumn:])
	// The rows were divided by the noise, and t was transformed.
	logJacobian := s.transformEvidence.computeLogJacobian(s.transform.Kind) - math.Log(m.row.noiseScale)
	a.summary.set(&chosen.fit, (chosen.factor.Rows-1)*logJacobian)
}
