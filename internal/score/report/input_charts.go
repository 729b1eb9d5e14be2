package report

import (
	"fmt"
	"image/color"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

// relevanceBar is one input's row in the relevance chart.
type relevanceBar struct {
	Name, Value, Gamma string
	Percent            float64 // of the largest relevance
}

// buildInputCharts returns the reference curves of the most relevant inputs and, for several inputs, their relevance.
func (r *Run) buildInputCharts(d *keyData, detail *model.Detail) (charts []chart) {
	for _, e := range d.chartedEffects() {
		charts = append(charts, r.buildCurveChart(d, e))
		if len(charts) == 1 && len(d.effects) > 1 {
			charts = append(charts, r.buildRelevanceChart(d, detail))
		}
	}
	return charts
}

func (r *Run) nameInput(index, inputCount int) string {
	if len(r.Inputs) == inputCount {
		return r.Inputs[index]
	}
	return fmt.Sprintf("input %d", index+1) // x yields an array
}

func (r *Run) buildCurveChart(d *keyData, e *inputEffect) chart {
	s := e.scatter
	f := newFigure(axis{s.x, newNumberTicker(8)}, newValueAxis(s.y))
	// Translucent layers at geometric thresholds shade the cells by the logarithm of their row count.
	layerColour := color.NRGBA{observedColour.R, observedColour.G, observedColour.B, 0x40}
	if d.rowCount < inputSampleSize {
		layerColour.A = 0x90
	}
	step := uint32(3)
	if d.rowCount > 100*inputSampleSize {
		step = 8
	}
	for _, threshold := range []uint32{1, step, step * step, step * step * step} {
		f.addMarkers(s.listCells(func(column, row int) bool { return s.normalCounts[column][row] >= threshold }), layerColour, 3.2)
	}
	f.addMarkers(s.listCells(func(column, row int) bool { return s.hasAnomaly[column][row] }), anomalyColour, 3.6)

	name, curve := r.nameInput(e.index, len(d.effects)), e.listPoints()
	c := chart{
		Class: "curve", Title: "Effect of " + name, Legend: []legendEntry{{"rows", "rows"}, {"anomaly", "anomaly"}, {"model", "expected"}},
		Caption: fmt.Sprintf("The change in %s that the last model attributes to this input, plus each row's residual.", truncateName(r.Target)),
	}
	if e == d.effects[0] {
		c.Title, curve = r.Target+" against "+name, d.listReferenceCurve()
		c.Caption = fmt.Sprintf("All %s rows. The reference curve is their mean expected value.", FormatCount(d.overview.rowCount))
	}
	f.addLine(curve, color.White, 4)
	f.addLine(curve, modelColour, 2.2)
	c.SVG = f.renderSVG(halfWidth, halfHeight)
	if s.outsideCount > 0 {
		c.Caption += fmt.Sprintf(" Rows beyond the axes: %s (anomalies are marked at the edge).", FormatCount(s.outsideCount))
	}
	return c
}

func (r *Run) buildRelevanceChart(d *keyData, detail *model.Detail) chart {
	c := chart{
		Class: "relevance", Title: "Relevance of each input",
		Caption: fmt.Sprintf("The effect is the standard deviation that an input causes in the last model's expected %s. "+
			"γ is the number of parameters that the last window determines for it.", truncateName(r.Target)),
	}
	for _, e := range d.effects {
		bar := relevanceBar{Name: r.nameInput(e.index, len(d.effects)), Value: formatValue(e.relevance, d.valueScale()), Gamma: "–"}
		if e.relevance > 0 {
			bar.Percent = 100 * e.relevance / d.effects[0].relevance
		}
		if detail != nil && len(detail.Inputs) == len(d.effects) {
			bar.Gamma = formatFixed(detail.Inputs[e.index].Gamma, 1)
		}
		c.Bars = append(c.Bars, bar)
	}
	return c
}
