package timeseries

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	_ "time/tzdata" // a minimal container has no zone files

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/packed"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// ConfigSnapshot is the stored form of a Config.
type ConfigSnapshot struct {
	Window        model.PolicySnapshot `cbor:"1,keyasint"`
	Zone          string               `cbor:"2,keyasint"`
	Periods       []time.Duration      `cbor:"3,keyasint"`
	AutoPeriods   bool                 `cbor:"4,keyasint"`
	Transform     uint8                `cbor:"5,keyasint"`
	AutoTransform bool                 `cbor:"6,keyasint"`
	KeepOutliers  bool                 `cbor:"7,keyasint"`
}

// Snapshot returns the stored form of c.
func (c *Config) Snapshot() *ConfigSnapshot {
	return &ConfigSnapshot{
		Window: model.SnapshotPolicy(&c.Window), Zone: c.Zone.String(), Periods: c.Periods, AutoPeriods: c.AutoPeriods,
		Transform: uint8(c.Transform), AutoTransform: c.AutoTransform, KeepOutliers: c.KeepOutliers,
	}
}

// Restore validates s and returns its Config.
func (s *ConfigSnapshot) Restore() (Config, error) {
	policy, policyErr := s.Window.Restore()
	zone, zoneErr := time.LoadLocation(s.Zone)
	if zone == time.UTC {
		zone = nil
	}
	if len(s.Periods) > MaxPeriods || !slices.IsSorted(s.Periods) || len(s.Periods) > 0 && s.Periods[0] < MinPeriod || s.Transform >= transformCount {
		return Config{}, fmt.Errorf("periods %v or transform %d are out of range", s.Periods, s.Transform)
	}
	return Config{
		Window: policy, Zone: zone, Periods: s.Periods, AutoPeriods: s.AutoPeriods,
		Transform: model.TransformKind(s.Transform), AutoTransform: s.AutoTransform, KeepOutliers: s.KeepOutliers,
	}, errors.Join(policyErr, zoneErr)
}

type floats = packed.Slice[float64]

// Snapshot is the stored form of a key's state: its first rows, or what it has learned.
type Snapshot struct {
	FirstRows []rowSnapshot  `cbor:"1,keyasint,omitempty"`
	Started   *stateSnapshot `cbor:"2,keyasint,omitempty"`
}

type rowSnapshot struct {
	X    floats  `cbor:"1,keyasint"`
	T    float64 `cbor:"2,keyasint"`
	Time int64   `cbor:"3,keyasint"`
}

type stateSnapshot struct {
	RowCount       int64                  `cbor:"1,keyasint"`
	FitAge         float64                `cbor:"2,keyasint"`
	HoldRows       int                    `cbor:"3,keyasint"`
	LayoutInterval float64                `cbor:"4,keyasint"`
	Clock          clockSnapshot          `cbor:"5,keyasint"`
	Transform      transformSnapshot      `cbor:"6,keyasint"`
	Resolution     resolutionSnapshot     `cbor:"7,keyasint"`
	Inputs         []inputSnapshot        `cbor:"8,keyasint"`
	Profiles       []profileSnapshot      `cbor:"9,keyasint"`
	Baseline       baselineSnapshot       `cbor:"10,keyasint"`
	Autoregression autoregressionSnapshot `cbor:"11,keyasint"`
	Carry          carrySnapshot          `cbor:"12,keyasint"`
	Bands          []bandSnapshot         `cbor:"13,keyasint"`
	LastT          float64                `cbor:"14,keyasint"`
	IsConstant     bool                   `cbor:"15,keyasint"`
	Constant       float64                `cbor:"16,keyasint"`
}

// Snapshot implements model.Model.
func (m *Model) Snapshot(key model.State) any {
	k, saved := key.(*keyState), new(Snapshot)
	for _, row := range k.firstRows {
		saved.FirstRows = append(saved.FirstRows, rowSnapshot{X: row.X, T: row.T, Time: row.Time})
	}
	s := k.started
	if s == nil {
		return saved
	}
	saved.Started = &stateSnapshot{
		RowCount: s.rowCount, FitAge: s.fitAge, HoldRows: s.holdRows, LayoutInterval: s.layout.interval,
		Clock: s.clock.snapshot(), Transform: s.snapshotTransform(), Resolution: s.resolution.snapshot(),
		Inputs: snapshotEach(s.inputs, (*input).snapshot), Profiles: snapshotEach(s.profiles, (*profile).snapshot),
		Baseline: s.baseline.snapshot(), Autoregression: s.recent.snapshot(), Carry: s.carry.snapshot(),
		LastT: s.lastT, IsConstant: s.isConstant, Constant: s.constant,
		Bands: snapshotEach(s.horizons[:], (*band).snapshot),
	}
	return saved
}

