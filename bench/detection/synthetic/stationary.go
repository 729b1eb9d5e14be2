package synthetic

import (
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
)

var stationaryNoises = []struct {
	name   string
	sample func(r random) float64
}{
	{"Gaussian", func(r random) float64 { return level + r.NormFloat64() }},
	{"Gaussian, clipped at one deviation below its mean", func(r random) float64 { return min(level+1+r.NormFloat64(), level) }},
	{"Poisson, mean 3", func(r random) float64 { return r.drawPoisson(3) }},
	{"Poisson, mean 0.05", func(r random) float64 { return r.drawPoisson(0.05) }},
	{"Student-t, 3 degrees of freedom", func(r random) float64 { return distuv.StudentsT{Sigma: 1, Nu: 3, Src: r}.Rand() }},
	{"Log-normal, σ = 1", func(r random) float64 { return math.Exp(r.NormFloat64()) }},
	{"Pareto, exponent 1.5", func(r random) float64 { return math.Exp(r.ExpFloat64() / 1.5) }},
	{"99% zero, else log-normal", func(r random) float64 {
		if r.drawBool(0.99) {
			return 0
		}
		return math.Exp(0.5 * r.NormFloat64())
	}},
}

// GenerateNoise returns fault-free five-minute rows of each kind of stationary noise, as a time series
// and as a regression on an unrelated input.
func GenerateNoise(seed uint64, rowCount int) (pairs [][2]corpus.Series) {
	for i, noise := range stationaryNoises {
		r, series := random{rand.New(rand.NewPCG(seed, uint64(i)))}, corpus.Series{Name: noise.name, Group: noise.name}
		var inputs [][]float64
		for row := range rowCount {
			series.Times = append(series.Times, startTime.Add(time.Duration(row)*5*time.Minute).UnixNano())
			series.Values = append(series.Values, noise.sample(r))
			inputs = append(inputs, []float64{r.Float64()})
		}
		regression := series
		regression.Inputs = inputs
		pairs = append(pairs, [2]corpus.Series{series, regression})
	}
	return pairs
}
