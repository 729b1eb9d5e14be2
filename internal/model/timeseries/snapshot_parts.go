package timeseries

import (
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/packed"
)

// This file has the stored form of each part of a state.

type clockSnapshot struct {
	LastTime int64   `cbor:"1,keyasint"`
	Interval float64 `cbor:"2,keyasint"`
	Age      float64 `cbor:"3,keyasint"`
	GapIndex int     `cbor:"4,keyasint"`
	Gaps     floats  `cbor:"5,keyasint"`
}

func (c *clock) snapshot() clockSnapshot {
	return clockSnapshot{
		LastTime: c.lastTime, Interval: c.interval, Age: c.age, GapIndex: c.gapIndex, Gaps: c.gaps[:],
	}
}

func (saved *clockSnapshot) restore(r *restorer) clock {
	c := clock{
		lastTime: saved.LastTime, interval: saved.Interval, age: saved.Age, gapIndex: saved.GapIndex,
	}
	r.copyFloats("gaps", c.gaps[:], saved.Gaps)
	r.requireRange("gap index", c.gapIndex, gapCount)
	return c
}

type resolutionSnapshot struct {
	LastValue   float64       `cbor:"1,keyasint"`
	Change      float64       `cbor:"2,keyasint"`
	ChangeCount int           `cbor:"3,keyasint"`
	RepeatRate  ewma.Snapshot `cbor:"4,keyasint"`
	RepeatRows  int           `cbor:"5,keyasint"`
}

func (r *resolution) snapshot() resolutionSnapshot {
	return resolutionSnapshot{
		LastValue: r.lastValue, Change: r.change, ChangeCount: r.changeCount, RepeatRate: r.repeatRate.Snapshot(),
		RepeatRows: r.repeatRows,
	}
}

func (saved *resolutionSnapshot) restore() resolution {
	return resolution{
		lastValue: saved.LastValue, change: saved.Change, changeCount: saved.ChangeCount,
		repeatRate: saved.RepeatRate.Restore(),
		repeatRows: saved.RepeatRows,
	}
}

type inputSnapshot struct {
	Origin    float64       `cbor:"1,keyasint"`
	Unit      float64       `cbor:"2,keyasint"`
	Mean      ewma.Snapshot `cbor:"3,keyasint"`
	Deviation ewma.Snapshot `cbor:"4,keyasint"`
}

func (in *input) snapshot() inputSnapshot {
	return inputSnapshot{
		Origin: in.origin, Unit: in.unit, Mean: in.mean.Snapshot(), Deviation: in.deviation.Snapshot(),
	}
}

func (saved *inputSnapshot) restore() input {
	return input{
		origin: saved.Origin, unit: saved.Unit, mean: saved.Mean.Restore(), deviation: saved.Deviation.Restore(),
	}
}

type bandSnapshot struct {
	Age        int           `cbor:"1,keyasint"`
	Square     ewma.Snapshot `cbor:"2,keyasint"`
	Difference floats        `cbor:"3,keyasint"`
}

func (b *band) snapshot() bandSnapshot {
	return bandSnapshot{
		Age: b.age, Square: b.square.Snapshot(), Difference: b.difference[:],
	}
}

func (saved *bandSnapshot) restore(r *restorer) band {
	b := band{
		age: saved.Age, square: saved.Square.Restore(),
	}
	r.copyFloats("band values", b.difference[:], saved.Difference)
	return b
}

type carrySnapshot struct {
	LastResidual  float64         `cbor:"1,keyasint"`
	RunLength     int             `cbor:"2,keyasint"`
	IsPositive    bool            `cbor:"3,keyasint"`
	IsOutlier     bool            `cbor:"4,keyasint"`
	Shares        []ewma.Snapshot `cbor:"5,keyasint"`
	OutlierShares []ewma.Snapshot `cbor:"6,keyasint"`
}

func (c *carry) snapshot() carrySnapshot {
	return carrySnapshot{
		LastResidual: c.lastResidual, RunLength: c.runLength, IsPositive: c.isPositive, IsOutlier: c.isOutlier,
		Shares:        snapshotEach(c.shares[0][:], (*ewma.Mean).Snapshot),
		OutlierShares: snapshotEach(c.shares[1][:], (*ewma.Mean).Snapshot),
	}
}

func (saved *carrySnapshot) restore(r *restorer) carry {
	c := carry{
		lastResidual: saved.LastResidual, runLength: saved.RunLength, isPositive: saved.IsPositive,
		isOutlier: saved.IsOutlier,
	}
	r.copyMeans("carry shares", c.shares[0][:], saved.Shares)
	r.copyMeans("outlier shares", c.shares[1][:], saved.OutlierShares)
	r.requireRange("run length", c.runLength, carryRunCount+2)
	return c
}

