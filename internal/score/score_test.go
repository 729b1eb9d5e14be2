package score

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// init makes the property tests deterministic. Pass -rapid.seed=0 for a random seed.
func init() { _ = flag.Set("rapid.seed", "1") }

func scoreText(t *testing.T, o options, input string) (rows, summary string, err error) {
	t.Helper()
	var out, log strings.Builder
	err = run(t.Context(), &o, streams{strings.NewReader(input), &out, &log})
	return out.String(), log.String(), err
}

func requireScore(t *testing.T, o options, input string) (rows, summary string) {
	t.Helper()
	rows, summary, err := scoreText(t, o, input)
	require.NoError(t, err)
	return rows, summary
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readCSV(t *testing.T, text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	return rows
}

var turbineOptions = options{key: "site", x: repeatedFlag{"wind"}, t: "power", timestamp: "time"}

func TestCSVHasEveryFieldOfTheJSON(t *testing.T) {
	o := turbineOptions
	o.configPath = writeFile(t, "pipeline.yaml", "evidence: {detail: true}")
	input := string(generateTurbineCSV(3000, 2)) + "1800000000,site-0,8,99999\n1800000060,site-0,8,\n"
	table, _ := requireScore(t, o, input)
	o.format = formatJSONL
	lines, _ := requireScore(t, o, input)

	rows, alerts := readCSV(t, table), 0
	require.Len(t, rows, 3003)
	for i, line := range strings.Split(strings.TrimSpace(lines), "\n") {
		var message struct{ Evidence map[string]json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(line), &message))
		expected, actual := map[string]string{}, map[string]string{}
		for name, value := range message.Evidence {
			if string(value) != "null" {
				expected[columnPrefix+name] = strings.Trim(string(value), `"`)
			}
		}
		for column, cell := range rows[i+1][4:] {
			if cell != "" {
				actual[rows[0][4+column]] = cell
			}
		}
		require.Equal(t, expected, actual)
		if actual["evidence_alert"] == "true" {
			alerts++
		}
	}
	assert.Positive(t, alerts)
}

func TestLocalizedExportGivesTheSameAnnotations(t *testing.T) {
	clean := string(generateTurbineCSV(200, 2))
	_, body, _ := strings.Cut(clean, "\n")
	localized := "\ufeffTurbine export;;;\r\n\r\nTIME; Site ;Wind;Power\r\n" + strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n;;;\r\n").Replace(body)
	expected, _ := requireScore(t, turbineOptions, clean)
	actual, _ := requireScore(t, turbineOptions, localized)
	assert.Equal(t, readCSV(t, expected)[1:], readCSV(t, actual)[1:])
}

func TestScoringIsIdempotent(t *testing.T) {
	for _, format := range []string{formatCSV, formatJSONL} {
		o := turbineOptions
		o.format = format
		once, _ := requireScore(t, o, string(generateTurbineCSV(100, 2)))
		twice, _ := requireScore(t, o, once)
		assert.Equal(t, once, twice)
	}
}

