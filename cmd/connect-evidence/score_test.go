package main

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const turbineSample = "config/examples/turbines.csv"

func buildScoreArguments(extra ...string) []string {
	return append([]string{"score", "--key", "site", "--x", "wind", "--t", "power", "--timestamp", "time"}, extra...)
}

func extractAnnotations(t *testing.T, lines string) (annotations []string) {
	for _, row := range decodeLines[struct{ Evidence json.RawMessage }](t, lines) {
		var fields map[string]json.RawMessage // in any order
		require.NoError(t, json.Unmarshal(row.Evidence, &fields))
		annotations = append(annotations, fmt.Sprintf("%s", fields))
	}
	require.NotEmpty(t, annotations)
	return annotations
}

func TestScoreSummarisesAndReportsTheSample(t *testing.T) {
	report := filepath.Join(t.TempDir(), "report.html")
	rows, summary, err := captureOutput(newCommand(t, buildScoreArguments(turbineSample, "--label", "fault", "--report", report)...), "")
	require.NoError(t, err, summary)
	assert.Equal(t, 2161, strings.Count(rows, "\n"))
	assert.Regexp(t, `(?s)Rows +2,160\n.*Rejected +0\n.*Coverage of 95% +9[3-6]\.\d%\n +Events caught +3 of 3\n`, summary)
	assert.NotContains(t, summary, "\r", "progress is for terminals")

	page := readFile(t, report)
	assert.Equal(t, 3, strings.Count(page, "<h3>power against wind</h3>"))
	assert.Contains(t, page, `<a href="#key-3">coast</a>`, "the site without a fault ranks last")
}

func TestScoreNeedsNoFlagsForATimeSeries(t *testing.T) {
	series := "Datum;Wert\r\n"
	for i := range 2000 {
		value := 50 + 10*math.Sin(2*math.Pi*float64(i)/288) + math.Sin(float64(i*i))
		if i == 1500 {
			value += 50
		}
		at := time.Date(2024, 3, 1, 0, 5*i, 0, 0, time.UTC)
		series += at.Format("02.01.2006 15:04;") + strings.Replace(fmt.Sprintf("%.2f\r\n", value), ".", ",", 1)
	}
	report := filepath.Join(t.TempDir(), "report.html")
	rows := decodeLines[annotated](t, runCommand(t, newCommand(t, "score", "--format", "jsonl", "--report", report), series))
	require.Len(t, rows, 2000)
	assert.True(t, rows[1500].Evidence.Alert)
	assert.Contains(t, readFile(t, report), "<h3>Forecast of Wert")
	assert.Contains(t, readFile(t, report), ">2024-03-06 05:00:00</td><td>1,502</td>")
}

func TestScoreEqualsThePipelineThatItPrints(t *testing.T) {
	lines := runCommand(t, newCommand(t, buildScoreArguments("--format", "jsonl", turbineSample)...), "")
	clean := readFile(t, repository, turbineSample)
	for file, expectedInput := range map[string]string{
		turbineSample: "csv: {}",
		writeFile(t, "tabs.tsv", strings.ReplaceAll(clean, ",", "\t")): "custom_delimiter",
		writeFile(t, "rows.jsonl", lines):                              "rows.jsonl",
		writeFile(t, "titled.csv", "Turbines\n"+clean):                 "stdin:",
	} {
		config := runCommand(t, newCommand(t, buildScoreArguments("--print-config", file)...), "")
		assert.Contains(t, config, expectedInput)
		piped := runCommand(t, newCommand(t, "run", writeFile(t, "pipeline.yaml", config)), lines)
		assert.Equal(t, extractAnnotations(t, lines), extractAnnotations(t, piped), config)
	}
}

func TestScoreWithAConfigEqualsItsPipelineByteForByte(t *testing.T) {
	config := writeFile(t, "pipeline.yaml", `
http: {enabled: false}
pipeline:
  processors:
    - evidence:
        x: [this.x, this.x.abs() * this.x]
        window: {size: 50}
        model: {features: standardised, max_order: 3}
        coverage: 0.8
        result: model.result
        detail: true
`)
	input := "{broken\n" + readFile(t, repository, "config", "examples", "sine.jsonl")
	assert.Equal(t, runCommand(t, newCommand(t, "run", config), input), runCommand(t, newCommand(t, "score", "--config", config), input))
}

func TestScoreRefusesInvalidArguments(t *testing.T) {
	for expected, args := range map[string][]string{
		`The columns found are "time", "site", "wind", "power", "fault"`: {"score", turbineSample},
		"must be one of: csv, jsonl":                                     buildScoreArguments("--format", "xml", turbineSample),
		"reads one file":                                                 buildScoreArguments(turbineSample, turbineSample),
		"no such file":                                                   buildScoreArguments("absent.csv"),
	} {
		assert.Contains(t, runFailingCommand(t, newCommand(t, args...)), expected)
	}
}
