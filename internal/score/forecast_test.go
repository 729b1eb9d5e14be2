package score

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const loadRowCount = 21 * 24

func computeLoad(hour int) float64 { return 100 + 30*math.Sin(2*math.Pi*float64(hour)/24) }

// generateLoadCSV returns three weeks of hourly rows from 1 January 2024, for the sites 7 and 8.
func generateLoadCSV(formatTime func(time.Time) string) string {
	var text strings.Builder
	text.WriteString("time,site,load\n")
	for hour := range loadRowCount {
		timestamp := formatTime(time.Date(2024, 1, 1, hour, 0, 0, 0, time.UTC))
		load := computeLoad(hour) + math.Sin(float64(hour*hour))
		fmt.Fprintf(&text, "%s,7,%.2f\n%s,8,%.2f\n", timestamp, load, timestamp, 10*load)
	}
	return text.String()
}

func formatRFC3339(at time.Time) string { return at.Format(time.RFC3339) }

func TestForecastAppendsRowsForEachKey(t *testing.T) {
	o := options{key: "site", forecast: "1d", fields: repeatedFlag{"n,prediction,lower,upper"}, reportPath: writeFile(t, "report.html", "")}
	table, summary := requireScore(t, o, generateLoadCSV(formatRFC3339)+"2024-01-01T00:00:00Z,new,1\n")
	rows := readCSV(t, table)[2+2*loadRowCount:]
	require.Len(t, rows, 2*24)
	for i, row := range rows {
		site, scale := []string{"7", "8"}[i/24], []float64{1, 10}[i/24]
		require.Equal(t, []string{fmt.Sprintf("2024-01-22T%02d:00:00Z", i%24), site, "", "predicted", ""}, row[:5])
		var values [3]float64
		for v := range values {
			values[v], _ = strconv.ParseFloat(row[5+v], 64)
		}
		assert.InDelta(t, scale*computeLoad(i), values[0], 3*scale)
		assert.True(t, values[1] < values[0] && values[0] < values[2], values)
	}
	assert.Regexp(t, `Forecast rows +48\n`, summary)
	assert.Contains(t, summary, "1 of 3 keys have no forecast")
	page, err := os.ReadFile(o.reportPath)
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(string(page), "<h3>Forecast of load, 22 Jan 2024 00:00 to 22 Jan 2024 23:00 (UTC)"))
}

func TestForecastTimestampsFollowTheFile(t *testing.T) {
	for expected, formatTime := range map[string]func(time.Time) string{
		"2024-01-22 05:00:00":       func(at time.Time) string { return at.Format(time.DateTime) },
		"2024-01-21T22:00:00-07:00": func(at time.Time) string { return formatRFC3339(at.In(time.FixedZone("", -7*3600))) },
		"1705899600":                func(at time.Time) string { return fmt.Sprint(at.Unix()) },
		"1705899600000":             func(at time.Time) string { return fmt.Sprint(at.UnixMilli()) },
		"1705899600.25":             func(at time.Time) string { return fmt.Sprint(at.Unix(), ".25") },
	} {
		table, _ := requireScore(t, options{key: "site", forecast: "6h", forecastStep: "6h"}, generateLoadCSV(formatTime))
		rows := readCSV(t, table)
		assert.Equal(t, expected, rows[len(rows)-1][0])
	}
}

func TestForecastOfMonthlyRowsFollowsTheCalendar(t *testing.T) {
	input := "month,sales\n"
	for i := range 60 {
		input += fmt.Sprintf("%d-%02d,%d\n", 2019+i/12, 1+i%12, 100+i+i*i%7)
	}
	table, _ := requireScore(t, options{forecast: "1y"}, input)
	rows := readCSV(t, table)[61:]
	require.Len(t, rows, 12)
	assert.Equal(t, []string{"2024-01-01", "2024-12-01"}, []string{rows[0][0], rows[11][0]})
}

func TestJSONForecastKeepsTheKeyTypeAndResultPath(t *testing.T) {
	var input strings.Builder
	for hour := range loadRowCount {
		fmt.Fprintf(&input, `{"site":{"id":7},"time":%d,"load":%.2f}`+"\n", 1704067200+3600*hour, computeLoad(hour)+math.Sin(float64(hour*hour)))
	}
	text, _ := requireScore(t, options{key: "site.id", forecast: "1h", overrides: repeatedFlag{"result=out.model"}}, input.String())
	last := strings.Split(text, "\n")[loadRowCount]
	assert.True(t, json.Valid([]byte(last)))
	assert.Regexp(t, `^{"out":{"model":{"status":"predicted","prediction":[\d.]+,"lower":[\d.]+,"upper":[\d.]+,"anomaly":false,"alert":false}},"site":{"id":7},"time":1705881600}$`, last)
}

func TestInvalidForecastIsRefusedBeforeScoring(t *testing.T) {
	for expected, o := range map[string]options{
		"must be a positive duration":     {forecast: "tomorrow"},
		`--forecast-step is "0s"`:         {forecast: "1h", forecastStep: "0s"},
		"the limit is 10000":              {forecast: "1y", forecastStep: "1m"},
		"--forecast needs a time series":  {forecast: "1h", x: repeatedFlag{"site"}},
		"columns rather than expressions": {forecast: "1h", overrides: repeatedFlag{"key=this.site.string()"}},
	} {
		o.t = "load"
		rows, _, err := scoreText(t, o, "time,site,load\n2024-01-01,7,1\n")
		assert.ErrorContains(t, err, expected)
		assert.Empty(t, rows)
	}
}
