package timeseries

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

const (
	testInterval = 5 * time.Minute
	dayRows      = 288 // at testInterval
	faultRow     = 3000
)

var monday = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

var testWindows = map[string]window.Policy{
	"default":          DefaultConfig().Window,
	"sliding":          {Kind: window.Sliding, Size: 600, MinSize: 20},
	"sliding by time":  {Kind: window.Sliding, Size: 1000, Duration: 2 * day, MinSize: 20},
	"tumbling":         {Kind: window.Tumbling, Size: 600, MinSize: 20},
	"tumbling by time": {Kind: window.Tumbling, Size: 1000, Duration: day, MinSize: 20},
	"decay":            {Kind: window.Decay, HalfLife: 400, MinSize: 100},
	"decay by time":    {Kind: window.Decay, Duration: day, MinSize: 5},
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 4)) }

// generateRows returns rows of a function of their index and time, plus Gaussian noise of this scale.
func generateRows(rowCount int, interval time.Duration, noiseScale float64, value func(int, time.Time) float64) []model.Row {
	random, rows := newRandom(), make([]model.Row, rowCount)
	for i := range rows {
		at := monday.Add(time.Duration(i) * interval)
		rows[i] = model.Row{Time: at.UnixNano(), T: value(i, at) + noiseScale*random.NormFloat64()}
	}
	return rows
}

func computeDailyWave(_ int, at time.Time) float64 {
	hour, minute, second := at.Clock()
	return 50 + 10*math.Sin(2*math.Pi*float64(3600*hour+60*minute+second)/86400)
}

// generateDailyWave has unit noise.
func generateDailyWave(rowCount int, interval time.Duration) []model.Row {
	return generateRows(rowCount, interval, 1, computeDailyWave)
}

func isWeekend(at time.Time) bool {
	return at.Weekday() == time.Saturday || at.Weekday() == time.Sunday
}

func addToValues(rows []model.Row, change float64) {
	for i := range rows {
		rows[i].T += change
	}
}

func setValues(rows []model.Row, value float64) {
	for i := range rows {
		rows[i].T = value
	}
}

// testKey feeds rows to a model, weighted by their distance from the baseline as a detector does.
type testKey struct {
	model *Model
	state model.State
	// acceptRows is the length of a fault that is accepted; 0 accepts none.
	acceptRows, faultRows int
}

func newTestKey(config Config) *testKey {
	m := New(config)
	return &testKey{model: m, state: m.NewState()}
}

type result struct {
	model.Prediction
	isWarm bool
	// In units of t.
	residual, baselineResidual, scale, baselineScale float64
	zScore, baselineZScore                           float64
}

func (k *testKey) predict(row model.Row) (r result) {
	r.isWarm = k.model.Predict(k.state, &row, &r.Prediction)
	if !r.isWarm {
		return r
	}
	value, mean, baseline := r.Transform.Apply(row.T), r.Transform.Invert(r.Mean), r.Transform.Invert(r.Baseline.Mean)
	r.residual, r.baselineResidual = row.T-mean, row.T-baseline
	r.scale, r.baselineScale = r.Scale/r.Transform.Slope(mean), r.Baseline.Scale/r.Transform.Slope(baseline)
	r.zScore, r.baselineZScore = (value-r.Mean)/r.Scale, (value-r.Baseline.Mean)/r.Baseline.Scale
	return r
}

func (k *testKey) learn(rows []model.Row) results {
	all := make(results, len(rows))
	for i := range rows {
		isInWindow := k.model.Advance(k.state, rows[i].Time)
		all[i] = k.predict(rows[i])
		weight := model.OutlierWeight(all[i].baselineZScore, 3)
		if isInWindow {
			k.model.Learn(k.state, &rows[i], model.Update{BaselineWeight: weight * weight})
		}
		k.faultRows++
		if weight == 1 {
			k.faultRows = max(k.faultRows-8, 0)
		}
		if k.acceptRows > 0 && k.faultRows >= k.acceptRows {
			k.model.AcceptChange(k.state)
			k.faultRows = 0
		}
	}
	return all
}

func (k *testKey) explain() *model.Detail { return k.model.Explain(k.state, nil) }

func (k *testKey) encode(t testing.TB) []byte {
	data, err := cbor.Marshal(k.model.Snapshot(k.state))
	require.NoError(t, err)
	return data
}

func (k *testKey) restore(data []byte) (err error) {
	k.state, err = k.model.Restore(func(snapshot any) error { return cbor.Unmarshal(data, snapshot) })
	return err
}

// learnAll runs the default config, and accepts a fault after a day.
func learnAll(rows []model.Row) results {
	key := newTestKey(DefaultConfig())
	key.acceptRows = max(int(int64(day)/max(rows[2].Time-rows[1].Time, 1)), 4)
	return key.learn(rows)
}

type results []result

func (all results) computeRMS(field func(*result) float64) float64 {
	sum := 0.0
	for i := range all {
		sum += field(&all[i]) * field(&all[i])
	}
	return math.Sqrt(sum / float64(len(all)))
}

func (all results) rmse() float64 {
	return all.computeRMS(func(r *result) float64 { return r.residual })
}

func (all results) baselineRMSE() float64 {
	return all.computeRMS(func(r *result) float64 { return r.baselineResidual })
}

func (all results) meanScale() float64 {
	return all.computeRMS(func(r *result) float64 { return r.scale })
}

func (all results) meanBaselineScale() float64 {
	return all.computeRMS(func(r *result) float64 { return r.baselineScale })
}

func (all results) maxBaselineZScore() float64 {
	return math.Abs(slices.MaxFunc(all, func(a, b result) int {
		return int(math.Copysign(1, math.Abs(a.baselineZScore)-math.Abs(b.baselineZScore)))
	}).baselineZScore)
}

// coverage is that of the Gaussian 95% interval.
func (all results) coverage() float64 {
	count := 0
	for _, r := range all {
		if math.Abs(r.zScore) < 1.96 {
			count++
		}
	}
	return float64(count) / float64(len(all))
}
