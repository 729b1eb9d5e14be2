package adapter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

func TestSmallWindowCoverageAndOrderSelection(t *testing.T) {
	for amplitude, expected := range map[float64]struct {
		order    int
		fraction float64
	}{1: {3, 0.75}, 0: {0, 0.80}} {
		var scored, inside, rare, chosen float64
		for _, n := range newStreamProcessor(t, "{key: this.k, window: {size: 50}}").annotate(generateSineMessages(1, 40_000, 200, amplitude)...) {
			if n.Status != "scored" {
				continue
			}
			scored++
			if n.PValue >= 0.05 {
				inside++
			}
			if n.PValue < 0.001 {
				rare++
			}
			if n.Order == expected.order {
				chosen++
			}
		}
		t.Logf("amplitude %g: inside %.4f, rare %.5f, order %.3f", amplitude, inside/scored, rare/scored, chosen/scored)
		assert.Equal(t, 200.0*180, scored)
		assert.InDelta(t, 0.95, inside/scored, 0.015)
		assert.LessOrEqual(t, rare/scored, 0.002)
		assert.GreaterOrEqual(t, chosen/scored, expected.fraction)
	}
}

func TestIntervalAgreesWithPValue(t *testing.T) {
	bodies := generateSineMessages(2, 3000, 3, 1)
	for i, n := range newStreamProcessor(t, "{key: this.k, coverage: 0.8}").annotate(bodies...) {
		var row struct{ T float64 }
		require.NoError(t, json.Unmarshal([]byte(bodies[i]), &row))
		if n.Status == "scored" {
			require.Equal(t, n.PValue >= 0.2, n.Lower <= row.T && row.T <= n.Upper, "row %d", i)
		}
	}
}

func TestDegenerateWindowsGiveFiniteResultsAndNoAnomaly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	cases := map[string]func(u float64) string{
		"zero t":      func(u float64) string { return formatPoint(u, 0) },
		"constant t":  func(u float64) string { return formatPoint(u, 20.1) },
		"constant x":  func(u float64) string { return formatPoint(3, u) },
		"both":        func(float64) string { return formatPoint(0.1, 0.1) },
		"exact line":  func(u float64) string { return formatPoint(u, 0.3*u+7) },
		"collinear":   func(u float64) string { return formatPoint([]float64{u, 2 * u, 1 - u}, u+random.Float64()) },
		"many inputs": func(u float64) string { return formatPoint(random.Perm(40), u) },
	}
	for name, row := range cases {
		var bodies []string
		for range 300 {
			bodies = append(bodies, row(random.Float64()))
		}
		for kind, s := range map[string]*testProcessor{
			"sliding":      newStreamProcessor(t, "window: {size: 30}"),
			"default":      newStreamProcessor(t, "{}"),
			"decay":        newStreamProcessor(t, "window: {type: decay}"),
			"standardised": newStreamProcessor(t, "{window: {size: 30}, model: {features: standardised}}"),
			"batch":        newBatchProcessor(t, "{}"),
		} {
			for i, n := range s.annotate(bodies...)[20:] {
				require.True(t, n.Status == "scored" && n.Variance > 0 && !n.Anomaly, "%s, %s, row %d: %+v", name, kind, i, n)
			}
		}
	}
}

func TestDetailReproducesPrediction(t *testing.T) {
	for _, model := range []string{"basis: polynomial", "features: standardised", "features: raw", "basis: fourier", "basis: gaussian"} {
		random := rand.New(rand.NewPCG(4, 4))
		var bodies []string
		for range 100 {
			a, b := 1+3*random.Float64(), random.NormFloat64()
			bodies = append(bodies, formatPoint([]float64{a, b}, 5+math.Sin(2*a)+b+0.1*random.NormFloat64()))
		}
		x := []float64{2.2, 0.4}
		n := newStreamProcessor(t, "{detail: true, model: {predictive: plugin, max_order: 4, "+model+"}}").annotateLast(append(bodies, formatPoint(x, nil))...)
		d, sum, determined, probability := n.Detail, 0.0, 0.0, 0.0
		for i, term := range d.Basis.Terms {
			sum += d.Weights[i] * evaluateTerm(t, term, (x[0]-d.Basis.Centre[0])/d.Basis.Scale[0], (x[1]-d.Basis.Centre[1])/d.Basis.Scale[1])
		}
		for _, fraction := range d.Determined {
			determined += fraction
		}
		for _, order := range d.Orders {
			probability += order.Probability
		}
		assert.Equal(t, "predicted", n.Status)
		assert.InDelta(t, n.Prediction, sum, 1e-9, model)
		assert.InDelta(t, n.Gamma, determined, 1e-6, model)
		assert.InDelta(t, 1, probability, 1e-6, model)
		assert.Len(t, d.Orders, 5, model)
	}
}

