package report

import (
	"fmt"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const (
	historyRatio         = 7 // shows a week before the forecast of a day
	defaultForecastSteps = 24
)

// computeDefaultForecast returns a short forecast for a run without --forecast.
func (r *Run) computeDefaultForecast(d *keyData) (points []point) {
	horizon := time.Duration(min(defaultForecastSteps*d.meanSpacing(), d.positions.width()/3) * float64(time.Second))
	steps, _ := r.Model.Forecast(d.name, nil, int64(d.positions.high*1e9), detect.ForecastRange{Horizon: horizon}) // a horizon of 0 has no steps
	for _, step := range steps {
		points = append(points, newForecastPoint(step))
	}
	return points
}

// buildForecastCharts returns the chart of a time series' forecast, if it has one.
func (r *Run) buildForecastCharts(d *keyData) []chart {
	if !r.IsTimeSeries || len(d.forecast) == 0 || len(d.recent) == 0 {
		return nil
	}
	last := d.recent[len(d.recent)-1]
	var positions, values, band interval
	var predicted, lower, upper []xy
	for _, p := range d.forecast {
		positions.include(p.position)
		values.include(p.expected)
		band = band.union(newInterval(p.lower, p.upper))
		predicted, lower, upper = append(predicted, xy{p.position, p.expected}), append(lower, xy{p.position, p.lower}), append(upper, xy{p.position, p.upper})
	}
	forecastPositions := positions
	historyWidth := max(historyRatio*(positions.high-last.position), minCloseUpMargin*d.meanSpacing())
	var observed []xy
	for _, p := range d.recent {
		if p.position >= last.position-historyWidth {
			observed = append(observed, xy{p.position, p.t})
			positions.include(p.position)
			values.include(p.t)
		}
	}
	f := newFigure(r.newPositionAxis(positions, 12), newValueAxis(values.extendRange(band, 1).pad(0.06)))
	f.addArea(lower, upper, bandColour)
	f.addLine([]xy{{last.position, f.y.low}, {last.position, f.y.high}}, barColour, 1)
	f.addLine(observed, observedColour, 1.2)
	f.addLine(predicted, modelColour, 2)
	return []chart{{
		Class: "forecast full", Title: fmt.Sprintf("Forecast of %s, %s", r.Target, r.describeRange(forecastPositions)), SVG: f.renderSVG(fullWidth, 250),
		Legend: []legendEntry{{"observed", "observed"}, {"model", "forecast"}, r.newIntervalLegendEntry()},
	}}
}
