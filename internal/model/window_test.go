package model

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/window"
)

// recordingAccumulator lists the calls of a Window.
type recordingAccumulator struct {
	window Window
	calls  []string
}

func (a *recordingAccumulator) record(format string, args ...any) {
	a.calls = append(a.calls, fmt.Sprintf(format, args...))
}
func (a *recordingAccumulator) Remove(row []float64, _ float64) { a.record("remove %g", row[0]) }
func (a *recordingAccumulator) Invalidate()                     { a.record("invalidate") }
func (a *recordingAccumulator) Decay(factor float64)            { a.record("decay %g", factor) }
func (a *recordingAccumulator) Tumble()                         { a.record("tumble %d rows", a.window.Rows.Len()) }

// addRows adds a row for each time, whose only value is that time.
func addRows(policy *window.Policy, times ...int64) *recordingAccumulator {
	a := &recordingAccumulator{window: NewWindow(policy, 1)}
	for _, time := range times {
		if !a.window.Advance(policy, time, a) {
			a.record("skip %d", time)
			continue
		}
		a.window.DecayByRow(policy, a)
		a.window.Push(policy, []float64{float64(time)}, 1, time, a)
	}
	return a
}

func TestWindowKeepsItsAccumulatorConsistent(t *testing.T) {
	for name, c := range map[string]struct {
		policy   window.Policy
		times    []int64
		expected []string
	}{
		"sliding":          {window.Policy{Size: 2}, []int64{1, 2, 3, 4}, []string{"remove 1", "remove 2"}},
		"sliding by time":  {window.Policy{Size: 9, Duration: 10}, []int64{5, 1, 12, 2, 15}, []string{"remove 1", "skip 2", "remove 5"}},
		"tumbling":         {window.Policy{Kind: window.Tumbling, Size: 2}, []int64{1, 2, 3}, []string{"tumble 2 rows"}},
		"tumbling by time": {window.Policy{Kind: window.Tumbling, Size: 9, MinSize: 2, Duration: 10}, []int64{1, 2, 10, 9, 20}, []string{"tumble 2 rows", "skip 9"}},
		"decay":            {window.Policy{Kind: window.Decay, Size: 9, HalfLife: 1}, []int64{1, 2}, []string{"decay 0.5", "decay 0.5"}},
		"decay by time":    {window.Policy{Kind: window.Decay, Size: 9, Duration: 10}, []int64{0, 20, 1}, []string{"decay 0.25"}},
	} {
		assert.Equal(t, c.expected, addRows(&c.policy, c.times...).calls, name)
	}
}

func TestMigrationGivesUntimedRowsTheLastTime(t *testing.T) {
	a := addRows(&window.Policy{Size: 9}, 1, 2, 3)
	a.window.Migrate(&window.Policy{Size: 2, Duration: 10}, 3)
	snapshot := a.window.Snapshot()
	assert.EqualValues(t, []float64{2, 3}, snapshot.Values)
	assert.EqualValues(t, []int64{3, 3}, snapshot.Times)
}

func TestWindowSnapshotMustMatchItsPolicy(t *testing.T) {
	policy := window.Policy{Size: 3, Duration: 10}
	snapshot := addRows(&policy, 1, 2, 3).window.Snapshot()
	restored, err := snapshot.Restore(&policy)
	require.NoError(t, err)
	assert.Equal(t, window.Watermark{Now: 3, Started: true}, restored.Watermark)
	assert.Equal(t, []float64{2}, restored.Rows.Row(1))
	for _, other := range []window.Policy{{Size: 2, Duration: 10}, {Size: 3}} {
		_, err := snapshot.Restore(&other)
		assert.Error(t, err, "%+v", other)
	}
}

func TestOutlierWeightLimitsAResidualsInfluence(t *testing.T) {
	assert.Equal(t, 1.0, OutlierWeight(-4, 4))
	assert.InDelta(t, 16, OutlierWeight(20, 4)*20*20, 1e-5)
	assert.InDelta(t, 0.16, OutlierWeight(400, 4)*400*400, 1e-5)
}
