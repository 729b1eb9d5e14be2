package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

const (
	// maxHingeColumns bounds the nonlinear terms of all inputs together.
	maxHingeColumns = 32
	maxHinges       = 5
	// inputMemory is the number of rows that position the knots. They must move slowly, because the
	// regression's earlier rows were computed with earlier knots.
	inputMemory = 20000
	// maxInputZ is the number of deviations beyond which an input is clipped for those statistics.
	maxInputZ = 10
	// maxColumnSize keeps the squares of a factor's columns finite and meaningful.
	maxColumnSize = 1e12
)

// input normalises one input. Its effect is piecewise linear, with knots around its mean.
type input struct {
	origin, unit    float64   // of the linear column; unit is 0 until the input has varied
	mean, deviation ewma.Mean // of the linear column
}

func countHinges(inputCount int) int {
	return min(maxHingeColumns/max(inputCount, 1), maxHinges)
}

func (in *input) normalise(x float64) float64 {
	if in.unit == 0 {
		return 0
	}
	return ewma.Clamp((x-in.origin)/in.unit, maxColumnSize)
}

// knot returns knot k of count. They span 1.6 mean absolute deviations on each side of the mean.
func (in *input) knot(k, count int) float64 {
	return in.mean.Value + in.deviation.Value*4*((float64(k)+0.5)/float64(count)-0.5)
}

func (in *input) learn(x float64) {
	if in.unit == 0 {
		in.unit = math.Abs(x - in.origin)
	}
	deviation := in.normalise(x) - in.mean.Value
	deviation = ewma.Clamp(deviation, maxInputZ*max(in.deviation.Value, 1))
	in.mean.Add(in.mean.Value+deviation, inputMemory)
	in.deviation.Add(math.Abs(deviation), inputMemory)
}

// readInputs fills the columns of the inputs.
func (m *Model) readInputs(s *state, x []float64) {
	l, columns := &s.layout, m.row.columns
	hingeCount := countHinges(l.inputCount)
	for i := range s.inputs {
		in := &s.inputs[i]
		u := in.normalise(x[i])
		columns[inputColumn+i] = u
		for k := range hingeCount {
			columns[l.hingeColumn+i*hingeCount+k] = math.Abs(u - in.knot(k, hingeCount))
		}
	}
}

// computeInputEffect returns the part of the baseline that input i gives to columns.
func (s *state) computeInputEffect(i int, columns []float64) float64 {
	weights, hingeCount := s.baseline.weights, countHinges(s.layout.inputCount)
	first := s.layout.hingeColumn + i*hingeCount
	return weights[inputColumn+i]*columns[inputColumn+i] + dot(weights[first:first+hingeCount], columns[first:])
}

func dot(weights, columns []float64) float64 {
	sum := 0.0
	columns = columns[:len(weights)]
	for j, weight := range weights {
		sum += weight * columns[j]
	}
	return sum
}

// computeInputDeviation returns how far input i moves the current row's baseline from its recent mean.
func (m *Model) computeInputDeviation(s *state, i int) float64 {
	return s.computeInputEffect(i, m.row.columns) - s.computeInputEffect(i, s.baseline.levelMeans)
}

func (m *Model) sumInputEffects(s *state) float64 {
	sum := 0.0
	for i := range s.inputs {
		sum += m.computeInputDeviation(s, i)
	}
	return sum
}