type noiseSnapshot struct {
	Variance ewma.Snapshot       `cbor:"1,keyasint"`
	Bins     model.NoiseSnapshot `cbor:"2,keyasint"`
}

func (n *noise) snapshot() noiseSnapshot {
	return noiseSnapshot{
		Variance: n.variance.Snapshot(), Bins: n.bins.Snapshot(),
	}
}

func (saved *noiseSnapshot) restore(r *restorer) noise {
	n := noise{
		variance: saved.Variance.Restore(),
	}
	var err error
	n.bins, err = saved.Bins.Restore()
	r.fail(err)
	return n
}

type visitSnapshot struct {
	RowCount          float64 `cbor:"1,keyasint"`
	ValueSum          float64 `cbor:"2,keyasint"`
	WeightSum         float64 `cbor:"3,keyasint"`
	Prior             float64 `cbor:"4,keyasint"`
	IsFaultPersistent bool    `cbor:"5,keyasint"`
	Cycle             int64   `cbor:"6,keyasint"`
	Index             int     `cbor:"7,keyasint"`
}

func (v *visit) snapshot() visitSnapshot {
	return visitSnapshot{
		RowCount: v.rowCount, ValueSum: v.valueSum, WeightSum: v.weightSum, Prior: v.prior,
		IsFaultPersistent: v.isFaultPersistent, Cycle: v.position.cycle, Index: v.position.index,
	}
}

func (saved *visitSnapshot) restore() visit {
	return visit{
		rowCount: saved.RowCount, valueSum: saved.ValueSum, weightSum: saved.WeightSum, prior: saved.Prior,
		isFaultPersistent: saved.IsFaultPersistent, position: position{saved.Cycle, saved.Index},
	}
}

type profileSnapshot struct {
	Offset      int64                `cbor:"1,keyasint"`
	FirstSlot   int                  `cbor:"2,keyasint"`
	MeanSum     float64              `cbor:"3,keyasint"`
	FilledCount int                  `cbor:"4,keyasint"`
	Level       float64              `cbor:"5,keyasint"`
	Scale       ewma.Snapshot        `cbor:"6,keyasint"`
	Active      bool                 `cbor:"7,keyasint"`
	StartAge    float64              `cbor:"8,keyasint"`
	OutlierRun  float64              `cbor:"9,keyasint"`
	RunMean     ewma.Snapshot        `cbor:"10,keyasint"`
	Slots       packed.Slice[uint64] `cbor:"11,keyasint"`
	Previous    uint64               `cbor:"12,keyasint"`
	Open        visitSnapshot        `cbor:"13,keyasint"`
}

func (p *profile) snapshot() profileSnapshot {
	return profileSnapshot{
		Offset: p.offset, FirstSlot: p.firstSlot, MeanSum: p.meanSum, FilledCount: p.filledCount, Level: p.level,
		Scale: p.scale.Snapshot(), Active: p.active, StartAge: p.startAge, OutlierRun: p.outlierRun,
		RunMean: p.runMean.Snapshot(), Slots: p.slots, Previous: uint64(p.previous), Open: p.open.snapshot(),
	}
}

func (saved *profileSnapshot) restore(r *restorer, s season) profile {
	p := profile{
		offset: saved.Offset, firstSlot: saved.FirstSlot, meanSum: saved.MeanSum, filledCount: saved.FilledCount,
		level: saved.Level, scale: saved.Scale.Restore(), active: saved.Active, startAge: saved.StartAge,
		outlierRun: saved.OutlierRun, runMean: saved.RunMean.Restore(), slots: slices.Clone(saved.Slots),
		previous: slot(saved.Previous), open: saved.Open.restore(), period: s.period, slotCount: s.slotCount,
	}
	r.requireRange("stored slot count", len(p.slots), s.slotCount+1)
	r.requireRange("first slot", p.firstSlot, s.slotCount)
	r.requireRange("open slot", p.open.position.index, s.slotCount)
	return p
}

type summarySnapshot struct {
	Order  int     `cbor:"1,keyasint"`
	Gamma  float64 `cbor:"2,keyasint"`
	Alpha  float64 `cbor:"3,keyasint"`
	Orders floats  `cbor:"4,keyasint"`
}

func (s *summary) snapshot() summarySnapshot {
	return summarySnapshot{
		Order: s.order, Gamma: s.gamma, Alpha: s.alpha, Orders: s.flattenOrders(),
	}
}

