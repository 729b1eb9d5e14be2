package main

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

const foldCount = 10

// penalties are the values of α/β that cross-validation tries.
var penalties = logSpan(25, 1e-5, 1e3)

// crossValidate returns which of several fits has the least error on held-out points.
func crossValidate(s sample, choices int, fit func(f *fitter, choice int) *evidence.Fit) int {
	errors := make([]float64, choices)
	for fold := range foldCount {
		from, to := fold*len(s.x)/foldCount, (fold+1)*len(s.x)/foldCount
		f := newFitter(sample{slices.Concat(s.x[:from], s.x[to:]), slices.Concat(s.t[:from], s.t[to:])})
		for choice := range errors {
			errors[choice] += sample{s.x[from:to], s.t[from:to]}.computeSquaredError(fit(f, choice), nil)
		}
	}
	return floats.MinIdx(errors)
}

func fitPenalised(f *fitter, choice int) *evidence.Fit {
	return f.fitRidge(maxOrder, penalties[choice], 1)
}

// fitLeastSquares makes the prior too weak to matter.
func fitLeastSquares(f *fitter, order int) *evidence.Fit {
	return f.solve(evidence.Settings{Plugin: true, Alpha: 1e-9, Beta: 1}, order, order)
}

var selectors = []struct {
	name   string
	choose func(s sample) *evidence.Fit
}{
	{"α, by the evidence", func(s sample) *evidence.Fit { return newFitter(s).fitRidge(maxOrder, 0, 0) }},
	{"α, by cross-validation", func(s sample) *evidence.Fit {
		return fitPenalised(newFitter(s), crossValidate(s, len(penalties), fitPenalised))
	}},
	{"order, by the evidence (the default)", func(s sample) *evidence.Fit { return newFitter(s).fitDefaults() }},
	{"order, by cross-validation", func(s sample) *evidence.Fit {
		return fitLeastSquares(newFitter(s), crossValidate(s, maxOrder+1, fitLeastSquares))
	}},
}

func compareWithCrossValidation() (figure, markdown.Table) {
	const sampleCount = 500
	sizes := []float64{15, 25, 50, 100}
	test := newSample(newSeededRandom(), 2100)
	test = sample{test.x[100:], test.t[100:]} // the first are also the first sample's

	table := markdown.Table{{"Choosing", "Test RMSE at N = 15", "25", "50", "100", "Time at N = 100"}}
	medians := newPanel("Median test error over 500 samples", "N", "RMSE")
	for i, selector := range selectors {
		row := []string{selector.name}
		var median curve
		var minDuration time.Duration
		for _, n := range sizes {
			random, errors := newSeededRandom(), make([]float64, sampleCount)
			minDuration = math.MaxInt64
			for j := range errors {
				s, start := newSample(random, int(n)), time.Now()
				fit := selector.choose(s)
				minDuration = min(minDuration, time.Since(start))
				errors[j] = test.computeRMSE(fit, s)
			}
			slices.Sort(errors)
			median.add(n, errors[sampleCount/2])
			row = append(row, fmt.Sprintf("%.3f (%.2f)", errors[sampleCount/2], stat.Quantile(0.95, stat.Empirical, errors, nil)))
		}
		table.Add(append(row, fmt.Sprintf("%d µs", minDuration.Microseconds()))...)
		colour := [...]color.Color{blue, orange}[i%2]
		if i < 2 {
			medians.addLine(selector.name, colour, median, 4, 3)
		} else {
			medians.addMarkedLine(selector.name, colour, median)
		}
	}
	setLogScale(&medians.X, sizes...)
	medians.Y.Min, medians.Legend.Top = noise, true
	return figure{buildTestErrorPanel(test), medians}, table
}

func buildTestErrorPanel(test sample) panel {
	s := newSample(newSeededRandom(), 25)
	f := newFitter(s)
	best := *f.fitRidge(maxOrder, 0, 0).Best
	evaluate := func(on sample, alpha float64) curve {
		return curve{{X: alpha, Y: on.computeRMSE(f.fitRidge(maxOrder, alpha, 1/best.Noise), nil)}}
	}
	var testErrors, trainingErrors curve
	for _, alpha := range logSpan(150, 1e-4, 1e4) {
		testErrors, trainingErrors = append(testErrors, evaluate(test, alpha)...), append(trainingErrors, evaluate(s, alpha)...)
	}
	p := newPanel("Order 9 on one sample of 25 points", "α", "RMSE")
	p.addLine("test", black, testErrors)
	p.addLine("training", green, trainingErrors, 4, 3)
	p.addMarkers("the evidence's α", blue, evaluate(test, best.Alpha()), 4)
	p.addMarkers("cross-validation's", orange, evaluate(test, penalties[crossValidate(s, len(penalties), fitPenalised)]/best.Noise), 4)
	setLogScale(&p.X, 0.0001, 0.01, 1, 100, 10_000)
	return p
}