// evaluateTerm reads a term of two inputs, as a user would.
func evaluateTerm(t *testing.T, term string, u ...float64) float64 {
	var input int
	var a, b float64
	matches := func(format string, args ...any) bool {
		_, err := fmt.Sscanf(term, format, args...)
		return err == nil
	}
	switch {
	case matches("u%d^%g", &input, &a):
		return math.Pow(u[input], a)
	case matches("sin(%g*pi*u%d)", &a, &input):
		return math.Sin(a * math.Pi * u[input])
	case matches("cos(%g*pi*u%d)", &a, &input):
		return math.Cos(a * math.Pi * u[input])
	case matches("exp(-0.5*((u%1d%g)/%g)^2)", &input, &a, &b):
		z := (u[input] + a) / b
		return math.Exp(-0.5 * z * z)
	}
	require.Equal(t, "1", term)
	return 1
}

func TestInvalidMessagesAreUnchangedAndNotLearned(t *testing.T) {
	good := generateSineMessages(5, 60, 1, 1)
	bad := []string{`{"k":"key0","x":[1,2],"t":1}`, `{"k":null,"x":1,"t":1}`, `{"k":"key0","t":1}`, `{"k":"key0","x":1,"t":"a"}`, `{"k":`, `7`}
	for _, create := range []func(testing.TB, string) *testProcessor{newStreamProcessor, newBatchProcessor} {
		expected := create(t, "key: this.k").processBodies(good...)
		batch := newBatch(slices.Concat(good[:30], bad, good[30:])...)
		actual := create(t, "key: this.k").process(batch)
		assert.Equal(t, slices.Concat(expected[:30], bad, expected[30:]), actual)
		for i := range bad {
			assert.Error(t, batch[30+i].GetError(), bad[i])
		}
		assert.ErrorContains(t, batch[30].GetError(), "x (this.x) has 2 inputs")
	}
}

func TestTombstonesAndFailedMessagesAreUntouched(t *testing.T) {
	s, batch := newStreamProcessor(t, "{}"), newBatch("", formatPoint(1, 1))
	earlier := errors.New("earlier")
	batch[0].MetaSetMut("kafka_tombstone_message", true)
	batch[1].SetError(earlier)
	assert.Equal(t, []string{"", formatPoint(1, 1)}, s.process(batch))
	assert.NoError(t, batch[0].GetError())
	assert.Equal(t, earlier, batch[1].GetError())
	assert.Zero(t, s.annotateLast(formatPoint(1, 1)).N)
}

type deliveryKey struct{}

// copyForDelivery copies a batch and wraps its contexts, as Benthos does for each attempt.
func copyForDelivery(batch service.MessageBatch) (out service.MessageBatch) {
	for _, msg := range batch {
		out = append(out, msg.Copy().WithContext(context.WithValue(msg.Context(), deliveryKey{}, true)))
	}
	return out
}

func TestRetryIsLearnedOnceAndSiblingIsLearned(t *testing.T) {
	s, batch := newStreamProcessor(t, "{}"), newBatch(generateSineMessages(7, 40, 1, 1)...)
	delivery.Attach(batch, nil)
	first := s.process(copyForDelivery(batch))
	assert.Equal(t, first[30:], s.process(copyForDelivery(batch[30:])))
	assert.Equal(t, 40, s.annotateLast(formatPoint(0.5, nil)).N)

	one := newBatch(formatPoint(0.5, 0))
	delivery.Attach(one, nil)
	attempt := func() (bodies []string) {
		delivered := copyForDelivery(one)
		for range 3 { // as after unarchive and split
			bodies = append(bodies, s.process(delivered.Copy())...)
		}
		return bodies
	}
	assert.Equal(t, attempt(), attempt())
	assert.Equal(t, 43, s.annotateLast(formatPoint(0.5, nil)).N)
}

