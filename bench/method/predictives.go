package main

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/evidence"
)

// pointScore is one point's log density and two-sided p-value under a predictive.
type pointScore struct{ logDensity, pValue float64 }

func scorePoints(fit *evidence.Fit, s, test sample) []pointScore {
	all := make([]pointScore, len(test.x))
	for i, x := range test.x {
		p := fit.Predict(expandPowers(x), s)
		var density distuv.LogProber = distuv.StudentsT{Mu: p.Mean, Sigma: p.Scale, Nu: p.Dof}
		if math.IsInf(p.Dof, 1) {
			density = distuv.Normal{Mu: p.Mean, Sigma: p.Scale}
		}
		all[i] = pointScore{density.LogProb(test.t[i]), evidence.StudentTPValue((test.t[i]-p.Mean)/p.Scale, p.Dof)}
	}
	return all
}

func scorePlugin(s, test sample) []pointScore {
	return scorePoints(newFitter(s).solve(evidence.Settings{Plugin: true}, 0, maxOrder), s, test)
}

func scoreAveraged(s, test sample) []pointScore {
	return scorePoints(newFitter(s).fitDefaults(), s, test)
}

// node is a point of the quadrature.
type node struct {
	order     int
	settings  evidence.Settings
	logWeight float64
}

// buildQuadrature builds a grid over ln β and ln g for every order, where g = Nβ/α. The prior is flat in
// ln β and in the shrinkage g/(1+g), since one flat in ln α would put all its mass at α = ∞.
func buildQuadrature(f *fitter) (nodes []node, logTotal float64) {
	n := f.factor.Rows
	var logWeights []float64
	for order := range len(f.fitDefaults().Models) {
		// A step of one posterior deviation is enough for the trapezoid rule on a smooth peak.
		for lnBeta := -7.0; lnBeta < 12; lnBeta += math.Sqrt(2 / n) {
			for lnG := -9.0; lnG < 15; lnG += 0.6 {
				settings := evidence.Settings{Plugin: true, Alpha: n * math.Exp(lnBeta-lnG), Beta: math.Exp(lnBeta)}
				logPrior := lnG - 2*math.Log1p(math.Exp(lnG)) - math.Ln2*float64(order)
				logWeight := logPrior + f.solve(settings, order, order).Best.LogEvidence
				nodes, logWeights = append(nodes, node{order, settings, logWeight}), append(logWeights, logWeight)
			}
		}
	}
	return nodes, floats.LogSumExp(logWeights)
}

// scoreIntegral mixes the Gaussian predictives of every order, α and β by their posterior.
func scoreIntegral(s, test sample) []pointScore {
	f := newFitter(s)
	nodes, logTotal := buildQuadrature(f)
	points := make([][]float64, len(test.x))
	for i, x := range test.x {
		points[i] = expandPowers(x)
	}
	density, below := make([]float64, len(points)), make([]float64, len(points))
	for _, n := range nodes {
		weight := math.Exp(n.logWeight - logTotal)
		if weight < 1e-8 {
			continue
		}
		fit := f.solve(n.settings, n.order, n.order)
		for i, t := range test.t {
			p := fit.Predict(points[i], nil)
			normal := distuv.Normal{Mu: p.Mean, Sigma: p.Scale}
			density[i] += weight * normal.Prob(t)
			below[i] += weight * normal.CDF(t)
		}
	}
	all := make([]pointScore, len(points))
	for i := range all {
		all[i] = pointScore{math.Log(density[i]), 2 * min(below[i], 1-below[i])}
	}
	return all
}

var predictors = []struct {
	name   string
	colour color.Color
	score  func(s, test sample) []pointScore
}{
	{"full integral", black, scoreIntegral},
	{"averaged", blue, scoreAveraged},
	{"plugin", orange, scorePlugin},
}

func comparePredictives() (figure, markdown.Table) {
	const sampleCount, testCount = 300, 40
	sizes := []float64{5, 7, 10, 15, 25, 50, 100}
	table := markdown.Table{{"Points", "Log density, integral", "`averaged`", "`plugin`", "Outside 99%, integral", "`averaged`", "`plugin`"}}
	outsidePercents := make([]curve, len(predictors))
	for _, n := range sizes {
		var densities, percentCells []string
		for i, predictor := range predictors {
			random := newSeededRandom()
			var logDensity, percent float64
			for range sampleCount {
				for _, point := range predictor.score(newSample(random, int(n)), newSample(random, testCount)) {
					logDensity += point.logDensity / (sampleCount * testCount)
					if point.pValue < 0.01 {
						percent += 100.0 / (sampleCount * testCount)
					}
				}
			}
			outsidePercents[i].add(n, percent)
			densities, percentCells = append(densities, fmt.Sprintf("%.2f", logDensity)), append(percentCells, fmt.Sprintf("%.1f%%", percent))
		}
		table.Add(append(append([]string{fmt.Sprint(n)}, densities...), percentCells...)...)
	}
	coverage := newPanel("New points outside the 99% interval", "N", "percent")
	coverage.addLine("nominal", green, curve{{X: 5, Y: 1}, {X: 100, Y: 1}}, 4, 3)
	for i, predictor := range predictors {
		coverage.addMarkedLine(predictor.name, predictor.colour, outsidePercents[i])
	}
	setLogScale(&coverage.X, sizes...)
	setLogScale(&coverage.Y, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)
	coverage.Legend.Top = true
	return figure{buildDensityPanel(), coverage}, table
}

func buildDensityPanel() panel {
	s := newSample(newSeededRandom(), 25)
	line := sample{t: floats.Span(make([]float64, 200), -1.5, 3.5)}
	for range line.t {
		line.x = append(line.x, 0.25)
	}
	p := newPanel("The predictive at x = 0.25, from 25 points", "t", "density")
	for _, predictor := range predictors {
		var density curve
		for i, point := range predictor.score(s, line) {
			if d := math.Exp(point.logDensity); d > 1e-5 {
				density.add(line.t[i], d)
			}
		}
		p.addLine(predictor.name, predictor.colour, density)
	}
	setLogScale(&p.Y, 0.0001, 0.001, 0.01, 0.1, 1)
	p.Legend.Top = true
	setTicks(&p.X, -1, 0, 1, 2, 3)
	return p
}