func snapshotEach[T, S any](items []T, snapshot func(*T) S) []S {
	saved := make([]S, len(items))
	for i := range items {
		saved[i] = snapshot(&items[i])
	}
	return saved
}

// Restore implements model.Model.
func (m *Model) Restore(decode func(snapshot any) error) (model.State, error) {
	var saved Snapshot
	if err := decode(&saved); err != nil {
		return nil, err
	}
	k, r := new(keyState), &restorer{policy: &m.config.Window}
	r.requireRange("first row count", len(saved.FirstRows), startRowCount)
	for _, row := range saved.FirstRows {
		r.requireRange("input count", len(row.X), MaxInputs+1)
		r.requireLength("inputs", len(row.X), len(saved.FirstRows[0].X))
		k.firstRows = append(k.firstRows, model.Row{X: row.X, T: row.T, Time: row.Time})
	}
	if saved.Started != nil {
		k.started = m.restoreState(r, saved.Started)
	}
	if r.err != nil {
		return nil, r.err
	}
	return k, nil
}

func (m *Model) restoreState(r *restorer, saved *stateSnapshot) *state {
	r.requireRange("input count", len(saved.Inputs), MaxInputs+1)
	if !(saved.LayoutInterval >= 0 && saved.LayoutInterval < math.MaxInt64) {
		r.fail(fmt.Errorf("time series has a sampling interval of %g seconds", saved.LayoutInterval))
	}
	if r.err != nil {
		return nil
	}
	s := &state{
		rowCount: saved.RowCount, fitAge: saved.FitAge, holdRows: saved.HoldRows,
		lastT: saved.LastT, isConstant: saved.IsConstant, constant: saved.Constant,
		layout: newLayout(&m.config, saved.LayoutInterval, len(saved.Inputs)),
	}
	r.requireLength("profiles", len(saved.Profiles), len(s.layout.seasons))
	r.requireLength("horizon bands", len(saved.Bands), bandCount)
	if r.err != nil {
		return nil
	}
	s.clock, s.resolution, s.carry = saved.Clock.restore(r), saved.Resolution.restore(), saved.Carry.restore(r)
	s.transform, s.transformEvidence = saved.Transform.restore(r)
	s.baseline, s.recent = saved.Baseline.restore(r, &s.layout), saved.Autoregression.restore(r, &s.layout)
	s.inputs, s.profiles = snapshotEach(saved.Inputs, (*inputSnapshot).restore), make([]profile, len(saved.Profiles))
	for i := range s.profiles {
		s.profiles[i] = saved.Profiles[i].restore(r, s.layout.seasons[i])
	}
	for i := range s.horizons {
		s.horizons[i] = saved.Bands[i].restore(r)
	}
	return s
}

// MaxSnapshotBytes implements model.Model.
func (m *Model) MaxSnapshotBytes(inputCount int) int {
	const fixedBytes, inputBytes, rowOverheadBytes = 8 << 10, 256, 12
	l := newLayout(&m.config, 1e-9, inputCount) // the shortest interval has the most slots and columns
	width := l.width() + 2*mainHarmonics
	size := fixedBytes + inputCount*inputBytes + 8*width*(width+1)/2 + 64*width
	for _, season := range l.seasons {
		size += 8 * season.slotCount
	}
	if m.config.Window.Kind != window.Decay {
		size += m.config.Window.Size * (8*(width+recentWidth) + 2*rowOverheadBytes)
	}
	return size
}

// restorer validates a snapshot, and keeps the first error.
type restorer struct {
	policy *window.Policy
	err    error
}

func (r *restorer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *restorer) requireLength(name string, length, expected int) {
	if length != expected {
		r.fail(fmt.Errorf("time series has %d %s, expected %d", length, name, expected))
	}
}

func (r *restorer) requireRange(name string, value, end int) {
	if value < 0 || value >= end {
		r.fail(fmt.Errorf("time series has %s %d, expected 0 to %d", name, value, end-1))
	}
}

// copyFloats fills target, whose length saved must have.
func (r *restorer) copyFloats(name string, target []float64, saved floats) {
	r.requireLength(name, len(saved), len(target))
	copy(target, saved)
}

func (r *restorer) copyMeans(name string, target []ewma.Mean, saved []ewma.Snapshot) {
	r.requireLength(name, len(saved), len(target))
	for i := range min(len(saved), len(target)) {
		target[i] = saved[i].Restore()
	}
}
