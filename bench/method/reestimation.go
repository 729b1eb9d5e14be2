package main

import (
	"fmt"
	"math"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

const ridgeOrder = 5

// computeWeightNorm returns mᵀm for a fit of standardised features.
func (f *fitter) computeWeightNorm(fit *evidence.Fit) (sum float64) {
	for j, w := range fit.Weights(fit.Best)[1:] {
		sum += w * w * f.factor.CenteredSumSquares(j+1) / f.factor.Rows
	}
	return sum
}

// reEstimate is one step of Bishop's equations 3.92 and 3.95. The intercept is not under α.
func reEstimate(s sample, alpha, beta float64) (nextAlpha, nextBeta float64) {
	f := newFitter(s)
	fit := f.fitRidge(ridgeOrder, alpha, beta)
	gamma := fit.Best.Gamma
	return (gamma - 1) / f.computeWeightNorm(fit), (float64(len(s.x)) - gamma) / s.computeSquaredError(fit, nil)
}

func traceReEstimation() (figure, markdown.Table) {
	const steps = 50
	s := newSample(newSeededRandom(), 25)
	f := newFitter(s)
	best := *f.fitRidge(ridgeOrder, 0, 0).Best

	table := markdown.Table{{"", "α", "β", "Log evidence"}}
	add := func(name string, m *evidence.Model) {
		table.Add(name, fmt.Sprintf("%.6f", m.Alpha()), fmt.Sprintf("%.6f", 1/m.Noise), fmt.Sprintf("%.6f", m.LogEvidence))
	}
	add("The reported maximum", &best)
	paths := newPanel("Re-estimation from four starts", "α", "β")
	for _, start := range [][2]float64{{0.001, 0.1}, {0.001, 1000}, {100, 1000}, {100, 0.1}} {
		alpha, beta := start[0], start[1]
		var path curve
		for range steps {
			path.add(alpha, beta)
			alpha, beta = reEstimate(s, alpha, beta)
		}
		paths.addMarkedLine("", blue, path)
		add(fmt.Sprintf("%d steps from α = %g, β = %g", steps, start[0], start[1]), f.fitRidge(ridgeOrder, alpha, beta).Best)
	}
	paths.addMarkers("", red, curve{{X: best.Alpha(), Y: 1 / best.Noise}}, 4)
	setLogScale(&paths.X, 0.001, 0.01, 0.1, 1, 10, 100)
	setLogScale(&paths.Y, 0.1, 1, 10, 100, 1000)
	return figure{paths, buildGammaPanel(f, &best), buildLargeSamplePanel()}, table
}

func buildGammaPanel(f *fitter, best *evidence.Model) panel {
	var gammas, penalties curve
	for _, alpha := range logSpan(200, 1e-3, 1e4) {
		fit := f.fitRidge(ridgeOrder, alpha, 1/best.Noise)
		gammas.add(alpha, fit.Best.Gamma)
		penalties.add(alpha, 1+alpha*f.computeWeightNorm(fit))
	}
	p := newPanel("γ against α", "α", "parameters")
	p.addLine("γ", blue, gammas)
	p.addLine("1 + α |m|²", orange, penalties)
	p.addMarkers("", red, curve{{X: best.Alpha(), Y: best.Gamma}}, 4)
	setLogScale(&p.X, 0.001, 0.1, 10, 1000)
	p.Legend.Top, p.Legend.Left = true, true
	p.Y.Min, p.Y.Max = 0, 10
	return p
}

// buildLargeSamplePanel compares the maximum with Bishop's equations 3.98 and 3.99, which take γ = M.
func buildLargeSamplePanel() panel {
	const sampleCount = 200
	random := newSeededRandom()
	var gammas, betas curve
	for _, n := range logSpan(13, 10, 10_000) {
		n = math.Round(n)
		var gamma, beta float64
		for range sampleCount {
			s := newSample(random, int(n))
			fit := newFitter(s).fitRidge(ridgeOrder, 0, 0)
			gamma += (fit.Best.Gamma - 1) / ridgeOrder / sampleCount
			beta += s.computeSquaredError(fit, nil) / n / fit.Best.Noise / sampleCount
		}
		gammas.add(n, gamma)
		betas.add(n, beta)
	}
	p := newPanel("The limit of many points", "N", "maximum over its large-N formula")
	p.addMarkedLine("α, or (γ − 1)/(M − 1)", blue, gammas)
	p.addMarkedLine("β, or (N − γ)/N", orange, betas)
	setLogScale(&p.X, 10, 100, 1000, 10_000)
	p.Y.Max = 1
	return p
}
