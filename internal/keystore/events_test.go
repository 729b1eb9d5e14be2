package keystore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

func newSilenceShard() *testShard {
	return newTestShard(detect.Config{MaxKeys: 10, MissingAfter: detect.MissingAfter{Timeout: time.Minute}})
}

func (s *testShard) findSilencesAfter(elapsed time.Duration) []Event {
	s.now = s.now.Add(elapsed)
	return s.FindSilences(Coverage{Since: startTime, Until: s.now, MayLag: true})
}

func TestSilenceAlertsOnceAndTheNextMessageResolvesIt(t *testing.T) {
	for _, rowCount := range []int{1, 100} { // warming and scored
		s := newSilenceShard()
		s.rotate(0, 1, rowCount, 1)
		assert.Empty(t, s.findSilencesAfter(59*time.Second))
		events := s.findSilencesAfter(2 * time.Second)
		require.Len(t, events, 1)
		assert.Equal(t, alert.Status{ID: events[0].Status.ID, Reason: alert.Missing, Alert: true}, events[0].Status)
		events[0].Acknowledge()
		assert.Empty(t, s.findSilencesAfter(time.Hour))
		assert.Empty(t, s.addObservation(detect.Observation{Key: "0", X: []float64{0}}).Episode, "a message without t")

		annotation := s.addRow(0)
		assert.Equal(t, []string{events[0].Status.ID, "missing", "recovered"}, []string{annotation.Episode, annotation.Reason, annotation.Resolution})
		assert.Empty(t, s.addRow(0).Episode)
		assert.Empty(t, s.store.DrainEvents())
		assert.NotEqual(t, events[0].Status.ID, s.findSilencesAfter(time.Hour)[0].Status.ID)
	}
}

func TestSilenceSupersedesAnOpenEpisode(t *testing.T) {
	s := newSilenceShard()
	episode := s.openEpisode(t, "key")
	events := s.findSilencesAfter(time.Hour)
	require.Len(t, events, 2)
	assert.Equal(t, []any{episode, alert.Superseded}, []any{events[0].Status.ID, events[0].Status.Resolution})
	assert.True(t, events[1].Status.Alert)
}

func TestSilenceCountsOnlyWithinCoverage(t *testing.T) {
	s := newSilenceShard()
	s.addRow(0)
	restart := s.now.Add(time.Hour)
	assert.Empty(t, s.FindSilences(Coverage{Since: restart, Until: restart.Add(59 * time.Second)}))
	assert.Len(t, s.FindSilences(Coverage{Since: restart, Until: restart.Add(61 * time.Second)}), 1)
}

func TestSlowReplayOfHistoryIsNoSilence(t *testing.T) {
	s := newSilenceShard()
	for _, key := range []string{"first", "second"} {
		for i := range 20 {
			row := s.newRow(key, 0)
			row.Time = startTime.Add(time.Duration(i-100) * time.Hour).UnixNano()
			s.addObservation(row)
			assert.Empty(t, s.findSilencesAfter(10*time.Second))
		}
	}
	assert.Len(t, s.findSilencesAfter(time.Minute), 2)
}

func TestOnlyAnUnacknowledgedAlertIsRepeatedAfterARestart(t *testing.T) {
	for _, acknowledged := range []bool{false, true} {
		s := newSilenceShard()
		s.addRow(0)
		event := s.findSilencesAfter(time.Hour)[0]
		assert.Empty(t, s.findSilencesAfter(time.Hour))
		if acknowledged {
			event.Acknowledge()
		}
		s.Restore("0", &Entry{State: *s.State("0")})
		repeated := s.findSilencesAfter(time.Hour)
		require.Equal(t, acknowledged, len(repeated) == 0)
		if !acknowledged {
			assert.Equal(t, event.Status, repeated[0].Status)
		}
	}
}

func TestResolutionThatOvertakesItsAlertIsRepeated(t *testing.T) {
	s := newSilenceShard()
	s.addRow(0)
	event := s.findSilencesAfter(time.Hour)[0]
	s.addRow(0)
	event.Acknowledge()
	events := s.store.DrainEvents()
	require.Len(t, events, 1)
	assert.Equal(t, alert.Status{ID: event.Status.ID, Reason: alert.Missing, Resolution: alert.Recovered}, events[0].Status)
}
