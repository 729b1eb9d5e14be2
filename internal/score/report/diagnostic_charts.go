package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

// chartSize is a figure's class in the page's grid, and its size in pixels.
type chartSize struct {
	class         string
	width, height float64
}

var (
	halfSize  = chartSize{"half", halfWidth, halfHeight}
	thirdSize = chartSize{"third", thirdWidth, 170}
)

func (r *Run) buildDiagnosticCharts(d *keyData, detail *model.Detail, size chartSize) (charts []chart) {
	if detail != nil && len(detail.Orders) > 0 {
		charts = append(charts, buildEvidenceChart(detail.Orders, size))
	}
	return append(charts, r.buildComplexityChart(d, size), buildCoverageChart(d, size))
}

// buildEvidenceChart subtracts the maximum evidence from evidence and fit, so that both share an axis with the Occam factor.
func buildEvidenceChart(orders []model.OrderDetail, size chartSize) chart {
	maxEvidence := slices.MaxFunc(orders, func(a, b model.OrderDetail) int { return cmp.Compare(a.LogEvidence, b.LogEvidence) }).LogEvidence
	selected := slices.MaxFunc(orders, func(a, b model.OrderDetail) int { return cmp.Compare(a.Probability, b.Probability) })
	selectedPoint := xy{float64(selected.Order), selected.LogEvidence - maxEvidence}
	var evidence, fit, occam []xy
	var xs, all interval
	required := newInterval(selectedPoint.y, 0)
	for _, o := range orders {
		x, relativeEvidence, relativeFit := float64(o.Order), o.LogEvidence-maxEvidence, o.Fit-maxEvidence
		evidence, fit, occam = append(evidence, xy{x, relativeEvidence}), append(fit, xy{x, relativeFit}), append(occam, xy{x, o.Occam})
		xs.include(x)
		required.include(o.Occam)
		required = required.union(newInterval(max(relativeEvidence, -5), max(relativeFit, 0)))
		all = all.union(newInterval(relativeEvidence, relativeFit))
	}
	f := newFigure(axis{newInterval(xs.low-0.3, xs.high+0.3), newIntegerTicker(12)}, newValueAxis(required.extendRange(all, 1).pad(0.06)))
	f.addLine(fit, mutedColour, 1.5)
	f.addLine(occam, accentColour, 1.5)
	f.addLine(evidence, modelColour, 2)
	f.addMarkers([]xy{selectedPoint}, modelColour, 9)
	return chart{
		Class: "evidence " + size.class, Title: "Log evidence against order", SVG: f.renderSVG(size.width, size.height),
		Legend: []legendEntry{{"model", "evidence"}, {"muted", "fit"}, {"accent", "Occam factor"}},
		Caption: fmt.Sprintf("The last window's evidence is fit plus Occam factor, in nats from its maximum. Order %d is selected, with probability %.0f%%.",
			selected.Order, 100*selected.Probability),
	}
}

func (r *Run) buildComplexityChart(d *keyData, size chartSize) chart {
	var order, gamma []xy
	values := newInterval(0, 2)
	for _, bin := range d.complexity {
		if bin.position.count > 0 {
			order, gamma = append(order, xy{bin.position.value(), bin.order.value()}), append(gamma, xy{bin.position.value(), bin.gamma.value()})
			values.include(bin.order.value())
			values.include(bin.gamma.value())
		}
	}
	f := newFigure(r.newPositionAxis(d.positions, int(size.width/80)), axis{values.pad(0.05), newIntegerTicker(5)})
	f.addLine(gamma, accentColour, 1.5)
	f.addLine(order, modelColour, 1.5)
	return chart{
		Class: "complexity " + size.class, Title: "Model complexity over time", SVG: f.renderSVG(size.width, size.height),
		Legend:  []legendEntry{{"model", "order"}, {"accent", "γ"}},
		Caption: "γ is the number of parameters that the data determines. Both are averaged over 1% of the file.",
	}
}

func buildCoverageChart(d *keyData, size chartSize) chart {
	observed := make([]xy, len(nominalLevels))
	for i, level := range nominalLevels {
		observed[i] = xy{100 * level, 100 * float64(d.coveredCounts[i]) / float64(d.scoredCount)}
	}
	percent := axis{newInterval(0, 100).pad(0.03), newPercentTicker(6)}
	f := newFigure(percent, percent)
	f.addLine([]xy{{0, 0}, {100, 100}}, mutedColour, 1)
	f.addLine(observed, modelColour, 2)
	f.addMarkers(observed, modelColour, 5)
	findCoverage := func(level float64) float64 { return observed[slices.Index(nominalLevels, level)].y }
	return chart{
		Class: "coverage " + size.class, Title: "Observed against nominal coverage", SVG: f.renderSVG(size.width, size.height),
		Legend: []legendEntry{{"model", "observed"}, {"muted", "ideal"}},
		Caption: fmt.Sprintf("The 50%% interval covered %.1f%% of rows, the 95%% interval %.1f%% and the 99.9%% interval %.2f%%.",
			findCoverage(0.5), findCoverage(0.95), findCoverage(0.999)),
	}
}
