package main

import (
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// saveFigure draws each corpus's detected events against its false alerts.
func saveFigure(path string, results []result) error {
	const minRate = 0.1 // a logarithmic axis cannot show 0
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	p.Title.Text = "Thresholds from 4 (left) to 0.56 (right); the dot is 1"
	p.X.Label.Text, p.Y.Label.Text = "False alerts per 10,000 rows", "Events detected (%)"
	p.X.Scale = plot.LogScale{}
	p.X.Tick.Marker = plot.ConstantTicks{{Value: 0.1, Label: "0.1"}, {Value: 0.3, Label: "0.3"}, {Value: 1, Label: "1"}, {Value: 3, Label: "3"}, {Value: 10, Label: "10"}, {Value: 30, Label: "30"}}
	p.Add(plotter.NewGrid())
	for i, r := range results {
		var points plotter.XYs
		for index := range thresholds {
			detected, falseAlerts := r.computeRates(index)
			points = append(points, plotter.XY{X: max(falseAlerts, minRate), Y: detected})
		}
		color := plotutil.DarkColors[i]
		line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: color, Width: 1.5}}
		p.Add(line, &plotter.Scatter{XYs: points[defaultIndex:][:1], GlyphStyle: draw.GlyphStyle{Color: color, Radius: 4, Shape: draw.CircleGlyph{}}})
		p.Legend.Add(corpusTitles[r.Name], line)
	}
	p.Y.Min, p.Y.Max = 0, 100
	return p.Save(8*vg.Inch, 4.5*vg.Inch, path)
}
