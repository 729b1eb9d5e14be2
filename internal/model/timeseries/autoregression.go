package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	// meanCount is the number of EWMAs of the baseline's residual.
	meanCount = 5
	localMean = 1 // the index of that over 8 rows
	// stepCount is the number of seasonal values whose latest change is a column: the baseline's seasonal
	// part, the main profile and a shorter one. The next row can then use more or less of it than the baseline does.
	stepCount = 3

	stepColumn  = 1 + meanCount
	recentWidth = stepColumn + stepCount + 1

	// shiftRowCount is the number of consecutive outliers that the prediction follows as a level shift.
	shiftRowCount = 3
	// minShiftGain is the share of each later error that corrects the shift at least.
	minShiftGain = 0.25
	// minStepRate is the least rate of the EWMAs that those changes are measured from.
	minStepRate = 0.125
	// minFaultWeight is the weight in the autoregression of a row that is a fault to the baseline.
	minFaultWeight = 0.1
	// maxOvershoot is how far a prediction may go beyond the EWMAs, as a fraction of their range.
	maxOvershoot = 0.5
	// maxSteps is the horizon beyond which the recursion has converged.
	maxSteps = 1 << 14
)

// computeMeanRows returns the memory of each EWMA, in the order in which the evidence adds them.
func computeMeanRows(l *layout) [meanCount]float64 {
	longest := math.Round(l.levelRows / 2)
	if longest < 128 {
		return [meanCount]float64{1, 8, 3, longest, 0}
	}
	return [meanCount]float64{1, 8, 3, 64, longest}
}

// autoregression predicts the baseline's residual. Outliers bypass its EWMAs, so that a fault leaves
// nothing behind.
type autoregression struct {
	stage
	recursion
	means       vector
	stepMeans   [stepCount]float64
	stepWeights [stepCount]float64
	noise       noise

	excess       float64 // of the last row over its clipped value
	outlierRows  int     // consecutive, with the sign of excess
	shift        float64 // a fault that the prediction follows
	shiftRows    float64
	outlierCount float64 // runs of outliers, fading over the memory of the noise
}

func newAutoregression(config *Config, l *layout) autoregression {
	a := autoregression{stage: newStage(recentWidth, &config.Window)}
	a.weights[meanCount] = 1
	a.setRates(l)
	return a
}

func (a *autoregression) setRates(l *layout) {
	for k, rows := range computeMeanRows(l) {
		a.rates[k] = 0
		if rows > 0 {
			a.rates[k] = 1 / rows
		}
	}
	a.rates[meanCount] = 1 / l.levelRows
}

// computeGain returns the share of an error that the next prediction takes up, from minGain to 1.
func (a *autoregression) computeGain(minGain float64) float64 {
	return min(max(a.predict(&a.rates), minGain), 1)
}

// rebase discards the deviation from a level that has just been replaced.
func (a *autoregression) rebase() {
	a.means, a.excess, a.outlierRows, a.shift, a.shiftRows = vector{}, 0, 0, 0, 0
}

// addToMeans adds change to each EWMA in use.
func (a *autoregression) addToMeans(change float64) {
	for k := range meanCount {
		if a.rates[k] > 0 {
			a.means[k] = ewma.FlushToZero(a.means[k] + change)
		}
	}
}

// moveMeans moves each EWMA in use this share of the way to value.
func (a *autoregression) moveMeans(value, share float64) {
	for k := range meanCount {
		if a.rates[k] > 0 {
			a.means[k] += share * (value - a.means[k])
		}
	}
}

