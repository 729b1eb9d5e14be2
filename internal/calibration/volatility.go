package calibration

import (
	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	recentRowCount     = 12
	minVolatilityRatio = 0.1
)

// volatility models clustered noise. It regresses each residual's excess size, which is its size over
// the usual one minus 1, on the recent mean of the excess.
type volatility struct {
	recent                              ewma.Mean
	product, recentSquare, excessSquare ewma.Mean
	slope                               float64
}

// ratio returns the expected size of the next residual over the usual one.
func (v *volatility) ratio() float64 { return max(1+v.slope*v.recent.Value, minVolatilityRatio) }

func (v *volatility) learn(excess float64) {
	recent := v.recent.Value
	v.product.Add(excess*recent, model.NoiseMemory)
	v.recentSquare.Add(recent*recent, model.NoiseMemory)
	v.excessSquare.Add(excess*excess, model.NoiseMemory)
	v.recent.Add(excess, recentRowCount)
}

// updateSlope shrinks the least-squares slope by its squared t statistic.
func (v *volatility) updateSlope() {
	v.slope = 0
	if product := v.product.Value; product > 1e-9 {
		tSquared := v.product.Weight * product * product / (v.recentSquare.Value * v.excessSquare.Value)
		v.slope = min(product/v.recentSquare.Value, 1) * max(1-2*model.SignificantF/tSquared, 0)
	}
}
