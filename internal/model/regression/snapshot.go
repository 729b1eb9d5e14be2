package regression

import (
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression/reference"
	"github.com/connect-evidence/connect-evidence/internal/packed"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// ConfigSnapshot is the stored form of a Config.
type ConfigSnapshot struct {
	Window       model.PolicySnapshot `cbor:"1,keyasint"`
	Basis        uint8                `cbor:"2,keyasint"`
	Period       float64              `cbor:"3,keyasint"`
	MinOrder     int                  `cbor:"4,keyasint"`
	MaxOrder     int                  `cbor:"5,keyasint"`
	Features     uint8                `cbor:"6,keyasint"`
	Alpha        float64              `cbor:"7,keyasint"`
	Beta         float64              `cbor:"8,keyasint"`
	Plugin       bool                 `cbor:"9,keyasint"`
	KeepOutliers bool                 `cbor:"10,keyasint"`
	InputBases   []InputBasisSnapshot `cbor:"11,keyasint,omitempty"`
}

// InputBasisSnapshot is the stored form of an InputBasis.
type InputBasisSnapshot struct {
	Basis  evidence.Basis `cbor:"1,keyasint"`
	Period float64        `cbor:"2,keyasint"`
}

// Snapshot returns the stored form of c.
func (c *Config) Snapshot() *ConfigSnapshot {
	s := &ConfigSnapshot{
		Window: model.SnapshotPolicy(&c.Window), Basis: uint8(c.Basis), Period: c.Period, MinOrder: c.MinOrder, MaxOrder: c.MaxOrder,
		Features: uint8(c.Settings.Features), Alpha: c.Settings.Alpha, Beta: c.Settings.Beta, Plugin: c.Settings.Plugin,
		KeepOutliers: c.KeepOutliers,
	}
	for _, basis := range c.InputBases {
		s.InputBases = append(s.InputBases, InputBasisSnapshot(basis))
	}
	return s
}

// Restore validates s and returns its Config.
func (s *ConfigSnapshot) Restore() (Config, error) {
	policy, err := s.Window.Restore()
	if err != nil {
		return Config{}, err
	}
	c := Config{
		Window: policy, Basis: evidence.Basis(s.Basis), Period: s.Period, MinOrder: s.MinOrder, MaxOrder: s.MaxOrder,
		Settings:     evidence.Settings{Features: evidence.Features(s.Features), Plugin: s.Plugin, Alpha: s.Alpha, Beta: s.Beta},
		KeepOutliers: s.KeepOutliers,
	}
	maxBasis := c.Basis
	for _, basis := range s.InputBases {
		c.InputBases, maxBasis = append(c.InputBases, InputBasis(basis)), max(maxBasis, basis.Basis)
	}
	if maxBasis > evidence.Gaussian || c.Settings.Features > evidence.ARD || c.MinOrder < 0 || c.MinOrder > c.MaxOrder || c.MaxOrder > MaxOrder {
		return Config{}, fmt.Errorf("regression config %+v is out of range", *s)
	}
	return c, nil
}

// Snapshot is the stored form of a State.
type Snapshot struct {
	Window                 model.WindowSnapshot `cbor:"1,keyasint"`
	LastTime               int64                `cbor:"2,keyasint"`
	Stats                  *StatsSnapshot       `cbor:"3,keyasint"` // nil while the key is warming
	Binner                 BinnerSnapshot       `cbor:"4,keyasint"`
	OutlierCandidates      []OutlierSnapshot    `cbor:"5,keyasint"`
	ExemptResidual         float64              `cbor:"6,keyasint"`
	ExemptRowCount         int                  `cbor:"7,keyasint"`
	DimensionMismatchCount int                  `cbor:"8,keyasint"`
	// Reference is nil before the window's first fit. A key with a fit and no Reference seeds one from its window.
	Reference *reference.Snapshot `cbor:"9,keyasint,omitempty"`
}

// StatsSnapshot is the stored form of a window's sufficient statistics.
type StatsSnapshot struct {
	Scalers       []ScalerSnapshot      `cbor:"1,keyasint"`
	Factor        model.FactorSnapshot  `cbor:"2,keyasint"`
	DiagonalPeaks packed.Slice[float64] `cbor:"3,keyasint"`
	Offset        float64               `cbor:"4,keyasint"`
	MinTarget     float64               `cbor:"5,keyasint"`
	MaxTarget     float64               `cbor:"6,keyasint"`
	RangeIsStale  bool                  `cbor:"7,keyasint"`
	RowCount      int                   `cbor:"8,keyasint"`
	RemovalCount  int                   `cbor:"9,keyasint"`
	Relevances    []RelevanceSnapshot   `cbor:"10,keyasint,omitempty"`
	RelevanceAge  int                   `cbor:"11,keyasint,omitempty"`
}

// RelevanceSnapshot is the stored form of one input's prior under ARD.
type RelevanceSnapshot struct {
	Order int     `cbor:"1,keyasint"`
	Ratio float64 `cbor:"2,keyasint"`
}

// ScalerSnapshot is the stored form of one input's scaling.
type ScalerSnapshot struct {
	Centre        float64 `cbor:"1,keyasint"`
	Scale         float64 `cbor:"2,keyasint"`
	Limit         float64 `cbor:"3,keyasint"`
	Sum           float64 `cbor:"4,keyasint"`
	SumSquares    float64 `cbor:"5,keyasint"`
	CellWidth     float64 `cbor:"6,keyasint"`
	LowCellCount  int     `cbor:"7,keyasint"`
	HighCellCount int     `cbor:"8,keyasint"`
}

// BinnerSnapshot is the stored form of the assignment of rows to noise bins.
type BinnerSnapshot struct {
	Centre      ewma.Snapshot `cbor:"1,keyasint"`
	Deviation   ewma.Snapshot `cbor:"2,keyasint"`
	Last        float64       `cbor:"3,keyasint"`
	RepeatCount int           `cbor:"4,keyasint"`
}

// OutlierSnapshot is the stored form of a down-weighted row that may yet get its weight back.
type OutlierSnapshot struct {
	Row      packed.Slice[float64] `cbor:"1,keyasint"`
	Weight   float64               `cbor:"2,keyasint"`
	ZScore   float64               `cbor:"3,keyasint"`
	Residual float64               `cbor:"4,keyasint"`
	Distance float64               `cbor:"5,keyasint"`
	Novel    bool                  `cbor:"6,keyasint"`
}

// Snapshot implements model.Model.
func (e *Engine) Snapshot(state model.State) any {
	s := state.(*State)
	snapshot := &Snapshot{
		Window: s.window.Snapshot(), LastTime: s.lastTime,
		Binner: BinnerSnapshot{
			Centre: s.binner.centre.Snapshot(), Deviation: s.binner.deviation.Snapshot(), Last: s.binner.last, RepeatCount: s.binner.repeatCount,
		},
		ExemptResidual: s.exemption.residual, ExemptRowCount: s.exemption.remainingRows, DimensionMismatchCount: s.dimensionMismatchCount,
	}
	if s.stats.isBuilt() {
		snapshot.Stats = s.stats.snapshot()
	}
	if s.reference != nil {
		snapshot.Reference = new(s.reference.Snapshot())
	}
	for _, c := range s.outlierCandidates {
		snapshot.OutlierCandidates = append(snapshot.OutlierCandidates,
			OutlierSnapshot{Row: c.row, Weight: c.weight, ZScore: c.zScore, Residual: c.residual, Distance: c.distance, Novel: c.lacksScale})
	}
	return snapshot
}

func (c *sufficientStats) snapshot() *StatsSnapshot {
	s := &StatsSnapshot{
		Factor: model.SnapshotFactor(&c.factor), DiagonalPeaks: c.diagonalPeaks, Offset: c.offset,
		MinTarget: c.minTarget, MaxTarget: c.maxTarget, RangeIsStale: c.isRangeStale, RowCount: c.rowCount, RemovalCount: c.removalCount,
		RelevanceAge: c.relevanceAge,
	}
	for _, relevance := range c.relevances {
		s.Relevances = append(s.Relevances, RelevanceSnapshot(relevance))
	}
	for _, scaler := range c.scalers {
		s.Scalers = append(s.Scalers, ScalerSnapshot{
			Centre: scaler.centre, Scale: scaler.scale, Limit: scaler.limit, Sum: scaler.sum, SumSquares: scaler.sumSquares,
			CellWidth: scaler.cellWidth, LowCellCount: scaler.lowCellCount, HighCellCount: scaler.highCellCount,
		})
	}
	return s
}

// Restore implements model.Model.
func (e *Engine) Restore(decode func(snapshot any) error) (model.State, error) {
	var snapshot Snapshot
	if err := decode(&snapshot); err != nil {
		return nil, err
	}
	rows, err := snapshot.Window.Restore(&e.Window)
	if err != nil {
		return nil, err
	}
	binner := &snapshot.Binner
	s := &State{
		window: rows, lastTime: snapshot.LastTime,
		binner:                 inputBinner{centre: binner.Centre.Restore(), deviation: binner.Deviation.Restore(), last: binner.Last, repeatCount: binner.RepeatCount},
		exemption:              outlierExemption{residual: snapshot.ExemptResidual, remainingRows: snapshot.ExemptRowCount},
		dimensionMismatchCount: snapshot.DimensionMismatchCount,
	}
	if err := e.CheckInputs(s.inputCount()); err != nil {
		return nil, fmt.Errorf("regression %w", err)
	}
	for i, c := range snapshot.OutlierCandidates {
		if i+1 >= changePointRunLength || len(c.Row) != rows.Rows.Width() {
			return nil, fmt.Errorf("outlier candidate %d with %d values does not fit rows of %d", i, len(c.Row), rows.Rows.Width())
		}
		s.outlierCandidates = append(s.outlierCandidates,
			outlierCandidate{row: c.Row, weight: c.Weight, zScore: c.ZScore, residual: c.Residual, distance: c.Distance, lacksScale: c.Novel})
	}
	if snapshot.Stats != nil {
		s.stats, err = snapshot.Stats.restore(e.selectLayout(s.inputCount()))
		if err != nil {
			return nil, err
		}
	}
	if snapshot.Reference == nil {
		e.seedReference(s, e.Window.Kind == window.Sliding)
		return s, nil
	}
	restored, err := snapshot.Reference.Restore()
	s.reference = &restored
	return s, err
}

func (s *StatsSnapshot) restore(l *layout) (sufficientStats, error) {
	inputCount, width := len(l.inputs), l.width()
	if len(s.Scalers) != inputCount || len(s.DiagonalPeaks) != width {
		return sufficientStats{}, fmt.Errorf("statistics have %d inputs and %d columns, expected %d and %d", len(s.Scalers), len(s.DiagonalPeaks), inputCount, width)
	}
	factor, err := s.Factor.Restore(width)
	c := sufficientStats{
		factor: factor, diagonalPeaks: s.DiagonalPeaks, offset: s.Offset,
		minTarget: s.MinTarget, maxTarget: s.MaxTarget, isRangeStale: s.RangeIsStale, rowCount: s.RowCount, removalCount: s.RemovalCount,
		relevanceAge: s.RelevanceAge,
	}
	for input, relevance := range s.Relevances {
		if len(s.Relevances) != inputCount || relevance.Order < 0 || relevance.Order > l.maxOrder || relevance.Order > 0 && !(relevance.Ratio > 0) {
			return sufficientStats{}, fmt.Errorf("relevance %+v of input %d does not fit %d inputs of order %d", relevance, input, inputCount, l.maxOrder)
		}
		c.relevances = append(c.relevances, evidence.Relevance(relevance))
	}
	for _, scaler := range s.Scalers {
		c.scalers = append(c.scalers, inputScaler{
			centre: scaler.Centre, scale: scaler.Scale, limit: scaler.Limit, sum: scaler.Sum, sumSquares: scaler.SumSquares,
			cellWidth: scaler.CellWidth, lowCellCount: scaler.LowCellCount, highCellCount: scaler.HighCellCount,
		})
	}
	return c, err
}

// MaxSnapshotBytes implements model.Model.
func (e *Engine) MaxSnapshotBytes(inputCount int) int {
	const bytesPerInput, fixedBytes = 120, 512 // a scaler, a relevance and two outlier values; the scalar fields
	rowCount, rowBytes := e.Window.Size, 8*(inputCount+1)+4
	if e.Window.Kind == window.Decay {
		rowCount = e.Window.MinSize
	}
	if e.Window.StoresTimes() {
		rowBytes += 8
	}
	width := e.computeWidth(inputCount)
	return rowCount*rowBytes + 4*width*(width+3) + bytesPerInput*inputCount + fixedBytes + reference.MaxSnapshotBytes(inputCount)
}
