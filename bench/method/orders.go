package main

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
)

// orderMeans holds, for each order, means over many samples.
type orderMeans struct{ fit, occam, chosen [maxOrder + 1]float64 }

func computeOrderMeans(n int) (means orderMeans) {
	const sampleCount = 1000
	random := newSeededRandom()
	for range sampleCount {
		fit := newFitter(newSample(random, n)).fitDefaults()
		for _, m := range fit.Models {
			likelihood := fit.LogLikelihood(&m)
			means.fit[m.Order] += likelihood / sampleCount
			means.occam[m.Order] += (m.LogEvidence - likelihood) / sampleCount
		}
		means.chosen[fit.Best.Order] += 1.0 / sampleCount
	}
	return means
}

func compareOrders() (figure, markdown.Table) {
	const n = 25
	s := newSample(newSeededRandom(), n)
	fit := newFitter(s).fitDefaults()
	var points, truth, mean curve
	for i, x := range s.x {
		points.add(x, s.t[i])
	}
	for _, x := range floats.Span(make([]float64, 200), 0, 1) {
		truth.add(x, sine(x))
		mean.add(x, fit.Predict(expandPowers(x), s).Mean)
	}
	example := newPanel("One sample of 25 points", "x", "t")
	example.addLine("sin 2πx", green, truth, 4, 3)
	example.addLine("prediction", blue, mean)
	example.addMarkers("", black, points, 2)
	example.Legend.Top = true
	setTicks(&example.Y, -2, -1, 0, 1, 2)

	means := computeOrderMeans(n)
	var fits, occams, sums curve
	for order, fit := range means.fit {
		fits.add(float64(order), fit)
		occams.add(float64(order), means.occam[order])
		sums.add(float64(order), fit+means.occam[order])
	}
	parts, total := newPanel("The two parts", "order", "nats"), newPanel("Their sum, the log evidence", "order", "nats")
	parts.addMarkedLine("fit", orange, fits)
	parts.addMarkedLine("log Occam factor", green, occams)
	total.addMarkedLine("", blue, sums)
	setTicks(&parts.X, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	setTicks(&parts.Y, -30, -25, -20, -15, -10, -5, 0)
	total.X.Tick, total.Y.Tick = parts.X.Tick, parts.Y.Tick

	table := markdown.Table{{"Points", "Order 0", "1", "2", "3", "4", "5", "6 to 9"}}
	for _, n := range []int{10, 25, 100, 256} {
		chosen := computeOrderMeans(n).chosen
		row := []string{fmt.Sprint(n)}
		for _, fraction := range append(chosen[:6:6], floats.Sum(chosen[6:])) {
			row = append(row, fmt.Sprintf("%.0f%%", 100*fraction))
		}
		table.Add(row...)
	}
	return figure{example, parts, total}, table
}
