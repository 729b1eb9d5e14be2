package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	transformCount = 3
	// offsetFraction is the part of the mean |t| that is added to t before a transform.
	offsetFraction = 0.02
	// transformMargin is the log likelihood that another transform must add.
	transformMargin = 8
	// maxLogError is the mean absolute error of ln t up to which the logarithm is a candidate, and twice
	// that for the square root. The inverse of a transformed mean is a median, which beyond it is far
	// below the mean. The transform in use has errorHysteresis times the limit.
	maxLogError     = 0.5
	errorHysteresis = 1.3
	// maxOffsetDrift is the factor by which the offset may differ from its target before it is replaced.
	maxOffsetDrift = 4
)

// transformEvidence compares the transforms by the likelihood of the model's one-step errors under each.
type transformEvidence struct {
	magnitude  ewma.Mean                 // of t
	errorSizes [transformCount]ewma.Mean // absolute, after each transform
	logValue   ewma.Mean                 // ln(t + offset), which gives each Jacobian
}

func (e *transformEvidence) offset() float64 { return offsetFraction * e.magnitude.Value }

func (e *transformEvidence) learn(t, predicted, memory float64) {
	e.magnitude.Add(math.Abs(t), memory)
	offset := e.offset()
	if offset < 1e-200 {
		return
	}
	root, logarithm := model.Transform{Kind: model.SquareRoot, Offset: offset}, model.Transform{Kind: model.Logarithm, Offset: offset}
	logValue := logarithm.Apply(t)
	e.errorSizes[model.Identity].Add(math.Abs(t-predicted), memory)
	e.errorSizes[model.SquareRoot].Add(math.Abs(root.Apply(t)-root.Apply(predicted)), memory)
	e.errorSizes[model.Logarithm].Add(math.Abs(logValue-logarithm.Apply(predicted)), memory)
	if t < 0 {
		logValue = logarithm.Apply(0)
	}
	e.logValue.Add(logValue, memory)
}

// computeLogJacobian returns the mean log of a transform's slope at the rows.
func (e *transformEvidence) computeLogJacobian(kind model.TransformKind) float64 {
	switch kind {
	case model.SquareRoot:
		return -math.Ln2 - e.logValue.Value/2
	case model.Logarithm:
		return -e.logValue.Value
	}
	return 0
}

// computeLogLikelihood returns that of Laplace errors in units of t, up to a constant, or −Inf if kind is
// no candidate for a key whose transform is current.
func (e *transformEvidence) computeLogLikelihood(kind, current model.TransformKind) float64 {
	limit := [transformCount]float64{model.Identity: math.Inf(1), model.SquareRoot: 2 * maxLogError, model.Logarithm: maxLogError}[kind]
	if kind == current {
		limit *= errorHysteresis
	}
	if e.errorSizes[model.Logarithm].Value > limit {
		return math.Inf(-1)
	}
	return e.logValue.Weight * (e.computeLogJacobian(kind) - math.Log(e.errorSizes[kind].Value+1e-300))
}

// selectTransform returns the transform that the config or the evidence calls for.
func (m *Model) selectTransform(s *state) model.Transform {
	e, kind := &s.transformEvidence, m.config.Transform
	if m.config.AutoTransform {
		kind = s.transform.Kind
		best := e.computeLogLikelihood(kind, kind) + transformMargin
		for candidate := range model.TransformKind(transformCount) {
			if likelihood := e.computeLogLikelihood(candidate, s.transform.Kind); likelihood > best && e.errorSizes[candidate].Value > 0 {
				kind, best = candidate, likelihood
			}
		}
	}
	if m.config.AutoTransform && s.resolution.isMostlyRepeated() {
		kind = model.Identity // repeated values have no density to compare
	}
	offset := e.offset()
	switch {
	case kind == model.Identity || offset < 1e-200:
		return model.Transform{}
	case kind == s.transform.Kind && offset < maxOffsetDrift*s.transform.Offset && s.transform.Offset < maxOffsetDrift*offset:
		return s.transform
	}
	return model.Transform{Kind: kind, Offset: offset}
}

