package evidence

import (
	"fmt"
	"math"
	"math/bits"
)

// Basis is a nested family of functions of an input u that lies in about [−1, 1].
type Basis uint8

const (
	// Polynomial is the Chebyshev polynomials, which keep a factor well conditioned.
	Polynomial Basis = iota
	// Fourier is a sine and a cosine per order, with a period of 2 at order 1.
	Fourier
	// Gaussian is one radial function per order: at the middle and the ends, then narrower ones in between.
	Gaussian
)

// String returns the name that users write.
func (b Basis) String() string { return [...]string{"polynomial", "fourier", "gaussian"}[b] }

// PerOrder returns how many columns one input adds with each order.
func (b Basis) PerOrder() int {
	if b == Fourier {
		return 2
	}
	return 1
}

// Expand writes u's functions, order by order, to out[0], out[stride], and so on to its end.
func (b Basis) Expand(u float64, out []float64, stride int) {
	switch b {
	case Polynomial:
		const limit = 1e50 // far extrapolation must not overflow
		previous, current := 1.0, u
		for i := 0; i < len(out); i += stride {
			if math.Abs(current) > limit {
				current = math.Copysign(limit, current)
				previous, u = 0, 1
			}
			out[i] = current
			previous, current = current, 2*u*current-previous
		}
	case Fourier:
		sin1, cos1 := math.Sincos(math.Pi * math.Remainder(u, 2))
		sin, cos := sin1, cos1
		for i := 0; i < len(out); i += 2 * stride {
			out[i], out[i+stride] = sin, cos
			sin, cos = sin*cos1+cos*sin1, cos*cos1-sin*sin1
		}
	case Gaussian:
		for i, n := 0, 0; i < len(out); i, n = i+stride, n+1 {
			centre, width := computeGaussianShape(n)
			z := (u - centre) / width
			out[i] = math.Exp(-z * z / 2)
		}
	}
}

func computeGaussianShape(n int) (centre, width float64) {
	if n < 3 {
		return [...]float64{0, -1, 1}[n], 0.75
	}
	level := 1 << (bits.Len(uint(n-1)) - 1)
	spacing := 1 / float64(level)
	return -1 + spacing*float64(2*(n-1-level)+1), 0.75 * spacing
}

// Term returns the formula of the nth function, counted from 0, of the variable named u.
func (b Basis) Term(n int, u string) string {
	switch b {
	case Fourier:
		return fmt.Sprintf("%s(%d*pi*%s)", [...]string{"sin", "cos"}[n%2], n/2+1, u)
	case Gaussian:
		centre, width := computeGaussianShape(n)
		return fmt.Sprintf("exp(-0.5*((%s%+g)/%g)^2)", u, 0-centre, width)
	default:
		return fmt.Sprintf("%s^%d", u, n+1)
	}
}
