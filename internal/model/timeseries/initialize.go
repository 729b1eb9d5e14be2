package timeseries

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// startRowCount rows are buffered, so that one outlier among them cannot set the level or the scale.
const startRowCount = 16

func (m *Model) collectFirstRow(k *keyState, row *model.Row) {
	k.firstRows = append(k.firstRows, model.Row{X: slices.Clone(row.X), T: row.T, Time: row.Time})
	if len(k.firstRows) < min(startRowCount, max(m.config.Window.MinSize, 3)) {
		return
	}
	s := m.estimateInitialState(k.firstRows)
	for i := range k.firstRows {
		m.advance(s, k.firstRows[i].Time)
		m.predict(s, &k.firstRows[i])
		m.learn(s, &k.firstRows[i], 1)
	}
	k.firstRows, k.started = nil, s
}

// estimateInitialState takes a level, a scale and a sampling interval from the medians of rows.
func (m *Model) estimateInitialState(rows []model.Row) *state {
	var values, magnitudes, changes, gaps []float64
	for i, row := range rows {
		values, magnitudes = append(values, row.T), append(magnitudes, math.Abs(row.T))
		if i == 0 {
			continue
		}
		changes = append(changes, math.Abs(row.T-rows[i-1].T))
		if gap := math.Abs(secondsBetween(rows[i-1].Time, row.Time)); gap > 0 {
			gaps = append(gaps, gap)
		}
	}
	level := computeMedian(slices.Clone(values[:min(len(values), 5)]))
	for i := range values {
		values[i] = math.Abs(values[i] - level)
	}
	s := m.newState(rows[0].Time, computeMedian(gaps), len(rows[0].X), level, computeMedian(changes), 1.5*computeMedian(values))
	s.transformEvidence.magnitude = ewma.Mean{Value: computeMedian(magnitudes), Weight: 1}
	for i := range s.inputs {
		s.inputs[i] = estimateInput(rows, i)
	}
	m.predict(s, &rows[0])
	copy(s.baseline.levelMeans, m.row.columns[:s.layout.targetColumn])
	copy(s.baseline.filterMeans, s.baseline.levelMeans)
	return s
}

func estimateInput(rows []model.Row, index int) input {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = row.X[index]
	}
	origin := computeMedian(values)
	for i := range values {
		values[i] = math.Abs(values[i] - origin)
	}
	return input{origin: origin, unit: computeMedian(values)}
}

// newState returns a state that predicts level at every time.
func (m *Model) newState(time int64, interval float64, inputCount int, level, noiseScale, baselineScale float64) *state {
	noiseScale, baselineScale = min(noiseScale, maxScale), min(baselineScale, maxScale)
	s := &state{
		clock:      clock{lastTime: time, interval: interval},
		layout:     newLayout(&m.config, roundInterval(interval), inputCount),
		carry:      newCarry(),
		inputs:     make([]input, inputCount),
		resolution: resolution{lastValue: level},
	}
	l, b := &s.layout, &s.baseline
	s.profiles = make([]profile, len(l.seasons))
	for i, season := range l.seasons {
		s.profiles[i] = newProfile(season, l.interval, m.zone.toWallTime(time), level, 0)
	}
	b.stage = newStage(l.width(), &m.config.Window)
	b.weights = make([]float64, l.targetColumn)
	b.levelMeans, b.filterMeans = make([]float64, l.width()), make([]float64, l.width())
	b.levelMeans[l.targetColumn], b.filterMeans[l.targetColumn] = level, level
	b.unit = max(noiseScale, baselineScale, 1e-100)
	b.spread = ewma.Mean{Value: baselineScale, Weight: 1}
	b.noise.variance = ewma.Mean{Value: baselineScale * baselineScale, Weight: 2}
	s.recent = newAutoregression(&m.config, l)
	s.recent.noise.variance = ewma.Mean{Value: noiseScale * noiseScale, Weight: 1}
	return s
}
