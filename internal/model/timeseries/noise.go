package timeseries

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// noise is the size of a residual at each time of day.
type noise struct {
	variance ewma.Mean // of the residual over its bin's ratio
	bins     model.BinnedNoise
}

// learn adds a residual, clipped to limit.
func (n *noise) learn(bin int, residual, limit, overallScale, memory float64) {
	size := min(math.Abs(residual), limit)
	relative := size / n.bins.Ratio(bin)
	n.variance.Add(min(relative*relative, 1e300), memory)
	n.bins.Learn(bin, min(size/overallScale, 2*clipZ)+1e-6)
}

// raise replaces a scale that is far below scale.
func (n *noise) raise(scale float64) {
	if variance := min(scale*scale, 1e300); variance > 4*n.variance.Value {
		n.variance = ewma.Mean{Value: variance, Weight: runMemory}
	}
}

const (
	repeatMemory = 256
	// minChangeCount is the number of changes that estimate a resolution. One outlier makes two.
	minChangeCount = 3
	// resolutionStep is the factor by which one change moves the running median.
	resolutionStep = 1.2
)

// resolution is the usual change of a series that mostly repeats its value, such as a sparse count.
// A robust scale of such a series would be 0, and every change an outlier.
type resolution struct {
	lastValue   float64
	change      float64 // the running median of the changes that are not 0
	changeCount int     // up to minChangeCount
	repeatRows  int     // consecutive
	repeatRate  ewma.Mean
}

func (r *resolution) isMostlyRepeated() bool { return r.repeatRate.Value >= 0.5 }

// size returns 0 unless most rows repeat the last.
func (r *resolution) size() float64 {
	if r.changeCount < minChangeCount || !r.isMostlyRepeated() {
		return 0
	}
	return r.change
}

func (r *resolution) learn(value float64, isLastingFault bool) {
	change := math.Abs(value - r.lastValue)
	r.lastValue = value
	r.repeatRows++
	if change != 0 {
		r.repeatRows = 0
	}
	switch {
	case change == 0:
		if !isLastingFault {
			r.repeatRate.Add(1, repeatMemory)
		}
		return
	case r.changeCount == 0 || r.changeCount < minChangeCount && change < r.change:
		r.change = change
	case change > r.change:
		r.change = min(r.change*resolutionStep, change)
	default:
		r.change = max(r.change/resolutionStep, change)
	}
	r.changeCount = min(r.changeCount+1, minChangeCount)
	r.repeatRate.Add(0, repeatMemory)
}
