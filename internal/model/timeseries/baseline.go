package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	// maxUnitDrift is the factor between the series' spread and the factor's unit at which the
	// regression starts again.
	maxUnitDrift = 1e4
	// maxFilterShare is the largest part of the recent mean that is subtracted from a row.
	maxFilterShare = 0.5
	// binWeighting is how far a row's weight follows the inverse variance of its time of day.
	binWeighting = 0.8
	// firstCycleMemory is the fraction of its memory that the level has until the main season is known.
	firstCycleMemory = 0.15

	// After settledMemories memories of the level, the variance about the baseline may exceed its past
	// minimum by the factor varianceSlack, which grows at the rate varianceGrowth per memory.
	settledMemories = 3
	varianceSlack   = 1.5
	varianceGrowth  = 0.7
)

// baseline is the regression of the transformed value on the trend, the inputs and the seasons, about a
// slowly moving level.
type baseline struct {
	stage
	weights []float64 // in units of the transformed value, by column; the target has none
	unit    float64   // divides the target and the profiles in the factor's rows

	// levelMeans and filterMeans are EWMAs of every column and of the target. The level is computed from
	// them, so that it stays consistent when the weights change.
	levelMeans, filterMeans []float64
	levelWeight             float64
	position                float64 // of the last row on the trend's axis, in units of the level's memory

	noise         noise
	varianceLimit float64   // 0 is none
	spread        ewma.Mean // absolute distance of the value from the level, season included

	// The variances of the filtered residual and of its EWMA give the number of independent rows.
	smoothResidual                 float64
	filteredSquare, smoothedSquare ewma.Mean

	faultRows   float64   // recent rows that were faults
	faultMean   ewma.Mean // their residual
	faultSpread ewma.Mean // its absolute distance from faultMean
	faultError  ewma.Mean // their absolute one-step error
	settledRows float64   // since the start or the last accepted change

	// The baseline before an accepted change. previousVariance is 0 if there is none to undo.
	previousLevel, previousVariance float64
	returnRows                      int // consecutive rows at previousLevel
}

// computeCurrentLevel returns the baseline at the last row, where every column but the trend is 0.
func (b *baseline) computeCurrentLevel() float64 {
	return b.levelMeans[len(b.weights)] - dot(b.weights, b.levelMeans) + b.weights[trendColumn]*b.position
}

// evaluate returns the baseline at columns.
func (b *baseline) evaluate(columns []float64) float64 {
	sum, means := 0.0, b.levelMeans[:len(b.weights)]
	columns = columns[:len(b.weights)]
	for j, weight := range b.weights {
		sum += weight * (columns[j] - means[j])
	}
	return sum + b.levelMeans[len(b.weights)]
}

// dampTrend returns how far the trend's column moves in elapsed seconds. A trend that is large against
// the baseline's noise is extrapolated further.
func (s *state) dampTrend(elapsed, scale float64) float64 {
	distance := elapsed / s.layout.levelSeconds()
	strength := s.baseline.weights[trendColumn] / scale
	limit := 1 + min(strength*strength, 1e4)
	if math.Abs(distance) < 0.01*limit {
		return distance
	}
	return limit * math.Tanh(distance/limit)
}

// addBaselineRow adds a row in units of the transformed value, and overwrites it.
func (m *Model) addBaselineRow(s *state, row []float64, weight float64) {
	s.normaliseRow(row)
	s.baseline.add(&m.config, row, weight, m.row.time, min(s.layout.fitRows, s.computeMaxMemory(fitMemoryGrowth)))
}

// normaliseRow converts a row from units of the transformed value to those of the factor.
func (s *state) normaliseRow(row []float64) {
	l, inverse := &s.layout, 1/s.baseline.unit
	for j := l.meanColumn; j < l.hingeColumn; j++ {
		row[j] = ewma.Clamp(row[j]*inverse, maxColumnSize)
	}
	row[l.targetColumn] = ewma.Clamp(row[l.targetColumn]*inverse, maxColumnSize)
}

