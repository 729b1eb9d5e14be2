package model

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTransformValues(t *testing.T) {
	assert.InDelta(t, 3, Transform{SquareRoot, 1}.Apply(8), 1e-12)
	assert.InDelta(t, 2, Transform{Logarithm, 1}.Apply(math.E*math.E-1), 1e-12)
	assert.InDelta(t, -4, Transform{Logarithm, 1}.Apply(-4), 1e-12, "the tangent at 0")
}

func TestTransformInverseAndSlope(t *testing.T) {
	const step = 1e-6
	for _, g := range []Transform{{}, {SquareRoot, 0.5}, {Logarithm, 0.5}} {
		for _, value := range []float64{-30, -0.1, 0, 0.1, 30} {
			assert.InDelta(t, value, g.Invert(g.Apply(value)), 1e-9, g)
			assert.InDelta(t, (g.Apply(value+step)-g.Apply(value))/step, g.Slope(value), 1e-4, g)
		}
		assert.False(t, math.IsInf(g.Invert(1e200), 0), g)
	}
}
