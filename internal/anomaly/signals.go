package anomaly

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

// The signals. Each is a magnitude on the row's side of the expected value. It never decreases
// with the row's distance from that value.
const (
	innovationSignal = iota // the z-score against the one-step prediction
	baselineSignal          // the z-score against the baseline
	fastSignal              // its fast mean
	slowSignal              // its slow mean
	jumpSignal              // the change from the last row, in units of t like those below
	residualSignal          // t − expected
	localSignal             // that less its slow mean
	signalCount

	firstRawSignal = jumpSignal
)

// Input is one row and what its model predicted.
type Input struct {
	Value    float64 // t
	Expected float64 // the baseline's mean, in units of t

	// These are of the transformed t.
	Residual, Scale                 float64 // from the one-step prediction
	BaselineResidual, BaselineScale float64
	Slope                           float64 // of the transform, at Expected

	WallTime int64   // nanoseconds on the key's wall clock
	Interval float64 // the usual seconds between rows; 0 in a regression
}

func (in *Input) isRegression() bool { return in.Interval == 0 }

// filterState is what the signals need of the preceding rows.
type filterState struct {
	value, residual, zScore float64 // of the last row
	fastZ, slowZ            float64
	slowResidual            float64
	smoothedValue           float64
	volatility              float64
	runLength               float64 // of values equal to value
}

// measurement is one row's signals.
type measurement struct {
	signals       [signalCount]float64
	next          filterState // with this row
	side          int
	sign          float64 // 1 above and −1 below
	expected      float64
	floor         float64 // in units of t
	stepDeviation float64 // the one-step prediction's standard deviation, in units of t
	deviation     float64 // the baseline's standard deviation, in units of t
}

func (s *Scorer) measure(in *Input, m *measurement) {
	last, next := &s.filters, &m.next
	m.expected, m.floor = in.Expected, s.repeats.computeFloor(in.Expected)
	scale := max(in.Scale, m.floor*in.Slope, minMagnitude)
	baselineScale := max(in.BaselineScale, m.floor*in.Slope, minMagnitude)
	if s.repeats.isMostlyConstant() {
		// A robust scale of such values describes the repeats, not the changes.
		baselineScale = max(baselineScale, scale)
	}
	m.deviation = min(baselineScale/in.Slope, maxMagnitude)
	m.stepDeviation = min(scale/in.Slope, m.deviation)
	z, residual := ewma.Clamp(in.BaselineResidual/baselineScale, maxMagnitude), in.Value-in.Expected
	m.side, m.sign = above, 1
	if z < 0 {
		m.side, m.sign = below, -1
	}

	next.value, next.residual, next.zScore, next.runLength = in.Value, residual, z, 1
	if in.Value == last.value {
		next.runLength = last.runLength + 1
	}
	next.fastZ = updateMean(last.fastZ, last.zScore, z, 1, fastRowCount)
	next.slowZ = updateMean(last.slowZ, last.zScore, z, 1, blockRowCount)
	next.slowResidual = updateMean(last.slowResidual, last.residual, residual, m.deviation, blockRowCount)
	next.smoothedValue = last.smoothedValue + (computeMedian(last.smoothedValue, last.value, in.Value)-last.smoothedValue)/blockRowCount
	change := min(math.Abs(residual-last.residual), NormalLimit*max(last.volatility, m.deviation))
	next.volatility = ewma.FlushToZero(last.volatility + (change-last.volatility)/blockRowCount)

	sign := m.sign
	zSize, size := sign*z, max(sign*residual, 0)
	local := max(sign*(residual-last.slowResidual), 0)
	innovation := min(sign*in.Residual, sign*in.BaselineResidual+max(-sign*last.slowResidual*in.Slope, 0))
	if s.excursion.rowCount > 1 {
		// The recent rows are a fault, and a return from them is none.
		local, innovation = min(local, size), min(innovation, sign*in.BaselineResidual)
	}
	m.signals = [signalCount]float64{
		innovationSignal: limitSignal(innovation/scale, maxMagnitude),
		baselineSignal:   zSize,
		fastSignal:       limitSignal(sign*next.fastZ, zSize),
		slowSignal:       limitSignal(sign*next.slowZ, zSize),
		jumpSignal:       limitSignal(min(sign*(in.Value-last.value), sign*(residual-last.residual)), max(size, local)),
		residualSignal:   size,
		localSignal:      local,
	}
}

// limitSignal keeps a signal from 0 to limit. With the row's own distance as the limit, a return to
// the expected value has no signal.
func limitSignal(signal, limit float64) float64 {
	if signal < 0 {
		return 0
	}
	if signal > limit {
		return limit
	}
	return signal
}

// updateMean returns the next EWMA of residuals with this standard deviation. A median of three
// keeps single spikes out of it, and it restarts when a fault ends, so that neither leaves a tail.
func updateMean(mean, last, value, deviation, memory float64) float64 {
	if math.Abs(mean) > NormalLimit*deviation && value/mean < 1.0/fastRowCount {
		return 0
	}
	return ewma.FlushToZero(mean + (computeMedian(mean, last, value)-mean)/memory)
}

func computeMedian(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }
