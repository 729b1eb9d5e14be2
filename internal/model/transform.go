package model

import "math"

// TransformKind is a family of increasing functions of t.
type TransformKind uint8

// The transforms.
const (
	Identity TransformKind = iota
	SquareRoot
	Logarithm
)

// Transform maps t to the units in which a model's noise is symmetric. The zero value is the identity.
// Below t = 0 the others continue along their tangent, so each is increasing and defined for every t.
type Transform struct {
	Kind   TransformKind
	Offset float64 // added to t first; positive unless Kind is Identity
}

// Apply returns the transform of t.
func (g Transform) Apply(t float64) float64 {
	switch {
	case g.Kind == Identity:
		return t
	case t < 0:
		return g.Apply(0) + t*g.Slope(0)
	case g.Kind == SquareRoot:
		return math.Sqrt(t + g.Offset)
	}
	return math.Log(t + g.Offset)
}

// Slope returns the derivative of Apply at t.
func (g Transform) Slope(t float64) float64 {
	switch g.Kind {
	case SquareRoot:
		return 0.5 / math.Sqrt(max(t, 0)+g.Offset)
	case Logarithm:
		return 1 / (max(t, 0) + g.Offset)
	}
	return 1
}

// maxInverse keeps the square of an inverse finite.
const maxInverse = 1e150

// Invert returns the t whose transform is z.
func (g Transform) Invert(z float64) float64 {
	if g.Kind == Identity {
		return z
	}
	shifted := z * math.Abs(z)
	if g.Kind == Logarithm {
		shifted = math.Exp(z)
	}
	if shifted < g.Offset {
		return max((z-g.Apply(0))/g.Slope(0), -maxInverse)
	}
	return min(shifted-g.Offset, maxInverse)
}
