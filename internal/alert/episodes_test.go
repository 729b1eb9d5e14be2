package alert

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

// rowKinds are the rows of a scenario, by letter.
var rowKinds = map[rune]Row{
	'.': {},
	'A': {Residual: 9, Assessment: anomaly.Assessment{Score: 1.5, Novelty: 1.5, Deviating: true}},
	'X': {Residual: 30, Assessment: anomaly.Assessment{Score: 5, Novelty: 5, Deviating: true}},
	'J': {Residual: 9, Assessment: anomaly.Assessment{Score: 5, Novelty: 0.1, Deviating: true, Distinct: true}},
	'h': {Residual: 9, Assessment: anomaly.Assessment{Score: 1.5, Novelty: 0.1, Deviating: true, Kind: anomaly.Shift}},
	'v': {Residual: 4, Assessment: anomaly.Assessment{Deviating: true}},
	'?': {Assessment: anomaly.Assessment{Inconclusive: true}},
	'!': {Residual: 9, Accepted: true, Assessment: anomaly.Assessment{Score: 1.5, Deviating: true}},
	'd': {Residual: -1, Drifting: true},
	'D': {Residual: -9, Drifting: true, Assessment: anomaly.Assessment{Score: 1.5, Novelty: 1.5, Deviating: true}},
}

func newPolicy() Policy { return Policy{Threshold: 1, AcceptAfter: Span{RowCount: 1000}} }

// stepScenario returns a letter for each row: ^ for an alert, - inside an episode, and the first
// letter of a resolution.
func stepScenario(e *Episodes, policy Policy, scenario string) (outcome string, statuses []Status) {
	for i, kind := range scenario {
		row := rowKinds[kind]
		row.Time, row.Learned = int64(i)*int64(time.Minute), true
		status, _ := e.Step(&row, &policy)
		statuses = append(statuses, status)
		switch {
		case status.Alert:
			outcome += "^"
		case status.Resolution != Unresolved:
			outcome += status.Resolution.String()[:1]
		case status.ID != "":
			outcome += "-"
		default:
			outcome += "."
		}
	}
	return outcome, statuses
}

func TestEpisodeBoundaries(t *testing.T) {
	for name, c := range map[string][2]string{
		"ten normal rows recover": {
			".A...........A",
			".^---------r.^"},
		"nine do not": {
			"A.........A.",
			"^-----------"},
		"a deviation that is no anomaly keeps it open": {
			"Avvvvvvvvvvvv...........",
			"^---------------------r."},
		"inconclusive rows neither resolve it nor let its fault alert again": {
			"A????????????A..........",
			"^----------------------r"},
		"a lasting fault alerts once": {
			"AAAAAAAAAAAAhhhhhhhhhhhh",
			"^-----------------------"},
		"a novel row supersedes a familiar fault": {
			"AhhhhhhhhhhXh",
			"^----------s^"},
		"so does a jump": {
			"AAAAAAAAAAAAJh",
			"^-----------s^"},
		"but not within the fault's start": {
			"AAAAAJhhh",
			"^--------"},
		"a superseding spike alerts though the next row is normal": {
			"AvvvvvvvvvvX.",
			"^----------s^"},
		"acceptance resolves it": {
			"Ahh!.",
			"^--a."},
		"a drift holds small anomalies": {
			"ddddddddddddDddd..........",
			"^------------------------r"},
		"a drift continues the fault that superseded it": {
			"ddddddddddddXdddddddddddddd",
			"^-----------s^-------------"},
	} {
		outcome, _ := stepScenario(new(Episodes), newPolicy(), c[0])
		assert.Equal(t, c[1], outcome, name)
	}
}

func TestCooldownDelaysTheNextEpisode(t *testing.T) {
	for _, cooldown := range []Span{{RowCount: 14}, {Duration: 15 * time.Minute}} {
		policy := newPolicy()
		policy.Cooldown = cooldown
		outcome, _ := stepScenario(new(Episodes), policy, "A...........AAAAA")
		assert.Equal(t, "^---------r....^-", outcome)
	}
}

func TestStatusDescribesTheEpisode(t *testing.T) {
	_, statuses := stepScenario(new(Episodes), newPolicy(), "Ahv..........A")
	assert.Equal(t, []Reason{Spike, Shift}, []Reason{statuses[0].Reason, statuses[1].Reason})
	assert.Equal(t, Status{ID: statuses[0].ID, Reason: Shift, Resolution: Recovered, CumulativeResidual: 22}, statuses[12])
	assert.NotEqual(t, statuses[0].ID, statuses[13].ID)
	assert.Equal(t, 9.0, statuses[13].CumulativeResidual)
}

func TestNextMessageResolvesASilence(t *testing.T) {
	var e Episodes
	require.True(t, e.OpenMissing("k", 0).Alert)
	outcome, statuses := stepScenario(&e, newPolicy(), "A.")
	assert.Equal(t, "r^", outcome)
	assert.Equal(t, Missing, statuses[0].Reason)
}

func TestRestoredEpisodesContinue(t *testing.T) {
	const scenario = "AhhhhhhhhhhAh?v............ddDddX."
	for split := range len(scenario) {
		var original, restored Episodes
		stepScenario(&original, newPolicy(), scenario[:split])
		require.NoError(t, restored.Restore(original.Snapshot()))
		require.Equal(t, original, restored)
	}
	assert.Error(t, new(Episodes).Restore(&Snapshot{Reason: uint8(Missing) + 1}))
}

func TestPolicyLimitsTheDeviation(t *testing.T) {
	for _, c := range []struct {
		policy    Policy
		deviation float64
		expected  bool
	}{
		{Policy{Threshold: 2}, 10, true},
		{Policy{Threshold: 2.1}, 10, false},
		{Policy{Direction: Up}, -10, false},
		{Policy{Direction: Down}, -10, true},
		{Policy{MinDeviation: 10}, -10, true},
		{Policy{MinDeviation: 11}, -10, false},
		{Policy{MinRelativeDeviation: 0.1}, 10, true},
		{Policy{MinRelativeDeviation: 0.11}, -10, false},
	} {
		assert.Equal(t, c.expected, c.policy.IsAnomaly(2, 100+c.deviation, c.deviation), "%+v", c)
	}
}
