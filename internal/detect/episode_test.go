package detect

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/alert"
)

func TestLastingFaultStaysOpenUntilItEnds(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		rows[1000:1200].add(25000)
		out := annotateAll(config, rows)
		assert.Equal(t, []int{1000}, out.findAlerts(0, len(rows)))
		assert.Len(t, out.findAnomalies(0, len(rows)), 200)
		end, last := out.findResolution(1000)
		assert.InDelta(t, 1200+alert.RecoveryRowCount, end, 5)
		assert.Equal(t, []string{"shift", "recovered"}, []string{last.Reason, last.Resolution})
		assert.InEpsilon(t, 200*25000, last.CumulativeResidual, 0.01)
	})
}

func TestDistinctFaultDuringAnEpisodeAlerts(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		rows[1000:1200].add(100)
		rows[1100].T += 40
		out := annotateAll(config, rows)
		assert.Equal(t, "superseded", out[1100].Resolution)
		assert.Equal(t, []int{1000, 1101}, out.findAlerts(0, len(rows)))
		assert.NotEqual(t, out[1000].Episode, out[1101].Episode)
	})
}

func TestAcceptAfterResolvesALastingChange(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		rows[1000:].add(40)
		config.Alerts.AcceptAfter = alert.Span{RowCount: 100}
		out := annotateAll(config, rows)
		end, last := out.findResolution(1000)
		assert.Equal(t, "accepted", last.Resolution)
		assert.InDelta(t, 1099, end, 3)
		assert.Equal(t, []int{1000}, out.findAlerts(0, len(rows)))
		assert.InDelta(t, rows[1999].T, out[1999].Expected, 4)
	})
}

func TestScoreGrowsInProportionToTheDeviation(t *testing.T) {
	forEachModelType(t, func(t *testing.T, config *Config, rows observations) {
		d, state := NewDetector(config), new(State)
		stepAll(d, state, rows[:1999])
		encoded, row := encodeState(d, state), rows[1999]
		score := func(deviation float64) float64 {
			restored, err := d.Restore(encoded)
			require.NoError(t, err)
			query := row
			query.HasT = false
			probe := row
			probe.T = stepAll(d, &restored, observations{query})[0].Expected + deviation
			return stepAll(d, &restored, observations{probe})[0].Score
		}
		for _, sign := range []float64{1, -1} {
			var scores []float64
			for deviation := 0.01; deviation < 1e6; deviation *= 1.15 {
				scores = append(scores, score(sign*deviation))
			}
			assert.True(t, slices.IsSorted(scores), scores)
			assert.InDelta(t, 2, score(sign*20)/score(sign*10), 0.4)
		}
	})
}

func TestClockChangeWithoutATimezoneCostsAtMostTwoAlerts(t *testing.T) {
	const changeDay = 21
	for _, change := range []time.Duration{time.Hour, -time.Hour} {
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			rows := generateSeries((changeDay+14)*dayRowCount, 5*time.Minute, func(i int, timestamp time.Time) float64 {
				if i >= changeDay*dayRowCount {
					timestamp = timestamp.Add(change)
				}
				if timestamp.Hour() >= 8 && timestamp.Hour() < 18 {
					return 100 + 3*r.NormFloat64()
				}
				return 40 + 3*r.NormFloat64()
			})
			alerts := annotateAll(newTimeSeriesConfig(), rows).findAlerts(changeDay*dayRowCount, len(rows))
			assert.LessOrEqual(t, len(alerts), 2, alerts)
		})
	}
}
