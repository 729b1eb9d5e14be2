package adapter

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readPublicData reads a file of the public data sets, which are not part of the repository.
func readPublicData(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("..", "..", "..", "shared", "data", name))
	if os.IsNotExist(err) {
		t.Skip("the public data is absent")
	}
	require.NoError(t, err)
	return data
}

// readTablePoints returns a message for each row of a table whose last column is t.
func readTablePoints(t *testing.T, name string) (bodies []string) {
	rows, err := csv.NewReader(strings.NewReader(string(readPublicData(t, name)))).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		bodies = append(bodies, formatPoint(row[:len(row)-1], row[len(row)-1]))
	}
	return bodies
}

func newTextbookProcessor(t *testing.T, order int, alpha, beta float64) *testProcessor {
	model := fmt.Sprintf("features: raw, predictive: plugin, min_order: %d, max_order: %[1]d", order)
	for name, value := range map[string]float64{"alpha": alpha, "beta": beta} {
		if value > 0 {
			model += fmt.Sprintf(", %s: %e", name, value)
		}
	}
	return newBatchProcessor(t, "{detail: true, model: {"+model+"}}")
}

func assertRelative(t *testing.T, expected, actual, tolerance float64) {
	t.Helper()
	assert.InDelta(t, expected, actual, tolerance*math.Abs(expected))
}

func TestTextbookFitsMatchHighPrecisionOnes(t *testing.T) {
	var fits []struct {
		Name        string
		X, T        []float64
		Rows        [][]float64
		Order       int
		Alpha, Beta float64
		Expect      struct {
			testAnnotation
			Weights     []float64
			Predictions []struct {
				X              any
				Mean, Variance float64
			}
		}
	}
	require.NoError(t, json.Unmarshal(readPublicData(t, "reference/golden.json"), &fits))
	require.Len(t, fits, 33)
	for _, fit := range fits {
		t.Run(fit.Name, func(t *testing.T) {
			var bodies []string
			for i, target := range fit.T {
				if fit.Rows == nil {
					bodies = append(bodies, formatPoint(fit.X[i], target))
				} else {
					bodies, fit.Order = append(bodies, formatPoint(fit.Rows[i][1:], target)), 1
				}
			}
			for _, p := range fit.Expect.Predictions {
				if row, ok := p.X.([]any); ok {
					p.X = row[1:]
				}
				bodies = append(bodies, formatPoint(p.X, nil))
			}
			annotations := newTextbookProcessor(t, fit.Order, fit.Alpha, fit.Beta).annotate(bodies...)[len(fit.T):]
			for i, p := range fit.Expect.Predictions {
				assertRelative(t, p.Mean, annotations[i].Prediction, 1e-6)
				assertRelative(t, p.Variance, annotations[i].Variance, 1e-6)
			}
			expected, actual := fit.Expect, annotations[0]
			require.Equal(t, expected.Alpha == nil, actual.Alpha == nil)
			if actual.Alpha != nil {
				assertRelative(t, *expected.Alpha, *actual.Alpha, 1e-6)
			}
			assertRelative(t, expected.Beta, actual.Beta, 1e-6)
			assertRelative(t, expected.Gamma, actual.Gamma, 1e-6)
			assertRelative(t, expected.LogEvidence, actual.LogEvidence, 1e-6)
			for i, weight := range expected.Weights {
				assertRelative(t, weight, actual.Detail.Weights[i], 1e-6)
			}
		})
	}
}

func TestLeastSquaresMatchesNIST(t *testing.T) {
	var sets map[string]struct {
		File    string
		Order   int
		Weights []float64
	}
	require.NoError(t, json.Unmarshal(readPublicData(t, "reference/nist_certified.json"), &sets))
	require.Len(t, sets, 9)
	for name, set := range sets {
		t.Run(name, func(t *testing.T) {
			bodies := readTablePoints(t, "reference/"+set.File)
			_, query, _ := strings.Cut(bodies[0], `"x"`)
			query = `"x"` + query
			actual := newTextbookProcessor(t, max(set.Order, 1), 1e-30, 1).annotateLast(append(bodies, "{"+query)...)
			for i, weight := range set.Weights {
				assertRelative(t, weight, actual.Detail.Weights[i], 1e-7)
			}
		})
	}
}

func TestBishopDataSelectsCubic(t *testing.T) {
	bodies := append(readTablePoints(t, "reference/bishop_curvefitting.csv"), formatPoint(0.5, nil))
	assert.Equal(t, 3, newBatchProcessor(t, "{}").annotateLast(bodies...).Order)
}

// For a line with fixed α and β, both terms of the evidence have a closed form (Bishop, equation 3.86).
func TestFitAndOccamMatchClosedForm(t *testing.T) {
	const alpha, beta = 0.5, 4.0
	xs, ts := []float64{0, 1, 2, 3, 4, 5}, []float64{0.9, 3.2, 4.8, 7.1, 9.3, 10.7}
	var bodies []string
	var n, sumX, sumXX, sumT, sumXT float64
	for i, x := range xs {
		bodies = append(bodies, formatPoint(x, ts[i]))
		n, sumX, sumXX, sumT, sumXT = n+1, sumX+x, sumXX+x*x, sumT+ts[i], sumXT+x*ts[i]
	}
	a00, a01, a11 := alpha+beta*n, beta*sumX, alpha+beta*sumXX
	determinant := a00*a11 - a01*a01
	intercept, slope := beta*(a11*sumT-a01*sumXT)/determinant, beta*(a00*sumXT-a01*sumT)/determinant
	fit := n / 2 * math.Log(beta/(2*math.Pi))
	for i, x := range xs {
		residual := ts[i] - intercept - slope*x
		fit -= beta / 2 * residual * residual
	}
	occam := math.Log(alpha) - alpha/2*(intercept*intercept+slope*slope) - math.Log(determinant)/2

	actual := newTextbookProcessor(t, 1, alpha, beta).annotateLast(append(bodies, formatPoint(1, nil))...).Detail.Orders[0]
	assertRelative(t, fit, actual.Fit, 1e-7)
	assertRelative(t, occam, actual.Occam, 1e-7)
}
