package synthetic

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSeedDeterminesTheCorpus(t *testing.T) {
	assert.Equal(t, Generate(1, 6), Generate(1, 6))
	assert.NotEqual(t, Generate(1, 1).Series[0].Values, Generate(2, 1).Series[0].Values)
}

func TestSeriesAreFiniteAndTheirTargetsAreLabelled(t *testing.T) {
	var regressionCount, targetCount int
	for _, s := range Generate(3, 51).Series {
		require.Len(t, s.Times, len(s.Values), s.Name)
		require.False(t, slices.ContainsFunc(s.Values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }), s.Name)
		for _, target := range s.Targets {
			require.True(t, s.IsLabelled(target.First) && s.IsLabelled(target.Last), s.Name)
			targetCount++
		}
		if s.Inputs != nil {
			regressionCount++
		}
	}
	assert.Equal(t, 17, regressionCount)
	assert.Greater(t, targetCount, 51)
}
