package adapter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestInvalidTargetSettingsAreRefused(t *testing.T) {
	for config, expected := range map[string]string{
		"{counter: true}":                                            "counter: needs `timestamp`",
		"{model: {type: time_series}}":                               "needs `timestamp`",
		"{model: {bounds: {min: 2, max: 1}}}":                        "min must be less than max",
		"{forecast: {horizon: 1h}}":                                  "only for a time series",
		"{timestamp: this.time, forecast: {step: 1h}}":               "horizon 0s must be positive",
		"{timestamp: this.time, forecast: {horizon: 24h, step: 1s}}": "the limit is 10000",
		"{timestamp: this.time, alerts: {missing_after: sometimes}}": "alerts.missing_after",
	} {
		_, err := tryNewStreamProcessor(t, config)
		assert.ErrorContains(t, err, expected, config)
	}
}

func TestRegressionTypeReadsXBesideATimestamp(t *testing.T) {
	s := newStreamProcessor(t, "{timestamp: this.time, detail: true, model: {type: regression}}")
	last := s.processBodies(generateSineMessages(1, 100, 1, 1)...)[99]
	assert.Equal(t, "x", gjson.Get(last, "evidence.detail.inputs.0.name").Str)
	assert.Equal(t, "polynomial", gjson.Get(last, "evidence.detail.basis.type").Str)
}

func TestCumulativeTargetGetsOneWarningUnlessItIsACounter(t *testing.T) {
	var bodies []string
	for i := range 400 {
		bodies = append(bodies,
			fmt.Sprintf(`{"k":"gauge","time":%d,"t":%d}`, 1_700_000_000+i, i%7),
			fmt.Sprintf(`{"k":"total","time":%d,"t":%d}`, 1_700_000_000+i, 10*i))
	}
	for counter, expectedCount := range map[bool]int{false: 1, true: 0} {
		s := newStreamProcessor(t, fmt.Sprintf("{key: this.k, timestamp: this.time, counter: %t}", counter))
		s.processBodies(bodies...)
		assert.Equal(t, expectedCount, strings.Count(s.log.String(), `key \"total\". If it is cumulative`), s.log.String())
	}
}
