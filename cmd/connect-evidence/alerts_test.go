package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type page struct{ Action, Episode, Reason, Resolution, Time string }

func TestMetricsExampleOpensAndClosesAPageForEachFault(t *testing.T) {
	out := runExample(t, "metrics_alerts.yaml")
	pages := decodeLines[page](t, out)
	require.Len(t, pages, 4, out)
	assert.Equal(t, "2024-01-08T07:00:00Z", pages[0].Time)
	for i, reason := range []string{"shift", "stuck"} {
		opening, closing := pages[2*i], pages[2*i+1]
		assert.Equal(t, "trigger", opening.Action)
		assert.Equal(t, page{"resolve", opening.Episode, reason, "recovered", closing.Time}, closing)
	}
	assert.NotEqual(t, pages[0].Episode, pages[2].Episode)
	assert.Equal(t, out, runExample(t, "metrics_alerts.yaml"), "a replay")
}

func TestSolarExamplePagesOnceOnTheMorningOfTheFault(t *testing.T) {
	pages := decodeLines[page](t, runExample(t, "solar_alerts.yaml"))
	require.Len(t, pages, 1)
	assert.Regexp(t, `^2024-06-28T0`, pages[0].Time)
}
