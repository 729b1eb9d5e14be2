package synthetic

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// noiseKind makes a sampler for means that are near level and positive.
type noiseKind struct {
	name string
	make func(r random, level float64) func(mean float64) float64
}

func (r random) drawPoisson(mean float64) float64 {
	if mean <= 0 {
		return 0
	}
	return distuv.Poisson{Lambda: mean, Src: r}.Rand()
}

var gaussianNoise = noiseKind{"gaussian", func(r random, level float64) func(float64) float64 {
	deviation := level * r.drawLogUniform(0.002, 0.08)
	return func(mean float64) float64 { return mean + deviation*r.NormFloat64() }
}}

var proportionalNoise = noiseKind{"proportional", func(r random, _ float64) func(float64) float64 {
	deviation := r.drawLogUniform(0.01, 0.1)
	return func(mean float64) float64 { return mean * (1 + deviation*r.NormFloat64()) }
}}

var studentNoise = noiseKind{"student", func(r random, level float64) func(float64) float64 {
	noise := distuv.StudentsT{Sigma: level * r.drawLogUniform(0.005, 0.05), Nu: r.drawUniform(2.5, 5), Src: r}
	return func(mean float64) float64 { return mean + noise.Rand() }
}}

var roundedNoise = noiseKind{"rounded", func(r random, level float64) func(float64) float64 {
	step := level * r.drawLogUniform(0.005, 0.05)
	deviation := step * r.drawLogUniform(0.15, 2)
	return func(mean float64) float64 { return step * math.Round((mean+deviation*r.NormFloat64())/step) }
}}

var countNoise = noiseKind{"counts", func(r random, level float64) func(float64) float64 {
	rate, dispersion := r.drawLogUniform(2, 2000)/level, r.drawUniform(0, 0.08)
	return func(mean float64) float64 { return r.drawPoisson(rate * mean * (1 + dispersion*r.NormFloat64())) }
}}

// lightNoises leave a season or a curve visible.
var lightNoises = []noiseKind{gaussianNoise, gaussianNoise, proportionalNoise, proportionalNoise, countNoise, roundedNoise, studentNoise}

// irregularNoises are skewed, heavy-tailed or mostly constant.
var irregularNoises = []noiseKind{
	{"sparse", func(r random, level float64) func(float64) float64 {
		rate := r.drawLogUniform(0.01, 1) / level
		return func(mean float64) float64 { return r.drawPoisson(rate * mean) }
	}},
	{"small counts", func(r random, level float64) func(float64) float64 {
		rate := r.drawLogUniform(0.03, 6) / level
		return func(mean float64) float64 { return r.drawPoisson(rate * mean) }
	}},
	{"clipped", func(r random, level float64) func(float64) float64 {
		deviation := level * r.drawLogUniform(0.005, 0.05)
		limit := level - deviation*r.drawUniform(0, 1.8)
		return func(mean float64) float64 { return min(mean+deviation*r.NormFloat64(), limit) }
	}},
	{"lognormal", func(r random, _ float64) func(float64) float64 {
		deviation := r.drawUniform(0.3, 1.2)
		return func(mean float64) float64 { return mean * math.Exp(deviation*r.NormFloat64()) }
	}},
	{"pareto", func(r random, _ float64) func(float64) float64 {
		exponent := r.drawUniform(1.3, 3)
		return func(mean float64) float64 { return mean * math.Exp(r.ExpFloat64()/exponent) }
	}},
	{"zero-inflated", func(r random, _ float64) func(float64) float64 {
		probability, deviation := r.drawLogUniform(0.005, 0.2), r.drawUniform(0.2, 0.8)
		return func(mean float64) float64 {
			if !r.drawBool(probability) {
				return 0
			}
			return mean * math.Exp(deviation*r.NormFloat64())
		}
	}},
	{"success rate", func(r random, _ float64) func(float64) float64 {
		rate, spread := r.drawLogUniform(0.02, 1), r.drawLogUniform(2, 15)
		return func(float64) float64 { return 100 - r.drawPoisson(rate)/r.drawUniform(1, spread) }
	}},
	studentNoise,
}

// makeRatioSampler draws the fraction of failures among a number of requests that follows the mean.
func makeRatioSampler(r random, level float64) func(float64) float64 {
	rate, probability := r.drawLogUniform(20, 500)/level, r.drawLogUniform(0.005, 0.05)
	return func(mean float64) float64 {
		requestCount := max(r.drawPoisson(rate*mean), 1)
		return min(r.drawPoisson(probability*requestCount)/requestCount, 1)
	}
}
