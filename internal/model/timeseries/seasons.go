package timeseries

import "math"

// minRecurrenceZ is the number of baseline scales from which a recurrence is added to the baseline.
const minRecurrenceZ = 2

// readSeasons fills the columns of the profiles and harmonics for the row's wall time.
func (m *Model) readSeasons(s *state) {
	l, r := &s.layout, &m.row
	prior := 0.0
	for i := range s.profiles {
		reading, offset := &r.readings[i], 0.0
		*reading = s.profiles[i].read(r.wallTime, prior)
		if p := &s.profiles[i]; i < l.mainSeason && p.active {
			// Its level lags the longer seasons, which leaves their slope in its mean.
			offset = p.meanSum / float64(max(p.filledCount, 1))
		}
		r.priors[i] = prior
		r.columns[l.meanColumn+i], r.columns[l.lastColumn+i] = reading.mean-offset, reading.last-offset
		prior = 0
		if s.containsShorterSeason(i + 1) {
			prior = reading.mean
		}
	}
	for _, season := range l.seasons {
		if season.harmonicCount == 0 {
			continue
		}
		_, phase := splitTime(r.wallTime, season.period)
		firstSin, firstCos := math.Sincos(2 * math.Pi * phase)
		sin, cos := firstSin, firstCos
		columns := r.columns[season.harmonicColumn:][:2*season.harmonicCount]
		for k := 0; k+1 < len(columns); k += 2 {
			columns[k], columns[k+1] = cos, sin
			sin, cos = sin*firstCos+cos*firstSin, cos*firstCos-sin*firstSin
		}
	}
}

// containsShorterSeason reports whether the slots of season i repeat those of season i − 1 a whole number
// of times. Its profile then includes the shorter pattern; otherwise it holds what that one leaves.
func (s *state) containsShorterSeason(i int) bool {
	seasons := s.layout.seasons
	if i == 0 || i >= len(seasons) {
		return false
	}
	shorter, longer := seasons[i-1], seasons[i]
	return longer.period%shorter.period == 0 && longer.slotCount == shorter.slotCount*int(longer.period/shorter.period)
}

// isExplainedByProfile reports whether a profile predicts a value far better than the baseline does.
// The value is then a recurring pattern that the regression has too little weight on, and not a fault.
func (m *Model) isExplainedByProfile(s *state, value, residual float64) bool {
	for i := range s.profiles {
		p, mean := &s.profiles[i], m.row.readings[i].mean
		if p.active && s.isLongestActive(i) && math.Abs(m.isolateSeason(s, i, value)-p.level-mean) < min(math.Abs(residual), math.Abs(mean))/3 {
			return true
		}
	}
	return false
}

// learnProfiles adds the row's value, without the effect of its inputs, to each profile.
func (m *Model) learnProfiles(s *state, value, weight float64) {
	r := &m.row
	for i := range s.profiles {
		p, reading := &s.profiles[i], &r.readings[i]
		if p.open.rowCount > 0 && p.open.position != reading.position {
			m.closeVisit(s, i)
		}
		p.addRow(reading.position, m.isolateSeason(s, i, value)-reading.ramp, weight, r.priors[i], s.baseline.faultRows*s.clock.interval)
		if !p.active && s.clock.age-p.startAge+1.5*s.clock.interval >= p.period.Seconds() {
			p.active = true
			p.centre()
		}
	}
}

func (m *Model) closeVisit(s *state, seasonIndex int) {
	p := &s.profiles[seasonIndex]
	index := p.open.position.index
	recurrence := p.closeVisit().recurrence
	p.open = visit{}
	for i := seasonIndex + 1; recurrence != 0 && s.containsShorterSeason(i); i++ {
		s.profiles[i].addRecurrence(p, index, recurrence)
	}
}

// computeRecurrence returns what the baseline lacks of a recurring fault at the current row. The
// regression shrinks a profile that is mostly noise, however certain a few of its slots are.
func (m *Model) computeRecurrence(s *state) float64 {
	sum, first := 0.0, 0
	for i := range s.profiles {
		if !s.isLongestActive(i) {
			continue
		}
		if reading := &m.row.readings[i]; reading.hasRecurrence {
			missing := reading.mean
			for k := first; k <= i; k++ {
				missing -= m.computeSeason(s, k)
			}
			sum += missing * clampShare(math.Abs(missing)/m.row.baselineScale-minRecurrenceZ)
		}
		first = i + 1
	}
	return sum
}

// isLongestActive reports whether no active profile includes the pattern of season i.
func (s *state) isLongestActive(i int) bool {
	return !s.containsShorterSeason(i+1) || !s.profiles[i+1].active
}

// computeSeason returns the part of the baseline that season i gives to the current row.
func (m *Model) computeSeason(s *state, i int) float64 {
	weights, l, columns := s.baseline.weights, &s.layout, m.row.columns
	season := &l.seasons[i]
	harmonics := dot(weights[season.harmonicColumn:][:2*season.harmonicCount], columns[season.harmonicColumn:])
	return harmonics + weights[l.meanColumn+i]*columns[l.meanColumn+i] + weights[l.lastColumn+i]*columns[l.lastColumn+i]
}

// isolateSeason returns value without the fitted seasons that profile i does not hold: the longer ones
// from a period below the main one, and otherwise the shorter ones that it does not contain.
func (m *Model) isolateSeason(s *state, i int, value float64) float64 {
	first := i
	for s.containsShorterSeason(first) {
		first--
	}
	for k := range s.profiles {
		if k < first || k > i && i < s.layout.mainSeason {
			value -= m.computeSeason(s, k)
		}
	}
	return value
}

// hasMainSeason reports whether a whole cycle of the main season, if there is one, has been seen.
func (s *state) hasMainSeason() bool {
	return len(s.profiles) == 0 || s.profiles[s.layout.mainSeason].active
}
