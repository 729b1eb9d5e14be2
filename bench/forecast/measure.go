package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// forecast is the predictions from one origin, with their 95% intervals.
type forecast struct {
	Prediction []float64 `json:"prediction"`
	Lower      []float64 `json:"lower"`
	Upper      []float64 `json:"upper"`
	Seconds    float64   `json:"seconds"` // of CPU time
}

// accuracy has means over the series of a data set.
type accuracy struct {
	sMAPE, mase float64
	// The MAE over that of the better seasonal naive forecast: its geometric mean and its maximum.
	meanRatio, maxRatio float64
	coverage            float64
	thirdCoverages      [3]float64 // of each third of the horizon
	seconds             float64    // per forecast
}

// measureAccuracy takes the forecasts of every origin of every task, in order.
func measureAccuracy(tasks []task, forecasts []forecast) accuracy {
	var a accuracy
	var ratios []float64
	for _, f := range forecasts {
		a.seconds += f.Seconds / float64(len(forecasts))
	}
	for _, t := range tasks {
		weight := 1 / float64(len(tasks)*len(t.origins)*t.horizon)
		absoluteError, naiveErrors := 0.0, make([]float64, len(t.periods))
		for k, origin := range t.origins {
			f, scale := forecasts[k], computeNaiveError(t.values[:origin], t.periods[0])
			for step, value := range t.values[origin : origin+t.horizon] {
				size := math.Abs(value - f.Prediction[step])
				absoluteError += size
				a.sMAPE += weight * 200 * size / (math.Abs(value) + math.Abs(f.Prediction[step]))
				a.mase += weight * size / scale
				if f.Lower[step] <= value && value <= f.Upper[step] {
					a.coverage += weight
					a.thirdCoverages[3*step/t.horizon] += 3 * weight
				}
				for i, period := range t.periods {
					naiveErrors[i] += math.Abs(value - t.values[origin-period+step%period])
				}
			}
		}
		forecasts = forecasts[len(t.origins):]
		ratios = append(ratios, absoluteError/slices.Min(naiveErrors))
	}
	a.meanRatio, a.maxRatio = stat.GeometricMean(ratios, nil), slices.Max(ratios)
	return a
}

// computeNaiveError returns the mean absolute error of repeating the value lag rows earlier.
func computeNaiveError(values []float64, lag int) float64 {
	sum := 0.0
	for i := lag; i < len(values); i++ {
		sum += math.Abs(values[i] - values[i-lag])
	}
	return sum / float64(len(values)-lag)
}
