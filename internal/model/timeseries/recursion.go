package timeseries

// vector holds the EWMAs and then the level, relative to the level at the start of a forecast.
type vector [meanCount + 1]float64

// recursion is the linear system that forecasts the baseline's residual.
type recursion struct {
	weights vector // sum to 1
	rates   vector // of the EWMAs
}

func (r *recursion) predict(v *vector) float64 {
	sum := 0.0
	for k := range v {
		sum += r.weights[k] * v[k]
	}
	return sum
}

func (r *recursion) observe(v *vector, value float64) {
	for k := range v {
		v[k] += r.rates[k] * (value - v[k])
	}
}

// powerCache holds the transition matrix of the last recursion to the powers 1, 2, 4 and so on, which
// the steps of one forecast share.
type powerCache struct {
	recursion recursion
	powers    []matrix
}

// skip advances v by stepCount rows that equal their predictions, in time logarithmic in stepCount.
func (c *powerCache) skip(r *recursion, v *vector, stepCount int) {
	const maxDirectSteps = 8
	if stepCount <= maxDirectSteps {
		for range stepCount {
			r.observe(v, r.predict(v))
		}
		return
	}
	if c.recursion != *r || len(c.powers) == 0 {
		c.recursion, c.powers = *r, append(c.powers[:0], r.buildTransition())
	}
	for bit := 0; stepCount>>bit > 0; bit++ {
		if bit == len(c.powers) {
			c.powers = append(c.powers, c.powers[bit-1].square())
		}
		if stepCount>>bit&1 == 1 {
			*v = c.powers[bit].apply(v)
		}
	}
}

func (r *recursion) buildTransition() (transition matrix) {
	for i := range transition {
		for j := range transition[i] {
			transition[i][j] = r.rates[i] * r.weights[j]
		}
		transition[i][i] += 1 - r.rates[i]
	}
	return transition
}

type matrix [len(vector{})]vector

func (m *matrix) apply(v *vector) (product vector) {
	for i := range m {
		for j := range v {
			product[i] += m[i][j] * v[j]
		}
	}
	return product
}

func (m *matrix) square() (product matrix) {
	for i := range m {
		for k := range m {
			factor := m[i][k]
			for j := range m {
				product[i][j] += factor * m[k][j]
			}
		}
	}
	return product
}
