package evidence

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// generateAdditiveRows returns rows of inputCount inputs, each up to degree maxOrder, grouped by order.
func generateAdditiveRows(seed uint64, rowCount, inputCount, maxOrder int, curve func(u []float64) float64) testRows {
	random := rand.New(rand.NewPCG(seed, 1))
	rows, u := make(testRows, rowCount), make([]float64, inputCount)
	for i := range rows {
		row := make([]float64, inputCount*maxOrder+2)
		for input := range u {
			u[input] = 2*random.Float64() - 1
			Polynomial.Expand(u[input], row[1+input:len(row)-1], inputCount)
		}
		row[0], row[len(row)-1] = 1, curve(u)+0.3*random.NormFloat64()
		rows[i] = row
	}
	return rows
}

func listAdditiveCandidates(inputCount, maxOrder int) (candidates []Candidate) {
	for order := range maxOrder + 1 {
		candidates = append(candidates, Candidate{order, order * inputCount})
	}
	return candidates
}

// fitRelevances returns the best relevances of additive rows, and their ratios by column.
func fitRelevances(rows testRows, inputCount int) (relevances []Relevance, ratios []float64) {
	inputs := make([]InputColumns, inputCount)
	for column := 1; column < len(rows[0])-1; column++ {
		in := &inputs[(column-1)%inputCount]
		in.Columns, in.PerOrder = append(in.Columns, column), 1
	}
	relevances, ratios = make([]Relevance, inputCount), make([]float64, len(rows[0])-1)
	new(RelevanceSearch).Maximise(RelevanceProblem{Factor: rows.factor(), Inputs: inputs, Tolerance: 1e-10}, relevances)
	for input, relevance := range relevances {
		for _, column := range inputs[input].Columns[:relevance.Order] {
			ratios[column] = relevance.Ratio
		}
	}
	return relevances, ratios
}

func computeCubicAndLine(u []float64) float64 { return 4*u[0]*u[0]*u[0] + 0.5*u[1] }

func TestRelevanceSearchFindsEachInputsOrder(t *testing.T) {
	relevances, _ := fitRelevances(generateAdditiveRows(1, 300, 6, 6, computeCubicAndLine), 6)
	assert.Equal(t, 3, relevances[0].Order)
	assert.Equal(t, 1, relevances[1].Order)
	for _, relevance := range relevances[2:] {
		assert.Less(t, relevance.Ratio, relevances[1].Ratio/20)
	}
}

// Equations 3.86, 3.92 and 3.95 with one α for each input, by dense linear algebra.
func TestARDFitIsAStationaryPointOfTheEvidence(t *testing.T) {
	const rowCount, inputCount, maxOrder = 80, 4, 3
	rows := generateAdditiveRows(2, rowCount, inputCount, maxOrder, computeCubicAndLine)
	relevances, ratios := fitRelevances(rows, inputCount)
	var fit Fit
	problem := Problem{Factor: rows.factor(), Candidates: listAdditiveCandidates(inputCount, maxOrder), Ratios: ratios}
	require.True(t, fit.Solve(problem, Settings{Features: ARD, Plugin: true}))
	best := fit.Best
	require.Equal(t, maxOrder, best.Order)

	// Scaling each column by the root of its ratio gives the prior α = β.
	phi, k := mat.DenseCopyOf(rows.design(Standardised, inputCount*maxOrder)), inputCount*maxOrder
	phi.Apply(func(_, j int, value float64) float64 { return value * math.Sqrt(ratios[j+1]) }, phi)
	target := rows.target()
	meanTarget := floats.Sum(target) / rowCount
	floats.AddConst(-meanTarget, target)
	var a, inverse mat.Dense
	a.Mul(phi.T(), phi)
	a.Add(&a, mat.NewDiagDense(k, slices.Repeat([]float64{1}, k)))
	require.NoError(t, inverse.Inverse(&a))
	var projected, weights, residual mat.VecDense
	projected.MulVec(phi.T(), mat.NewVecDense(rowCount, target))
	weights.MulVec(&inverse, &projected)
	residual.MulVec(phi, &weights)
	residual.SubVec(mat.NewVecDense(rowCount, target), &residual)
	residualSquares, columnGammas := mat.Dot(&residual, &residual), fit.ColumnGammas(best)

	for input, relevance := range relevances {
		gamma, weightSquares := 0.0, 0.0
		for j := input; j < k; j += inputCount {
			assert.InDelta(t, 1-inverse.At(j, j), columnGammas[j+1], 1e-9)
			gamma, weightSquares = gamma+columnGammas[j+1], weightSquares+weights.AtVec(j)*weights.AtVec(j)
		}
		assert.InDelta(t, gamma, weightSquares/best.Noise, 1e-4, "input %d, %+v", input, relevance)
	}
	assert.InEpsilon(t, floats.Sum(columnGammas), best.Gamma, 1e-9)
	assert.InEpsilon(t, floats.Sum(fit.Determined(best)), best.Gamma, 1e-9)
	assert.InEpsilon(t, residualSquares/(rowCount-best.Gamma), best.Noise, 1e-5)
	logLikelihood := -0.5 * (rowCount*math.Log(2*math.Pi*best.Noise) + residualSquares/best.Noise)
	assert.InDelta(t, logLikelihood, fit.LogLikelihood(best), 1e-7)
	logDet, _ := mat.LogDet(&a)
	logOccam := -0.5 * (mat.Dot(&weights, &weights)/best.Noise + logDet + math.Log(rowCount/(2*math.Pi*best.Noise)))
	assert.InDelta(t, logLikelihood+logOccam, best.LogEvidence, 1e-7)

	fit.Weights(&fit.Models[1]) // replaces the workspace that Predict reads
	prediction, point := fit.Predict(rows[0], nil), phi.RowView(0)
	assert.InDelta(t, meanTarget+mat.Dot(point, &weights), prediction.Mean, 1e-9)
	assert.InEpsilon(t, best.Noise*(1+1.0/rowCount+mat.Inner(point, &inverse, point)), prediction.Variance(), 1e-9)
}
