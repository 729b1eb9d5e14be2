package synthetic

import "math"

// curveKind sets the inputs, the means and the noise of a regression.
type curveKind struct {
	name  string
	apply func(r random, p *process)
}

var curveKinds = []curveKind{
	{"smooth", applySmoothCurve},
	{"smooth", applySmoothCurve},
	{"unrelated", func(r random, p *process) {
		p.setCurve(func(int) []float64 { return []float64{r.Float64()} }, func([]float64) float64 { return level })
		p.setNoise(r, irregularNoises...)
	}},
	{"unrelated", func(r random, p *process) {
		p.setCurve(func(int) []float64 { return []float64{r.Float64()} }, func([]float64) float64 { return level })
		p.setNoise(r, irregularNoises...)
	}},
	{"turbine", applyTurbine},
	{"turbine", applyTurbine},
	{"solar", applySolarArray},
	{"solar", applySolarArray},
	{"linear", applyLinear},
}

func generateRegression(r random, index int) *process {
	kind, rowCount := curveKinds[index%len(curveKinds)], r.drawCount(3000, 6000)
	p := &process{name: "regression " + kind.name, interval: 600, warmupRowCount: 20}
	p.inputs, p.means = make([][]float64, rowCount), make([]float64, rowCount)
	kind.apply(r, p)
	return p
}

func (p *process) setCurve(drawInputs func(index int) []float64, computeMean func(inputs []float64) float64) {
	for i := range p.means {
		p.inputs[i] = drawInputs(i)
		p.means[i] = computeMean(p.inputs[i])
	}
}

func applySmoothCurve(r random, p *process) {
	frequency, phase, limit := r.drawUniform(1, 8), r.drawUniform(0, 2*math.Pi), drawItem(r, 1, 1, 1, 0.5)
	p.setCurve(
		func(int) []float64 { return []float64{r.Float64()} },
		func(x []float64) float64 { return level * (1 + 0.6*min(math.Sin(frequency*x[0]+phase), limit)) })
	p.setNoise(r, lightNoises...)
	if r.drawBool(0.1) {
		p.name += " noiseless"
		p.sample = func(mean float64) float64 { return mean }
	}
}

func applyLinear(r random, p *process) {
	inputCount, skewed := r.drawCount(2, 8), r.drawBool(0.5)
	p.means, p.inputs = p.means[:3000], p.inputs[:3000]
	p.setCurve(func(int) []float64 {
		x := make([]float64, inputCount)
		for i := range x {
			x[i] = r.NormFloat64()
			if skewed {
				x[i] = math.Exp(x[i])
			}
		}
		return x
	}, func(x []float64) float64 {
		mean := level
		for _, input := range x {
			mean += 10 * input
		}
		return mean
	})
	p.setNoise(r, gaussianNoise)
}

// applyTurbine is a power curve under slowly changing wind. Air density, which is no input, moves it.
func applyTurbine(r random, p *process) {
	var east, north, density float64
	p.setCurve(func(int) []float64 {
		east, north = 0.99*east+0.7*r.NormFloat64(), 0.99*north+0.7*r.NormFloat64()
		return []float64{math.Hypot(east, north)}
	}, func(x []float64) float64 {
		density = 0.995*density + 0.005*r.NormFloat64()
		return level * max(1.03/(1+math.Exp((8.5-x[0]*(1+density/2))/1.5))-0.03, 0)
	})
	noise := r.drawUniform(0.1, 0.3)
	p.sample = func(mean float64) float64 {
		deviation := noise * (0.2 + math.Sqrt(mean*(1.05-mean/level)))
		return mean + deviation*r.NormFloat64()*math.Exp(0.25*r.NormFloat64())
	}
	p.relativeLevelNoise, p.warmupRowCount = 0.06, 1000
}

// applySolarArray is exactly 0 at night, and its inverter may clip.
func applySolarArray(r random, p *process) {
	p.interval = drawItem(r, 60, 300, 600, 900.0)
	var cloud float64
	p.setCurve(func(index int) []float64 {
		cloud = 0.97*cloud + 0.08*r.NormFloat64()
		elevation := max(-math.Cos(2*math.Pi*float64(index)*p.interval/day), 0)
		return []float64{1000 * elevation * (1 - min(math.Abs(cloud), 0.8))}
	}, func(x []float64) float64 { return level * x[0] / 1000 })
	noise, limit := r.drawUniform(0.015, 0.05), level*drawItem(r, 0.7, 2)
	p.sample = func(mean float64) float64 { return min(mean*(1+noise*r.NormFloat64()), limit) }
	p.warmupRowCount = p.countRows(1.5 * day)
}
