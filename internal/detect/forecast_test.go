package detect

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestForecastEqualsSeparatePredictions(t *testing.T) {
	config := newTimeSeriesConfig()
	config.Forecast = ForecastRange{Horizon: oneDay, Step: time.Hour}
	d, state := NewDetector(config), new(State)
	rows := generateDailySine(rand.New(rand.NewPCG(1, 7)), 1000, 10*time.Minute)
	assert.Empty(t, stepAll(d, state, rows)[999].Forecast)

	before, start := encodeState(d, state), rows[999].Time
	forecast := stepAll(d, state, observations{{Time: start}})[0].Forecast
	require.Len(t, forecast, 24)
	for i, step := range forecast {
		a := stepAll(d, state, observations{{Time: start + int64(i+1)*int64(time.Hour)}})[0]
		assert.Equal(t, ForecastStep{start + int64(i+1)*int64(time.Hour), a.Prediction, a.Lower, a.Upper}, step)
		assert.InDelta(t, computeDailySine(time.Unix(0, step.Time).UTC()), step.Prediction, 2)
	}
	assert.Equal(t, before, encodeState(d, state))
}

func TestDefaultStepIsTheSamplingInterval(t *testing.T) {
	endOfJanuary := time.Date(2024, 1, 31, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		horizon           time.Duration
		intervalSeconds   float64
		expectedStepCount int
		expectedFirst     time.Time
	}{
		{oneDay, 301.7, 288, endOfJanuary.Add(5 * time.Minute)},
		{time.Minute, 1.5, 40, endOfJanuary.Add(1500 * time.Millisecond)},
		{oneDay, 1, 9600, endOfJanuary.Add(9 * time.Second)},
		{time.Hour, 86400, 1, endOfJanuary.Add(time.Hour)},
		{365 * oneDay, 30.6 * 86400, 12, time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)},
		{365 * oneDay, 91 * 86400, 4, time.Date(2024, 4, 30, 0, 0, 0, 0, time.UTC)},
	} {
		steps := listForecastSteps(endOfJanuary, ForecastRange{Horizon: c.horizon}, c.intervalSeconds)
		require.Len(t, steps, c.expectedStepCount, "%+v", c)
		assert.Equal(t, c.expectedFirst, time.Unix(0, steps[0].Time).UTC())
	}
}

func TestForecastEndsAtTheLastTimestamp(t *testing.T) {
	start := time.Date(2262, 4, 9, 0, 0, 0, 0, time.UTC)
	assert.Len(t, listForecastSteps(start, ForecastRange{Horizon: 10 * oneDay, Step: oneDay}, 0), 2)
}

func TestForecastRangeHasAStepLimit(t *testing.T) {
	assert.NoError(t, ForecastRange{Horizon: MaxForecastSteps * time.Second, Step: time.Second}.Validate())
	assert.ErrorContains(t, ForecastRange{Horizon: oneDay, Step: time.Second}.Validate(), "86400 steps")
	assert.Error(t, ForecastRange{Horizon: time.Second, Step: time.Minute}.Validate())
}

func TestInputsOfAnArrayAreNumbered(t *testing.T) {
	assert.Equal(t, "wind", nameInput([]string{"air", "wind"}, 1, 2))
	assert.Equal(t, "sensors.2", nameInput([]string{"sensors"}, 2, 3))
	assert.Equal(t, "x.2", nameInput([]string{"air", "sensors"}, 2, 3))
}
