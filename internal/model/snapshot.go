package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/packed"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// PolicySnapshot is the stored form of a window.Policy.
type PolicySnapshot struct {
	Kind     uint8   `cbor:"1,keyasint"`
	Size     int     `cbor:"2,keyasint"`
	MinSize  int     `cbor:"3,keyasint"`
	Duration int64   `cbor:"4,keyasint"`
	HalfLife float64 `cbor:"5,keyasint"`
}

// SnapshotPolicy returns the stored form of p.
func SnapshotPolicy(p *window.Policy) PolicySnapshot {
	return PolicySnapshot{Kind: uint8(p.Kind), Size: p.Size, MinSize: p.MinSize, Duration: int64(p.Duration), HalfLife: p.HalfLife}
}

// Restore validates s and returns its policy.
func (s *PolicySnapshot) Restore() (window.Policy, error) {
	if window.Kind(s.Kind) > window.Decay || s.Size < 0 || s.Size > window.MaxSize || s.Duration < 0 {
		return window.Policy{}, fmt.Errorf("window policy %+v is out of range", *s)
	}
	return window.Policy{Kind: window.Kind(s.Kind), Size: s.Size, MinSize: s.MinSize, Duration: time.Duration(s.Duration), HalfLife: s.HalfLife}, nil
}

// WindowSnapshot is the stored form of a Window. Its rows are in order, oldest first.
type WindowSnapshot struct {
	Width        int                   `cbor:"1,keyasint"`
	Values       packed.Slice[float64] `cbor:"2,keyasint"`
	Weights      packed.Slice[float32] `cbor:"3,keyasint"`
	Times        packed.Slice[int64]   `cbor:"4,keyasint"` // empty unless the policy stores times
	Watermark    int64                 `cbor:"5,keyasint"`
	Started      bool                  `cbor:"6,keyasint"`
	LateRowCount int                   `cbor:"7,keyasint"`
}

// Snapshot returns the stored form of w.
func (w *Window) Snapshot() WindowSnapshot {
	s := WindowSnapshot{
		Width: w.Rows.Width(), Watermark: w.Watermark.Now, Started: w.Watermark.Started, LateRowCount: w.Watermark.LateRowCount,
	}
	s.Values, s.Weights, s.Times = w.Rows.CopyRows()
	return s
}

// maxRowWidth is above that of any model's rows.
const maxRowWidth = 1 << 16

// Restore validates s against the policy that it was saved under, and returns its window.
func (s *WindowSnapshot) Restore(policy *window.Policy) (Window, error) {
	rowCount, timeCount := len(s.Weights), 0
	if policy.StoresTimes() {
		timeCount = rowCount
	}
	if s.Width < 0 || s.Width > maxRowWidth || rowCount > policy.Size || len(s.Values) != rowCount*s.Width || len(s.Times) != timeCount {
		return Window{}, fmt.Errorf("window of size %d and width %d has %d weights, %d values and %d times",
			policy.Size, s.Width, rowCount, len(s.Values), len(s.Times))
	}
	return Window{
		Rows:      window.NewRingFromRows(s.Width, policy.StoresTimes(), s.Values, s.Weights, s.Times),
		Watermark: window.Watermark{Now: s.Watermark, Started: s.Started, LateRowCount: s.LateRowCount},
	}, nil
}

// FactorSnapshot is the stored form of an evidence.Factor.
type FactorSnapshot struct {
	Width int                   `cbor:"1,keyasint"`
	Rows  float64               `cbor:"2,keyasint"`
	Data  packed.Slice[float64] `cbor:"3,keyasint"`
}

// SnapshotFactor returns the stored form of f, which aliases it.
func SnapshotFactor(f *evidence.Factor) FactorSnapshot {
	return FactorSnapshot{Width: f.Width, Rows: f.Rows, Data: f.Data}
}

// Restore returns the factor of s, which must have this width.
func (s *FactorSnapshot) Restore(width int) (evidence.Factor, error) {
	if s.Width != width || len(s.Data) != width*(width+1)/2 {
		return evidence.Factor{}, fmt.Errorf("factor has width %d and %d values, expected width %d", s.Width, len(s.Data), width)
	}
	return evidence.Factor{Width: width, Rows: s.Rows, Data: slices.Clone([]float64(s.Data))}, nil
}
