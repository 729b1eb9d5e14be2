package adapter

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

const seriesConfig = "timestamp: this.time\n"

// generateReadings returns 300 messages, five minutes apart, of about 50 plus any fault at that row.
func generateReadings(faults map[int]float64) (bodies []string) {
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 300 {
		bodies = append(bodies, fmt.Sprintf(`{"time":%d,"x":%v,"t":%v,"row":%d}`, 1_700_000_000+300*i, r.Float64(), 50+r.NormFloat64()+faults[i], i))
	}
	return bodies
}

func findAlerts(annotations []testAnnotation) (rows []int) {
	for i, annotation := range annotations {
		if annotation.Alert {
			rows = append(rows, i)
		}
	}
	return rows
}

func TestAlertSettings(t *testing.T) {
	bodies := generateReadings(map[int]float64{150: 15, 200: -45, 250: 100})
	for _, kind := range []string{seriesConfig, seriesConfig + "x: this.x\n"} {
		for config, expected := range map[string][]int{
			``:                                      {150, 200, 250},
			`alerts: {threshold: 3}`:                {200, 250},
			`alerts: {direction: down}`:             {200},
			`alerts: {direction: up}`:               {150, 250},
			`alerts: {min_deviation: 20}`:           {200, 250},
			`alerts: {min_relative_deviation: 1.5}`: {250},
			`alerts: {cooldown: 6h}`:                {150, 250},
			`alerts: {cooldown: 60}`:                {150, 250},
			`reset_when: this.row == 190`:           {150, 250},
		} {
			assert.Equal(t, expected, findAlerts(newStreamProcessor(t, kind+config).annotate(bodies...)), kind+config)
		}
		assert.InDelta(t, 100, newStreamProcessor(t, kind+"learn_when: this.row < 100").annotateLast(bodies...).N, 2)
	}
}

func TestBatchScoresOnTheSameScale(t *testing.T) {
	bodies := generateReadings(map[int]float64{150: 4, 200: -10, 250: 30})
	assert.Equal(t, []int{200, 250}, findAlerts(newBatchProcessor(t, `{}`).annotate(bodies...)))
	assert.Equal(t, []int{200, 250}, findAlerts(newStreamProcessor(t, `{}`).annotate(bodies...)))
	assert.Equal(t, []int{250}, findAlerts(newBatchProcessor(t, `alerts: {threshold: 2}`).annotate(bodies...)))
	assert.Equal(t, []int{200}, findAlerts(newBatchProcessor(t, `alerts: {direction: down}`).annotate(bodies...)))
}

func TestSeriesTakesTheWindowThatIsWritten(t *testing.T) {
	for config, expected := range map[string]int{
		``: 299, `window: {type: decay}`: 299, `window: {min_size: 50}`: 299, `window: {type: sliding}`: 256,
		`window: {size: 100}`: 100, `window: {duration: 1h, min_size: 5}`: 11, `window: {half_life: 20}`: 20,
		`model: {periods: []}`: 299,
	} {
		last := newStreamProcessor(t, seriesConfig+config).annotateLast(generateReadings(nil)...)
		assert.Equal(t, "scored", last.Status, config)
		assert.Equal(t, expected, last.N, config)
	}
}

func TestTimezoneReadsTimestampsThatNameNone(t *testing.T) {
	forecast := func(config, time string) float64 {
		return newStreamProcessor(t, seriesConfig+config).annotateLast(append(generateReadings(nil), `{"time":"`+time+`"}`)...).Variance
	}
	const tokyo = "model: {timezone: Asia/Tokyo}"
	assert.Equal(t, forecast(tokyo, "2023-11-20T12:00:00+09:00"), forecast(tokyo, "2023-11-20 12:00:00"))
	assert.Less(t, forecast(tokyo, "2023-11-20 12:00:00"), forecast(tokyo, "2023-11-20T12:00:00Z"))
}

func TestBadSeriesAndAlertSettingsNameTheField(t *testing.T) {
	for config, expected := range map[string]string{
		`alerts: {threshold: 0}`:                              "alerts.threshold",
		`alerts: {direction: sideways}`:                       "alerts.direction",
		`alerts: {min_deviation: -1}`:                         "alerts.min_deviation",
		`alerts: {cooldown: 1h}`:                              "alerts.cooldown: is in event time",
		`alerts: {cooldown: -3}`:                              "alerts.cooldown",
		`model: {periods: [24h]}`:                             "model.periods: is only for a time series",
		`model: {timezone: Asia/Tokyo}`:                       "model.timezone: needs `timestamp`",
		seriesConfig + `model: {timezone: Mars/Olympus}`:      "model.timezone: must be an IANA name",
		seriesConfig + `model: {periods: [7d]}`:               "model.periods: must hold durations",
		seriesConfig + `model: {periods: 24h}`:                "model.periods",
		seriesConfig + `model: {periods: [1s,1m,1h,24h,48h]}`: "model.periods: must hold at most 4",
		seriesConfig + `model: {max_order: 3}`:                "model.max_order: is only for a regression",
	} {
		_, err := tryNewStreamProcessor(t, config)
		assert.ErrorContains(t, err, expected)
	}
}
