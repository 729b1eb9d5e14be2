package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
)

func runExample(t *testing.T, name string, env ...string) string {
	cmd := newCommand(t, "run", filepath.Join("config", "examples", name))
	cmd.Env = append(cmd.Env, env...)
	return runCommand(t, cmd, "")
}

// An example with a "# Needs:" line is run by a test that provides what it needs.
func TestExamplesLintAndRun(t *testing.T) {
	runCommand(t, newCommand(t, "lint", "--deprecated", "config/examples/*.yaml"), "")
	paths, err := filepath.Glob(filepath.Join(repository, "config", "examples", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		if !strings.Contains(readFile(t, path), "# Needs:") {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				assert.Regexp(t, `"(prediction|episode)":`, runExample(t, filepath.Base(path)))
			})
		}
	}
}

func TestRoutingExample(t *testing.T) {
	rejected := filepath.Join(t.TempDir(), "rejected.jsonl")
	file := writeFile(t, "in.jsonl", "{broken\n"+readFile(t, repository, "config", "examples", "sine.jsonl"))
	out := runExample(t, "routing.yaml", "FILE="+file, "REJECTED="+rejected)
	assert.Equal(t, 1, strings.Count(out, `"anomaly":true`))
	assert.Contains(t, out, `{"x":0.344,"t":3.413,`)
	assert.NotContains(t, out, `"anomaly":false`)
	assert.Regexp(t, `^\{"error":".*not valid JSON.*","message":"\{broken"\}\n$`, readFile(t, rejected))
}

func TestSolarExampleBeatsAStraightLine(t *testing.T) {
	file, err := filepath.Abs(filepath.Join(repository, "..", "shared", "data", "regression", "solar.csv"))
	require.NoError(t, err)
	if _, err := os.Stat(file); err != nil {
		assert.Contains(t, runExample(t, "solar.yaml", "FILE="+writeFile(t, "solar.csv", "ghi,ac_power\n1,2\n")), `"warming"`)
		t.Skip("the public data is absent")
	}
	rows := decodeLines[struct {
		annotated
		GHI   float64 `json:"ghi,string"`
		Power float64 `json:"ac_power,string"`
	}](t, runExample(t, "solar.yaml", "FILE="+file))
	var xs, ts []float64
	var ours, line, inside, scored float64
	for _, row := range rows {
		if e := row.Evidence; e.Status == "scored" {
			x, y := xs[len(xs)-e.N:], ts[len(ts)-e.N:]
			intercept, slope := stat.Mean(y, nil), 0.0
			if slices.Min(x) < slices.Max(x) {
				intercept, slope = stat.LinearRegression(x, y, nil, false)
			}
			ours += math.Abs(row.Power - e.Prediction)
			line += math.Abs(row.Power - intercept - slope*row.GHI)
			scored++
			if e.Lower <= row.Power && row.Power <= e.Upper {
				inside++
			}
		}
		xs, ts = append(xs, row.GHI), append(ts, row.Power)
	}
	t.Logf("mean absolute error %.1f, a line's %.1f, coverage %.4f", ours/scored, line/scored, inside/scored)
	assert.Equal(t, float64(len(rows)-20), scored)
	assert.LessOrEqual(t, ours, line)
	assert.InDelta(t, 0.95, inside/scored, 0.015)
}
