package evidence

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"
)

var testDofs = []float64{1, 2, 2.5, 5, 11.9, 12, 20, 37.7, 38, 60, 250, 1e5}

func TestPValueMatchesTheIncompleteBeta(t *testing.T) {
	for _, dof := range testDofs {
		for _, z := range []float64{0.01, 0.5, 1.96, 3.4, 4.4, 6, 15, 30} {
			expected := 2 * distuv.StudentsT{Sigma: 1, Nu: dof}.Survival(z)
			assert.InEpsilon(t, expected, StudentTPValue(-z, dof), 1e-6, "z %g, dof %g", z, dof)
		}
	}
	assert.InDelta(t, 0.05, StudentTPValue(1.959963985, math.Inf(1)), 1e-9)
	assert.Zero(t, StudentTPValue(math.Inf(1), 20))
}

func TestQuantileInvertsPValue(t *testing.T) {
	for _, tail := range []float64{0.9, 0.5, 0.05, 1e-3, 1e-9} {
		q := NewStudentTQuantile(tail)
		for _, dof := range append(testDofs, math.Inf(1)) {
			assert.InEpsilon(t, tail, StudentTPValue(q.At(dof), dof), 1e-5, "tail %g, dof %g", tail, dof)
		}
	}
}
