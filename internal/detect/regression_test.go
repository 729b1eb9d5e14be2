package detect

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"
)

func gaussianCurve(r *rand.Rand, n int) observations {
	return generateSineRegression(r, n, func(int, float64) float64 { return 0.3 * r.NormFloat64() })
}

func TestGaussianCurveIsCalibratedFromTheFirstRow(t *testing.T) {
	for _, size := range []int{20, 50, 256} {
		config, r := newRegressionConfig(), rand.New(rand.NewPCG(uint64(size), 2))
		config.Regression.Window.Size = size
		var young, old annotations
		for range 10 * *seedCount {
			out := annotateAll(config, gaussianCurve(r, 1000))
			young, old = append(young, out[:200]...), append(old, out[200:]...)
		}
		for _, out := range []annotations{young, old} {
			assert.InDelta(t, 0.05, out.computePValueRate(0.05), 0.012, size)
			assert.Less(t, out.computePValueRate(0.001), 0.002, size)
		}
		assert.LessOrEqual(t, len(young.findAlerts(0, len(young)))+len(old.findAlerts(0, len(old))), *seedCount, size)
	}
}

func TestIntervalAgreesWithPValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	heavy := distuv.StudentsT{Sigma: 0.1, Nu: 2.5, Src: r}
	rows := generateSineRegression(r, totalRowCount, func(_ int, x float64) float64 { return x * heavy.Rand() })
	for _, coverage := range []float64{0.5, 0.95, 0.9999} {
		config := newRegressionConfig()
		config.Coverage = coverage
		for i, a := range annotateAll(config, rows)[20:] {
			value := rows[20+i].T
			require.Equal(t, value < a.Lower || value > a.Upper, a.PValue < 1-coverage, "row %d at %v", i, coverage)
		}
	}
}

func TestPluginIsNotCalibrated(t *testing.T) {
	config, r := newRegressionConfig(), rand.New(rand.NewPCG(1, 2))
	config.Regression.Settings.Plugin = true
	for _, a := range annotateAll(config, generateSineRegression(r, 1000, func(_ int, x float64) float64 { return x * r.ExpFloat64() }))[20:] {
		require.InDelta(t, math.Erfc(math.Abs(a.ZScore)/math.Sqrt2), a.PValue, 1e-12)
		require.InEpsilon(t, 1.959964*math.Sqrt(a.Variance), a.Upper-a.Prediction, 1e-6)
	}
}

func TestHeavyTailsAreCalibrated(t *testing.T) {
	forEachSeed(t, func(t *testing.T, r *rand.Rand) {
		noise := distuv.StudentsT{Sigma: 0.1, Nu: 3, Src: r}
		out := annotateAll(newRegressionConfig(), generateSineRegression(r, 2*totalRowCount, func(int, float64) float64 { return noise.Rand() }))
		assert.InDelta(t, 0.05, out.computePValueRate(0.05), 0.01)
		assert.InDelta(t, 0.01, out.computePValueRate(0.01), 0.004)
		assert.Less(t, out.computePValueRate(0.001), 0.002)
	})
}

func TestHeteroscedasticNoiseIsCalibratedInEachGroup(t *testing.T) {
	for name, isNoisy := range map[string]func(i int, x float64) bool{
		"by x":    func(_ int, x float64) bool { return x > 0.5 },
		"by time": func(i int, _ float64) bool { return i/dayRowCount%2 == 1 },
	} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, r *rand.Rand) {
				rows := generateSineRegression(r, 2*totalRowCount, func(i int, x float64) float64 {
					if isNoisy(i, x) {
						return 0.5 * r.NormFloat64()
					}
					return 0.1 * r.NormFloat64()
				})
				out, groups := annotateAll(newRegressionConfig(), rows), map[bool]annotations{}
				for i := 1000; i < len(out); i++ {
					group := isNoisy(i, rows[i].X[0])
					groups[group] = append(groups[group], out[i])
				}
				assert.InDelta(t, 0.05, groups[true].computePValueRate(0.05), 0.03)
				assert.InDelta(t, 0.05, groups[false].computePValueRate(0.05), 0.03)
				assert.Less(t, out.computePValueRate(0.001), 0.0025)
				assert.LessOrEqual(t, len(out.findAlerts(1000, len(out))), 4)
			})
		})
	}
}

