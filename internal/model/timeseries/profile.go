package timeseries

import (
	"math"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	// faultWeight is the weight below which a row or a slot's value is an outlier.
	faultWeight = 0.5
	// meanAbsToSigma converts a Gaussian's mean absolute deviation to its standard deviation.
	meanAbsToSigma = 1.2533
	// minScaleWeight is the number of deviations that a profile needs to recognise an outlier.
	minScaleWeight = 8
	// profileLevelCycles is the memory of a profile's level.
	profileLevelCycles = 3
	// runMemory is the number of slots or rows that estimate the size of a lasting deviation.
	runMemory = 8
)

// profile is a robust seasonal smoother for one period. Its slots hold deviations from its own level.
type profile struct {
	period    time.Duration
	slotCount int
	offset    int64 // added to the wall time, so that regular rows are away from the slots' edges

	slots       []uint64 // from firstSlot on, as far as they have been written
	firstSlot   int
	meanSum     float64 // over the filledCount slots that are not empty
	filledCount int

	level      float64
	scale      ewma.Mean // absolute deviation from the slots' means
	active     bool      // a whole cycle has been seen
	startAge   float64   // of the key, when the profile was created
	outlierRun float64   // recent slots that were outliers
	runMean    ewma.Mean // their deviation

	open     visit
	previous slot // the slot before the open one, as it was in the last cycle
}

// visit accumulates the rows of one slot in one cycle.
type visit struct {
	position          position
	rowCount          float64
	valueSum          float64
	weightSum         float64
	prior             float64 // the value of an empty slot
	isFaultPersistent bool    // the key's fault has lasted a whole period, so it is no recurrence
}

// position is a time in terms of a profile.
type position struct {
	cycle int64
	index int
}

// reading is a profile at one time.
type reading struct {
	position
	mean, last    float64
	hasRecurrence bool
	ramp          float64 // the part of both that interpolates within the slot
}

func newProfile(s season, interval float64, wallTime int64, level, age float64) profile {
	p := profile{period: s.period, slotCount: s.slotCount, level: level, startAge: age}
	width := max(s.period/time.Duration(s.slotCount), 1)
	grid := width
	if interval < 0.75*width.Seconds() {
		grid = max(time.Duration(interval*1e9), 1)
	}
	_, phase := splitTime(wallTime, s.period)
	phase = math.Mod(phase*float64(s.period), float64(grid))
	if phase > 0.75*float64(grid) {
		phase -= float64(grid)
	}
	p.offset = int64(grid/2) - int64(phase)
	start, _ := p.locate(wallTime)
	p.firstSlot = start.index
	return p
}

// locate returns the slot of a time, and the time's distance from the slot's centre, in slots.
func (p *profile) locate(wallTime int64) (position, float64) {
	cycle, phase := splitTime(wallTime+p.offset, p.period)
	exact := phase * float64(p.slotCount)
	index := min(int(exact), p.slotCount-1)
	return position{cycle, index}, exact - float64(index) - 0.5
}

// toStorageIndex accepts a slot index from −1 to slotCount.
func (p *profile) toStorageIndex(index int) int {
	index -= p.firstSlot
	if index < 0 {
		return index + p.slotCount
	}
	if index >= p.slotCount {
		return index - p.slotCount
	}
	return index
}

func (p *profile) loadSlot(index int) slot {
	index = p.toStorageIndex(index)
	if index < len(p.slots) {
		return slot(p.slots[index])
	}
	return 0
}

func (p *profile) storeSlot(index int, s slot) {
	index = p.toStorageIndex(index)
	if index >= len(p.slots) {
		grown := make([]uint64, min(max(4*index, 16), p.slotCount))
		copy(grown, p.slots)
		p.slots = grown
	}
	old := slot(p.slots[index])
	if old.isEmpty() {
		p.filledCount++
	}
	p.meanSum += s.mean() - old.mean()
	p.slots[index] = uint64(s)
}

// read returns the profile at a time. An empty slot has the value prior.
func (p *profile) read(wallTime int64, prior float64) reading {
	at, distance := p.locate(wallTime)
	r := reading{position: at, mean: prior, last: prior}
	if !p.active {
		return r
	}
	s := p.loadSlot(at.index)
	if p.open.rowCount > 0 && at.index == p.open.position.index && at.cycle > p.open.position.cycle {
		s = p.mergeVisit().slot
	}
	if s.isEmpty() {
		return r
	}
	if math.Abs(distance) > 0.01 {
		left, right := p.loadSlot(at.index-1), p.loadSlot(at.index+1)
		if at == p.open.position {
			left = p.previous
		}
		if !left.isEmpty() && !right.isEmpty() {
			// The limited slope follows a smooth shape and keeps a step sharp.
			r.ramp = distance * ewma.MinMod(s.mean()-left.mean(), right.mean()-s.mean())
		}
	}
	r.mean = s.mean() + r.ramp
	r.last, r.hasRecurrence = r.mean, s.hasRecurrence()
	if s.outlierCount() == 0 {
		r.last = s.last() + r.ramp
	}
	return r
}

