package ewma

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMeanIsTheNormalisedWeightedSum(t *testing.T) {
	var mean Mean
	assert.Equal(t, 8.0, mean.Add(8, 2))
	mean.Add(4, 2)
	assert.InDelta(t, (8*0.25+4*0.5+2)/1.75, mean.Add(2, 2), 1e-15)
	assert.Equal(t, Snapshot{mean.Value, 1.75}, mean.Snapshot())
}

func TestMeanDecaysToZeroWithoutSubnormals(t *testing.T) {
	mean := Mean{Value: 1, Weight: 2}
	for range 1000 { // 2⁻¹⁰⁰⁰ is still a normal number
		mean.Add(0, 2)
	}
	assert.Zero(t, mean.Value)
}

func TestClampIsSymmetric(t *testing.T) {
	assert.Equal(t, []float64{-2, 1, 2}, []float64{Clamp(-3, 2), Clamp(1, 2), Clamp(3, 2)})
}

func TestMinModKeepsTheSmallerOfAgreeingSigns(t *testing.T) {
	assert.Equal(t, []float64{1, -1, 0}, []float64{MinMod(2, 1), MinMod(-1, -2), MinMod(-1, 2)})
}