func TestColumnsAreInferredOnlyWhenUnambiguous(t *testing.T) {
	for _, c := range []struct {
		options         options
		input, expected string
	}{
		{options{}, "x,t\n1,2\n", "t from x"},
		{options{}, `{"x":1,"t":2,"note":"a"}`, "t from x"},
		{options{x: repeatedFlag{"wind"}}, "wind,power\n1,2\n", "power from wind"},
		{options{x: repeatedFlag{"a, b", "c.d"}, t: "${HOME}"}, "\"a, b\",c.d,${HOME}\n1,2,3\n", "${HOME} from a, b, c.d"},
		{options{x: repeatedFlag{"in.0"}, t: "out.Power"}, `{"in":[1],"out":{"power":2}}`, "out.power from in.0"},
		{options{}, "wind,power\n1,2\n", "name the column to predict with --t, and its input"},
		{options{}, "time,site,value\n2024-01-01,a,2\n", "--key\nThe columns found are \"time\", \"site\", \"value\""},
		{options{t: "bytes"}, "response_time,bytes\n5,2\n3,2\n", "name the input column with --x"},
		{options{x: repeatedFlag{"wnd"}, t: "power"}, "wind,power\n1,2\n", "no column \"wnd\" for --x\nThe columns found are \"wind\", \"power\""},
		{options{label: "bad"}, "x,t\n1,2\n", `no column "bad" for --label`},
		{options{x: repeatedFlag{"day"}}, "day,t\n2024-01-01,2\n", "pass it as --timestamp"},
		{options{x: repeatedFlag{"x"}, t: "site"}, "x,site\n1,a\n", "no row could be used\nThe columns found are"},
	} {
		_, summary, err := scoreText(t, c.options, c.input)
		assert.Contains(t, fmt.Sprint(summary, err), c.expected)
		assert.Equal(t, strings.Contains(c.expected, " from "), err == nil, "%s: %v", c.input, err)
	}
}

func TestRejectedRowsAreKeptAndExplained(t *testing.T) {
	rows, summary := requireScore(t, options{}, "x,t\n1,2\n\n2,oops\n3,4,5\n"+strings.Repeat("n/a,1\n", maxListedRejections))
	assert.Regexp(t, `Rows +13\n(?s:.*)Rejected +12\n`, summary)
	assert.Regexp(t, `line 4: t .*"oops"`, summary)
	assert.Contains(t, summary, "line 5: the header has 2 fields and this row has 3\n")
	assert.Contains(t, summary, "and 2 more")
	row := readCSV(t, rows)[3]
	assert.Equal(t, []string{"3", "4,5", "rejected"}, row[:3])
	assert.Equal(t, "the header has 2 fields and this row has 3", row[len(row)-1])
}

