package report

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// init makes the property tests deterministic. Pass -rapid.seed=0 for a random seed.
func init() { _ = flag.Set("rapid.seed", "1") }

// linearModel predicts the dot product of its weights and the inputs.
type linearModel []float64

var identityModel = linearModel{1}

func (linearModel) Explain(string) *model.Detail {
	return &model.Detail{Orders: []model.OrderDetail{
		{Order: 0, LogEvidence: -900, Fit: -898, Occam: -2},
		{Order: 1, LogEvidence: -100, Fit: -94, Occam: -6, Probability: 0.9},
		{Order: 2, LogEvidence: -102, Fit: -93, Occam: -9, Probability: 0.1},
	}}
}

func (m linearModel) Predict(_ string, x []float64, _ int64) (detect.Annotation, bool) {
	expected := 0.0
	for i, weight := range m {
		expected += weight * x[i]
	}
	// The prediction differs, so that a chart of the wrong one fails.
	return detect.Annotation{
		Status: detect.Predicted, Expected: expected, HasExpected: true, Prediction: expected / 2, Lower: expected - 1, Upper: expected + 1,
	}, true
}

func (linearModel) Forecast(string, []float64, int64, detect.ForecastRange) ([]detect.ForecastStep, error) {
	return nil, nil
}

// testRow is anomalous if it has a score. Consecutive anomalies of a key are one episode.
type testRow struct {
	key         string
	x, t, score float64
	otherInputs []float64
	labelled    bool
}

// testStart is midnight on 1 January 2024, from which rows are ten minutes apart.
const testStart = 1_704_067_200

func collectRows(t require.TestingT, m linearModel, hasTimestamps bool, count int, generateRow func(i int) testRow) *Collector {
	c, err := NewCollector(hasTimestamps)
	require.NoError(t, err)
	open := map[string]*detect.Annotation{}
	for i := range count {
		r := generateRow(i)
		o := detect.Observation{Key: r.key, X: append([]float64{r.x}, r.otherInputs...), T: r.t, HasT: true, Time: (testStart + 600*int64(i)) * 1e9}
		a, _ := m.Predict("", o.X, 0)
		a.Status, a.Order, a.Gamma, a.Anomaly = detect.Scored, 1, 1.9, r.score > 0
		a.Residual, a.PValue, a.Score = r.t-a.Expected, float64(i%100)/100+0.005, r.score
		if a.Anomaly && open[r.key] == nil {
			a.Alert, open[r.key] = true, &detect.Annotation{Episode: fmt.Sprint(i)}
		}
		if e := open[r.key]; e != nil {
			e.CumulativeResidual += a.Residual
			a.Episode, a.Reason, a.CumulativeResidual, a.HasCumulativeResidual = e.Episode, "spike", e.CumulativeResidual, true
			if !a.Anomaly {
				a.Resolved, a.Resolution = true, "recovered"
				delete(open, r.key)
			}
		}
		require.NoError(t, c.AddRow(i+2, &o, &a, r.labelled))
	}
	return c
}

// newTestRun uses name for every text that comes from the user.
func newTestRun(c *Collector, m linearModel, name string) Run {
	run := Run{File: name, Key: name, Target: name, Config: name, Rejections: []string{name}, Coverage: 0.95, Model: m}
	for i := range m {
		run.Inputs = append(run.Inputs, fmt.Sprint(name, i))
	}
	if c.hasTimestamps {
		run.Zone = time.UTC
	}
	return run
}

func renderPage(t require.TestingT, c *Collector, m linearModel, name string) string {
	defer c.Close()
	var page strings.Builder
	require.NoError(t, c.WritePage(&page, newTestRun(c, m, name)))
	return page.String()
}

var tagPattern = regexp.MustCompile(`(<[^>]*>)+`)

// listTableRows returns the text of the data rows between two markers, with cells separated by |.
func listTableRows(page, start, end string) (rows []string) {
	_, page, _ = strings.Cut(page, start)
	page, _, _ = strings.Cut(page, end)
	for _, row := range regexp.MustCompile(`<tr><td.*?</tr>`).FindAllString(page, -1) {
		rows = append(rows, strings.Trim(tagPattern.ReplaceAllString(row, "|"), "|"))
	}
	return rows
}

func listEpisodeRows(page string) []string { return listTableRows(page, `id="episodes"`, "</section>") }
