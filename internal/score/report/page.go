package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// The page stays under 10 MB: these budgets, the section or row that crosses each, and maxListedEpisodes.
const (
	maxChartedKeys  = 30
	maxSectionBytes = 5_000_000
	maxRankingBytes = 2_000_000

	visibleRowCount = 10 // of a table; the rest are collapsed
)

// Model gives access to each key's model after the last row.
type Model interface {
	// Explain returns nil for a key that has no fit.
	Explain(key string) *model.Detail
	Predict(key string, x []float64, time int64) (detect.Annotation, bool)
	Forecast(key string, x []float64, startTime int64, forecastRange detect.ForecastRange) ([]detect.ForecastStep, error)
}

// Run describes the scoring run that a report is about.
type Run struct {
	File         string
	Key          string // the column's name; empty for a single stream
	Target       string
	Inputs       []string
	IsTimeSeries bool
	Zone         *time.Location // in which to show times; nil when rows have none
	Coverage     float64
	Config       string
	Model        Model

	Stats      []SummaryStat
	Warnings   []string
	Rejections []string
}

// SummaryStat is one statistic of the whole file.
type SummaryStat struct{ Name, Value string }

//go:embed page.html
var pageSource string

// parsePage is called on demand, to keep it out of every pipeline's start-up.
func parsePage() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"count": FormatCount, "truncate": truncateName}).Parse(pageSource))
}

type pageView struct {
	*Run
	Ranks, CollapsedRanks       []template.HTML
	Episodes, CollapsedEpisodes episodeTable
	EpisodeCount, EpisodeLimit  int
	Sections                    []template.HTML
	Omissions                   []string
}

type keyView struct {
	Rank                                          int
	Key, PeakScore, Reason, CumulativeResidual    string
	RowCount, AlertCount, Coverage, AbsoluteError string
	IsCharted, HasKeyColumn                       bool

	ChartGroups [][]chart
	Episodes    episodeTable
}

type episodeTable struct {
	KeyColumn string // empty to omit the column
	HasTimes  bool
	Rows      []episodeView
}

type episodeView struct {
	Key, Start, Line, Duration, Reason, Resolution    string
	Observed, Expected, PeakScore, CumulativeResidual string
	Percent                                           float64 // of the cost of the table's first episode
}

// WritePage writes the report. No row may be added afterwards.
func (c *Collector) WritePage(w io.Writer, run Run) error {
	c.closeOpenEpisodes()
	ranked := slices.SortedFunc(slices.Values(c.keys), compareKeys)
	charted, err := c.loadKeyData(ranked[:min(len(ranked), maxChartedKeys)], &run)
	if err != nil {
		return err
	}

	page, view := parsePage(), pageView{Run: &run, EpisodeCount: c.episodes.count, EpisodeLimit: maxListedEpisodes}
	view.Sections, err = renderWithinBudget(page, "section", maxSectionBytes, len(charted), func(i int) keyView {
		v := run.newKeyView(i, ranked[i])
		v.ChartGroups, v.Episodes = run.buildCharts(charted[i]), run.newEpisodeTable(ranked[i].episodes.costliest, "")
		return v
	})
	if err != nil {
		return err
	}
	ranks, err := renderWithinBudget(page, "rank", maxRankingBytes, len(ranked), func(i int) keyView {
		v := run.newKeyView(i, ranked[i])
		v.IsCharted = i < len(view.Sections)
		return v
	})
	if err != nil {
		return err
	}
	view.Ranks, view.CollapsedRanks = splitVisibleRows(ranks)
	view.Episodes = run.newEpisodeTable(c.episodes.costliest, run.Key)
	view.CollapsedEpisodes = view.Episodes
	view.Episodes.Rows, view.CollapsedEpisodes.Rows = splitVisibleRows(view.Episodes.Rows)
	view.Omissions = c.describeOmissions(ranked, len(view.Sections), len(ranks))
	return page.Execute(w, view)
}

// loadKeyData reads the spool twice, because the scatter plots need the ranges and effects of the first pass.
func (c *Collector) loadKeyData(keys []*keyStats, run *Run) (data []*keyData, err error) {
	byID := make([]*keyData, len(c.keys))
	for _, k := range keys {
		byID[k.id] = newKeyData(k, run.Zone)
		data = append(data, byID[k.id])
	}
	if err := c.spool.replay(byID, (*keyData).addRow); err != nil {
		return nil, err
	}
	if len(run.Inputs) == 0 {
		return data, nil
	}
	for _, d := range data {
		d.computeEffects(run)
	}
	return data, c.spool.replay(byID, (*keyData).addToScatters)
}

