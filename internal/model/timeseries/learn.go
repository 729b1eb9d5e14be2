package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	// outlierZ is the number of scales beyond which an error is an outlier.
	outlierZ = 4
	// clipZ is the number of scales that a residual counts for at most in a fit or in the baseline's
	// scale, and noiseClipZ that in the one-step noise.
	clipZ      = 6
	noiseClipZ = 10
	// An error beyond extremeZ scales counts for only outlierZ, unless the key has had heavyTailOutlierCount
	// recent runs of outliers.
	extremeZ              = 30
	heavyTailOutlierCount = 2
	// minNoiseRows is the least memory of a mature key's scales.
	minNoiseRows = 500

	// A young key's first errors are far too large, so its memories start at initialMemory rows and grow
	// by these fractions of its age.
	initialMemory     = 16
	fitMemoryGrowth   = 0.7
	noiseMemoryGrowth = 0.33
	bandMemoryGrowth  = 1

	// staleWeight is the weight left to rows that were fitted without a season or under another transform.
	staleWeight = 0.02
)

// Learn implements model.Model.
func (m *Model) Learn(key model.State, row *model.Row, update model.Update) {
	k := key.(*keyState)
	if k.started == nil {
		m.collectFirstRow(k, row)
		return
	}
	m.learn(k.started, row, update.BaselineWeight)
}

func (m *Model) learn(s *state, row *model.Row, weight float64) {
	b, r := &s.baseline, &m.row
	s.lastT = row.T
	s.rowCount++
	if s.isConstant && row.T == s.constant {
		return
	}
	value := s.transform.Apply(row.T)
	residual := value - r.baselineMean
	seasonalValue := value - m.sumInputEffects(s)
	weight = m.weighRow(s, seasonalValue, residual, weight)
	s.isConstant = s.isConstant && weight < faultWeight
	isIntervalUpdated := s.clock.advance(row.Time)
	s.fitAge++
	b.position = r.columns[trendColumn]

	isLastingFault := weight < faultWeight && b.faultRows >= shortFaultRows
	m.learnCarry(s, row.T, residual)
	innovation := m.learnResidual(s, residual, weight)
	if !isLastingFault || s.recent.shift == 0 {
		m.learnNoise(s, value, innovation)
	}
	s.resolution.learn(value, isLastingFault)
	for i := range s.inputs {
		s.inputs[i].learn(row.X[i])
	}
	hadMainSeason := s.hasMainSeason()
	m.learnProfiles(s, seasonalValue, weight)
	levelChange := m.learnBaseline(s, value, weight)
	s.recent.addToMeans(-levelChange)
	if r.steps > 1 && weight >= faultWeight {
		residual -= m.moveLevelAfterGap(s, residual)
	}
	m.learnBaselineNoise(s, residual, weight)
	if !hadMainSeason && s.hasMainSeason() {
		m.finishFirstCycle(s)
	}
	m.refitIfDue(s, weight)
	s.detectReturn(residual)
	m.trackFault(s, residual, weight)
	if isIntervalUpdated && !s.layout.suitsInterval(s.clock.interval) {
		m.changeLayout(s, roundInterval(s.clock.interval), 0)
	}
}

// weighRow corrects the caller's baseline weight with what only the model knows.
func (m *Model) weighRow(s *state, seasonalValue, residual, weight float64) float64 {
	if s.isConstant {
		weight = 1 // the caller measured the row against the constant
	}
	// A warming key's rows have had no score.
	weight = min(weight, model.OutlierWeight(residual/m.computeBaselineScale(s), outlierZ))
	if weight < 1 && m.isExplainedByProfile(s, seasonalValue, residual) {
		return 1
	}
	return weight
}

// learnNoise updates what depends on the one-step error: its scale, its growth and the transform's evidence.
func (m *Model) learnNoise(s *state, value, innovation float64) {
	a, r := &s.recent, &m.row
	windowRows := m.computeWindowRows(s)
	memory := min(max(s.layout.levelRows, minNoiseRows), windowRows)
	limit := m.computeErrorLimit(s, noiseClipZ)
	a.outlierCount = ewma.FlushToZero(a.outlierCount * (1 - 1/memory))
	if a.outlierRows == 1 {
		a.outlierCount++
	}
	if a.outlierCount < heavyTailOutlierCount && math.Abs(value-r.mean) > extremeZ*r.scale {
		limit = m.computeErrorLimit(s, outlierZ)
	}
	oneStepScale := r.noiseScale * a.noise.bins.Ratio(r.bin)
	oneStepError := ewma.Clamp(value-r.mean, limit) * (oneStepScale / r.scale)
	a.noise.learn(r.bin, oneStepError, limit, r.noiseScale, min(memory, s.computeMaxMemory(noiseMemoryGrowth)))
	s.horizons.learn(&a.recursion, innovation/r.scale, memory, s.computeMaxMemory(bandMemoryGrowth))
	predicted := r.baselineMean + r.residualMean
	if a.shift == 0 && a.outlierRows == 0 && value != s.resolution.lastValue && math.Abs(value-predicted) <= limit {
		s.transformEvidence.learn(s.lastT, s.transform.Invert(predicted), max(2*memory, windowRows))
	}
}

// computeErrorLimit returns the size at which the current row's error is clipped, given one in scales.
func (m *Model) computeErrorLimit(s *state, z float64) float64 {
	if m.config.KeepOutliers {
		return math.Inf(1)
	}
	return max(z*m.row.scale, s.resolution.size())
}

func (s *state) computeMaxMemory(growth float64) float64 { return initialMemory + s.fitAge*growth }

// finishFirstCycle discounts what was learned without the main season, unless that already explains the rows.
func (m *Model) finishFirstCycle(s *state) {
	const keptRows, explainedSpreadRatio = 2, 10
	b, l := &s.baseline, &s.layout
	if b.spread.Value >= explainedSpreadRatio*m.row.baselineScale {
		return
	}
	// The level becomes the mean of the cycle, in which every seasonal column has a mean of 0.
	before := b.evaluate(m.row.columns)
	clear(b.levelMeans[l.meanColumn+l.mainSeason : l.lastColumn])
	clear(b.levelMeans[l.harmonicColumn:])
	b.levelMeans[l.targetColumn] = s.profiles[l.mainSeason].level
	b.levelMeans[trendColumn] = b.position / 2
	s.recent.addToMeans(before - b.evaluate(m.row.columns))

	b.discount(&m.config.Window, staleWeight, keptRows)
	s.recent.discount(&m.config.Window, staleWeight, minEvidenceRows)
	for _, mean := range []*ewma.Mean{&b.noise.variance, &s.recent.noise.variance, &b.filteredSquare, &b.smoothedSquare} {
		mean.CapWeight(keptRows)
	}
	s.fitAge, s.horizons = 0, horizonErrors{}
}