func TestCSVEscapesFormulas(t *testing.T) {
	texts := []string{"=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "＝1"}
	var input bytes.Buffer
	for _, text := range texts {
		require.NoError(t, json.NewEncoder(&input).Encode(map[string]any{"=name": text, "t": -1.5, "x": 1}))
	}
	out, _ := requireScore(t, options{format: formatCSV}, input.String())
	rows := readCSV(t, out)
	assert.Equal(t, "'=name", rows[0][0])
	for i, text := range texts {
		assert.Equal(t, []string{"'" + text, "-1.5"}, rows[i+1][:2])
	}
}

func TestWarnings(t *testing.T) {
	for input, expected := range map[string]string{
		"1,North,1,1\n2,north.,1,1\n": `The keys "North" and "north." are similar`,
		"3,a,1,1\n2,a,1,1\n1,a,1,1\n": "sort it oldest first",
		"1,a,1,1\n":                   "Nothing was scored",
		"1,a,1,\n":                    "has not appeared",
	} {
		_, summary := requireScore(t, turbineOptions, "time,site,wind,power\n"+input)
		assert.Contains(t, summary, expected)
	}
	_, summary := requireScore(t, turbineOptions, string(generateTurbineCSV(100, 2)))
	assert.NotContains(t, summary, "Warning")

	o := turbineOptions
	o.overrides = repeatedFlag{"max_keys=1"}
	_, summary = requireScore(t, o, string(generateTurbineCSV(100, 2)))
	assert.Contains(t, summary, "50 rows were not scored, because their keys exceed max_keys")
}

func TestConfigSelectsTheProcessor(t *testing.T) {
	t.Setenv("TEST_WINDOW", "30")
	store := filepath.Join(t.TempDir(), "models.db")
	config := writeFile(t, "pipeline.yaml", `
input:
  not_in_this_binary: {}
pipeline:
  processors:
    - label: live
      evidence:
        key: '@kafka_key'
        x: this.WIND * 2
        t: this.power
        result: '@evidence'
        window:
          size: ${TEST_WINDOW}
        state:
          path: `+store+`
    - try:
        - label: broken
          evidence: {x: this.wind, t: this.power, windw: {}}
`)
	input := string(generateTurbineCSV(200, 2))
	for expected, o := range map[string]options{
		`the labels are "live", "broken"`: {},
		"name a column with --key":        {processor: "live"},
		"evidence: field windw":           {processor: "broken"},
	} {
		o.configPath = config
		_, _, err := scoreText(t, o, input)
		assert.ErrorContains(t, err, expected)
	}

	rows, summary := requireScore(t, options{configPath: config, processor: "live", key: "site", format: formatJSONL}, input)
	assert.Equal(t, 140, strings.Count(rows, `"evidence":{"status":"scored","n":30,`))
	assert.Contains(t, summary, "saved state is not used")
	assert.NoFileExists(t, store)
}

func TestReportShowsLocalTimes(t *testing.T) {
	for expected, c := range map[string]struct{ config, offset string }{
		"1 Jul 2024 13:00 (UTC-07:00)":     {"evidence: {timestamp: this.time}", "-07:00"},
		"1 Jul 2024 13:00 (Europe/Berlin)": {"evidence: {timestamp: this.time, model: {timezone: Europe/Berlin}}", ""},
	} {
		o := options{configPath: writeFile(t, "pipeline.yaml", c.config), reportPath: writeFile(t, "report.html", "")}
		requireScore(t, o, "time,t\n2024-07-01 13:00:00"+c.offset+",1\n")
		page, err := os.ReadFile(o.reportPath)
		require.NoError(t, err)
		assert.Contains(t, string(page), expected)
	}
}

func TestReportNeverOverwritesAnInput(t *testing.T) {
	file := writeFile(t, "data.csv", "x,t\n1,2\n")
	for report, expected := range map[string]string{
		file:               "would overwrite an input",
		filepath.Dir(file): "is a directory",
		filepath.Join(t.TempDir(), "missing", "report.html"): "no such file",
	} {
		rows, _, err := scoreText(t, options{inputPath: file, reportPath: report}, "")
		assert.ErrorContains(t, err, expected)
		assert.Empty(t, rows)
	}
}

func TestRowsBeforeAReadErrorAreWritten(t *testing.T) {
	var out strings.Builder
	failure, o := errors.New("read failed"), turbineOptions
	in := io.MultiReader(bytes.NewReader(generateTurbineCSV(5000, 1)), iotest.ErrReader(failure))
	require.ErrorIs(t, run(t.Context(), &o, streams{in, &out, io.Discard}), failure)
	assert.Equal(t, 5001, strings.Count(out.String(), "\n"))
}

func TestEventCountsMatchBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.IntRange(0, 150), 0, 12)
		labels, alerts := map[int]bool{}, map[int]bool{}
		for _, i := range rows.Draw(t, "labels") {
			labels[i] = true
		}
		for _, i := range rows.Draw(t, "alerts") {
			alerts[i] = true
		}
		var tracker eventTracker
		var actual eventCounts
		var events [][2]int
		for i := range 151 {
			tracker.addRow(labels[i], alerts[i], &actual)
			if last := len(events) - 1; labels[i] && last >= 0 && i-events[last][1] <= maxEventGapRows {
				events[last][1] = i
			} else if labels[i] {
				events = append(events, [2]int{i, i})
			}
		}
		detected, matched := map[int]bool{}, map[int]bool{}
		for e, event := range events {
			for i := range alerts {
				if event[0]-eventMarginRows <= i && i <= event[1]+eventMarginRows {
					detected[e], matched[i] = true, true
				}
			}
		}
		require.Equal(t, eventCounts{len(events), len(detected), len(alerts) - len(matched)}, actual)
	})
}

func TestAnomalyLabels(t *testing.T) {
	for cell, expected := range map[string]bool{"1": true, "TRUE": true, "icing": true, "0.0": false, "False": false, "": false, "normal": false} {
		assert.Equal(t, expected, isAnomalyLabel(cell), cell)
	}
}
