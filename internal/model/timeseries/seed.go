package timeseries

import (
	"math"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// Seed is what another model knows of a key without inputs. Its values are in units of t.
type Seed struct {
	RowCount     int64
	LastTime     int64
	Interval     float64 // seconds between rows
	Age          float64 // seconds of history
	Level, Trend float64 // at LastTime, and per second
	// Periods are the seasons that have been seen. Shape returns the sum of those up to period at a time
	// on the wall clock.
	Periods []time.Duration
	Shape   func(wallTime int64, period time.Duration) float64
	// RecentWeights multiply the EWMAs of the residual, by their memory in rows.
	RecentWeights                   map[float64]float64
	LastValue                       float64
	NoiseVariance, BaselineVariance float64
}

// seedRowCount is the number of rows that a seed's estimates count for at most.
const seedRowCount = 256

// NewSeededState returns a state that predicts as seed describes, without warming.
func (m *Model) NewSeededState(seed *Seed) model.State {
	noiseScale, baselineScale := math.Sqrt(seed.NoiseVariance), math.Sqrt(max(seed.BaselineVariance, seed.NoiseVariance))
	s := m.newState(seed.LastTime, seed.Interval, 0, seed.Level, noiseScale, baselineScale)
	b, a, l := &s.baseline, &s.recent, &s.layout
	s.lastT = seed.LastValue
	s.rowCount, s.clock.age = seed.RowCount, seed.Age
	weight := min(float64(seed.RowCount), seedRowCount)
	s.fitAge, b.settledRows = float64(seed.RowCount), float64(seed.RowCount)
	b.levelWeight, b.spread.Weight = min(weight, l.levelRows), weight
	b.noise.variance.Weight, a.noise.variance.Weight = weight/4, weight/4
	s.transformEvidence.magnitude = ewma.Mean{Value: math.Abs(seed.Level), Weight: 1}
	b.weights[trendColumn] = seed.Trend * l.levelSeconds()

	m.seedProfiles(s, seed)
	m.addSeedRows(s, baselineScale)
	a.weights[meanCount] = 1
	for k, rows := range computeMeanRows(l) {
		a.weights[k] = seed.RecentWeights[rows]
		a.weights[meanCount] -= a.weights[k]
	}
	if seed.RowCount >= int64(m.config.Window.MinSize) {
		s.holdRows = max(int(weight)/2, m.config.Window.MinSize)
		if m.config.Window.Kind == window.Sliding {
			s.holdRows = m.countRequiredRows(s)
		}
	}
	m.predict(s, &model.Row{Time: seed.LastTime})
	a.addToMeans(ewma.Clamp(seed.LastValue-m.row.baselineMean, 3*baselineScale))
	a.stepMeans = m.row.stepValues
	return &keyState{started: s}
}

// seedProfiles fills the profiles of the seed's periods, and gives the baseline their sum.
func (m *Model) seedProfiles(s *state, seed *Seed) {
	l, wallTime := &s.layout, m.zone.toWallTime(seed.LastTime)
	var shorterPeriod time.Duration
	for i := range s.profiles {
		p := &s.profiles[i]
		p.startAge = seed.Age
		if !slices.Contains(seed.Periods, p.period) {
			continue
		}
		if s.containsShorterSeason(i) {
			s.baseline.weights[l.meanColumn+i-1], shorterPeriod = 0, 0
		}
		p.fill(wallTime, func(time int64) float64 { return seed.Shape(time, p.period) - seed.Shape(time, shorterPeriod) })
		p.centre()
		p.level = seed.Level
		s.baseline.weights[l.meanColumn+i], shorterPeriod = 1, p.period
	}
}

// addSeedRows gives the baseline's regression one cycle of rows that agree with its weights, to within scale.
func (m *Model) addSeedRows(s *state, scale float64) {
	b, l, r := &s.baseline, &s.layout, &m.row
	rowCount, step := 0, int64(0)
	for i := range s.profiles {
		if p := &s.profiles[i]; p.active {
			rowCount, step = p.slotCount, int64(p.period)/int64(p.slotCount)
		}
	}
	r.time, r.columns = s.clock.lastTime, make([]float64, l.width())
	for i := range rowCount {
		r.wallTime = m.zone.toWallTime(r.time) - int64(i)*step
		m.readSeasons(s)
		b.spread.Add(math.Abs(b.computeSeasonal(r.columns)), l.levelRows)
		r.columns[trendColumn] = 1
		// Each row is added with both signs of the error, which is then independent of every column.
		for _, rowError := range []float64{-scale, scale} {
			row := m.scratchRow(l.width())
			copy(row, r.columns)
			row[l.targetColumn] = dot(b.weights, row) + rowError
			s.normaliseRow(row)
			b.include(row, 0.5)
		}
	}
	b.factor.Rows = max(b.factor.Rows/2, 1)
	if m.config.Window.Kind == window.Sliding {
		b.rebuild() // its factor holds only rows that it can remove
	}
}