func (saved *summarySnapshot) restore(r *restorer) summary {
	s := summary{
		order: saved.Order, gamma: saved.Gamma, alpha: saved.Alpha,
	}
	for values := []float64(saved.Orders); len(values) >= 3; values = values[3:] {
		s.orders = append(s.orders, orderSummary{values[0], values[1], values[2]})
	}
	r.requireRange("order", s.order, len(s.orders))
	return s
}

// flattenOrders returns the log evidence, the fit and the probability of each order in turn.
func (s *summary) flattenOrders() floats {
	values := make(floats, 0, 3*len(s.orders))
	for _, order := range s.orders {
		values = append(values, order.logEvidence, order.fit, order.probability)
	}
	return values
}

type stageSnapshot struct {
	IsStale    bool                 `cbor:"1,keyasint"`
	IsRefitDue bool                 `cbor:"2,keyasint"`
	Window     model.WindowSnapshot `cbor:"3,keyasint"`
	Factor     model.FactorSnapshot `cbor:"4,keyasint"`
	Peaks      floats               `cbor:"5,keyasint"`
	Summary    summarySnapshot      `cbor:"6,keyasint"`
}

func (s *stage) snapshot() stageSnapshot {
	return stageSnapshot{
		IsStale: s.isStale, IsRefitDue: s.isRefitDue, Window: s.window.Snapshot(),
		Factor: model.SnapshotFactor(&s.factor), Peaks: s.peaks, Summary: s.summary.snapshot(),
	}
}

func (saved *stageSnapshot) restore(r *restorer, width int) stage {
	s := stage{
		isStale: saved.IsStale, isRefitDue: saved.IsRefitDue, summary: saved.Summary.restore(r),
	}
	var err error
	s.window, err = saved.Window.Restore(r.policy)
	r.fail(err)
	r.requireLength("window columns", saved.Window.Width, width)
	s.factor, err = saved.Factor.Restore(width)
	r.fail(err)
	if len(saved.Peaks) > 0 {
		s.peaks = make([]float64, width)
		r.copyFloats("peaks", s.peaks, saved.Peaks)
	}
	return s
}

type baselineSnapshot struct {
	Unit             float64       `cbor:"1,keyasint"`
	LevelWeight      float64       `cbor:"2,keyasint"`
	Position         float64       `cbor:"3,keyasint"`
	Spread           ewma.Snapshot `cbor:"4,keyasint"`
	SmoothResidual   float64       `cbor:"5,keyasint"`
	FilteredSquare   ewma.Snapshot `cbor:"6,keyasint"`
	SmoothedSquare   ewma.Snapshot `cbor:"7,keyasint"`
	FaultRows        float64       `cbor:"8,keyasint"`
	FaultMean        ewma.Snapshot `cbor:"9,keyasint"`
	FaultSpread      ewma.Snapshot `cbor:"10,keyasint"`
	FaultError       ewma.Snapshot `cbor:"11,keyasint"`
	SettledRows      float64       `cbor:"12,keyasint"`
	PreviousLevel    float64       `cbor:"13,keyasint"`
	ReturnRows       int           `cbor:"14,keyasint"`
	Stage            stageSnapshot `cbor:"15,keyasint"`
	Noise            noiseSnapshot `cbor:"16,keyasint"`
	Weights          floats        `cbor:"17,keyasint"`
	LevelMeans       floats        `cbor:"18,keyasint"`
	FilterMeans      floats        `cbor:"19,keyasint"`
	PreviousVariance float64       `cbor:"20,keyasint"`
	VarianceLimit    float64       `cbor:"21,keyasint"`
}

func (b *baseline) snapshot() baselineSnapshot {
	return baselineSnapshot{
		Unit: b.unit, LevelWeight: b.levelWeight, Position: b.position, Spread: b.spread.Snapshot(),
		SmoothResidual: b.smoothResidual, FilteredSquare: b.filteredSquare.Snapshot(),
		SmoothedSquare: b.smoothedSquare.Snapshot(), FaultRows: b.faultRows, FaultMean: b.faultMean.Snapshot(),
		FaultSpread: b.faultSpread.Snapshot(), FaultError: b.faultError.Snapshot(), SettledRows: b.settledRows,
		PreviousLevel: b.previousLevel, ReturnRows: b.returnRows,
		PreviousVariance: b.previousVariance, VarianceLimit: b.varianceLimit, Stage: b.stage.snapshot(),
		Noise: b.noise.snapshot(), Weights: b.weights, LevelMeans: b.levelMeans, FilterMeans: b.filterMeans,
	}
}

