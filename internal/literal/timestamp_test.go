package literal

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimestamps(t *testing.T) {
	expected := time.Date(2024, 3, 5, 6, 7, 8, 250_000_000, time.UTC).UnixNano()
	for _, text := range []string{
		"2024-03-05T06:07:08.25Z", "2024-03-05 06:07:08.250", "2024-03-04 23:07:08.25-07:00", "2024-03-05t06:07:08.25z",
		"2024-03-05T07:07:08.25+0100", "2024-03-05 07:07:08.25+01",
		"1709618828.25", "1709618828250", "1709618828250000", "1709618828250000000", "1.70961882825e12",
	} {
		actual, ok := ParseTimestamp(text, time.UTC)
		assert.True(t, ok, text)
		assert.Equal(t, expected, actual, text)
	}
	actual, _ := ParseTimestamp("2024-03-05 07:07:08.25", time.FixedZone("", 3600))
	assert.Equal(t, expected, actual)
	for _, text := range []string{"", "soon", "NaN", "1e30", "2024-13-01", "9999-01-01T00:00:00Z", "05/03/2024", "99999999999"} {
		_, ok := ParseTimestamp(text, time.UTC)
		assert.False(t, ok, text)
	}
}

func FuzzTimestamp(f *testing.F) {
	f.Add("2024-03-05T06:07:08.25+01:00")
	f.Add("-1709618828.25")
	f.Fuzz(func(t *testing.T, text string) {
		actual, ok := ParseTimestamp(text, time.UTC)
		if expected, err := time.Parse(time.RFC3339, text); err == nil && expected.Year() > 1678 && expected.Year() < 2261 {
			require.True(t, ok)
			require.Equal(t, expected.UnixNano(), actual)
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil && ok {
			require.InDelta(t, number*float64(epochUnit(math.Abs(number))), float64(actual), 4096)
		}
	})
}

func TestLooksLikeEpochInEveryUnit(t *testing.T) {
	for _, unit := range []float64{1, 1e3, 1e6, 1e9} {
		assert.True(t, LooksLikeEpoch(1.7e9*unit), unit)
		assert.False(t, LooksLikeEpoch(6e8*unit), unit)
		assert.False(t, LooksLikeEpoch(5e9*unit), unit)
	}
}
