package drift

import (
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/packed"
)

// Snapshot is the stored form of a Detector. The arrays of the charts list each direction's time
// scales in turn, from the fastest. The zero value is a Detector that has seen no rows.
type Snapshot struct {
	Level          packed.Slice[float32] `cbor:"1,keyasint,omitempty"`
	MeanSquare     packed.Slice[float32] `cbor:"2,keyasint,omitempty"`
	HistoryCount   packed.Slice[float32] `cbor:"3,keyasint,omitempty"`
	PendingSquares packed.Slice[float32] `cbor:"4,keyasint,omitempty"`
	PendingCount   packed.Slice[float32] `cbor:"5,keyasint,omitempty"`

	Products packed.Slice[float32] `cbor:"6,keyasint,omitempty"`
	Squares  packed.Slice[float32] `cbor:"7,keyasint,omitempty"`

	SignalSquare  float32 `cbor:"8,keyasint,omitempty"`
	RowCount      int32   `cbor:"9,keyasint,omitempty"`
	Ratio         float32 `cbor:"10,keyasint,omitempty"`
	OpenSign      int8    `cbor:"11,keyasint,omitempty"`
	OpenDirection int8    `cbor:"12,keyasint,omitempty"`
}

const chartCount = directionCount * scaleCount

// Snapshot returns the stored form of d. It aliases d.
func (d *Detector) Snapshot() Snapshot {
	if d.rowCount == 0 {
		return Snapshot{}
	}
	s := Snapshot{
		Products: d.products[:], Squares: d.squares[:],
		SignalSquare: d.signalSquare, RowCount: d.rowCount, Ratio: d.ratio, OpenSign: d.openSign, OpenDirection: d.openDirection,
	}
	for _, array := range s.listChartArrays() {
		*array = make([]float32, chartCount)
	}
	for i := range chartCount {
		c := &d.charts[i/scaleCount][i%scaleCount]
		s.Level[i], s.MeanSquare[i], s.HistoryCount[i] = c.level, c.meanSquare, c.historyCount
		s.PendingSquares[i], s.PendingCount[i] = c.pendingSquares, c.pendingCount
	}
	return s
}

func (s *Snapshot) listChartArrays() [5]*packed.Slice[float32] {
	return [...]*packed.Slice[float32]{&s.Level, &s.MeanSquare, &s.HistoryCount, &s.PendingSquares, &s.PendingCount}
}

// Restore validates s and returns its Detector.
func (s *Snapshot) Restore() (Detector, error) {
	if s.RowCount == 0 {
		return Detector{}, nil
	}
	if s.RowCount < 0 || s.RowCount > historyRows+blockRows || s.OpenDirection < 0 || s.OpenDirection >= directionCount {
		return Detector{}, fmt.Errorf("drift test has row count %d and direction %d, which are out of range", s.RowCount, s.OpenDirection)
	}
	for _, array := range s.listChartArrays() {
		if len(*array) != chartCount {
			return Detector{}, fmt.Errorf("drift test has %d charts, expected %d", len(*array), chartCount)
		}
	}
	d := Detector{signalSquare: s.SignalSquare, rowCount: s.RowCount, ratio: s.Ratio, openSign: s.OpenSign, openDirection: s.OpenDirection}
	copy(d.products[:], s.Products)
	copy(d.squares[:], s.Squares)
	for i := range chartCount {
		d.charts[i/scaleCount][i%scaleCount] = chart{s.Level[i], s.MeanSquare[i], s.HistoryCount[i], s.PendingSquares[i], s.PendingCount[i]}
	}
	return d, nil
}
