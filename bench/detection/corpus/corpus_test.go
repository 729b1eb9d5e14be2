package corpus

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCountAlerts(t *testing.T) {
	s := Series{Values: make([]float64, 1000), Events: []Event{{300, 399}, {700, 799}}}

	assert.Zero(t, s.CountAlerts(nil).NAB(), "no alerts")
	assert.InDelta(t, 100, s.CountAlerts([]int{300, 350, 700}).NAB(), 1e-9, "each window at its first row")
	assert.InDelta(t, 100*(2-0.11)/4, s.CountAlerts([]int{200, 300}).NAB(), 1e-9, "one false alert, one miss")
	assert.Less(t, s.CountAlerts([]int{390, 700}).NAB(), 90.0, "a late alert scores less")

	counts := s.CountAlerts([]int{10, 295, 500})
	assert.Equal(t, []int{2, 1, 1}, []int{counts.Events, counts.Detected, counts.FalseAlerts}, "row 10 is in probation")
	assert.InDelta(t, 0.5, counts.F1(), 1e-12)
}

func TestUnjudgedRowsRaiseNoFalseAlert(t *testing.T) {
	s := Series{Values: make([]float64, 1000), Unjudged: []Event{{400, 500}}}
	assert.Equal(t, 1, s.CountAlerts([]int{450, 600}).FalseAlerts)
}

func TestRelatedSeriesShareAFold(t *testing.T) {
	c := Corpus{Name: SMD}
	for i := range 20 {
		name := fmt.Sprintf("smd/machine-1-%d_metric%d", i%10, i)
		c.Series = append(c.Series, Series{Group: findGroup(SMD, name), Values: make([]float64, 100)})
	}
	folds := c.AssignFolds()
	assert.Equal(t, folds[:10], folds[10:])
	assert.ElementsMatch(t, []int{0, 0, 1, 1, 2, 2, 3, 3, 4, 4}, folds[:10])
}

func TestPublicCorporaLoad(t *testing.T) {
	const root = "../../../../shared/data"
	if _, err := os.Stat(root); err != nil {
		t.Skip("the public series are absent")
	}
	corpora, err := Load(root, NAB, Cloud, KPI)
	require.NoError(t, err)
	for i, expectedCount := range []int{29, 30, 20} {
		assert.Len(t, corpora[i].Series, expectedCount)
		assert.Equal(t, FoldCount-1, slices.Max(corpora[i].AssignFolds()))
	}
}
