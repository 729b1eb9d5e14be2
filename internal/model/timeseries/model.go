package timeseries

import (
	"fmt"
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

// MaxInputs is the maximum number of inputs of a time series.
const MaxInputs = 64

// Model implements model.Model for time series. It is not safe for concurrent use.
type Model struct {
	config     Config
	zone       zoneCache
	row        currentRow
	selections [3]selection
	powers     powerCache
	scratch    []float64
}

// currentRow is what Predict leaves for Learn and Explain. Values are in transformed units.
type currentRow struct {
	time, wallTime int64
	steps          float64 // sampling intervals since the last row
	bin            int
	columns        []float64
	readings       [MaxPeriods]reading
	priors         [MaxPeriods]float64
	means          vector // of the autoregression, just before the row

	seasonal     float64 // the part of baselineMean from the seasons and the inputs
	recurrence   float64 // the part of seasonal that the regression lacks
	baselineMean float64
	residualMean float64 // the autoregression's prediction, without outliers
	mean         float64
	stepValues   [stepCount]float64

	carryStart, carryDistance float64 // in units of t

	noiseScale, baselineScale float64 // over all times of day
	varianceRatio             float64 // of this horizon over one step
	scale                     float64 // of this prediction
}

// keyState holds a key's first rows until there are enough to start from, and then its state.
type keyState struct {
	firstRows []model.Row
	started   *state
}

// state is what the model has learned of one key.
type state struct {
	rowCount          int64
	clock             clock
	layout            layout
	transform         model.Transform
	transformEvidence transformEvidence
	resolution        resolution
	inputs            []input
	profiles          []profile
	baseline          baseline
	recent            autoregression
	carry             carry
	horizons          horizonErrors
	lastT             float64
	// isConstant says that a run of the value constant was accepted. It is the baseline, and is not learned,
	// until the series returns to its previous one.
	isConstant bool
	constant   float64
	fitAge     float64 // rows since the start, or since the main season became known
	// holdRows is the number of rows until the next refit, after a change that left the weights without rows.
	holdRows int
}

// New returns the model of a config.
func New(config Config) *Model {
	return &Model{config: config, zone: zoneCache{zone: config.Zone}}
}

// NewState implements model.Model.
func (m *Model) NewState() model.State { return new(keyState) }

// ValidateInputCount implements model.Model.
func (m *Model) ValidateInputCount(key model.State, inputCount int, _ bool) error {
	k, expected := key.(*keyState), inputCount
	if k.started != nil {
		expected = k.started.layout.inputCount
	} else if len(k.firstRows) > 0 {
		expected = len(k.firstRows[0].X)
	}
	if inputCount > MaxInputs {
		return fmt.Errorf("has %d inputs, expected at most %d", inputCount, MaxInputs)
	}
	if inputCount != expected {
		return fmt.Errorf("has %d inputs, expected the %d of the key's earlier rows", inputCount, expected)
	}
	return nil
}

// Advance implements model.Model.
func (m *Model) Advance(key model.State, time int64) bool {
	s := key.(*keyState).started
	return s == nil || m.advance(s, time)
}

func (m *Model) advance(s *state, time int64) bool {
	policy := &m.config.Window
	if !policy.Timed() {
		return true
	}
	s.recent.window.Advance(policy, time, &s.recent.stage)
	return s.baseline.window.Advance(policy, time, &s.baseline.stage)
}

// RowCount implements model.Model.
func (m *Model) RowCount(key model.State) int {
	k := key.(*keyState)
	s := k.started
	switch {
	case s == nil:
		return len(k.firstRows)
	case m.config.hasAutoWindow():
		return int(min(float64(s.rowCount), s.layout.fitRows))
	case m.config.Window.Kind == window.Sliding || !m.isWarm(s) && m.config.Window.Kind == window.Tumbling:
		return s.baseline.window.Rows.Len()
	}
	return int(s.baseline.factor.Rows + 0.5)
}

func (m *Model) isWarm(s *state) bool {
	if s.holdRows > 0 {
		return true
	}
	policy := &m.config.Window
	switch policy.Kind {
	case window.Decay:
		return s.rowCount >= int64(policy.MinSize)
	case window.Tumbling:
		return s.baseline.factor.Rows > 0
	}
	return s.baseline.window.Rows.Len() >= policy.MinSize
}

// computeWindowRows returns about how many rows the regressions remember.
func (m *Model) computeWindowRows(s *state) float64 {
	policy := &m.config.Window
	if m.config.hasAutoWindow() {
		return s.layout.fitRows
	}
	durationRows := policy.Duration.Seconds() / max(s.clock.interval, 1e-3)
	rows := float64(policy.Size)
	switch {
	case policy.Kind == window.Decay && policy.Timed():
		rows = durationRows / math.Ln2
	case policy.Kind == window.Decay:
		rows = policy.HalfLife / math.Ln2
	case policy.Timed():
		rows = min(rows, durationRows)
	}
	return max(rows, 4)
}

// scratchRow returns width zeros, which the next call overwrites.
func (m *Model) scratchRow(width int) []float64 {
	m.scratch = slices.Grow(m.scratch[:0], width)[:width]
	clear(m.scratch)
	return m.scratch
}
