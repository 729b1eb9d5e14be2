package adapter

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func formatKeyedPoint(key string, seconds int) string {
	return fmt.Sprintf(`{"k":%q,"time":%d,"x":1,"t":1}`, key, seconds)
}

func TestIdleKeysExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStreamProcessor(t, "{key: this.k, x: this.x, timestamp: this.time, idle_expiry: 1h}")
		defer s.close()
		s.processBodies(formatKeyedPoint("idle", 0), formatKeyedPoint("busy", 0))
		time.Sleep(40 * time.Minute)
		s.processBodies(formatKeyedPoint("busy", 1))
		time.Sleep(40 * time.Minute)
		assert.Equal(t, 0, s.annotateLast(formatKeyedPoint("idle", 2)).N)
		assert.Equal(t, 2, s.annotateLast(formatKeyedPoint("busy", 3601)).N)
		assert.Equal(t, 0, s.annotateLast(formatKeyedPoint("busy", 7202)).N)
	})
}

func TestBatchSizeChangesNoAnnotation(t *testing.T) {
	synctest.Test(t, testBatchSizeChangesNoAnnotation)
}

// testBatchSizeChangesNoAnnotation needs a stopped clock, since time counts towards eviction.
func testBatchSizeChangesNoAnnotation(t *testing.T) {
	const config = "{key: this.k, max_keys: 12, window: {size: 30}}"
	var bodies, expected []string
	for keys := range 6 {
		bodies = append(bodies, generateSineMessages(10, 700, 9+keys, 1)...)
	}
	single := newStreamProcessor(t, config)
	for _, body := range bodies {
		expected = append(expected, single.processBodies(body)...)
	}
	assert.Equal(t, expected, newStreamProcessor(t, config).processBodies(bodies...))
	time.Sleep(publishInterval)
}

func TestKeyBeyondMaxKeysIsFlaggedAndLogged(t *testing.T) {
	s := newStreamProcessor(t, "{key: this.k, max_keys: 2}")
	s.processBodies(formatKeyedPoint("a", 0), `{"k":"only queried","x":1}`, formatKeyedPoint("b", 0))
	assert.Equal(t, "untracked", s.annotateLast(formatKeyedPoint("c", 0)).Status)
	assert.Contains(t, s.log.String(), "more active keys than max_keys, 2")
	assert.Equal(t, 1, s.annotateLast(formatKeyedPoint("a", 0)).N)
	assert.Equal(t, 1, s.annotateLast(formatKeyedPoint("b", 0)).N)
}

func TestKeysExpireWhileNoMessageArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStreamProcessor(t, "{key: this.k, idle_expiry: 2s}")
		defer s.close()
		keys := s.BatchProcessor.(*Evidence).keys
		s.processBodies(formatKeyedPoint("a", 0))
		time.Sleep(1900 * time.Millisecond)
		assert.EqualValues(t, 1, keys.Keys())
		time.Sleep(400 * time.Millisecond)
		assert.Zero(t, keys.Keys())
	})
}
