package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

const (
	// bandCount is the number of ranges of horizons whose error is measured. Band k has the horizons
	// above bandFactor^k rows, up to bandFactor times that.
	bandCount  = 6
	bandFactor = 4
	// bandMemory is the number of forecasts that a band averages at least.
	bandMemory = 32
	// bandPriorWeight is the number of forecasts that the growth of the previous bands counts for.
	bandPriorWeight = 2
)

// band measures the error of a forecast that is restarted whenever its horizon leaves the band.
type band struct {
	// difference is the autoregression's state minus what the forecast expected. The recursion is linear,
	// so the one-step errors alone drive it.
	difference vector
	age        int
	square     ewma.Mean // of the error, in units of the one-step noise
}

// horizonErrors measures how the variance of a forecast grows with its horizon.
type horizonErrors [bandCount]band

// learn adds a one-step error, in units of its scale. A band's memory is from memory to maxMemory rows.
func (h *horizonErrors) learn(r *recursion, innovation, memory, maxMemory float64) {
	start := 1
	for k := range h {
		b := &h[k]
		forecastError := ewma.Clamp(r.predict(&b.difference)+innovation, 1e6)
		r.observe(&b.difference, forecastError)
		b.age++
		if b.age > start {
			b.square.Add(forecastError*forecastError, min(max(memory, float64(bandMemory*start)), maxMemory))
		}
		start *= bandFactor
		if b.age >= start {
			b.difference, b.age = vector{}, 0
		}
	}
}

// computeVarianceRatio returns the variance of a forecast steps rows ahead over that of one row ahead.
// It interpolates a power law between the bands. A band with few forecasts continues the previous growth.
func (h *horizonErrors) computeVarianceRatio(steps float64) float64 {
	horizon, ratio, exponent := 1.0, 1.0, 0.5
	start := 1.0
	for k := range h {
		b := &h[k]
		centre := (start*(1+bandFactor) + 1) / 2
		expected := ratio * math.Pow(centre/horizon, exponent)
		forecastCount := b.square.Weight / (start * (bandFactor - 1))
		measured := (bandPriorWeight*expected + forecastCount*b.square.Value) / (bandPriorWeight + forecastCount)
		measured = max(measured, ratio)
		exponent = math.Log(measured/ratio) / math.Log(centre/horizon)
		if steps <= centre {
			break
		}
		horizon, ratio, exponent = centre, measured, min(exponent, 1)
		start *= bandFactor
	}
	return ratio * math.Pow(steps/horizon, exponent)
}
