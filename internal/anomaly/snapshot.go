package anomaly

import (
	"errors"
	"fmt"
	"math"

	"github.com/connect-evidence/connect-evidence/internal/packed"
)

// Snapshot is the stored form of a Scorer.
type Snapshot struct {
	RowCount int64                 `cbor:"1,keyasint"`
	Filters  packed.Slice[float64] `cbor:"2,keyasint"`
	Signals  []SignalSnapshot      `cbor:"3,keyasint"`
	Ranges   []RangeSnapshot       `cbor:"4,keyasint"` // of the value, and of its mean
	Repeats  RepeatSnapshot        `cbor:"5,keyasint"`
	// Clock is the number of blocks, and the next one's index in the day of the scales and in that of the ranges.
	Clock      [3]int64            `cbor:"6,keyasint"`
	Excursion  ExcursionSnapshot   `cbor:"7,keyasint"`
	SlotDays   packed.Slice[int64] `cbor:"8,keyasint,omitempty"`
	SlotLevels []byte              `cbor:"9,keyasint,omitempty"`
	Seed       *Seed               `cbor:"10,keyasint,omitempty"`
}

// SignalSnapshot is the stored form of one signal's scales.
type SignalSnapshot struct {
	Magnitudes packed.Slice[float64]            `cbor:"1,keyasint"`
	Logarithms packed.Slice[float32]            `cbor:"2,keyasint"`
	Peaks      [sideCount]packed.Slice[float32] `cbor:"3,keyasint"`
}

// RangeSnapshot is the stored form of a value's extremes.
type RangeSnapshot struct {
	BlockPeaks [sideCount]float64               `cbor:"1,keyasint"`
	Peaks      [sideCount]packed.Slice[float64] `cbor:"2,keyasint"`
}

// RepeatSnapshot is the stored form of the runs of equal values.
type RepeatSnapshot struct {
	Resolution float64    `cbor:"1,keyasint"`
	RunCount   float64    `cbor:"2,keyasint"`
	MeanLength float64    `cbor:"3,keyasint"`
	Longest    [2]float64 `cbor:"4,keyasint"`
}

// ExcursionSnapshot is the stored form of the present fault.
type ExcursionSnapshot struct {
	RowCount         int64   `cbor:"1,keyasint"`
	NormalRowCount   int64   `cbor:"2,keyasint"`
	SameSideRowCount int64   `cbor:"3,keyasint"`
	RelativeResidual float64 `cbor:"4,keyasint"`
	Level            float64 `cbor:"5,keyasint"`
	ThresholdZ       float64 `cbor:"6,keyasint"`
}

// The list methods give the order in which a struct's numbers are stored. A new number goes last.

func (f *filterState) listFields() []*float64 {
	return []*float64{
		&f.value, &f.residual, &f.zScore, &f.fastZ, &f.slowZ, &f.slowResidual,
		&f.smoothedValue, &f.volatility, &f.runLength,
	}
}

func (s *signalScales) listMagnitudes() []*float64 {
	return []*float64{&s.blockSum, &s.blockPeaks[above], &s.blockPeaks[below], &s.gateLevels[above], &s.gateLevels[below]}
}

func (s *signalScales) listLogarithms() []*float32 {
	return []*float32{&s.quantiles[above], &s.quantiles[below], &s.pendingMean, &s.recentMean, &s.longMean}
}

// listFields ends with the days that the history has.
func (h *peakHistory[T]) listFields() []*T {
	fields := make([]*T, 0, peakCount+2+dayCount)
	for i := range h.statistics {
		fields = append(fields, &h.statistics[i])
	}
	fields = append(fields, &h.pending, &h.today)
	for i := range h.pastDayCount {
		fields = append(fields, &h.days[i])
	}
	return fields
}

func (h *peakHistory[T]) restore(values packed.Slice[T]) error {
	h.pastDayCount = uint8(min(max(len(values)-peakCount-2, 0), dayCount))
	return unpackFields(values, h.listFields())
}

func packFields[T float32 | float64](fields []*T) packed.Slice[T] {
	values := make(packed.Slice[T], len(fields))
	for i, field := range fields {
		values[i] = *field
	}
	return values
}

func unpackFields[T float32 | float64](values packed.Slice[T], fields []*T) error {
	if len(values) != len(fields) {
		return fmt.Errorf("scorer array has %d numbers, expected %d", len(values), len(fields))
	}
	for i, field := range fields {
		if value := float64(values[i]); math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("scorer array has %v at index %d, expected a finite number", value, i)
		}
		*field = values[i]
	}
	return nil
}

