package evidence

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// StudentTPValue returns the probability that a Student-t variable exceeds |t| in size. dof may be infinite.
func StudentTPValue(t, dof float64) float64 {
	square := t * t
	if dof > 1e12 {
		return math.Erfc(math.Abs(t) / math.Sqrt2)
	}
	if dof < 12 || square > dof {
		return mathext.RegIncBeta(dof/2, 0.5, dof/(dof+square))
	}
	// Hill 1970, algorithm 395: nine digits in this range, at a tenth of the cost.
	a := dof - 0.5
	b, y := 48*a*a, a*math.Log1p(square/dof)
	z := (((((-0.4*y-3.3)*y-24)*y-85.5)/(0.8*y*y+100+b)+y+3)/b + 1) * math.Sqrt(y)
	return math.Erfc(z / math.Sqrt2)
}

// StudentTQuantile inverts StudentTPValue for one probability and any degrees of freedom.
type StudentTQuantile struct {
	tail   float64
	series [5]float64 // in 1/dof (Abramowitz and Stegun 26.7.5)
}

// NewStudentTQuantile prepares for a two-sided tail probability between 0 and 1.
func NewStudentTQuantile(tail float64) StudentTQuantile {
	z := -mathext.NormalQuantile(tail / 2)
	s := z * z
	return StudentTQuantile{tail, [5]float64{
		z,
		z * (s + 1) / 4,
		z * ((5*s+16)*s + 3) / 96,
		z * (((3*s+19)*s+17)*s - 15) / 384,
		z * ((((79*s+776)*s+1482)*s-1920)*s - 945) / 92160,
	}}
}

// At returns the t > 0 for which StudentTPValue(t, dof) is the quantile's probability.
func (q *StudentTQuantile) At(dof float64) float64 {
	g, r := &q.series, 1/dof
	t := g[0] + r*(g[1]+r*(g[2]+r*(g[3]+r*g[4])))
	if dof > 30+2*g[0]*g[0] {
		return t
	}
	// Newton's method in ln t, where the log of the tail is concave.
	upper, _ := math.Lgamma((dof + 1) / 2)
	lower, _ := math.Lgamma(dof / 2)
	for range 30 {
		density := math.Exp(upper-lower-(dof+1)/2*math.Log1p(t*t*r)) / math.Sqrt(math.Pi*dof)
		tail := StudentTPValue(t, dof)
		step := math.Log(tail/q.tail) * tail / (2 * density * t)
		t *= math.Exp(step)
		if math.Abs(step) < 1e-4 {
			break
		}
	}
	return t
}
