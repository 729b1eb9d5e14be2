package reference

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/packed"
)

// Snapshot is the stored form of a Model. The arrays of the knots hold all inputs' knots in turn.
type Snapshot struct {
	Inputs []InputSnapshot `cbor:"1,keyasint,omitempty"`

	X        packed.Slice[float64] `cbor:"2,keyasint,omitempty"`
	Value    packed.Slice[float64] `cbor:"3,keyasint,omitempty"`
	Gradient packed.Slice[float64] `cbor:"4,keyasint,omitempty"`
	Noise    packed.Slice[float64] `cbor:"5,keyasint,omitempty"`
	Weight   packed.Slice[float32] `cbor:"6,keyasint,omitempty"`
	Interior packed.Slice[float32] `cbor:"7,keyasint,omitempty"`
	Gram     packed.Slice[float64] `cbor:"8,keyasint,omitempty"`

	ResidualSquares float64 `cbor:"9,keyasint,omitempty"`
	TotalWeight     float64 `cbor:"10,keyasint,omitempty"`
	LearnedWeight   float64 `cbor:"11,keyasint,omitempty"`
	PooledNoise     float64 `cbor:"12,keyasint,omitempty"`
	PooledChange    float64 `cbor:"13,keyasint,omitempty"`
	LastResidual    float64 `cbor:"14,keyasint,omitempty"`
	Smoothing       float64 `cbor:"15,keyasint,omitempty"`
	PendingChange   float64 `cbor:"16,keyasint,omitempty"`
	PendingWeight   float64 `cbor:"17,keyasint,omitempty"`
	RefitCount      int     `cbor:"18,keyasint,omitempty"`
	NoiseInput      int     `cbor:"19,keyasint,omitempty"`

	Fault         float64 `cbor:"20,keyasint,omitempty"`
	RejectedRows  float64 `cbor:"21,keyasint,omitempty"`
	Age           float64 `cbor:"22,keyasint,omitempty"`
	OwnError      float64 `cbor:"23,keyasint,omitempty"`
	FallbackError float64 `cbor:"24,keyasint,omitempty"`

	PreviousT     float64 `cbor:"25,keyasint,omitempty"`
	Resolution    float64 `cbor:"26,keyasint,omitempty"`
	Inflation     float64 `cbor:"27,keyasint,omitempty"`
	MissCount     uint8   `cbor:"28,keyasint,omitempty"`
	IsMissPending bool    `cbor:"29,keyasint,omitempty"`
}

// InputSnapshot is the stored form of one input.
type InputSnapshot struct {
	KnotCount   int     `cbor:"1,keyasint"`
	Low         float64 `cbor:"2,keyasint"`
	High        float64 `cbor:"3,keyasint"`
	Previous    float64 `cbor:"4,keyasint"`
	ChangeCount float32 `cbor:"5,keyasint"`
	Trend       float32 `cbor:"6,keyasint"`
}

// MaxSnapshotBytes bounds the encoded size of a Snapshot with inputCount inputs.
func MaxSnapshotBytes(inputCount int) int {
	knotCount := inputCount * knotLimit(inputCount)
	gram := bandMatrix{bandwidth: computeBandwidth(inputCount, knotCount)}
	return 40*knotCount + 8*gram.rowOffset(knotCount) + 50*inputCount + 300
}

// Snapshot returns the stored form of m. It aliases m.
func (m *Model) Snapshot() Snapshot {
	s := Snapshot{
		Gram: m.gram.data, ResidualSquares: m.residualSquares, TotalWeight: m.totalWeight, LearnedWeight: m.learnedWeight,
		PooledNoise: m.pooledNoise, PooledChange: m.pooledChange, LastResidual: m.lastResidual, Smoothing: m.smoothing,
		PendingChange: m.pendingChange, PendingWeight: m.pendingWeight, RefitCount: m.refitCount, NoiseInput: m.noiseInput,

		Fault: m.guard.fault, RejectedRows: m.guard.rejectedRows, Age: m.guard.age,
		OwnError: m.guard.ownError, FallbackError: m.guard.fallbackError,

		PreviousT: m.tails.previous, Resolution: m.tails.resolution, Inflation: m.tails.inflation,
		MissCount: m.tails.missCount, IsMissPending: m.tails.isPending,
	}
	for i, in := range m.inputs {
		start, end := m.knotRange(i)
		s.Inputs = append(s.Inputs, InputSnapshot{end - start, in.low, in.high, in.previous, in.changeCount, in.trend})
	}
	count := len(m.knots)
	s.X, s.Value, s.Gradient, s.Noise = make([]float64, count), make([]float64, count), make([]float64, count), make([]float64, count)
	s.Weight, s.Interior = make([]float32, count), make([]float32, count)
	for i, k := range m.knots {
		s.X[i], s.Value[i], s.Gradient[i], s.Noise[i], s.Weight[i], s.Interior[i] = k.x, k.value, k.gradient, k.noise, k.weight, k.interior
	}
	return s
}

// Restore validates s and returns its Model.
func (s *Snapshot) Restore() (Model, error) {
	if len(s.Inputs) == 0 {
		return Model{guard: guard{age: s.Age}}, nil
	}
	count := len(s.X)
	m := Model{
		inputs: make([]input, len(s.Inputs)), knots: make([]knot, count),
		gram:            bandMatrix{count, computeBandwidth(len(s.Inputs), count), slices.Clone(s.Gram)},
		residualSquares: s.ResidualSquares, totalWeight: s.TotalWeight, learnedWeight: s.LearnedWeight,
		pooledNoise: s.PooledNoise, pooledChange: s.PooledChange, lastResidual: s.LastResidual, smoothing: s.Smoothing,
		pendingChange: s.PendingChange, pendingWeight: s.PendingWeight, refitCount: s.RefitCount, noiseInput: s.NoiseInput,
		guard: guard{s.Fault, s.RejectedRows, s.Age, s.OwnError, s.FallbackError},
		tails: tails{s.PreviousT, s.Resolution, s.Inflation, s.MissCount, s.IsMissPending},
	}
	for _, length := range []int{len(s.Value), len(s.Gradient), len(s.Noise), len(s.Weight), len(s.Interior)} {
		if length != count {
			return Model{}, fmt.Errorf("reference model has an array of %d values, expected %d", length, count)
		}
	}
	for i := range m.knots {
		m.knots[i] = knot{s.X[i], s.Value[i], s.Gradient[i], s.Noise[i], s.Weight[i], s.Interior[i]}
	}
	end := 0
	for i, in := range s.Inputs {
		if in.KnotCount < 2 || in.KnotCount > count-end {
			return Model{}, fmt.Errorf("reference model has %d knots for input %d, expected 2 to %d", in.KnotCount, i, count-end)
		}
		if !isStrictlyIncreasing(s.X[end:][:in.KnotCount]) {
			return Model{}, fmt.Errorf("reference model's knots of input %d are not finite and increasing", i)
		}
		end += in.KnotCount
		m.inputs[i] = input{end, in.Low, in.High, in.Previous, in.ChangeCount, in.Trend}
	}
	if end != count || len(s.Gram) != m.gram.rowOffset(count) || s.NoiseInput < 0 || s.NoiseInput >= len(s.Inputs) {
		return Model{}, errors.New("reference model's inputs, knots and Gram matrix disagree in size")
	}
	return m, nil
}

func isStrictlyIncreasing(values []float64) bool {
	previous := -math.MaxFloat64
	for _, value := range values {
		if !(value > previous && value < math.MaxFloat64) {
			return false
		}
		previous = value
	}
	return true
}
