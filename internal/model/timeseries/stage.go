package timeseries

import (
	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// keptRowCount is the number of rows that a discounted factor still counts in the evidence.
const keptRowCount = 16

// minSlack is the value of 1 − leverage below which removing a row loses too much precision.
const minSlack = 1e-3

// stage is one regression over the window's rows. A row is [0, columns…, target]: it holds deviations
// from a level, so there is no intercept. It implements model.Accumulator.
type stage struct {
	window     model.Window
	factor     evidence.Factor
	peaks      []float64 // of the factor's diagonal since it was rebuilt; only in a sliding window
	isStale    bool      // the factor must be rebuilt from the window's rows
	isRefitDue bool
	summary    summary
	scratch    []float64 // not part of the state
}

func newStage(width int, policy *window.Policy) stage {
	s := stage{window: model.NewWindow(policy, width)}
	s.factor.Reset(width)
	s.summary = newSummary()
	return s
}

// add includes a row, which it overwrites. memory is the number of rows in a decay window without a half-life.
func (s *stage) add(config *Config, row []float64, weight float64, time int64, memory float64) {
	policy := &config.Window
	switch {
	case config.hasAutoWindow():
		if weight == 0 {
			return
		}
		// A fault neither ages the fit nor counts as a row.
		s.factor.Decay(1 - min(weight, 1)/memory)
		s.factor.Rows -= 1 - min(4*weight, 1)
	case policy.Kind == window.Decay:
		s.window.DecayByRow(policy, s)
	default:
		weight = float64(float32(weight)) // as the window stores it
		s.window.Push(policy, row, weight, time, s)
	}
	if policy.Kind != window.Tumbling {
		s.include(row, weight)
	}
}

func (s *stage) include(row []float64, weight float64) {
	s.factor.Add(row, weight)
	s.factor.Data[0] += weight // the total weight, which a leading 0 does not update
}

func (s *stage) copyRow(row []float64) []float64 {
	s.scratch = append(s.scratch[:0], row...)
	return s.scratch
}

// Remove implements model.Accumulator.
func (s *stage) Remove(row []float64, weight float64) {
	if s.isStale {
		return
	}
	if s.peaks == nil {
		s.peaks = make([]float64, s.factor.Width)
	}
	s.factor.HasLostPrecision(s.peaks, 0)
	slack := s.factor.Remove(s.copyRow(row), weight)
	s.factor.Data[0] -= weight
	s.isStale = weight > 0 && (!(slack > minSlack) || s.factor.HasLostPrecision(s.peaks, 0))
}

// Invalidate implements model.Accumulator.
func (s *stage) Invalidate() { s.isStale = true }

// Decay implements model.Accumulator.
func (s *stage) Decay(factor float64) { s.factor.Decay(factor) }

// Tumble implements model.Accumulator.
func (s *stage) Tumble() {
	s.rebuild()
	s.isRefitDue = true
}

func (s *stage) rebuild() {
	rows := &s.window.Rows
	s.factor.Reset(rows.Width())
	clear(s.peaks)
	s.isStale = false
	for i := range rows.Len() {
		s.include(s.copyRow(rows.Row(i)), rows.Weight(i))
	}
}

// currentFactor returns the factor of the window's rows.
func (s *stage) currentFactor() *evidence.Factor {
	if s.isStale {
		s.rebuild()
	}
	return &s.factor
}

// discount multiplies the weight of a decay window's rows by factor, but keeps that of minRows rows.
func (s *stage) discount(policy *window.Policy, factor, minRows float64) {
	if policy.Kind == window.Decay && s.factor.Rows > minRows {
		rowCount := s.factor.Rows
		s.factor.Decay(max(factor, minRows/rowCount))
		// The rows still determine their fit, until new ones outweigh them.
		s.factor.Rows = max(s.factor.Rows, min(rowCount, keptRowCount))
	}
}