func TestFaultsOnACurve(t *testing.T) {
	const at = 1000
	for reason, fault := range map[string]func(r *rand.Rand, rows observations){
		"spike": func(_ *rand.Rand, rows observations) { rows[0].T += 4 },
		"shift": func(_ *rand.Rand, rows observations) { rows.add(-0.9) },
		"noise": func(r *rand.Rand, rows observations) {
			for i := range rows[:60] {
				rows[i].T += 1.5 * r.NormFloat64()
			}
		},
		"stuck": func(_ *rand.Rand, rows observations) {
			for i := range rows[:100] {
				rows[i].T = rows[0].T
			}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, r *rand.Rand) {
				rows := gaussianCurve(r, 2*at)
				fault(r, rows[at:])
				out := annotateAll(newRegressionConfig(), rows)
				assert.NotEmpty(t, out.findAlerts(at, at+40))
				// The drift test reports what remains of a small shift.
				alerts := out.findRows(at, 2*at, func(a *Annotation) bool { return a.Alert && a.Reason != "drift" })
				assert.LessOrEqual(t, len(alerts), 2, alerts)
				assert.NotEmpty(t, out.findRows(at, at+100, func(a *Annotation) bool { return a.Reason == reason }))
			})
		})
	}
}

func TestExactCurvesRaiseNoAlerts(t *testing.T) {
	for name, value := range map[string]func(x float64) float64{
		"constant": func(float64) float64 { return 20 },
		"line":     func(x float64) float64 { return 3*x - 1 },
		"sine":     func(x float64) float64 { return math.Sin(2 * math.Pi * x) },
		"capped":   func(x float64) float64 { return min(x*x*x, 0.4) },
	} {
		rows := gaussianCurve(rand.New(rand.NewPCG(1, 2)), totalRowCount)
		for i := range rows {
			rows[i].T = value(rows[i].X[0])
		}
		assert.Empty(t, annotateAll(newRegressionConfig(), rows).findAlerts(0, totalRowCount), name)
	}
}

// solarArray is sunshine under passing clouds. It is exactly 0 at night.
func solarArray(r *rand.Rand, days, perDay int) observations {
	rows, cloud := make(observations, perDay*days), 0.0
	for i := range rows {
		cloud = 0.95*cloud + 0.1*r.NormFloat64()
		sun := 1000 * max(-math.Cos(2*math.Pi*float64(i%perDay)/float64(perDay)), 0) * (1 - min(math.Abs(cloud), 0.8))
		rows[i] = Observation{X: []float64{sun}, T: 5 * sun * (1 + 0.04*r.NormFloat64()), HasT: true, Learn: true}
	}
	return rows
}

func TestSolarArrayUnderProduces(t *testing.T) {
	for _, perDay := range []int{96, 288, 1440} {
		forEachSeed(t, func(t *testing.T, r *rand.Rand) {
			rows, fault := solarArray(r, 15, perDay), 14*perDay+perDay/2
			for i := fault; i < len(rows); i++ {
				rows[i].T *= 0.8
			}
			out := annotateAll(newRegressionConfig(), rows)
			assert.LessOrEqual(t, len(out.findAlerts(perDay, fault)), 1+perDay/288, "false alerts after the first day, at %d rows a day: %v", perDay, out.findAlerts(0, fault))
			assert.NotEmpty(t, out.findAlerts(fault, fault+20), perDay)
		})
	}
}

func TestRealSolarArray(t *testing.T) {
	file, err := os.Open("../../../shared/data/regression/solar.csv")
	if err != nil {
		t.Skip("the public data is absent")
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	var rows observations
	for _, record := range records[1:] {
		sun, _ := strconv.ParseFloat(record[1], 64)
		power, _ := strconv.ParseFloat(record[3], 64)
		rows = append(rows, Observation{X: []float64{sun}, T: power, HasT: true, Learn: true})
	}
	out := annotateAll(newRegressionConfig(), rows)
	assert.InDelta(t, 0.05, out.computePValueRate(0.05), 0.012)
	assert.Less(t, out.computePValueRate(0.001), 0.002)
	assert.LessOrEqual(t, len(out.findAlerts(0, len(out))), 14, "in 104 days")

	detectedCount := 0
	for fault := 20 * 96; fault < 100*96; fault += 8 * 96 {
		failed := append(observations{}, rows[:fault+96]...)
		for i := fault; i < len(failed); i++ {
			failed[i].T *= 0.3
		}
		detectedCount += min(len(annotateAll(newRegressionConfig(), failed).findAlerts(fault, fault+96)), 1)
	}
	assert.GreaterOrEqual(t, detectedCount, 5, "of 10 days on which most of the array fails")
}
