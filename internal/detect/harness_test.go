package detect

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/model/timeseries"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

var seedCount = flag.Int("seeds", 3, "random streams for each scenario")

const (
	oneDay        = 24 * time.Hour
	dayRowCount   = 288 // timestamp five minutes
	eventRow      = 3000
	totalRowCount = 5000
)

var monday = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func forEachSeed(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	for seed := range *seedCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), 1))) })
	}
}

func newTimeSeriesConfig() *Config {
	model := timeseries.DefaultConfig()
	return &Config{Series: &model, Coverage: 0.95}
}

func newRegressionConfig() *Config {
	return &Config{Regression: regression.Config{Window: window.Policy{Size: 256, MinSize: 20}, MaxOrder: 9}, Coverage: 0.95}
}

type observations []Observation

// generateSeries returns n rows of a function of the row's number and time.
func generateSeries(n int, interval time.Duration, value func(i int, timestamp time.Time) float64) observations {
	rows := make(observations, n)
	for i := range rows {
		timestamp := monday.Add(time.Duration(i) * interval)
		rows[i] = Observation{Key: "k", Time: timestamp.UnixNano(), T: value(i, timestamp), HasT: true, Learn: true}
	}
	return rows
}

func computeDailySine(timestamp time.Time) float64 {
	h, m, s := timestamp.Clock()
	return 50 + 10*math.Sin(2*math.Pi*float64(3600*h+60*m+s)/86400)
}

// generateDailySine is a daily sine with unit noise.
func generateDailySine(r *rand.Rand, n int, interval time.Duration) observations {
	return generateSeries(n, interval, func(_ int, timestamp time.Time) float64 { return computeDailySine(timestamp) + r.NormFloat64() })
}

// generateSineRegression is a regression: sin(2πx) with this noise.
func generateSineRegression(r *rand.Rand, n int, noise func(i int, x float64) float64) observations {
	rows := make(observations, n)
	for i := range rows {
		x := r.Float64()
		rows[i] = Observation{Key: "k", X: []float64{x}, T: math.Sin(2*math.Pi*x) + noise(i, x), HasT: true, Learn: true}
	}
	return rows
}

func (s observations) add(amount float64) {
	for i := range s {
		s[i].T += amount
	}
}

type annotations []Annotation

// stepAll steps a state through the rows.
func stepAll(d *Detector, state *State, rows observations) annotations {
	out := make(annotations, len(rows))
	for i := range rows {
		if err := d.Step(state, &rows[i], &out[i]); err != nil {
			panic(err)
		}
	}
	return out
}

func annotateAll(config *Config, rows observations) annotations {
	return stepAll(NewDetector(config), new(State), rows)
}

func (n annotations) findRows(from, to int, test func(*Annotation) bool) (rows []int) {
	for i := from; i < min(to, len(n)); i++ {
		if test(&n[i]) {
			rows = append(rows, i)
		}
	}
	return rows
}

func (n annotations) findAlerts(from, to int) []int {
	return n.findRows(from, to, func(a *Annotation) bool { return a.Alert })
}

func (n annotations) findAnomalies(from, to int) []int {
	return n.findRows(from, to, func(a *Annotation) bool { return a.Anomaly })
}

// findResolution returns the message that resolves the episode of a row.
func (n annotations) findResolution(row int) (int, Annotation) {
	for i := row; i < len(n); i++ {
		if n[i].Resolved {
			return i, n[i]
		}
	}
	return -1, Annotation{}
}

// computePValueRate returns the fraction of the scored rows with a p-value under a level.
func (n annotations) computePValueRate(level float64) float64 {
	scored := n.findRows(0, len(n), func(a *Annotation) bool { return a.Status == Scored })
	rare := n.findRows(0, len(n), func(a *Annotation) bool { return a.Status == Scored && a.PValue < level })
	return float64(len(rare)) / float64(len(scored))
}

func (n annotations) computeRMSE() float64 {
	sum := 0.0
	for i := range n {
		sum += n[i].Residual * n[i].Residual
	}
	return math.Sqrt(sum / float64(len(n)))
}