func TestOverlappingCallsAreReported(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	require.NoError(t, bloblang.RegisterFunction("test_pause", func(...any) (bloblang.Function, error) {
		return func() (any, error) {
			entered <- struct{}{}
			<-release
			return 1.0, nil
		}, nil
	}))
	s, done := newStreamProcessor(t, "x: test_pause()"), make(chan struct{})
	for range 2 {
		go func() {
			_, _ = s.ProcessBatch(t.Context(), newBatch(`{"t":1}`))
			done <- struct{}{}
		}()
		<-entered
	}
	close(release)
	<-done
	<-done
	assert.Contains(t, s.log.String(), "pipeline.threads: 1")
}

func TestBatchesAreWindowsPerKey(t *testing.T) {
	bodies := append(generateSineMessages(8, 40, 2, 1), `{"k":"key0","x":0.25}`, `{"k":"few","x":1,"t":1}`, `{"k":"few","x":2,"t":1}`)
	annotations := newBatchProcessor(t, "key: this.k").annotate(bodies...)
	for i, expected := range map[int]testAnnotation{0: {Status: "scored", N: 19}, 40: {Status: "predicted", N: 20}, 42: {Status: "warming", N: 1}} {
		assert.Equal(t, expected, testAnnotation{Status: annotations[i].Status, N: annotations[i].N})
	}
	assert.InDelta(t, 1, annotations[40].Prediction, 0.4)
}

func TestBatchWithoutXRegressesOnTime(t *testing.T) {
	var bodies []string
	for i := range 20 {
		bodies = append(bodies, fmt.Sprintf(`{"time":%d,"t":%d}`, 1_700_000_000+i, 2*i))
	}
	n := newBatchProcessor(t, "{timestamp: this.time, learn_when: '!this.skip'}").annotateLast(append(bodies, `{"time":1700000020,"t":0,"skip":true}`)...)
	assert.InDelta(t, 40, n.Prediction, 1e-6)
	assert.Equal(t, testAnnotation{N: 20, Anomaly: true}, testAnnotation{N: n.N, Anomaly: n.Anomaly})
}

func TestLintNamesTheField(t *testing.T) {
	for config, expected := range map[string]string{
		`window: {size: 2}`:                      "window.size: must be from 3",
		`window: {size: 2000000}`:                "window.size",
		`window: {size: 10, min_size: 11}`:       "window.min_size",
		`window: {duration: 1h}`:                 "window.duration: is in event time",
		`window: {type: decay, size: 10}`:        "window.size: is not for a decay window",
		`window: {type: sliding, half_life: 10}`: "window.half_life",
		`window: {half_life: soon}`:              "window.half_life: must be a positive duration",
		`model: {min_order: 5, max_order: 4}`:    "model.min_order",
		`model: {max_order: 99}`:                 "model.max_order",
		`model: {alpha: 0}`:                      "model.alpha",
		`model: {basis: spline}`:                 "model.basis",
		`model: {period: 24}`:                    "model.period",
		`coverage: 95`:                           "coverage",
		`max_keys: 0`:                            "max_keys",
		`x: []`:                                  "x: has 0 inputs",
		`x: [this.a, "this.("]`:                  "x[1]: must be a Bloblang expression",
		`result: x`:                              "would overwrite the input x (this.x)",
		`{result: a, t: this.a.b}`:               "would overwrite the input t",
		`{result: a, t: this.a * 2}`:             "would overwrite the input t",
		`{result: "@k", key: "@k"}`:              "would overwrite the input key",
		`result: ""`:                             "result",
		`state: {name: a}`:                       "state",
	} {
		assert.ErrorContains(t, service.NewStreamBuilder().AddProcessorYAML("evidence:\n  "+config), expected, config)
	}
	assert.NoError(t, service.NewStreamBuilder().AddProcessorYAML("evidence: {x: {b: this.b, a: this.evidence_id}, window: {half_life: 50}}"))
}

