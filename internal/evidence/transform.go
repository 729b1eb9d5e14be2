package evidence

// BasisTransform converts a factor's Chebyshev columns to powers. The columns are grouped by order,
// and a position within the group belongs to the same input in every order.
type BasisTransform struct {
	columnsPerOrder, degree int
	// For each position, row j holds the coefficients of its jth power on T₀ … T_degree.
	coefficients []float64
}

// Reset sizes the transform. SetPowers or SetIdentity must then be called for each position.
func (c *BasisTransform) Reset(columnsPerOrder, degree int) {
	c.columnsPerOrder, c.degree = columnsPerOrder, degree
	c.coefficients = resize(&c.coefficients, columnsPerOrder*(degree+1)*(degree+1))
	clear(c.coefficients)
}

func (c *BasisTransform) powerCoefficients(position, j int) []float64 {
	n := c.degree + 1
	return c.coefficients[(position*n+j)*n:][:j+1]
}

// SetPowers makes a position's columns the powers of offset + scale·u.
func (c *BasisTransform) SetPowers(position int, offset, scale float64) {
	c.powerCoefficients(position, 0)[0] = 1
	for j := 1; j <= c.degree; j++ {
		next := c.powerCoefficients(position, j)
		for n, v := range c.powerCoefficients(position, j-1) {
			// u·Tₙ = (Tₙ₊₁ + T|ₙ₋₁|)/2
			next[n] += offset * v
			next[n+1] += scale * v / 2
			next[max(n-1, 1-n)] += scale * v / 2
		}
	}
}

// SetIdentity leaves a position's columns unchanged.
func (c *BasisTransform) SetIdentity(position int) {
	for j := range c.degree + 1 {
		c.powerCoefficients(position, j)[j] = 1
	}
}

// apply converts the factor's columns in place. A power needs only the lower degrees of its own
// input, so the factor stays triangular.
func (c *BasisTransform) apply(f *Factor) {
	stride := c.columnsPerOrder
	for i := range f.Width - 1 {
		r := f.row(i)
		d, leading := r[0], 1.0
		r[0] = 1
		if i > 0 {
			own := c.powerCoefficients((i-1)%stride, (i-1)/stride+1)
			leading = own[len(own)-1]
		}
		inverse := 1 / leading
		position, j := stride-1, c.degree
		for index := len(r) - 2; index > 0; index-- {
			power, sum := c.powerCoefficients(position, j), 0.0
			for n, from := j, index; n > 0 && from >= 0; n, from = n-1, from-stride {
				sum += power[n] * r[from]
			}
			if i == 0 {
				sum += power[0]
			}
			r[index] = sum * inverse
			position--
			if position < 0 {
				position, j = stride-1, j-1
			}
		}
		r[0] = d * leading * leading
		r[len(r)-1] *= inverse
	}
}

// ToPowers rewrites weights on the intercept and the Chebyshev columns as weights on the
// transform's powers. There may be fewer degrees than the transform has.
func (c *BasisTransform) ToPowers(weights []float64) {
	for column := len(weights) - 1; column > 0; column-- {
		j := (column-1)/c.columnsPerOrder + 1
		power := c.powerCoefficients((column-1)%c.columnsPerOrder, j)
		weights[column] /= power[j]
		for n := 1; n < j; n++ {
			weights[column-(j-n)*c.columnsPerOrder] -= weights[column] * power[n]
		}
		weights[0] -= weights[column] * power[0]
	}
}
