package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	// shortFaultRows is the length up to which a fault is part of the noise's tail.
	shortFaultRows = 2
	// returnRowCount is the number of rows at the level before an accepted change that undo it, if that
	// level is clipZ scales away, within returnMemories memories of the level.
	returnRowCount = 3
	returnMemories = 4
	// maxScaleChange is the factor on the scale of an accepted change beyond which the model starts again.
	maxScaleChange = 30
	// newScaleWeight is the number of rows that the baseline's scale counts for after a change.
	newScaleWeight = 64
)

// AcceptChange implements model.Model.
func (m *Model) AcceptChange(key model.State) {
	if s := key.(*keyState).started; s != nil {
		m.acceptChange(s)
	}
}

func (m *Model) acceptChange(s *state) {
	b := &s.baseline
	s.isConstant = s.resolution.repeatRows >= shortFaultRows && !s.resolution.isMostlyRepeated() && b.faultRows > 0
	if s.isConstant {
		s.constant = s.lastT
		s.clearDeviation()
		return
	}
	change := b.faultMean.Value
	if b.faultRows == 0 {
		change = s.recent.shift + s.recent.means[localMean]
	}
	noiseScale, baselineScale := meanAbsToSigma*b.faultError.Value, meanAbsToSigma*b.faultSpread.Value
	if baselineScale > maxScaleChange*max(math.Sqrt(b.noise.variance.Value), b.spread.Value) {
		m.restart(s, b.levelMeans[s.layout.targetColumn]+change, noiseScale, baselineScale)
		return
	}
	if b.previousVariance == 0 || b.settledRows > s.layout.levelRows {
		b.previousLevel, b.previousVariance = b.computeCurrentLevel(), b.noise.variance.Value
	}
	b.noise.raise(baselineScale)
	s.recent.noise.raise(noiseScale)
	s.moveLevel(change)
	b.settledRows = 0
	b.noise.variance.CapWeight(newScaleWeight)
}

// restart replaces a state that says nothing of the series any more. Its arguments are in transformed units.
func (m *Model) restart(s *state, level, noiseScale, baselineScale float64) {
	t := s.transform.Invert(level)
	slope := s.transform.Slope(t)
	restarted := m.newState(s.clock.lastTime, s.clock.interval, s.layout.inputCount, t, noiseScale/slope, baselineScale/slope)
	restarted.inputs = s.inputs
	restarted.holdRows = m.config.Window.MinSize
	restarted.transformEvidence.magnitude = ewma.Mean{Value: math.Abs(t), Weight: 1}
	copy(restarted.baseline.levelMeans[inputColumn:restarted.layout.meanColumn], s.baseline.levelMeans[inputColumn:])
	copy(restarted.baseline.filterMeans, restarted.baseline.levelMeans)
	if m.config.Window.Kind == window.Tumbling {
		restarted.baseline.factor.Rows = min(s.baseline.factor.Rows, 1) // so that it is warm until its window closes
	}
	restarted.recent.noise.variance.Weight = runMemory
	*s = *restarted
}

// trackFault counts the rows of a fault, and accepts one that outweighs a young baseline.
func (m *Model) trackFault(s *state, residual, weight float64) {
	b := &s.baseline
	if weight >= faultWeight {
		b.faultRows = max(b.faultRows-runMemory/2, 0) / 2
		if b.faultRows < 1 {
			b.endFault()
		}
		b.settledRows++
		return
	}
	b.faultRows++
	if math.Abs(residual-b.faultMean.Value) > math.Abs(residual)/2 {
		b.faultMean = ewma.Mean{} // another fault
	}
	if b.faultMean.Weight > shiftRowCount {
		b.faultSpread.Add(math.Abs(residual-b.faultMean.Value), 2*runMemory)
		b.faultError.Add(math.Abs(residual+m.row.baselineMean-m.row.mean), 2*runMemory)
	}
	b.faultMean.Add(residual, runMemory)
	isYoung := float64(s.rowCount) < s.layout.levelRows+b.faultRows
	if isYoung && b.faultRows > max(b.settledRows/2, runMemory) {
		// The fault has about as much support as the baseline.
		m.acceptChange(s)
	}
}

// moveLevelAfterGap gives the level the share of residual that the series may have drifted in a gap
// beyond its usual distance from the baseline. It returns that part.
func (m *Model) moveLevelAfterGap(s *state, residual float64) float64 {
	b, r := &s.baseline, &m.row
	ratio := r.baselineScale * b.noise.bins.Ratio(r.bin) / r.scale
	share := 1 - ratio*ratio
	if share <= 0 || r.steps < s.layout.levelRows/8 {
		return 0
	}
	b.levelMeans[len(b.weights)] += share * residual
	b.filterMeans[len(b.weights)] += share * residual
	b.levelWeight *= 1 - share
	s.recent.addToMeans(-share * residual)
	s.carry.runLength = 0
	if !s.hasMainSeason() {
		b.settledRows = 0
		b.noise.variance.CapWeight(newScaleWeight)
		m.moveProfileLevels(s, share)
	}
	return share * residual
}

// moveProfileLevels moves each active profile's level this share of the way to the current row. A short
// season would otherwise learn the step as its shape, and repeat it one period later.
func (m *Model) moveProfileLevels(s *state, share float64) {
	value := m.row.columns[s.layout.targetColumn] - m.sumInputEffects(s)
	for i := range s.profiles {
		if p := &s.profiles[i]; p.active {
			p.level += share * (m.isolateSeason(s, i, value) - m.row.readings[i].mean - p.level)
		}
	}
}

// detectReturn undoes an accepted change when the series is back at the level before it.
func (s *state) detectReturn(residual float64) {
	b := &s.baseline
	if b.previousVariance == 0 {
		return
	}
	if b.settledRows > returnMemories*s.layout.levelRows {
		b.previousVariance = 0
		return
	}
	distance := b.previousLevel - b.computeCurrentLevel()
	b.returnRows++
	if math.Abs(residual-distance) > math.Abs(distance)/3 || distance*distance < clipZ*clipZ*b.previousVariance {
		b.returnRows = 0
	}
	if b.returnRows >= returnRowCount {
		s.moveLevel(distance)
		b.noise.variance.Value = min(b.noise.variance.Value, b.previousVariance)
		b.previousVariance, b.returnRows, b.levelWeight = 0, 0, s.layout.levelRows/4
	}
}

func (b *baseline) endFault() {
	b.faultRows = 0
	b.faultMean, b.faultSpread, b.faultError = ewma.Mean{}, ewma.Mean{}, ewma.Mean{}
}

// moveLevel makes the baseline the present deviation, which is change.
func (s *state) moveLevel(change float64) {
	b := &s.baseline
	b.levelMeans[len(b.weights)] += change
	b.filterMeans[len(b.weights)] += change
	b.levelWeight = min(b.levelWeight, runMemory)
	s.clearDeviation()
}

// clearDeviation ends the present fault for the baseline and for the prediction.
func (s *state) clearDeviation() {
	s.baseline.endFault()
	s.recent.rebase()
	s.carry.runLength = 0
}
