package report

import (
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The sizes of figures, in pixels. They match the grid in page.html.
const (
	fullWidth  = 1080
	halfWidth  = 528
	thirdWidth = 344

	halfHeight = 240 // of a figure of halfWidth
)

// The palette. page.html repeats it for the legends.
var (
	observedColour = color.NRGBA{0x2b, 0x34, 0x40, 0xff}
	mutedColour    = color.NRGBA{0x66, 0x70, 0x7d, 0xff}
	barColour      = color.NRGBA{0xb4, 0xbc, 0xc7, 0xff}
	rangeColour    = color.NRGBA{0x66, 0x70, 0x7d, 0x2a}
	gridColour     = color.NRGBA{0xe8, 0xeb, 0xef, 0xff}
	modelColour    = color.NRGBA{0x1f, 0x77, 0xd0, 0xff}
	bandColour     = color.NRGBA{0x1f, 0x77, 0xd0, 0x38}
	alertColour    = color.NRGBA{0xd9, 0x26, 0x3c, 0xff}
	episodeColour  = color.NRGBA{0xfc, 0xe4, 0xe6, 0xff}
	anomalyColour  = color.NRGBA{0xf0, 0x8c, 0x1a, 0xff}
	accentColour   = color.NRGBA{0x8e, 0x5b, 0xc8, 0xff}
)

// axis is a range and its ticks.
type axis struct {
	interval
	ticker plot.Ticker
}

// figure is a plot in the report's style. Each layer is a single SVG path, where gonum's own plotters
// would write an element for each point.
type figure struct {
	plot *plot.Plot
	x, y interval
}

func newFigure(x, y axis) figure {
	p := plot.New()
	p.BackgroundColor = nil
	for target, a := range map[*plot.Axis]axis{&p.X: x, &p.Y: y} {
		target.Min, target.Max, target.Padding = a.low, a.high, 0
		target.Tick.Marker, target.Tick.Length = plot.ConstantTicks(a.ticker.Ticks(a.low, a.high)), 4
		target.Tick.Label.Font = font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11.5}
		target.Tick.Label.Color, target.Color, target.Tick.Color = mutedColour, gridColour, gridColour
	}
	f := figure{p, x.interval, y.interval}
	for _, tick := range p.Y.Tick.Marker.Ticks(y.low, y.high) {
		f.addHorizontalLine(tick.Value, gridColour)
	}
	return f
}

// layer converts points to canvas coordinates, and passes them to draw.
type layer struct {
	points []xy
	draw   func(c draw.Canvas, points []vg.Point)
}

// Plot implements plot.Plotter.
func (l layer) Plot(c draw.Canvas, p *plot.Plot) {
	points := make([]vg.Point, 0, len(l.points))
	for _, at := range l.points {
		if !math.IsNaN(at.y) {
			points = append(points, vg.Point{X: c.X(clampCoordinate(p.X.Norm(at.x))), Y: c.Y(clampCoordinate(p.Y.Norm(at.y)))})
		}
	}
	if len(points) > 0 {
		l.draw(c, points)
	}
}

// clampCoordinate keeps a normalized coordinate far outside the chart finite, so that it can be clipped.
func clampCoordinate(v float64) float64 { return max(-1e4, min(v, 1e4)) }

// appendPolyline rounds the points to a tenth of a pixel.
func appendPolyline(path vg.Path, points ...vg.Point) vg.Path {
	round := func(l vg.Length) vg.Length { return vg.Length(math.Round(float64(l)*10) / 10) }
	for i, at := range points {
		rounded := vg.Point{X: round(at.X), Y: round(at.Y)}
		if i == 0 {
			path.Move(rounded)
		} else {
			path.Line(rounded)
		}
	}
	return path
}

func strokePath(c draw.Canvas, path vg.Path, colour color.Color, width vg.Length) {
	if len(path) > 0 {
		c.SetLineStyle(draw.LineStyle{Color: colour, Width: width})
		c.Stroke(path)
	}
}

func (f figure) addLine(points []xy, colour color.Color, width vg.Length) {
	if len(points) == 1 {
		f.addMarkers(points, colour, 2+width)
		return
	}
	f.plot.Add(layer{points, func(c draw.Canvas, points []vg.Point) {
		var path vg.Path
		for _, part := range c.ClipLinesY(points) {
			path = appendPolyline(path, part...)
		}
		strokePath(c, path, colour, width)
	}})
}

func (f figure) addHorizontalLine(y float64, colour color.Color) {
	f.addLine([]xy{{f.x.low, y}, {f.x.high, y}}, colour, 1)
}

// addMarkers draws paths of zero length, to which the page gives round caps. A point above or below
// the chart is drawn at its edge. Of points that overlap almost entirely, one is drawn.
func (f figure) addMarkers(points []xy, colour color.Color, diameter vg.Length) {
	f.plot.Add(layer{points, func(c draw.Canvas, points []vg.Point) {
		var path vg.Path
		isDrawn := map[[2]int]bool{}
		for _, at := range points {
			at.Y = max(c.Min.Y, min(at.Y, c.Max.Y))
			if cell := [2]int{int(2 * at.X / diameter), int(2 * at.Y / diameter)}; !isDrawn[cell] {
				isDrawn[cell] = true
				path = appendPolyline(path, at)
				path.Close()
			}
		}
		strokePath(c, path, colour, diameter)
	}})
}

// addArea fills between two lines.
func (f figure) addArea(lower, upper []xy, colour color.Color) {
	outline := slices.Concat(lower, upper)
	slices.Reverse(outline[len(lower):])
	f.plot.Add(layer{outline, func(c draw.Canvas, points []vg.Point) {
		clipped := c.ClipPolygonXY(points)
		if len(clipped) > 2 {
			c.SetColor(colour)
			c.Fill(appendPolyline(nil, clipped...))
		}
	}})
}

type rectangle struct{ x, y interval }

// addRectangles widens each rectangle to at least minWidth.
func (f figure) addRectangles(rectangles []rectangle, colour color.Color, minWidth vg.Length) {
	var corners []xy
	for _, r := range rectangles {
		corners = append(corners, xy{r.x.low, max(r.y.low, f.y.low)}, xy{r.x.high, min(r.y.high, f.y.high)})
	}
	f.plot.Add(layer{corners, func(c draw.Canvas, corners []vg.Point) {
		var path vg.Path
		for pair := range slices.Chunk(corners, 2) {
			low, high := pair[0], pair[len(pair)-1]
			margin := max(0, minWidth-(high.X-low.X)) / 2
			low.X, high.X = max(low.X-margin, c.Min.X), min(high.X+margin, c.Max.X)
			path = appendPolyline(path, low, vg.Point{X: high.X, Y: low.Y}, high, vg.Point{X: low.X, Y: high.Y})
		}
		c.SetColor(colour)
		c.Fill(path)
	}})
}

// renderSVG draws the figure. It contains only numbers and dates; users' text goes through the template.
func (f figure) renderSVG(width, height float64) template.HTML {
	canvas := vgsvg.New(vg.Length(width), vg.Length(height))
	// Equal margins align the charts of one column, and leave room for their outer labels.
	const leftMargin, rightMargin = 48, 16
	whole := draw.New(canvas)
	labelWidth := f.plot.DataCanvas(whole).Min.X
	f.plot.Draw(draw.Crop(whole, max(2, leftMargin-labelWidth), -rightMargin, 2, -6))
	var text strings.Builder
	_, _ = canvas.WriteTo(&text) // a Builder does not fail
	_, element, _ := strings.Cut(text.String(), "<svg")
	return template.HTML("<svg" + element)
}
