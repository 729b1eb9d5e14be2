package regression

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

const (
	// repeatBin is the bin of a position that does not change, such as irradiance at night.
	repeatBin = model.BinCount - 1
	// After binnerWarmupRowCount rows, a position is clipped at binnerClipLimit mean deviations.
	binnerWarmupRowCount = 16
	binnerClipLimit      = 12
)

// inputBinner assigns rows to noise bins by one position of any scale: the input or, with several,
// the prediction.
type inputBinner struct {
	centre, deviation ewma.Mean // the mean, and the mean absolute deviation
	last              float64
	repeatCount       int
}

func (b *inputBinner) findBin(position float64) int {
	if position == b.last && b.repeatCount >= 2 {
		return repeatBin
	}
	// Two mean deviations each way cover a uniform range, and nine tenths of a Gaussian.
	if index := repeatBin * (0.5 + (position-b.centre.Value)/b.deviation.Value/4); index > 0 {
		return int(ewma.Clamp(index, repeatBin-1))
	}
	return 0
}

func (b *inputBinner) learn(position float64) {
	b.repeatCount++
	if position != b.last {
		b.last, b.repeatCount = position, 0
	}
	offset := position - b.centre.Value
	if b.centre.Weight > binnerWarmupRowCount && b.deviation.Value > 0 {
		offset = ewma.Clamp(offset, binnerClipLimit*b.deviation.Value)
	}
	if b.centre.Weight > 0 {
		b.deviation.Add(math.Abs(offset), model.NoiseMemory)
	}
	b.centre.Add(b.centre.Value+offset, model.NoiseMemory)
}