// renderWithinBudget renders up to count views, and stops once their total size exceeds maxBytes.
func renderWithinBudget(page *template.Template, name string, maxBytes, count int, newView func(int) keyView) (parts []template.HTML, err error) {
	for i, size := 0, 0; i < count && size < maxBytes; i++ {
		var text strings.Builder
		if err := page.ExecuteTemplate(&text, name, newView(i)); err != nil {
			return nil, err
		}
		parts = append(parts, template.HTML(text.String()))
		size += text.Len()
	}
	return parts, nil
}

func splitVisibleRows[T any](rows []T) (visible, collapsed []T) {
	count := min(len(rows), visibleRowCount)
	return rows[:count], rows[count:]
}

func (k *keyStats) displayName() string { return cmp.Or(k.name, "(empty)") }

func (r *Run) newKeyView(index int, k *keyStats) keyView {
	v := keyView{
		Rank: index + 1, Key: k.displayName(), RowCount: FormatCount(k.rowCount), AlertCount: FormatCount(k.alertCount),
		PeakScore: "–", CumulativeResidual: "–", Coverage: "–", AbsoluteError: "–", HasKeyColumn: r.Key != "",
	}
	if k.scoredCount > 0 {
		v.PeakScore = formatScore(k.maxScore)
		v.Coverage, v.AbsoluteError = FormatPercent(k.coveredCount, k.scoredCount), formatValue(k.absoluteError.value(), k.valueScale()/10)
	}
	if k.episodes.count > 0 {
		v.PeakScore, v.Reason, v.CumulativeResidual = formatScore(k.peakScore), k.peakReason, formatValue(k.cumulativeResidual, k.valueScale())
	}
	return v
}

func (r *Run) newEpisodeTable(episodes []*episode, keyColumn string) episodeTable {
	table := episodeTable{KeyColumn: keyColumn, HasTimes: r.Zone != nil}
	for _, e := range episodes {
		v := r.newEpisodeView(e)
		if e.cost() > 0 {
			v.Percent = 100 * e.cost() / episodes[0].cost()
		}
		table.Rows = append(table.Rows, v)
	}
	return table
}

func (r *Run) newEpisodeView(e *episode) episodeView {
	scale, rowCount := e.key.valueScale(), int(e.observed.count)
	v := episodeView{
		Key: e.key.displayName(), Line: FormatCount(e.firstLine), Reason: e.reason, Resolution: cmp.Or(e.resolution, "still open"),
		Observed: formatValue(e.observed.value(), scale), Expected: formatValue(e.expected.value(), scale),
		PeakScore: formatScore(e.peakScore), CumulativeResidual: formatValue(e.cumulativeResidual, scale),
		Start: "line " + FormatCount(e.firstLine), Duration: FormatCount(rowCount) + " rows",
	}
	if r.Zone != nil {
		v.Start = convertToTime(e.positions.low, r.Zone).Format(time.DateTime)
		// Each row stands for one sampling interval.
		v.Duration = formatDuration(e.positions.width() * float64(rowCount) / float64(max(rowCount-1, 1)))
	}
	if rowCount <= 1 {
		v.Duration = "1 row"
	}
	return v
}

func (c *Collector) describeOmissions(ranked []*keyStats, chartedCount, listedCount int) (notes []string) {
	addNote := func(omitted []*keyStats, predicate string) {
		alertCount := 0
		for _, k := range omitted {
			alertCount += k.alertCount
		}
		if len(omitted) > 0 {
			notes = append(notes, fmt.Sprintf("Keys below rank %s %s (keys: %s, alerts: %s).",
				FormatCount(len(ranked)-len(omitted)), predicate, FormatCount(len(omitted)), FormatCount(alertCount)))
		}
	}
	addNote(ranked[chartedCount:], "have no charts")
	addNote(ranked[listedCount:], "are not listed")
	if c.skippedRowCount > 0 {
		notes = append(notes, fmt.Sprintf("After the first %s keys, as many again are tracked only from their first alert (rows skipped: %s, alerts: %s).",
			FormatCount(maxKeys), FormatCount(c.skippedRowCount), FormatCount(c.skippedAlertCount)))
	}
	return notes
}
