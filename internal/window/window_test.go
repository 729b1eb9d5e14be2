package window

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTimedRingMatchesASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ring, expected := NewRing(2, true), []int64{}
		for _, time := range rapid.SliceOfN(rapid.Int64Range(-20, 50), 0, 200).Draw(t, "times") {
			if time < 0 && len(expected) > 0 {
				ring.DropOldest()
				expected = expected[1:]
				continue
			}
			ring.Push([]float64{float64(time), -float64(time)}, float64(time), time, 64)
			index, _ := slices.BinarySearch(expected, time)
			expected = slices.Insert(expected, index, time)
		}
		values, weights, times := ring.CopyRows()
		for _, r := range []Ring{ring, NewRingFromRows(2, true, values, weights, times)} {
			require.Equal(t, len(expected), r.Len())
			for i, time := range expected {
				require.Equal(t, []float64{float64(time), -float64(time)}, r.Row(i))
				require.Equal(t, float64(time), r.Weight(i))
				require.Equal(t, time, r.Time(i))
			}
		}
	})
}

func TestExpiryAtTheWindowBoundary(t *testing.T) {
	sliding, tumbling := Policy{Duration: 10}, Policy{Kind: Tumbling, Duration: 10}
	assert.False(t, sliding.Expired(1, 10))
	assert.True(t, sliding.Expired(0, 10))
	assert.True(t, sliding.Expired(math.MinInt64, math.MaxInt64))
	assert.False(t, tumbling.Expired(10, 19))
	assert.True(t, tumbling.Expired(19, 20))
	assert.True(t, tumbling.Expired(-1, 0))
}

func TestDecayFactorHalvesPerHalfLife(t *testing.T) {
	byTime, byRow := Policy{Kind: Decay, Duration: 10}, Policy{Kind: Decay, HalfLife: 5}
	assert.Equal(t, 0.25, byTime.DecayFactor(20))
	assert.InDelta(t, 0.5, math.Pow(byRow.DecayFactor(0), 5), 1e-15)
}

func TestWatermarkRewindsAfterATimestampFarInTheFuture(t *testing.T) {
	policy := &Policy{Duration: 10}
	var watermark Watermark
	watermark.Advance(policy, 1000)
	for time := range int64(rewindRowCount - 1) {
		_, inWindow := watermark.Advance(policy, time)
		assert.False(t, inWindow)
	}
	elapsed, inWindow := watermark.Advance(policy, 20)
	assert.Negative(t, elapsed)
	assert.True(t, inWindow)
	elapsed, _ = watermark.Advance(policy, 23)
	assert.EqualValues(t, 3, elapsed)
}