// learnBaseline adds the row's columns and value, and returns how far the level has moved.
func (m *Model) learnBaseline(s *state, value, weight float64) float64 {
	b, l, r := &s.baseline, &s.layout, &m.row
	r.columns[l.targetColumn] = value
	residual := value - r.baselineMean + r.recurrence
	if weight < 1e-9 {
		m.addBaselineRow(s, m.scratchRow(l.width()), 0)
		return 0
	}
	// Subtracting part of the recent mean whitens low-frequency noise, which would otherwise be taken for a season.
	correlation := maxFilterShare * max(1-r.noiseScale*r.noiseScale/(r.baselineScale*r.baselineScale), 0)
	b.levelWeight += weight * (1 - b.levelWeight/m.computeLevelRows(s))
	levelShare := weight / max(b.levelWeight, 1)
	// The level takes up a recurrence until the regression gives its profile the weight.
	b.isRefitDue = b.isRefitDue || math.Abs(r.recurrence)*levelShare > r.baselineScale/4
	filterShare := max(weight/l.filterRows, levelShare)
	row := m.scratchRow(l.width())
	levelMeans, filterMeans := b.levelMeans[:len(row)], b.filterMeans[:len(row)]
	b.spread.Add(min(math.Abs(value-levelMeans[l.targetColumn]), clipZ*(r.baselineScale+b.spread.Value)), l.levelRows)
	for j, column := range r.columns[:len(row)] {
		level, filter := levelMeans[j], filterMeans[j]
		row[j] = column - level - correlation*(filter-level)
		levelMeans[j] = level + levelShare*(column-level)
		filterMeans[j] = filter + filterShare*(column-filter)
	}
	ratio := b.noise.bins.Ratio(r.bin)
	filtered := row[l.targetColumn] - dot(b.weights, row)
	m.addBaselineRow(s, row, weight/(1+binWeighting*(ratio*ratio-1)))
	if m.config.Window.Kind != window.Tumbling {
		// Adding the row has left its residual under all the columns. That of the chosen columns would
		// include a missing term, whose correlation would then be the reason to leave it out.
		filtered = row[l.targetColumn] * b.unit
	}
	b.learnCorrelation(filtered*weight/(r.baselineScale*ratio), l, min(4*l.levelRows, s.computeMaxMemory(noiseMemoryGrowth)))
	return levelShare * residual
}

func (l *layout) smoothingRows() float64 { return 4 * l.filterRows }

func (b *baseline) learnCorrelation(filtered float64, l *layout, memory float64) {
	filtered = ewma.Clamp(filtered, clipZ)
	b.smoothResidual = ewma.FlushToZero(b.smoothResidual + (filtered-b.smoothResidual)/l.smoothingRows())
	b.filteredSquare.Add(filtered*filtered, memory)
	b.smoothedSquare.Add(b.smoothResidual*b.smoothResidual, memory)
}

// computeIndependentFraction returns the number of independent rows that one row is worth.
func (b *baseline) computeIndependentFraction(l *layout) float64 {
	if b.smoothedSquare.Value <= 0 {
		return 1
	}
	rows := min(l.smoothingRows(), b.filteredSquare.Weight)
	return min(b.filteredSquare.Value/((2*rows-1)*b.smoothedSquare.Value), 1)
}

// computeLevelRows returns the memory of the level, which a configured window shortens.
func (m *Model) computeLevelRows(s *state) float64 {
	rows := min(s.layout.levelRows, m.computeWindowRows(s))
	if !s.hasMainSeason() {
		// The level must follow the season that is not known yet.
		return max(rows*firstCycleMemory, min(rows, minLevelRows))
	}
	return rows
}

// learnBaselineNoise updates the scale of normal rows. A lasting fault is left out, unless the baseline
// is too new to know the scale.
func (m *Model) learnBaselineNoise(s *state, residual, weight float64) {
	b, r := &s.baseline, &m.row
	isNew := b.settledRows+b.faultRows < s.layout.levelRows/2
	isPlausible := isNew && math.Abs(residual) < 2*clipZ*r.baselineScale
	if weight < faultWeight && b.faultRows >= shortFaultRows && !isPlausible {
		return
	}
	limit := max(clipZ*r.baselineScale*b.noise.bins.Ratio(r.bin), s.resolution.size())
	memory := min(max(4*s.layout.levelRows, minNoiseRows), m.computeWindowRows(s), s.computeMaxMemory(noiseMemoryGrowth))
	b.noise.learn(r.bin, residual, limit, r.baselineScale, memory)
	variance := &b.noise.variance.Value
	if b.settledRows > settledMemories*s.layout.levelRows && b.varianceLimit > 0 && s.resolution.size() == 0 {
		// A slow drift must leave the baseline rather than widen it.
		*variance = min(*variance, b.varianceLimit)
		b.varianceLimit = min(b.varianceLimit*(1+varianceGrowth/s.layout.levelRows), varianceSlack**variance)
	} else {
		b.varianceLimit = varianceSlack * *variance
	}
}

// computeSeasonal returns the part of the baseline that the seasons and the inputs give to columns.
func (b *baseline) computeSeasonal(columns []float64) float64 {
	return dot(b.weights[inputColumn:], columns[inputColumn:])
}