func (saved *baselineSnapshot) restore(r *restorer, l *layout) baseline {
	b := baseline{
		unit: saved.Unit, levelWeight: saved.LevelWeight, position: saved.Position, spread: saved.Spread.Restore(),
		smoothResidual: saved.SmoothResidual, filteredSquare: saved.FilteredSquare.Restore(),
		smoothedSquare: saved.SmoothedSquare.Restore(), faultRows: saved.FaultRows,
		faultMean: saved.FaultMean.Restore(), faultSpread: saved.FaultSpread.Restore(),
		faultError: saved.FaultError.Restore(), settledRows: saved.SettledRows, previousLevel: saved.PreviousLevel,
		returnRows:       saved.ReturnRows,
		previousVariance: saved.PreviousVariance, varianceLimit: saved.VarianceLimit, stage: saved.Stage.restore(r, l.width()), noise: saved.Noise.restore(r),
		weights: slices.Clone(saved.Weights), levelMeans: slices.Clone(saved.LevelMeans),
		filterMeans: slices.Clone(saved.FilterMeans),
	}
	r.requireLength("weights", len(b.weights), l.targetColumn)
	r.requireLength("level means", len(b.levelMeans), l.width())
	r.requireLength("filter means", len(b.filterMeans), l.width())
	return b
}

type autoregressionSnapshot struct {
	Excess       float64       `cbor:"1,keyasint"`
	OutlierRows  int           `cbor:"2,keyasint"`
	Shift        float64       `cbor:"3,keyasint"`
	ShiftRows    float64       `cbor:"4,keyasint"`
	Stage        stageSnapshot `cbor:"5,keyasint"`
	Noise        noiseSnapshot `cbor:"6,keyasint"`
	Weights      floats        `cbor:"7,keyasint"`
	Means        floats        `cbor:"8,keyasint"`
	StepWeights  floats        `cbor:"9,keyasint"`
	StepMeans    floats        `cbor:"10,keyasint"`
	OutlierCount float64       `cbor:"11,keyasint"`
}

func (a *autoregression) snapshot() autoregressionSnapshot {
	return autoregressionSnapshot{
		Excess: a.excess, OutlierRows: a.outlierRows, Shift: a.shift, ShiftRows: a.shiftRows,
		Stage: a.stage.snapshot(), Noise: a.noise.snapshot(), Weights: a.weights[:], Means: a.means[:],
		StepWeights: a.stepWeights[:], StepMeans: a.stepMeans[:], OutlierCount: a.outlierCount,
	}
}

func (saved *autoregressionSnapshot) restore(r *restorer, l *layout) autoregression {
	a := autoregression{
		excess: saved.Excess, outlierRows: saved.OutlierRows, shift: saved.Shift, shiftRows: saved.ShiftRows,
		stage: saved.Stage.restore(r, recentWidth), noise: saved.Noise.restore(r), outlierCount: saved.OutlierCount,
	}
	r.copyFloats("recent weights", a.weights[:], saved.Weights)
	r.copyFloats("recent means", a.means[:], saved.Means)
	r.copyFloats("step weights", a.stepWeights[:], saved.StepWeights)
	r.copyFloats("step means", a.stepMeans[:], saved.StepMeans)
	a.setRates(l)
	return a
}

type transformSnapshot struct {
	Kind       uint8           `cbor:"1,keyasint"`
	Offset     float64         `cbor:"2,keyasint"`
	Magnitude  ewma.Snapshot   `cbor:"3,keyasint"`
	ErrorSizes []ewma.Snapshot `cbor:"4,keyasint"`
	LogValue   ewma.Snapshot   `cbor:"5,keyasint"`
}

func (s *state) snapshotTransform() transformSnapshot {
	e := &s.transformEvidence
	return transformSnapshot{
		Kind: uint8(s.transform.Kind), Offset: s.transform.Offset, Magnitude: e.magnitude.Snapshot(),
		ErrorSizes: snapshotEach(e.errorSizes[:], (*ewma.Mean).Snapshot), LogValue: e.logValue.Snapshot(),
	}
}

func (saved *transformSnapshot) restore(r *restorer) (model.Transform, transformEvidence) {
	e := transformEvidence{magnitude: saved.Magnitude.Restore(), logValue: saved.LogValue.Restore()}
	r.copyMeans("transform errors", e.errorSizes[:], saved.ErrorSizes)
	r.requireRange("transform", int(saved.Kind), transformCount)
	return model.Transform{Kind: model.TransformKind(saved.Kind), Offset: saved.Offset}, e
}