// merge is the result of a visit.
type merge struct {
	slot       slot
	deviation  float64
	weight     float64
	recurrence float64 // the jump of the slot's mean, if outliers have recurred
}

// mergeVisit returns the open slot with its visit included.
func (p *profile) mergeVisit() merge {
	v := &p.open
	old := p.loadSlot(v.position.index)
	mean, value := old.mean(), v.valueSum/v.rowCount-p.level
	m := merge{weight: v.weightSum / v.rowCount}
	if old.isEmpty() {
		mean = v.prior
	}
	m.deviation = value - mean
	if p.scale.Weight >= minScaleWeight && (old.cycleCount() > 0 || old.isEmpty()) {
		m.weight = min(m.weight, model.OutlierWeight(m.deviation/p.computeLimit(), 1))
	}
	cycleCount := old.cycleCount() + 1
	if m.weight >= faultWeight {
		mean += m.weight * m.deviation * max(1/float64(cycleCount), p.learningRate())
		m.slot = packSlot(mean, value, cycleCount, 0) | old&recurrenceFlag
		return m
	}
	outlierCount, agreed := 1, m.deviation
	if common := ewma.MinMod(m.deviation, old.last()-mean); common != 0 && old.outlierCount() > 0 && !v.isFaultPersistent {
		outlierCount, agreed = old.outlierCount()+1, common
	}
	if outlierCount < p.countRequiredRecurrences() {
		m.slot = packSlot(mean, mean+agreed, old.cycleCount(), outlierCount) | old&recurrenceFlag
		return m
	}
	m.slot = packSlot(mean+agreed, mean+agreed, 1, 0) | old&recurrenceFlag
	if v.weightSum < faultWeight*v.rowCount {
		m.slot, m.recurrence = m.slot|recurrenceFlag, agreed
	}
	return m
}

func (p *profile) computeLimit() float64 {
	return clipZ*meanAbsToSigma*p.scale.Value + 1e-300
}

// learningRate is higher for a period of several days, whose cycles are few.
func (p *profile) learningRate() float64 {
	if p.period > day && p.period != year {
		return 0.33
	}
	return 0.2
}

// countRequiredRecurrences returns the number of consecutive outliers that make a pattern. Two days
// are only a weekend.
func (p *profile) countRequiredRecurrences() int {
	if p.period > day {
		return 2
	}
	return 3
}

// closeVisit writes the open slot, and updates the level and the scale.
func (p *profile) closeVisit() merge {
	v, m := &p.open, p.mergeVisit()
	old := p.loadSlot(v.position.index)
	p.storeSlot(v.position.index, m.slot)
	p.previous = old
	if !p.active {
		return m
	}
	rowWeight := v.weightSum / v.rowCount
	memory := float64(p.filledCount)
	deviation := m.deviation
	if p.scale.Weight >= minScaleWeight {
		deviation = ewma.Clamp(deviation, p.computeLimit())
	}
	if rowWeight >= faultWeight && old.cycleCount() > 0 {
		p.scale.Add(math.Abs(deviation), max(2*memory, 4*minScaleWeight))
		p.level += (deviation + p.meanSum/memory) / (profileLevelCycles * memory)
	}
	if m.weight >= faultWeight {
		p.outlierRun = max(p.outlierRun-runMemory/2, 0)
		p.runMean = ewma.Mean{}
		return m
	}
	p.outlierRun++
	p.runMean.Add(m.deviation, runMemory)
	if rowWeight >= faultWeight && p.outlierRun > max(memory/2, 3) {
		// The baseline has accepted a level shift.
		p.level += p.runMean.Value
		p.outlierRun, p.runMean = 0, ewma.Mean{}
	}
	return m
}

// addRow adds a value to the open visit.
func (p *profile) addRow(at position, value, weight, prior, faultSeconds float64) {
	v := &p.open
	v.position, v.prior = at, prior
	v.rowCount++
	v.valueSum += value
	v.weightSum += weight
	v.isFaultPersistent = faultSeconds > 0.9*p.period.Seconds()
}

// addRecurrence applies a jump in a slot of a shorter profile to each slot of p that has the same time.
func (p *profile) addRecurrence(shorter *profile, index int, jump float64) {
	if p.open.position.index%shorter.slotCount == index {
		p.open.prior += jump
	}
	for ; index < p.slotCount; index += shorter.slotCount {
		if s := p.loadSlot(index); !s.isEmpty() {
			p.storeSlot(index, packSlot(s.mean()+jump, s.mean()+jump, max(s.cycleCount(), 1), 0)|recurrenceFlag)
		}
	}
}

// mapValues applies convert to every deviation in the slots.
func (p *profile) mapValues(convert func(float64) float64) {
	p.meanSum = 0
	for i, bits := range p.slots {
		converted := slot(bits).mapValues(convert)
		p.slots[i] = uint64(converted)
		p.meanSum += converted.mean()
	}
	p.previous = p.previous.mapValues(convert)
}

// centre moves the mean of the slots into the level, and returns it.
func (p *profile) centre() float64 {
	mean := p.meanSum / float64(max(p.filledCount, 1))
	p.mapValues(func(value float64) float64 { return value - mean })
	p.level += mean
	return mean
}
