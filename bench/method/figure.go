package main

import (
	"errors"
	"image/color"
	"os"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Okabe and Ito's colours, which colour-blind readers can tell apart.
var (
	blue   = color.RGBA{0, 114, 178, 255}
	orange = color.RGBA{230, 159, 0, 255}
	green  = color.RGBA{0, 158, 115, 255}
	red    = color.RGBA{213, 94, 0, 255}
	black  = color.Gray{30}
)

// figure is a row of panels.
type figure []panel

type panel struct{ *plot.Plot }

func newPanel(title, x, y string) panel {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, x, y
	p.Title.Padding, p.Legend.Padding = 6, 3
	p.X.Label.TextStyle.Font.Size, p.Y.Label.TextStyle.Font.Size, p.Legend.TextStyle.Font.Size = 10, 10, 10
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{235}, color.Gray{235}
	p.Add(grid)
	return panel{p}
}

// curve is points to draw.
type curve plotter.XYs

func (c *curve) add(x, y float64) { *c = append(*c, plotter.XY{X: x, Y: y}) }

func (p panel) addLine(name string, colour color.Color, c curve, dashes ...vg.Length) {
	p.addPlotter(name, &plotter.Line{XYs: plotter.XYs(c), LineStyle: draw.LineStyle{Color: colour, Width: 1.5, Dashes: dashes}})
}

func (p panel) addMarkers(name string, colour color.Color, c curve, radius vg.Length) {
	style := draw.GlyphStyle{Color: colour, Radius: radius, Shape: draw.CircleGlyph{}}
	p.addPlotter(name, &plotter.Scatter{XYs: plotter.XYs(c), GlyphStyle: style})
}

func (p panel) addMarkedLine(name string, colour color.Color, c curve) {
	p.addLine(name, colour, c)
	p.addMarkers("", colour, c, 2.2)
}

func (p panel) addPlotter(name string, drawn interface {
	plot.Plotter
	plot.Thumbnailer
}) {
	p.Add(drawn)
	if name != "" {
		p.Legend.Add(name, drawn)
	}
}

func setTicks(axis *plot.Axis, values ...float64) {
	var marks plot.ConstantTicks
	for _, v := range values {
		marks = append(marks, plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'g', -1, 64)})
	}
	axis.Tick.Marker = marks
}

func setLogScale(axis *plot.Axis, values ...float64) {
	axis.Scale = plot.LogScale{}
	setTicks(axis, values...)
}

func logSpan(n int, low, high float64) []float64 {
	return floats.LogSpan(make([]float64, n), low, high)
}

func (f figure) save(path string) error {
	image := vgimg.NewWith(vgimg.UseWH(10*vg.Inch, 3.4*vg.Inch), vgimg.UseDPI(144))
	tiles := draw.Tiles{Rows: 1, Cols: len(f), PadX: 20, PadLeft: 6, PadRight: 10, PadTop: 6, PadBottom: 6}
	for i, p := range f {
		p.Draw(tiles.At(draw.New(image), i, 0))
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = vgimg.PngCanvas{Canvas: image}.WriteTo(file)
	return errors.Join(err, file.Close())
}