func (s *Scorer) listRanges() []*valueRange { return []*valueRange{&s.values, &s.smoothedValues} }

// Snapshot returns the stored form of s. It may alias s.
func (s *Scorer) Snapshot() *Snapshot {
	e, r := &s.excursion, &s.repeats
	snapshot := &Snapshot{
		RowCount: s.rowCount, Filters: packFields(s.filters.listFields()), Seed: s.seed,
		Repeats:   RepeatSnapshot{r.resolution, r.runCount, r.meanLength, r.longest},
		Clock:     [3]int64{s.blockCount, s.scaleDayIndex, s.rangeDayIndex},
		Excursion: ExcursionSnapshot{e.rowCount, e.normalRowCount, e.sameSideRowCount, e.relativeResidual, e.level, e.thresholdZ},
	}
	if s.rowCount == 0 {
		return snapshot
	}
	for i := range s.scales {
		scales := &s.scales[i]
		saved := SignalSnapshot{Magnitudes: packFields(scales.listMagnitudes()), Logarithms: packFields(scales.listLogarithms())}
		for side := range sideCount {
			saved.Peaks[side] = packFields(scales.peaks[side].listFields())
		}
		snapshot.Signals = append(snapshot.Signals, saved)
	}
	for _, values := range s.listRanges() {
		saved := RangeSnapshot{BlockPeaks: values.blockPeaks}
		for side := range sideCount {
			saved.Peaks[side] = packFields(values.peaks[side].listFields())
		}
		snapshot.Ranges = append(snapshot.Ranges, saved)
	}
	if s.slots != nil {
		snapshot.SlotDays, snapshot.SlotLevels = s.slots.dayNumbers[:], s.slots.levels[:]
	}
	return snapshot
}

// Restore validates snapshot and sets s to it. A snapshot with no rows needs no other field.
func (s *Scorer) Restore(snapshot *Snapshot) error {
	e, r, clock := &snapshot.Excursion, &snapshot.Repeats, snapshot.Clock
	*s = Scorer{
		rowCount: snapshot.RowCount, seed: snapshot.Seed,
		repeats:    repeatHistory{r.Resolution, r.RunCount, r.MeanLength, r.Longest},
		blockCount: clock[0], scaleDayIndex: clock[1], rangeDayIndex: clock[2],
		excursion: excursion{e.RowCount, e.NormalRowCount, e.SameSideRowCount, e.Level, e.RelativeResidual, e.ThresholdZ},
	}
	var errs []error
	if s.rowCount != 0 || len(snapshot.Filters) > 0 {
		errs = append(errs, unpackFields(snapshot.Filters, s.filters.listFields()))
	}
	if s.rowCount != 0 {
		errs = append(errs, s.restoreScales(snapshot), s.restoreSlots(snapshot))
	}
	return errors.Join(errs...)
}

func (s *Scorer) restoreScales(snapshot *Snapshot) error {
	ranges := s.listRanges()
	if len(snapshot.Signals) != signalCount || len(snapshot.Ranges) != len(ranges) {
		return fmt.Errorf("scorer has %d signals and %d ranges, expected %d and %d",
			len(snapshot.Signals), len(snapshot.Ranges), signalCount, len(ranges))
	}
	var errs []error
	for i, saved := range snapshot.Signals {
		scales := &s.scales[i]
		errs = append(errs,
			unpackFields(saved.Magnitudes, scales.listMagnitudes()), unpackFields(saved.Logarithms, scales.listLogarithms()),
			scales.peaks[above].restore(saved.Peaks[above]), scales.peaks[below].restore(saved.Peaks[below]))
	}
	for i, saved := range snapshot.Ranges {
		ranges[i].blockPeaks = saved.BlockPeaks
		errs = append(errs, ranges[i].peaks[above].restore(saved.Peaks[above]), ranges[i].peaks[below].restore(saved.Peaks[below]))
	}
	return errors.Join(errs...)
}

func (s *Scorer) restoreSlots(snapshot *Snapshot) error {
	if len(snapshot.SlotDays) == 0 {
		return nil
	}
	s.slots = new(slotHistory)
	if len(snapshot.SlotDays) != len(s.slots.dayNumbers) || len(snapshot.SlotLevels) != len(s.slots.levels) {
		return fmt.Errorf("scorer has %d days with %d slots, expected %d and %d",
			len(snapshot.SlotDays), len(snapshot.SlotLevels), len(s.slots.dayNumbers), len(s.slots.levels))
	}
	copy(s.slots.dayNumbers[:], snapshot.SlotDays)
	copy(s.slots.levels[:], snapshot.SlotLevels)
	return nil
}
