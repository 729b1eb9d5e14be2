package regression

import (
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// rebuildWindowCount is the number of windows after which a rebuild discards accumulated rounding error.
const rebuildWindowCount = 4

// accumulator applies the changes of a key's window to its sufficient statistics.
type accumulator struct {
	engine *Engine
	state  *State
}

// bindAccumulator reuses the engine's accumulator, so that the interface value does not allocate.
func (e *Engine) bindAccumulator(s *State) model.Accumulator {
	e.accumulator = accumulator{e, s}
	return &e.accumulator
}

func (a *accumulator) Remove(row []float64, weight float64) {
	if a.state.stats.isBuilt() {
		a.engine.removeRow(&a.state.stats, row, weight)
	}
}

func (a *accumulator) Invalidate() { a.state.stats.isStale = true }

func (a *accumulator) Decay(factor float64) { a.engine.decayStats(a.state, factor) }

func (a *accumulator) Tumble() { a.engine.fitWindow(a.state) }

// fitWindow replaces the statistics with a robust fit of the window's rows.
func (e *Engine) fitWindow(s *State) {
	e.fitRobust(&s.stats, &s.window.Rows)
	e.seedReference(s, true)
}

// increaseRowWeight raises a row's weight in the statistics from previousWeight to weight.
func (e *Engine) increaseRowWeight(s *State, row []float64, weight, previousWeight float64) {
	stats := &s.stats
	if weight <= previousWeight || stats.isStale {
		return
	}
	x, t := splitRow(row)
	if !stats.covers(x) {
		if e.Window.Kind == window.Sliding {
			stats.isStale = true
			return
		}
		e.rescaleInputs(stats, x)
	}
	count := 0
	if previousWeight == 0 {
		count = 1
	}
	e.addRow(stats, row, weight-previousWeight, count)
	if weight == 1 {
		stats.extendTargetRange(t)
	}
}

// rebuildIfStale makes the statistics of a sliding or decay window consistent with its rows.
func (e *Engine) rebuildIfStale(s *State) {
	stats, rows := &s.stats, &s.window.Rows
	switch sliding := e.Window.Kind == window.Sliding; {
	case !sliding && stats.isBuilt():
	case rows.Len() < e.Window.MinSize:
		stats.scalers, s.outlierCandidates = stats.scalers[:0], nil
	case !stats.isBuilt() || stats.rowCount < minRobustFitRows && rows.Len() == minRobustFitRows:
		e.fitWindow(s)
		if !sliding {
			rows.Release()
		}
	case stats.isStale || stats.removalCount >= rebuildWindowCount*rows.Len():
		e.buildStats(stats, rows)
	}
}