// predictResidual fills in the row's autoregressive part, and returns the part that follows outliers.
func (m *Model) predictResidual(s *state) (faultPart float64) {
	a, r := &s.recent, &m.row
	r.means = a.means
	if r.steps > 1 {
		m.powers.skip(&a.recursion, &r.means, int(min(r.steps, maxSteps))-1)
		limit := 0.0
		for _, mean := range a.means {
			limit = max(limit, math.Abs(mean))
		}
		r.residualMean = a.predict(&r.means)
		if !(math.Abs(r.residualMean) <= 4*limit) { // the fitted recursion is unstable
			r.means, r.residualMean = vector{}, 0
		}
		for k, mean := range r.means {
			r.means[k] = ewma.Clamp(mean, limit)
		}
		// A fault is expected to last about as long as it has.
		return a.shift * math.Exp(-(r.steps-1)/a.shiftRows)
	}
	r.residualMean = a.predict(&r.means)
	// Weights that were fitted to small deviations could magnify a large one.
	low, high := 0.0, 0.0
	for _, mean := range r.means {
		low, high = min(low, mean), max(high, mean)
	}
	margin := maxOvershoot * (high - low)
	r.residualMean = min(max(r.residualMean, low-margin), high+margin)
	correction, largestStep := 0.0, 0.0
	for k, weight := range a.stepWeights {
		step := r.stepValues[k] - a.stepMeans[k]
		correction += weight * step
		largestStep = max(largestStep, math.Abs(step))
	}
	r.residualMean += ewma.Clamp(correction, largestStep)
	return a.shift
}

// learnResidual adds the baseline's residual, and returns the error of its prediction without outliers.
func (m *Model) learnResidual(s *state, residual, baselineWeight float64) float64 {
	a, r := &s.recent, &m.row
	innovation := residual - r.residualMean
	if a.shift != 0 && math.Abs(innovation) < math.Abs(innovation-a.shift) {
		a.shift, a.shiftRows = 0, 0
	}
	limit := m.computeErrorLimit(s, outlierZ)
	weight := 0.0
	if r.steps == 1 && a.shift == 0 && a.outlierRows == 0 {
		weight = model.OutlierWeight(innovation, limit*clipZ/outlierZ)
	}
	m.addResidualRow(s, residual, weight*max(baselineWeight, minFaultWeight))
	clipped := a.separateOutlier(innovation, limit)
	a.means = r.means
	observed := residual
	if clipped != innovation {
		// An extrapolation must not feed on itself.
		observed = ewma.Clamp(r.residualMean+clipped, math.Abs(a.means[0])+math.Abs(clipped))
	}
	if r.steps > 1 {
		// Most of the error arose in the gap, so every mean takes that share of it.
		a.moveMeans(observed, 1-1/r.varianceRatio)
	}
	a.observe(&a.means, observed)
	a.means[meanCount] = 0
	if a.shift != 0 && baselineWeight >= faultWeight {
		// The series often moves this far from its baseline.
		a.moveMeans(residual, 1)
		a.shift, a.shiftRows = 0, 0
	}
	rate := 1.0
	if r.steps == 1 {
		rate = a.computeGain(minStepRate)
	}
	for k, value := range r.stepValues {
		a.stepMeans[k] += rate * (value - a.stepMeans[k])
	}
	return clipped
}

// separateOutlier moves what exceeds limit into excess or shift, and returns the rest of innovation.
func (a *autoregression) separateOutlier(innovation, limit float64) float64 {
	if a.shift != 0 {
		if change := innovation - a.shift; math.Abs(change) <= limit {
			a.shift += change * a.computeGain(minShiftGain)
		} else {
			a.shift = innovation
		}
		a.shiftRows++
		return 0
	}
	clipped := ewma.Clamp(innovation, limit)
	if clipped == innovation || (innovation > 0) != (a.excess > 0) {
		a.outlierRows = 0
	}
	a.excess = 0
	if clipped == innovation {
		return innovation
	}
	a.outlierRows++
	a.excess = innovation - clipped
	if a.outlierRows == shiftRowCount {
		a.shift, a.shiftRows = a.excess, shiftRowCount
		a.excess, a.outlierRows = 0, 0
	}
	return clipped
}

// addResidualRow adds a row in units of the noise, since a factor's columns should be of about unit size.
func (m *Model) addResidualRow(s *state, residual, weight float64) {
	a, r := &s.recent, &m.row
	row := m.scratchRow(recentWidth)
	copy(row[1:], a.means[:meanCount])
	for k, mean := range a.stepMeans {
		row[stepColumn+k] = r.stepValues[k] - mean
	}
	row[recentWidth-1] = residual
	inverse := 1 / r.noiseScale
	for j := range row {
		row[j] = ewma.Clamp(row[j]*inverse, maxColumnSize)
	}
	a.add(&m.config, row, weight, r.time, min(s.layout.fitRows, s.computeMaxMemory(fitMemoryGrowth)))
}
