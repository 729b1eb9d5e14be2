package adapter

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

// explainedAnnotation is the part of an annotation that these tests read.
type explainedAnnotation struct {
	Prediction, Beta float64
	Detail           model.Detail
}

func explainLast(t *testing.T, processor *testProcessor, bodies []string) explainedAnnotation {
	t.Helper()
	var message struct{ Evidence explainedAnnotation }
	require.NoError(t, json.Unmarshal([]byte(processor.processBodies(bodies...)[len(bodies)-1]), &message))
	return message.Evidence
}

// The expected values are from scikit-learn 1.9's ARDRegression on the standardised inputs, without
// hyperpriors. It gives the noise N − γ degrees of freedom without counting the intercept in γ.
func TestARDMatchesScikitLearnOnDiabetes(t *testing.T) {
	expectedGammas := []float64{0, 0.92723, 0.98571, 0.96233, 0.77101, 0, 0.92453, 0, 0.9817, 0.1982}
	expectedPredictions := []float64{206.77849, 71.3204, 177.28584}
	bodies := readTablePoints(t, "reference/diabetes.csv")
	for name, processor := range map[string]func() *testProcessor{
		"batch": func() *testProcessor {
			return newBatchProcessor(t, "{detail: true, model: {features: ard, max_order: 1, outliers: keep}}")
		},
		"tumbling": func() *testProcessor {
			return newStreamProcessor(t, "{detail: true, window: {type: tumbling, size: 442}, model: {features: ard, max_order: 1, outliers: keep}}")
		},
	} {
		for row, expected := range expectedPredictions {
			var query struct{ X any }
			require.NoError(t, json.Unmarshal([]byte(bodies[row]), &query))
			actual := explainLast(t, processor(), append(bodies[:len(bodies):len(bodies)], formatPoint(query.X, nil)))
			assert.InDelta(t, expected, actual.Prediction, 0.02, name)
			assert.InEpsilon(t, 0.00034193374, actual.Beta, 0.003, name)
			for input, gamma := range expectedGammas {
				assert.InDelta(t, gamma, actual.Detail.Inputs[input].Gamma, 0.003, "%s, input %d", name, input)
			}
		}
	}
}

func TestBasisAndPeriodAreSetByInputName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var bodies []string
	for range 200 {
		speed, direction := 10*random.Float64(), 360*random.Float64()
		power := 3*speed + 10*math.Cos(direction*math.Pi/180) + 0.1*random.NormFloat64()
		bodies = append(bodies, fmt.Sprintf(`{"speed":%g,"direction":%g,"t":%g}`, speed, direction, power))
	}
	bodies = append(bodies, `{"speed":20,"direction":3660}`)
	for _, config := range []string{
		"x: {wind: this.speed, angle: this.direction}, model: {basis: {angle: fourier}, period: {angle: 360}}",
		"x: [this.direction, this.speed], model: {basis: {direction: fourier}, period: 360}",
	} {
		actual := explainLast(t, newStreamProcessor(t, "{detail: true, "+config+"}"), bodies)
		assert.InDelta(t, 65, actual.Prediction, 0.2, config)
		assert.InDelta(t, 2, actual.Detail.Inputs[0].Gamma, 0.01, config)
		assert.InDelta(t, 1, actual.Detail.Inputs[1].Gamma, 0.01, config)
	}
}

func TestInvalidRegressionSettingsAreRefused(t *testing.T) {
	for settings, expected := range map[string]string{
		"basis: {c: fourier}":                  `model.basis: names the input "c", but the inputs of x are ["a" "b"]`,
		"basis: {a: spline}":                   "model.basis.a: must be one of polynomial, fourier, gaussian",
		"basis: [fourier]":                     "model.basis: must be one of",
		"period: {a: 360}":                     "model.period.a: is only for an input whose basis is fourier",
		"basis: fourier, period: {a: -1}":      "model.period.a: must be a positive number",
		"basis: {a: gaussian}, period: 360":    "model.period: is only for `basis: fourier`",
		"features: ard, alpha: 1":              "model.alpha: cannot be fixed with `features: ard`",
		"basis: fourier, period: {a: quarter}": "model.period.a: must be a positive number",
	} {
		_, err := tryNewStreamProcessor(t, "{x: [this.a, this.b], model: {"+settings+"}}")
		assert.ErrorContains(t, err, expected, settings)
	}
}