// changeTransform converts the state to another transform. Levels and profiles are converted exactly,
// and the rest by the ratio of the slopes at the level. current is the baseline of the last row.
func (m *Model) changeTransform(s *state, to model.Transform, current float64) {
	from, b, a, l := s.transform, &s.baseline, &s.recent, &s.layout
	convert := func(z float64) float64 { return to.Apply(from.Invert(z)) }
	level := b.levelMeans[l.targetColumn] + b.weights[trendColumn]*(b.position-b.levelMeans[trendColumn])
	// The secant over the usual range of the values, since a tangent is wrong for all but small seasons.
	span := max(b.spread.Value, 1e-6*math.Abs(level), 1e-100)
	low := max(level-span, min(from.Apply(0), level))
	slope := (convert(level+span) - convert(low)) / (level + span - low)
	if !(slope > 1e-200 && slope < 1e200) {
		return
	}
	offsets := [MaxPeriods]float64{}
	for i := range s.profiles {
		offsets[i] = s.convertProfile(i, convert, slope)
	}
	for _, means := range [][]float64{b.levelMeans, b.filterMeans} {
		for j := l.meanColumn; j < l.hingeColumn; j++ {
			means[j] *= slope
		}
	}
	filterDistance := b.filterMeans[l.targetColumn] - b.levelMeans[l.targetColumn]
	b.levelMeans[l.targetColumn] = convert(level) + offsets[l.mainSeason] - slope*(level-b.levelMeans[l.targetColumn])
	b.filterMeans[l.targetColumn] = b.levelMeans[l.targetColumn] + slope*filterDistance
	for j := range b.weights {
		if !l.isProfileColumn(j) {
			b.weights[j] *= slope
		}
	}
	for _, value := range []*float64{&b.unit, &b.spread.Value, &b.faultMean.Value, &s.carry.lastResidual, &a.excess, &a.shift, &s.resolution.change} {
		*value *= slope
	}
	for k, mean := range a.means {
		a.means[k] = convert(current+mean) - convert(current)
	}
	for k := range a.stepMeans {
		a.stepMeans[k] *= slope
	}
	for _, n := range []*noise{&b.noise, &a.noise} {
		n.variance.Value = min(n.variance.Value*slope*slope, 1e300)
		if to.Kind != from.Kind {
			n.variance.CapWeight(l.levelRows / 2)
			n.bins = model.BinnedNoise{}
		}
	}
	if to.Kind != from.Kind {
		b.settledRows = min(b.settledRows, l.levelRows)
		b.discount(&m.config.Window, staleWeight, l.levelRows/2)
	}
	b.varianceLimit, b.previousVariance = 0, min(b.previousVariance*slope*slope, 1e300)
	b.previousLevel = convert(b.previousLevel)
	s.resolution.lastValue = convert(s.resolution.lastValue)
	s.transform = to
}

// convertProfile applies convert to the values of profile i. It returns the mean of the converted
// values minus the converted mean.
func (s *state) convertProfile(i int, convert func(float64) float64, slope float64) float64 {
	b, l, p := &s.baseline, &s.layout, &s.profiles[i]
	if p.active {
		mean := p.centre()
		for _, means := range [][]float64{b.levelMeans, b.filterMeans} {
			means[l.meanColumn+i] -= mean
			means[l.lastColumn+i] -= mean
		}
	}
	oldLevel, newLevel := p.level, convert(p.level)
	p.mapValues(func(value float64) float64 { return convert(oldLevel+value) - newLevel })
	p.level = newLevel
	if p.open.rowCount > 0 {
		p.open.valueSum = p.open.rowCount * convert(p.open.valueSum/p.open.rowCount)
	}
	p.open.prior *= slope
	p.scale.Value *= slope
	p.runMean.Value *= slope
	if !p.active {
		return 0
	}
	return p.centre()
}
