package report

import (
	"fmt"
	"html/template"
)

// chart is a figure with its text. It has either SVG or Bars.
type chart struct {
	Class   string
	Title   string
	Caption string
	Legend  []legendEntry
	SVG     template.HTML
	Bars    []relevanceBar
}

type legendEntry struct{ Class, Text string }

// buildCharts returns a key's charts, in groups that each start a new row of the page.
func (r *Run) buildCharts(d *keyData) (groups [][]chart) {
	if d.overview.rowCount == 0 {
		return nil
	}
	timelines := append(r.buildForecastCharts(d), r.buildOverviewChart(d))
	if d.scoredCount == 0 {
		return [][]chart{timelines}
	}
	timelines = append(timelines, r.buildRatioChart(d))
	if len(d.forecast) == 0 && r.IsTimeSeries && len(r.Inputs) == 0 {
		d.forecast = r.computeDefaultForecast(d)
		timelines = append(timelines, r.buildForecastCharts(d)...)
	}
	detail := r.Model.Explain(d.name)
	halves := append(r.buildInputCharts(d, detail), r.buildCloseUpCharts(d)...)
	if len(halves)%2 == 1 { // the three diagnostics fill the gap in the two columns
		return [][]chart{timelines, append(halves, r.buildDiagnosticCharts(d, detail, halfSize)...)}
	}
	return [][]chart{timelines, halves, r.buildDiagnosticCharts(d, detail, thirdSize)}
}

func (r *Run) newPositionAxis(positions interval, maxTickCount int) axis {
	if positions.width() == 0 {
		positions = newInterval(positions.low-1, positions.high+1)
	}
	if r.Zone == nil {
		return axis{positions.pad(0.006), newIntegerTicker(maxTickCount)}
	}
	return axis{positions.pad(0.006), newTimeTicker(maxTickCount, r.Zone)}
}

func newValueAxis(values interval) axis { return axis{values, newNumberTicker(6)} }

func (r *Run) newIntervalLegendEntry() legendEntry {
	return legendEntry{"band", fmt.Sprintf("%.4g%% prediction interval", 100*r.Coverage)}
}

func (r *Run) describeRange(positions interval) string {
	if r.Zone == nil {
		return fmt.Sprintf("lines %s to %s", formatFixed(positions.low, 0), formatFixed(positions.high, 0))
	}
	layout := "2 Jan 2006"
	if positions.width() < 3*day {
		layout += " 15:04"
	}
	return fmt.Sprintf("%s to %s (%s)", convertToTime(positions.low, r.Zone).Format(layout), convertToTime(positions.high, r.Zone).Format(layout), r.Zone)
}

// describeWidth formats a distance between positions.
func (r *Run) describeWidth(width float64) string {
	if r.Zone == nil {
		if width == 1 {
			return "line"
		}
		return formatFixed(width, 0) + " lines"
	}
	if name, ok := map[float64]string{minute: "minute", hour: "hour", day: "day", 7 * day: "week"}[width]; ok {
		return name
	}
	return formatDuration(width)
}
