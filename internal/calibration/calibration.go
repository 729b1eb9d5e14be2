// Package calibration makes one key's p-values and intervals hold their stated rates on non-Gaussian
// and heteroscedastic noise.
package calibration

import "github.com/connect-evidence/connect-evidence/internal/model"

// knots are the tail probabilities whose rates are tracked, in decreasing order.
var knots = [...]struct {
	tail, z      float64
	learningRate float64 // higher for a rarer event, which gives fewer updates
	// The bounds keep the knots in order, and the far tail no lighter than the model's.
	minStretch, maxStretch float64
}{
	{0.3, 1.0364, 0.004, -0.99, 0.7},
	{0.05, 1.96, 0.015, -0.9, 10},
	{0.01, 2.5758, 0.04, -0.1, 30},
	{0.001, 3.2905, 0.1, 0, 30},
}

const (
	// anchorKnot is the knot that the others are relative to, so that they move with it.
	anchorKnot = 1
	// maxResidualSize is the clipping limit of a residual, in units of the model's scale.
	maxResidualSize = 6
	// minResidualSize is the size below which a prediction was exact. Such rows, as of a constant, say
	// nothing of the noise that the key may have later.
	minResidualSize = 1e-9
	// shrinkageInterval is the number of rows between significance tests of the noise effects.
	shrinkageInterval = 16
)

// Calibration rescales a residual for heteroscedastic noise, and then applies an increasing, piecewise
// linear map. Each knot of the map moves out when a residual exceeds it and slowly in otherwise, which
// holds its exceedance rate at its tail probability for any noise (Gibbs and Candès 2021). The zero
// value is the identity.
type Calibration struct {
	noise      model.BinnedNoise
	volatility volatility
	stretch    [len(knots)]float64 // of each knot over its neighbour towards anchorKnot, minus 1
	rowCount   int64
}

// QuantileMap is a Calibration for one row.
type QuantileMap struct {
	NoiseRatio float64 // see model.BinnedNoise.Ratio
	bin        int
	edges      [len(knots)]float64 // the residual at each knot, in units of the model's scale
}

// BuildQuantileMap fills m for a row in bin.
func (c *Calibration) BuildQuantileMap(m *QuantileMap, bin int) {
	m.bin = bin
	m.NoiseRatio = c.noise.Ratio(bin)
	width := m.NoiseRatio * c.volatility.ratio() * (1 + c.stretch[anchorKnot])
	m.edges[0] = width * (1 + c.stretch[0]) * knots[0].z
	m.edges[anchorKnot] = width * knots[anchorKnot].z
	for k := anchorKnot + 1; k < len(knots); k++ {
		width *= 1 + c.stretch[k]
		m.edges[k] = width * knots[k].z
	}
}

// ToStudentT returns the Student-t value with the tail probability that a residual of this size has on this key.
func (m *QuantileMap) ToStudentT(size float64) float64 {
	var edge, z float64
	k := 0
	for ; k < len(knots)-1 && size > m.edges[k]; k++ {
		edge, z = m.edges[k], knots[k].z
	}
	return z + (size-edge)*(knots[k].z-z)/(m.edges[k]-edge)
}

// FromStudentT inverts ToStudentT.
func (m *QuantileMap) FromStudentT(t float64) float64 {
	var edge, z float64
	k := 0
	for ; k < len(knots)-1 && t > knots[k].z; k++ {
		edge, z = m.edges[k], knots[k].z
	}
	return edge + (t-z)*(m.edges[k]-edge)/(knots[k].z-z)
}

// Learn adds the size of a residual, in units of the model's scale, and the pValue that m gave it.
func (c *Calibration) Learn(m *QuantileMap, size, pValue float64) {
	if size < minResidualSize {
		return
	}
	learningRateBoost := 1 + 900/float64(c.rowCount+600) // a new key learns its tails faster
	for k := range knots {
		knot := &knots[k]
		gradient := -knot.tail
		if pValue < knot.tail {
			gradient++
		}
		stretch := c.stretch[k] + (1+c.stretch[k])*learningRateBoost*knot.learningRate*gradient
		if stretch > knot.minStretch && stretch < knot.maxStretch {
			c.stretch[k] = stretch
		}
	}
	size = min(size, maxResidualSize) + 1e-6
	meanSize := c.noise.Learn(m.bin, size)
	c.volatility.learn(min(size/(m.NoiseRatio*meanSize), 2*maxResidualSize) - 1)
	c.rowCount++
	if c.rowCount%shrinkageInterval == 0 {
		c.noise.UpdateShrinkage()
		c.volatility.updateSlope()
	}
}
