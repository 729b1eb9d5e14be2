package timeseries

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// Migrate implements model.Model. The level, the noise and every season that both configs have carry over.
func (m *Model) Migrate(key model.State, saved model.Model) bool {
	previous, ok := saved.(*Model)
	if !ok {
		return false
	}
	s := key.(*keyState).started
	if s == nil {
		return true
	}
	if previous.config.Window != m.config.Window {
		m.changeWindow(s, previous.isWarm(s))
	}
	wallShift := m.zone.toWallTime(s.clock.lastTime) - previous.zone.toWallTime(s.clock.lastTime)
	if wallShift != 0 || !slices.Equal(newLayout(&m.config, s.layout.interval, s.layout.inputCount).seasons, s.layout.seasons) {
		m.changeLayout(s, s.layout.interval, wallShift)
	}
	if !m.config.AutoTransform && m.config.Transform != s.transform.Kind {
		m.changeTransform(s, m.selectTransform(s), s.baseline.computeCurrentLevel())
	}
	return true
}

func (m *Model) changeWindow(s *state, isWarm bool) {
	policy := &m.config.Window
	for _, stage := range []*stage{&s.baseline.stage, &s.recent.stage} {
		stage.currentFactor()
		stage.window.Migrate(policy, s.clock.lastTime)
		stage.window.Watermark = window.Watermark{Now: s.clock.lastTime, Started: true}
		if policy.Kind == window.Sliding {
			stage.rebuild()
		} else {
			stage.window.Rows.Release()
		}
	}
	if isWarm && policy.Kind == window.Sliding {
		s.holdRows = max(m.countRequiredRows(s)-s.baseline.window.Rows.Len(), 0)
	}
}

// countRequiredRows returns the number of rows that a sliding window needs before they replace the weights.
func (m *Model) countRequiredRows(s *state) int {
	return max(int(min(m.computeWindowRows(s), s.layout.levelRows)), m.config.Window.MinSize)
}

// changeLayout converts a state to the layout of the config at this sampling interval. wallShift is how
// far the wall clock has been moved, which must not move the seasons.
func (m *Model) changeLayout(s *state, interval float64, wallShift int64) {
	b := &s.baseline
	conversion := columnConversion{from: s.layout, to: newLayout(&m.config, interval, s.layout.inputCount), wallShift: wallShift}
	from, to := &conversion.from, &conversion.to
	s.layout = *to
	s.profiles = m.convertProfiles(s, from, wallShift)

	trendRatio := from.levelSeconds() / to.levelSeconds()
	convertRow := func(source, row []float64) {
		conversion.apply(source, row)
		row[trendColumn] *= trendRatio
		for i, season := range to.seasons {
			if from.findSeason(season) < 0 && s.containsShorterSeason(i) {
				row[to.meanColumn+i], row[to.lastColumn+i] = row[to.meanColumn+i-1], row[to.meanColumn+i-1]
			}
		}
	}
	convert := func(source []float64) []float64 {
		row := make([]float64, to.width())
		convertRow(source, row)
		return row
	}
	weights := make([]float64, to.width())
	conversion.apply(append(b.weights, 0), weights)
	weights[trendColumn] /= trendRatio
	b.weights, b.position = weights[:to.targetColumn], b.position*trendRatio
	b.levelMeans, b.filterMeans = convert(b.levelMeans), convert(b.filterMeans)
	b.currentFactor().Project(to.width(), convertRow)
	b.peaks, b.isRefitDue = nil, true
	rows := b.window.Rows
	b.window.Rows = window.NewRing(to.width(), rows.Timed())
	for i := range rows.Len() {
		var time int64
		if rows.Timed() {
			time = rows.Time(i)
		}
		b.window.Rows.Push(convert(rows.Row(i)), rows.Weight(i), time, m.config.Window.Size)
	}

	s.recent.setRates(to)
	if wallShift != 0 || from.binPeriod != to.binPeriod {
		b.noise.bins, s.recent.noise.bins = model.BinnedNoise{}, model.BinnedNoise{}
	}
	if from.interval != to.interval {
		s.horizons, s.fitAge = horizonErrors{}, min(s.fitAge, to.levelRows)
		b.levelWeight = min(b.levelWeight, to.levelRows)
		b.noise.variance.CapWeight(to.levelRows)
		s.recent.noise.variance.CapWeight(runMemory)
		s.recent.discount(&m.config.Window, 0, minEvidenceRows)
	}
}

// convertProfiles returns the profiles of s.layout, given those of the layout from.
func (m *Model) convertProfiles(s *state, from *layout, wallShift int64) []profile {
	l, wallTime := &s.layout, m.zone.toWallTime(s.clock.lastTime)
	profiles := make([]profile, len(l.seasons))
	for i, season := range l.seasons {
		profiles[i] = newProfile(season, l.interval, wallTime, s.baseline.levelMeans[from.targetColumn], s.clock.age)
		oldIndex := from.findSeason(season)
		if oldIndex < 0 {
			continue
		}
		old := &s.profiles[oldIndex]
		old.offset -= wallShift
		if old.slotCount == season.slotCount {
			profiles[i] = *old
		} else if old.active {
			profiles[i].level, profiles[i].scale = old.level, old.scale
			profiles[i].fill(wallTime, func(time int64) float64 { return old.read(time, 0).mean })
		}
	}
	return profiles
}

// fill activates a new profile, with each slot set to shape at its centre in the cycle before wallTime.
func (p *profile) fill(wallTime int64, shape func(wallTime int64) float64) {
	const cycleCount = 3 // that the values count for
	width := float64(p.period) / float64(p.slotCount)
	current, distance := p.locate(wallTime)
	for age := range p.slotCount {
		value := shape(wallTime - int64((distance+float64(age))*width))
		p.storeSlot((current.index-age+p.slotCount)%p.slotCount, packSlot(value, value, cycleCount, 0))
	}
	p.active = true
}

// findSeason returns the index of the season that has the period of other, or −1.
func (l *layout) findSeason(other season) int {
	return slices.IndexFunc(l.seasons, func(s season) bool { return s.period == other.period })
}

// columnConversion maps the baseline's columns between two layouts with the same inputs.
type columnConversion struct {
	from, to  layout
	wallShift int64
}

// apply fills row from source. The map is orthogonal where both have a column, so it converts weights too.
func (c *columnConversion) apply(source, row []float64) {
	from, to := &c.from, &c.to
	clear(row)
	copy(row[:to.meanColumn], source)
	copy(row[to.hingeColumn:to.harmonicColumn], source[from.hingeColumn:])
	row[to.targetColumn] = source[from.targetColumn]
	for i, season := range to.seasons {
		j := from.findSeason(season)
		if j < 0 {
			continue
		}
		row[to.meanColumn+i], row[to.lastColumn+i] = source[from.meanColumn+j], source[from.lastColumn+j]
		_, phase := splitTime(c.wallShift, season.period)
		for k := range min(season.harmonicCount, from.seasons[j].harmonicCount) {
			sin, cos := math.Sincos(2 * math.Pi * phase * float64(k+1))
			pair := source[from.seasons[j].harmonicColumn+2*k:]
			row[season.harmonicColumn+2*k] = pair[0]*cos - pair[1]*sin
			row[season.harmonicColumn+2*k+1] = pair[1]*cos + pair[0]*sin
		}
	}
}