var fuzzedConfigs = []string{
	"model: {}", "model: {features: standardised}", "model: {features: raw}", "model: {features: raw, predictive: plugin, alpha: 1e-30}",
	"model: {basis: fourier, outliers: keep}", "model: {basis: gaussian, beta: 1}", "model: {max_order: 0}", "model: {min_order: 20, outliers: keep}",
}

var fuzzedWindows = []string{"{size: 12, min_size: 3}", "{type: tumbling, size: 7}", "{half_life: 5, min_size: 4}", "{duration: 20s, min_size: 3}", "{half_life: 9s}"}

var edgeCaseFloats = []float64{0, 1, -1, 0.1, 0.5, 2, 3, 1 + 1e-15, 1e-9, 1e6, -1e12, 1.7e18, 1e100, -1e100, 1e-300, 5e-324}

// checkArithmetic turns each pair of bytes into a row of edgeCaseFloats.
func checkArithmetic(t *testing.T, choice uint8, data []byte) {
	model := fuzzedConfigs[int(choice)%len(fuzzedConfigs)]
	var bodies []string
	for i := 0; i+1 < len(data); i += 2 {
		x := []float64{edgeCaseFloats[data[i]%16], edgeCaseFloats[data[i]/16]}[:1+choice/128]
		body := formatPoint(x, edgeCaseFloats[data[i+1]%16])
		bodies = append(bodies, fmt.Sprintf(`{"time":%d,%s`, i/2+int(data[i+1]/16), body[1:]))
	}
	if len(bodies) == 0 {
		return
	}
	window := fuzzedWindows[int(choice)/len(fuzzedConfigs)%len(fuzzedWindows)]
	config := "detail: true\nx: this.x\n" + model
	timed := "\ntimestamp: this.time\nwindow: " + window
	for _, s := range []*testProcessor{newStreamProcessor(t, config+timed), newBatchProcessor(t, config), newStreamProcessor(t, "detail: true\nmodel: {periods: [8s]}"+timed)} {
		for _, body := range s.processBodies(bodies...) {
			require.True(t, json.Valid([]byte(body)), body)
			require.Contains(t, body, `"status"`)
			require.NotContains(t, strings.ReplaceAll(body, `"alpha":null`, ""), "null", "%s, %s", model, window)
			require.NotContains(t, body, `"variance":0,`, "%s, %s", model, window)
		}
	}
}

func TestEdgeCaseFloatsGiveFiniteResults(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for choice := range 256 {
		data, common := make([]byte, 100), 1+random.IntN(16)
		for i := range data {
			data[i] = byte(random.IntN(common) + 16*random.IntN(common))
			if random.IntN(20) == 0 {
				data[i] = byte(random.Uint32())
			}
		}
		checkArithmetic(t, uint8(choice), data)
	}
}

func FuzzArithmetic(f *testing.F) {
	f.Add(uint8(0), []byte("a few rows of numbers, and then some more of them"))
	f.Fuzz(checkArithmetic)
}

func BenchmarkProcessor(b *testing.B) {
	for name, config := range map[string]string{
		"default":  "key: this.k",
		"series":   "{key: this.k, timestamp: this.time}",
		"bloblang": "{key: this.k, t: this.t * 2}",
		"metadata": "{key: this.k, result: '@evidence'}",
		"detail":   "{key: this.k, detail: true}",
	} {
		b.Run(name, func(b *testing.B) {
			const size = 1024
			s, bodies := newStreamProcessor(b, config), generateSineMessages(1, 300*size, 700, 1)
			s.processBodies(bodies...)
			b.ReportAllocs()
			b.ResetTimer()
			for done := 0; done < b.N; done += size {
				_, _ = s.ProcessBatch(b.Context(), newBatch(bodies[done%len(bodies):][:size]...))
			}
		})
	}
}
