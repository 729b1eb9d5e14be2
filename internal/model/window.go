package model

import "github.com/connect-evidence/connect-evidence/internal/window"

// Accumulator is a fit that a Window keeps consistent with its rows. The caller of the Window adds
// new rows to it.
type Accumulator interface {
	// Remove takes out a row that is leaving a sliding window. The row is still in Window.Rows.
	Remove(row []float64, weight float64)
	// Invalidate says that a sliding window has dropped rows without calling Remove.
	Invalidate()
	// Decay multiplies the weight of every row by factor.
	Decay(factor float64)
	// Tumble replaces the fit with one of Window.Rows, a tumbling window that is closing.
	Tumble()
}

// Window applies a window.Policy to one key's rows.
type Window struct {
	Rows      window.Ring
	Watermark window.Watermark
}

// NewWindow returns an empty window for rows of width values.
func NewWindow(policy *window.Policy, width int) Window {
	return Window{Rows: window.NewRing(width, policy.StoresTimes())}
}

// Advance moves a window of event time to a row that is about to be predicted and learned. It
// reports false if the row is too old for the window.
func (w *Window) Advance(policy *window.Policy, time int64, fit Accumulator) bool {
	if !policy.Timed() {
		return true
	}
	elapsed, inWindow := w.Watermark.Advance(policy, time)
	switch {
	case elapsed == 0:
		return inWindow || policy.Kind == window.Decay
	case policy.Kind == window.Decay:
		fit.Decay(policy.DecayFactor(max(elapsed, 0)))
		return true
	}
	for elapsed < 0 && w.Rows.Len() > 0 && w.Rows.Time(w.Rows.Len()-1) > time {
		w.Rows.Truncate(w.Rows.Len() - 1)
		if policy.Kind == window.Sliding {
			fit.Invalidate()
		}
	}
	for w.Rows.Len() > 0 && policy.Expired(w.Rows.Time(0), time) {
		if policy.Kind == window.Tumbling {
			w.tumble(policy, fit)
		} else {
			w.dropOldest(fit)
		}
	}
	return true
}

// DecayByRow ages a decay window whose half-life is in rows. It precedes the addition of a row.
func (w *Window) DecayByRow(policy *window.Policy, fit Accumulator) {
	if policy.Kind == window.Decay && !policy.Timed() {
		fit.Decay(policy.DecayFactor(0))
	}
}

// Push stores a row. A full window first drops its oldest row or, if it is tumbling, then closes.
func (w *Window) Push(policy *window.Policy, row []float64, weight float64, time int64, fit Accumulator) {
	tumbling := policy.Kind == window.Tumbling
	if !tumbling && w.Rows.Len() >= policy.Size {
		w.dropOldest(fit)
	}
	w.Rows.Push(row, weight, time, policy.Size)
	if tumbling && w.Rows.Len() >= policy.Size {
		w.tumble(policy, fit)
	}
}

func (w *Window) dropOldest(fit Accumulator) {
	fit.Remove(w.Rows.Row(0), w.Rows.Weight(0))
	w.Rows.DropOldest()
}

// tumble closes the window. One with too few rows leaves the previous fit unchanged.
func (w *Window) tumble(policy *window.Policy, fit Accumulator) {
	if w.Rows.Len() >= policy.MinSize {
		fit.Tumble()
	}
	w.Rows.Truncate(0)
}

// Migrate keeps the latest rows that another policy has capacity for. Rows that were stored without
// their event times get lastTime, so they expire together one window later.
func (w *Window) Migrate(policy *window.Policy, lastTime int64) {
	old := w.Rows
	w.Rows = window.NewRing(old.Width(), policy.StoresTimes())
	for i := max(old.Len()-policy.Size, 0); i < old.Len(); i++ {
		time := lastTime
		if old.Timed() {
			time = old.Time(i)
		}
		w.Rows.Push(old.Row(i), old.Weight(i), time, policy.Size)
	}
}
