package detect

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// generateCounter returns a sample a minute of a counter that grows by about 10 a second.
func generateCounter(rowCount int) observations {
	random, total := rand.New(rand.NewPCG(1, 5)), 1e6
	return generateSeries(rowCount, time.Minute, func(int, time.Time) float64 {
		total += 60 * (10 + 0.1*random.NormFloat64())
		return total
	})
}

func annotateCounter(rows observations) annotations {
	config := newTimeSeriesConfig()
	config.Counter = true
	return annotateAll(config, rows)
}

func TestCounterIsModelledAsItsRate(t *testing.T) {
	rows := generateCounter(600)
	out := annotateCounter(rows)
	assert.InDelta(t, 10, out[599].Prediction, 0.1)
	assert.InDelta(t, (rows[599].T-rows[598].T)/60, out[599].Prediction+out[599].Residual, 1e-9)
	assert.Empty(t, out.findAlerts(0, 600))

	rows[590:].add(-300)
	assert.Equal(t, []int{590}, annotateCounter(rows).findAlerts(0, 600))
}

func TestCounterResetIsNoAlert(t *testing.T) {
	for increase, expected := range map[float64]Status{600: Scored, 100: Predicted} { // since the reset
		rows := generateCounter(600)
		rows[500:].add(increase - rows[500].T)
		out := annotateCounter(rows)
		assert.Equal(t, expected, out[500].Status)
		assert.Equal(t, Scored, out[501].Status)
		assert.Empty(t, out.findAlerts(0, 600))
	}
}

func TestCounterHasNoRateAcrossAGapOrBackInTime(t *testing.T) {
	all := generateCounter(600)
	rows := append(observations{}, all[:500]...)
	rows = append(rows, all[502], all[502], all[501], all[503], all[550], all[551])
	var statuses []Status
	for _, annotation := range annotateCounter(rows)[500:] {
		statuses = append(statuses, annotation.Status)
		require.InDelta(t, 0, annotation.Residual, 0.5)
	}
	assert.Equal(t, []Status{Scored, Predicted, Predicted, Scored, Predicted, Scored}, statuses)
}

func TestCounterSettingDoesNotMigrate(t *testing.T) {
	saved, state, config := NewDetector(newTimeSeriesConfig()), new(State), newTimeSeriesConfig()
	stepAll(saved, state, generateCounter(100))
	config.Counter = true
	assert.False(t, NewDetector(config).Migrate(state, saved))
}
