package silence

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var monday = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

// liveKey delivers messages at their event times, and notes those that were overdue on arrival.
type liveKey struct {
	Activity
	last     time.Time
	silences []time.Time
}

func (k *liveKey) isOverdueAt(now time.Time) bool {
	return k.IsOverdue(now.Sub(k.last), now.UnixNano())
}

func (k *liveKey) send(now time.Time) {
	if !k.last.IsZero() && k.isOverdueAt(now) {
		k.silences = append(k.silences, now)
	}
	k.Record(now.UnixNano(), now.UnixNano())
	k.last = now
}

func (k *liveKey) sendEvery(interval time.Duration, from, to time.Time, isActive func(time.Time) bool) {
	for now := from; now.Before(to); now = now.Add(interval) {
		if isActive(now) {
			k.send(now)
		}
	}
}

func isAlwaysActive(time.Time) bool { return true }

func isOfficeHour(now time.Time) bool {
	return now.Weekday() != time.Saturday && now.Weekday() != time.Sunday && now.Hour() >= 8 && now.Hour() < 18
}

func TestRegularKeyIsOverdueAfterAFewIntervals(t *testing.T) {
	for _, interval := range []time.Duration{10 * time.Second, 10 * time.Minute, day} {
		var key liveKey
		key.sendEvery(interval, monday, monday.Add(500*interval), isAlwaysActive)
		assert.Empty(t, key.silences)
		assert.False(t, key.isOverdueAt(key.last.Add(3*interval)), interval)
		assert.True(t, key.isOverdueAt(key.last.Add(4*interval)), interval)
	}
}

func TestKeyWithFewMessagesIsNeverOverdue(t *testing.T) {
	var key liveKey
	key.sendEvery(time.Minute, monday, monday.Add(minGapCount*time.Minute), isAlwaysActive)
	assert.False(t, key.isOverdueAt(key.last.Add(day)))
}

func TestPoissonArrivalsAreRarelyOverdue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var key liveKey
	now := monday
	for range 100_000 {
		now = now.Add(time.Duration(random.ExpFloat64() * float64(time.Minute)))
		key.send(now)
	}
	assert.LessOrEqual(t, len(key.silences), 1)
	assert.True(t, key.isOverdueAt(now.Add(40*time.Minute)))
}

func TestOfficeHoursAreLearned(t *testing.T) {
	var key liveKey
	wednesdayNoon := monday.Add(23*day + 12*time.Hour)
	key.sendEvery(5*time.Minute, monday, wednesdayNoon, isOfficeHour)
	firstNight, firstWeekend := monday.Add(day+8*time.Hour), monday.Add(7*day+8*time.Hour)
	assert.Equal(t, []time.Time{firstNight, firstWeekend}, key.silences)
	assert.True(t, key.isOverdueAt(wednesdayNoon.Add(30*time.Minute)))

	key.sendEvery(5*time.Minute, wednesdayNoon, monday.Add(26*day), isOfficeHour)
	assert.False(t, key.isOverdueAt(monday.Add(28*day+9*time.Hour)), "an hour's allowance for a clock change")
	assert.True(t, key.isOverdueAt(monday.Add(28*day+11*time.Hour)))
}

func TestOneOutageChangesNeitherTimeoutNorSchedule(t *testing.T) {
	for _, length := range []time.Duration{time.Hour, 12 * time.Hour} {
		var key liveKey
		start := monday.Add(15 * day)
		isActive := func(now time.Time) bool { return now.Before(start) || !now.Before(start.Add(length)) }
		key.sendEvery(time.Minute, monday, start.Add(length+time.Hour), isActive)
		assert.Len(t, key.silences, 1)
		assert.True(t, key.isOverdueAt(key.last.Add(5*time.Minute)), length)
		key.sendEvery(time.Minute, key.last.Add(time.Minute), start.Add(7*day+30*time.Minute), isActive)
		assert.True(t, key.isOverdueAt(key.last.Add(5*time.Minute)), length)
	}
}

func TestLongerIntervalIsLearned(t *testing.T) {
	for _, interval := range []time.Duration{time.Hour, 6 * time.Hour} {
		var key liveKey
		key.sendEvery(time.Minute, monday, monday.Add(day), isAlwaysActive)
		key.sendEvery(interval, monday.Add(day), monday.Add(day+100*interval), isAlwaysActive)
		assert.LessOrEqual(t, len(key.silences), 3, interval)
	}
}

func TestTimeoutFollowsBufferedDeliveryAndHistory(t *testing.T) {
	var buffered, history Activity
	for i := range int64(6000) {
		eventTime := monday.UnixNano() + i*int64(time.Second)
		buffered.Record(monday.UnixNano()+(i/60+1)*int64(time.Minute), eventTime)
		history.Record(monday.Add(365*day).UnixNano()+i, monday.UnixNano()+i*int64(time.Minute))
	}
	for _, activity := range []Activity{buffered, history} {
		assert.False(t, activity.IsOverdue(2*time.Minute, activity.LastWallTime()+int64(2*time.Minute)))
		assert.True(t, activity.IsOverdue(4*time.Minute, activity.LastWallTime()+int64(4*time.Minute)))
	}
}

func TestSnapshotRestoresEveryField(t *testing.T) {
	var key liveKey
	key.sendEvery(5*time.Minute, monday, monday.Add(9*day+8*time.Hour+time.Minute), isOfficeHour)
	snapshot := key.Snapshot()
	var restored Activity
	require.NoError(t, restored.Restore(&snapshot))
	assert.Equal(t, key.Activity, restored)

	snapshot.InactiveHours = nil
	assert.Error(t, restored.Restore(&snapshot))
}
