package model

import (
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

const (
	// BinCount is the number of times of day, or ranges of x, that a key's noise is learned for.
	BinCount = 12
	// NoiseMemory is the number of rows that a BinnedNoise averages over.
	NoiseMemory = 3000
	// SignificantF is the F statistic above which an effect on the noise is used.
	SignificantF = 3

	minNoiseRatio = 0.02
)

// BinnedNoise learns how the size of a key's residuals differs between bins. On homoscedastic noise it
// finds nothing significant, and every ratio is 1. The zero value has no rows.
type BinnedNoise struct {
	bins         [BinCount]ewma.Mean // absolute residual
	size, square ewma.Mean           // over all bins
	rowWeight    float64             // of one row of a bin, against the overall size
}

// Ratio returns the size of the residuals in bin over their size in all bins.
func (n *BinnedNoise) Ratio(bin int) float64 {
	mean := &n.bins[bin]
	weight := n.rowWeight * mean.Weight
	if weight == 0 {
		return 1
	}
	return max((1+weight*mean.Value/n.size.Value)/(1+weight), minNoiseRatio)
}

// Learn adds the size of a residual, which must be positive, and returns the mean size over all bins.
func (n *BinnedNoise) Learn(bin int, size float64) float64 {
	n.bins[bin].Add(size, NoiseMemory/BinCount)
	n.square.Add(size*size, NoiseMemory)
	return n.size.Add(size, NoiseMemory)
}

// UpdateShrinkage shrinks the ratios by the F statistic of the bins, as the evidence shrinks weights
// by 1 − 1/F. Call it every few rows.
func (n *BinnedNoise) UpdateShrinkage() {
	between, rowCount, binCount := 0.0, 0.0, 0.0
	for _, bin := range n.bins {
		if bin.Weight > 0 {
			deviation := bin.Value - n.size.Value
			between += bin.Weight * deviation * deviation
			rowCount += bin.Weight
			binCount++
		}
	}
	n.rowWeight = 0
	variance := n.square.Value - n.size.Value*n.size.Value
	if binCount > 1 && rowCount > 2*binCount && variance > 1e-9 {
		within := max(variance-between/rowCount, variance/20) * rowCount / (rowCount - binCount)
		n.rowWeight = max(between/(binCount-1)/within-SignificantF, 0) * binCount / rowCount
	}
}

// NoiseSnapshot is the stored form of a BinnedNoise.
type NoiseSnapshot struct {
	Bins      []ewma.Snapshot `cbor:"1,keyasint"`
	Size      ewma.Snapshot   `cbor:"2,keyasint"`
	Square    ewma.Snapshot   `cbor:"3,keyasint"`
	RowWeight float64         `cbor:"4,keyasint"`
}

// Snapshot returns the stored form of n.
func (n *BinnedNoise) Snapshot() NoiseSnapshot {
	s := NoiseSnapshot{Bins: make([]ewma.Snapshot, BinCount), Size: n.size.Snapshot(), Square: n.square.Snapshot(), RowWeight: n.rowWeight}
	for i := range n.bins {
		s.Bins[i] = n.bins[i].Snapshot()
	}
	return s
}

// Restore validates s and returns its BinnedNoise.
func (s *NoiseSnapshot) Restore() (BinnedNoise, error) {
	if len(s.Bins) != BinCount {
		return BinnedNoise{}, fmt.Errorf("noise has %d bins, expected %d", len(s.Bins), BinCount)
	}
	n := BinnedNoise{size: s.Size.Restore(), square: s.Square.Restore(), rowWeight: s.RowWeight}
	for i, bin := range s.Bins {
		n.bins[i] = bin.Restore()
	}
	return n, nil
}
