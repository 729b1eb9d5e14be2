package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMeasureAccuracy(t *testing.T) {
	// The history's seasonal naive error is 2, and that of the naive forecast 3, 6, 3 sums to 10.
	tasks := []task{buildM4Task(series{values: []float64{1, 4, 3, 6, 6, 8, 8}}, 3, 2)}
	a := measureAccuracy(tasks, []forecast{{Prediction: []float64{4, 8, 12}, Lower: []float64{0, 0, 9}, Upper: []float64{9, 9, 15}}})
	assert.InDelta(t, (40+0+40)/3.0, a.sMAPE, 1e-9)
	assert.InDelta(t, 1, a.mase, 1e-9)
	assert.InDelta(t, 0.6, a.meanRatio, 1e-9)
	assert.InDelta(t, 2/3.0, a.coverage, 1e-9)
	assert.InDeltaSlice(t, []float64{1, 1, 0}, a.thirdCoverages[:], 1e-9)
}

func TestPublicDataAccuracy(t *testing.T) {
	const root = "../../../shared/data"
	if _, err := os.Stat(root); err != nil {
		t.Skip("the public data is absent")
	}
	sets, err := loadDataSets(root)
	require.NoError(t, err)
	var results []accuracy
	for _, set := range sets {
		forecasts, err := runProduct(set.tasks)
		require.NoError(t, err)
		results = append(results, measureAccuracy(set.tasks, forecasts))
		assert.InDelta(t, 0.95, results[len(results)-1].coverage, 0.03, set.name)
	}
	hourly, monthly, demand := results[0], results[1], results[2]
	assert.LessOrEqual(t, hourly.sMAPE, 8.9)
	assert.LessOrEqual(t, hourly.mase, 0.78)
	assert.LessOrEqual(t, monthly.mase, 0.97)
	assert.LessOrEqual(t, demand.meanRatio, 0.82)
	assert.LessOrEqual(t, demand.maxRatio, 1.15)
}
