package drift

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// episode is the first and the last row of a drift.
type episode struct{ first, last int }

// listEpisodes feeds rowCount rows from generate, which returns t, its expected value and its scale.
func listEpisodes(d *Detector, rowCount int, generate func(row int) (t, expected, scale float64)) (episodes []episode) {
	for row := range rowCount {
		wasOpen := d.IsOpen()
		t, expected, scale := generate(row)
		d.Update(t, expected, scale, 1)
		switch {
		case d.IsOpen() && wasOpen:
			episodes[len(episodes)-1].last = row
		case d.IsOpen():
			episodes = append(episodes, episode{row, row})
		}
	}
	return episodes
}

// computeRamp rises from 0 at row start to 1 at start + length.
func computeRamp(row, start, length int) float64 {
	return min(max(float64(row-start)/float64(length), 0), 1)
}

func TestStationaryNoiseSeldomOpensDrift(t *testing.T) {
	for correlation, maxCount := range map[float64]int{0: 0, 0.9: 0, 0.99: 3} {
		random, noise := rand.New(rand.NewPCG(1, 1)), 0.0
		episodes := listEpisodes(&Detector{}, 200_000, func(int) (float64, float64, float64) {
			noise = correlation*noise + math.Sqrt(1-correlation*correlation)*random.NormFloat64()
			return 100 + noise, 100, 1
		})
		require.LessOrEqual(t, len(episodes), maxCount, "correlation %g", correlation)
	}
}

func TestRampOpensOneEpisodeBeforeItIsComplete(t *testing.T) {
	for name, bias := range map[string]func(expected float64) float64{
		"loss":   func(expected float64) float64 { return -0.15 * expected },
		"gain":   func(expected float64) float64 { return 0.15 * expected },
		"offset": func(float64) float64 { return 1.5 },
	} {
		for _, mean := range []float64{0, 20} {
			random := rand.New(rand.NewPCG(1, 2))
			episodes := listEpisodes(&Detector{}, 20000, func(row int) (float64, float64, float64) {
				expected := mean + 10*random.NormFloat64()
				return expected + computeRamp(row, 8000, 8000)*bias(expected) + random.NormFloat64(), expected, 1
			})
			require.Len(t, episodes, 1, "%s at mean %g", name, mean)
			require.InDelta(t, 11000, episodes[0].first, 2500, "%s at mean %g", name, mean)
			require.Equal(t, 19999, episodes[0].last, "%s at mean %g", name, mean)
		}
	}
}

func TestLimitComesFromHistory(t *testing.T) {
	countEpisodes := func(biasAmplitude float64) int {
		random := rand.New(rand.NewPCG(1, 3))
		return len(listEpisodes(&Detector{}, 30000, func(row int) (float64, float64, float64) {
			bias := biasAmplitude * math.Sin(2*math.Pi*float64(row)/2000)
			if row >= 20000 {
				bias = 0.6
			}
			return 100 + bias + random.NormFloat64(), 100, 1
		}))
	}
	require.Equal(t, 1, countEpisodes(0))
	require.Equal(t, 0, countEpisodes(2))
}

func TestRepairEndsDriftAndKeepsSensitivity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	episodes := listEpisodes(&Detector{}, 40000, func(row int) (float64, float64, float64) {
		return 100 - 3*computeRamp(row%20000, 10000, 8000) + random.NormFloat64(), 100, 1
	})
	require.Len(t, episodes, 2)
	require.InDelta(t, 20000, episodes[0].last, 1500)
	require.InDelta(t, episodes[0].first+20000, episodes[1].first, 500)
}

func TestRowsWithoutSignalDoNotEndDrift(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	episodes := listEpisodes(&Detector{}, 40000, func(row int) (float64, float64, float64) {
		if row/2000%2 == 1 {
			return 0, 0, 1 // night
		}
		return 30 - 3*computeRamp(row, 12000, 8000) + random.NormFloat64(), 30, 1
	})
	require.Len(t, episodes, 1)
	require.Equal(t, 39999, episodes[0].last)
}

func TestBaselineWeightFallsBeforeDriftOpens(t *testing.T) {
	var d Detector
	for range 10000 {
		d.Update(100, 100, 1, 1)
	}
	require.InDelta(t, 1, d.BaselineWeight(), 0)
	lastWeight := 1.0
	for !d.IsOpen() {
		lastWeight = d.BaselineWeight()
		d.Update(99, 100, 1, 1)
	}
	require.Less(t, lastWeight, 0.1)
	require.Zero(t, d.BaselineWeight())
	require.InDelta(t, -1, d.EstimateBias(100, 1), 0.05)
	d.Reset()
	require.False(t, d.IsOpen())
	require.InDelta(t, 1, d.BaselineWeight(), 0)
}

func TestRowsOfZeroWeightOpenNoDrift(t *testing.T) {
	var d Detector
	for row := range 20000 {
		if row < 10000 {
			d.Update(100, 100, 1, 1)
		} else {
			d.Update(0, 100, 1, 0)
		}
		require.False(t, d.IsOpen())
	}
}

func TestExtremeValuesLeaveStateFinite(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	values := []float64{0, 1e-100, 1, -1e100, 1e100}
	var d Detector
	for range 20000 {
		d.Update(values[random.IntN(5)], values[random.IntN(5)], math.Abs(values[random.IntN(5)]), 1)
		require.InDelta(t, 0.5, d.BaselineWeight(), 0.5)
		require.InDelta(t, 0, d.charts[gain][0].level, 100)
	}
}

func TestSnapshotRestoresDetector(t *testing.T) {
	for _, rowCount := range []int{0, 5, 12345} {
		var original Detector
		listEpisodes(&original, rowCount, func(row int) (float64, float64, float64) {
			return 100 + math.Sin(float64(row)) + 2*computeRamp(row, 8000, 2000), 100, 1
		})
		snapshot := original.Snapshot()
		restored, err := snapshot.Restore()
		require.NoError(t, err)
		require.Equal(t, original, restored)
	}
	_, err := (&Snapshot{RowCount: 1}).Restore()
	require.ErrorContains(t, err, "0 charts")
}
