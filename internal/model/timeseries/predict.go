package timeseries

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	// maxValue and maxScale keep every output finite.
	maxValue = 1e101
	maxScale = 1e150
	// maxGrowth is the factor by which a prediction under a transform may exceed both the last value and the baseline.
	maxGrowth = 3
	// ageingVariance is the relative variance that the ageing of the profiles and the trend adds over the
	// level's memory. The measured errors do not show it.
	ageingVariance = 0.2
)

// Predict implements model.Model.
func (m *Model) Predict(key model.State, row *model.Row, prediction *model.Prediction) bool {
	s := key.(*keyState).started
	if s == nil {
		return false
	}
	m.predict(s, row)
	if !m.isWarm(s) {
		return false
	}
	r := &m.row
	*prediction = model.Prediction{
		Prediction: evidence.Prediction{Mean: r.mean, Scale: r.scale, Dof: max(s.recent.noise.variance.Weight-1, 3)},
		Transform:  s.transform,
		Baseline:   model.Baseline{Mean: r.baselineMean, Scale: m.computeBaselineScale(s)},
		Beta:       1 / (r.noiseScale * r.noiseScale),
		Order:      s.baseline.summary.order + s.recent.summary.order,
		Gamma:      s.baseline.summary.gamma + s.recent.summary.gamma - 1,
		Alpha:      s.baseline.summary.alpha, LogEvidence: s.recent.summary.orders[s.recent.summary.order].logEvidence,
		Bin: r.bin, WallTime: r.wallTime, Interval: s.clock.interval,
	}
	if s.recent.shift != 0 {
		prediction.Scale = max(r.scale, meanAbsToSigma*s.baseline.faultError.Value)
	}
	if s.isConstant {
		prediction.Baseline = model.Baseline{Mean: s.transform.Apply(s.constant), Scale: r.baselineScale}
		if s.lastT == s.constant {
			prediction.Mean, prediction.Scale = prediction.Baseline.Mean, r.noiseScale
		}
	}
	prediction.Scale, prediction.Baseline.Scale = min(prediction.Scale, maxScale), min(prediction.Baseline.Scale, maxScale)
	return true
}

// computeBaselineScale returns the scale of the current row about the baseline. It is wider while the
// baseline has seen little of the series' slow variation.
func (m *Model) computeBaselineScale(s *state) float64 {
	b, r := &s.baseline, &m.row
	scaleRatio := min(r.baselineScale/r.noiseScale, 8)
	uncertainty := 1 + scaleRatio*scaleRatio*2/(b.noise.variance.Weight+1)
	return max(r.baselineScale*b.noise.bins.Ratio(r.bin)*math.Sqrt(uncertainty), r.scale)
}

// predict fills m.row.
func (m *Model) predict(s *state, row *model.Row) {
	b, l, r := &s.baseline, &s.layout, &m.row
	r.time, r.wallTime = row.Time, m.zone.toWallTime(row.Time)
	r.steps = s.clock.countSteps(secondsBetween(s.clock.lastTime, row.Time))
	_, phase := splitTime(r.wallTime, l.binPeriod)
	r.bin = int(phase*model.BinCount+0.01) % model.BinCount // rows due on a bin's edge stay in it when they jitter

	// The profiles store five digits.
	floor := min(evidence.NoiseFloor(b.levelMeans[l.targetColumn], 100*b.spread.Value*b.spread.Value), maxScale*maxScale)
	r.noiseScale = math.Sqrt(max(s.recent.noise.variance.Value, floor))
	r.baselineScale = max(math.Sqrt(b.noise.variance.Value), r.noiseScale)

	m.predictBaseline(s, row)
	faultPart := m.predictResidual(s)
	r.mean = r.baselineMean + r.residualMean + faultPart
	m.applyCarry(s)
	if s.transform.Kind != model.Identity && r.mean > r.baselineMean+r.noiseScale {
		// A deviation from a baseline near 0 is a huge ratio, which must not multiply a later baseline.
		reference := max(s.lastT, s.transform.Invert(r.baselineMean), s.transformEvidence.magnitude.Value)
		r.mean = min(r.mean, s.transform.Apply(maxGrowth*reference))
	}
	r.varianceRatio, r.scale = 1, r.noiseScale*s.recent.noise.bins.Ratio(r.bin)
	if r.steps > 1 {
		m.predictDistantScale(s, faultPart)
	}
}

func (m *Model) predictBaseline(s *state, row *model.Row) {
	b, l, r := &s.baseline, &s.layout, &m.row
	r.columns = slices.Grow(r.columns[:0], l.width())[:l.width()]
	r.columns[0] = 0
	r.columns[trendColumn] = b.position + s.dampTrend(secondsBetween(s.clock.lastTime, row.Time), r.baselineScale)
	m.readInputs(s, row.X)
	m.readSeasons(s)
	r.recurrence = m.computeRecurrence(s)
	r.seasonal = b.computeSeasonal(r.columns) + r.recurrence
	r.baselineMean = ewma.Clamp(b.evaluate(r.columns), maxValue) + r.recurrence
	r.stepValues = [stepCount]float64{r.seasonal}
	if len(l.seasons) > 0 {
		r.stepValues[1] = r.readings[l.mainSeason].mean
	}
	if l.mainSeason > 0 {
		r.stepValues[2] = r.readings[0].mean
	}
}

// predictDistantScale sets the scale of a row that is more than one step ahead. faultPart is what its
// mean keeps of the present shift.
func (m *Model) predictDistantScale(s *state, faultPart float64) {
	b, r := &s.baseline, &m.row
	r.varianceRatio = s.horizons.computeVarianceRatio(r.steps) * (1 + ageingVariance*math.Sqrt((r.steps-1)/s.layout.levelRows))
	if !s.hasMainSeason() {
		// The rows so far may be a small part of a season, and so may their trend.
		distance := min((r.steps-1)/float64(s.rowCount+1), 4)
		trendChange := b.weights[trendColumn] * (r.columns[trendColumn] - b.position)
		ratio := min(math.Hypot(2*math.Sqrt(distance*(1+distance))*r.baselineScale, trendChange)/r.noiseScale, 1e50)
		r.varianceRatio += ratio * ratio
	}
	noiseRatio, baselineRatio := s.recent.noise.bins.Ratio(r.bin), b.noise.bins.Ratio(r.bin)
	r.scale = r.noiseScale * math.Sqrt(noiseRatio*noiseRatio+(r.varianceRatio-1)*baselineRatio*baselineRatio)
	r.scale = min(math.Hypot(r.scale, s.recent.shift-faultPart), maxScale)
}
