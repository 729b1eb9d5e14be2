package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

const (
	// Runs of large errors up to carryRunCount rows each have their own share. A longer run of outliers is
	// followed in full.
	carryRunCount = 5
	// largeErrorZ is the number of scales from which an error is large. One of that size has a weight
	// of 1, and none has more than maxCarryWeight.
	largeErrorZ      = 2
	maxCarryWeight   = 16
	carryPriorWeight = 8
	carryMemory      = 64 * maxCarryWeight
)

// carry learns how much of a large error stays in the next row. The autoregression cannot tell: it is
// fitted to ordinary rows, and in transformed units.
type carry struct {
	lastResidual float64 // of the baseline
	runLength    int     // consecutive large errors of one sign and kind, up to carryRunCount + 1
	isPositive   bool
	isOutlier    bool
	shares       [2][carryRunCount]ewma.Mean // of other large errors and of outliers, by runLength
}

func newCarry() carry {
	var c carry
	for k := range carryRunCount {
		c.shares[0][k] = ewma.Mean{Weight: carryPriorWeight}
		c.shares[1][k] = ewma.Mean{Value: min(float64(k)/(shiftRowCount-1), 1), Weight: carryPriorWeight}
	}
	return c
}

// currentShare returns the estimate for the present run.
func (c *carry) currentShare() *ewma.Mean {
	index := min(c.runLength, carryRunCount) - 1
	if c.isOutlier {
		return &c.shares[1][index]
	}
	return &c.shares[0][index]
}

// outlierShare returns the part of a single outlier that the next row keeps.
func (c *carry) outlierShare() float64 { return clampShare(c.shares[1][0].Value) }

func clampShare(share float64) float64 { return min(max(share, 0), 1) }

// applyCarry sets the current row's mean between its value without the last errors and with them, in units of t.
func (m *Model) applyCarry(s *state) {
	c, r := &s.carry, &m.row
	r.carryDistance = 0
	if c.runLength == 0 || r.steps > 1 || c.isOutlier && c.runLength > carryRunCount && s.recent.shift != 0 {
		return
	}
	followed := r.baselineMean + c.lastResidual
	if s.recent.shift != 0 {
		followed = r.mean
	}
	r.carryStart = s.transform.Invert(r.baselineMean + r.residualMean)
	r.carryDistance = s.transform.Invert(followed) - r.carryStart
	r.mean = s.transform.Apply(r.carryStart + clampShare(c.currentShare().Value)*r.carryDistance)
}

func (m *Model) learnCarry(s *state, t, residual float64) {
	c, r := &s.carry, &m.row
	if r.carryDistance != 0 {
		// This is least squares with a bound on one row's weight.
		size := r.carryDistance * s.transform.Slope(r.carryStart) / r.scale
		weight := min(size*size/(largeErrorZ*largeErrorZ), maxCarryWeight)
		share := c.currentShare()
		share.Weight += weight * (1 - share.Weight/carryMemory)
		share.Value += (min(max((t-r.carryStart)/r.carryDistance, -1.5), 2.5) - share.Value) * weight / share.Weight
	}
	innovation := residual - r.residualMean
	isPositive, isOutlier := innovation > 0, math.Abs(innovation) > outlierZ*r.scale
	if isPositive != c.isPositive || isOutlier != c.isOutlier {
		c.runLength = 0
	}
	c.runLength = min(c.runLength+1, carryRunCount+1)
	if math.Abs(innovation) < largeErrorZ*r.scale {
		c.runLength = 0
	}
	c.lastResidual, c.isPositive, c.isOutlier = residual, isPositive, isOutlier
}
