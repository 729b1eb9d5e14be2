package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"
)

// These tests check the statements in the text of docs/method.md.

func TestEvidenceDipsAtOrderTwoAndPeaksAtThree(t *testing.T) {
	means := computeOrderMeans(25)
	evidence := floats.AddTo(make([]float64, maxOrder+1), means.fit[:], means.occam[:])
	assert.Less(t, evidence[2], evidence[1])
	assert.Equal(t, 3, floats.MaxIdx(evidence))
	assert.IsIncreasing(t, means.fit[:])
	assert.IsDecreasing(t, means.occam[:])
}

func TestReEstimationEndsAtTheReportedMaximum(t *testing.T) {
	s := newSample(newSeededRandom(), 25)
	alpha, beta := 100.0, 0.1
	for range 50 {
		alpha, beta = reEstimate(s, alpha, beta)
	}
	best := newFitter(s).fitRidge(ridgeOrder, 0, 0).Best
	assert.InEpsilon(t, alpha, best.Alpha(), 1e-6)
	assert.InEpsilon(t, beta, 1/best.Noise, 1e-6)
}

func TestPredictivesApproachTheFullIntegral(t *testing.T) {
	random := newSeededRandom()
	s, test := newSample(random, 100), newSample(random, 20)
	full := scoreIntegral(s, test)
	for _, approximate := range [][]pointScore{scoreAveraged(s, test), scorePlugin(s, test)} {
		for i, j := range approximate {
			assert.InDelta(t, full[i].pValue, j.pValue, 0.1)
		}
	}
}
