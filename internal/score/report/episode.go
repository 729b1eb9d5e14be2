package report

import (
	"math"
	"slices"
	"sort"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const (
	maxListedEpisodes = 1000
	maxEpisodesPerKey = 5 // listed in a key's own section
)

// episode summarises the rows of one alert episode.
type episode struct {
	key                    *keyStats
	id, reason, resolution string // resolution is empty while the episode is open
	firstLine              int
	peakScore              float64
	cumulativeResidual     float64

	positions          interval
	observed, expected mean
	// The latest normal rows. They join the statistics above unless they turn out to be the recovery.
	pendingRows []episodeRow
}

type episodeRow struct{ position, t, expected float64 }

func (e *episode) cost() float64 { return math.Abs(e.cumulativeResidual) }

// episodeRanking holds the costliest episodes, costliest first, and counts all.
type episodeRanking struct {
	costliest []*episode
	count     int
}

func (r *episodeRanking) add(e *episode, limit int) {
	r.count++
	index := sort.Search(len(r.costliest), func(i int) bool { return r.costliest[i].cost() < e.cost() })
	if index < limit {
		r.costliest = slices.Insert(r.costliest[:min(len(r.costliest), limit-1)], index, e)
	}
}

func (c *Collector) updateEpisode(k *keyStats, line int, p *point, a *detect.Annotation) {
	if a.Episode == "" {
		return
	}
	if k.openEpisode != nil && k.openEpisode.id != a.Episode {
		c.closeEpisode(k, alert.Superseded.String())
	}
	if k.openEpisode == nil {
		if !a.Alert && a.Resolved {
			return
		}
		k.openEpisode = &episode{key: k, id: a.Episode, firstLine: line}
	}
	k.openEpisode.addRow(p, a)
	if a.Resolved {
		c.closeEpisode(k, a.Resolution)
	}
}

func (e *episode) addRow(p *point, a *detect.Annotation) {
	e.reason = a.Reason
	if a.HasCumulativeResidual {
		e.cumulativeResidual = clampMagnitude(a.CumulativeResidual)
	}
	if !p.has(isScored) {
		return
	}
	e.pendingRows = append(e.pendingRows, episodeRow{p.position, p.t, p.expected})
	if a.Anomaly || a.Alert {
		e.peakScore = max(e.peakScore, a.Score)
		e.flushPendingRows(0)
	} else {
		e.flushPendingRows(alert.RecoveryRowCount)
	}
}

// flushPendingRows adds all but the last keptCount pending rows to the statistics.
func (e *episode) flushPendingRows(keptCount int) {
	count := max(0, len(e.pendingRows)-keptCount)
	for _, row := range e.pendingRows[:count] {
		e.positions.include(row.position)
		e.observed.add(row.t)
		e.expected.add(row.expected)
	}
	e.pendingRows = slices.Delete(e.pendingRows, 0, count)
}

func (c *Collector) closeEpisode(k *keyStats, resolution string) {
	e := k.openEpisode
	if resolution != alert.Recovered.String() {
		e.flushPendingRows(0)
	}
	k.openEpisode, e.resolution, e.pendingRows = nil, resolution, nil
	k.cumulativeResidual += e.cumulativeResidual
	if e.peakScore >= k.peakScore {
		k.peakScore, k.peakReason = e.peakScore, e.reason
	}
	k.episodes.add(e, maxEpisodesPerKey)
	c.episodes.add(e, maxListedEpisodes)
}

// closeOpenEpisodes ranks the episodes that are unresolved at the end of the file.
func (c *Collector) closeOpenEpisodes() {
	for _, k := range c.keys {
		if k.openEpisode != nil {
			c.closeEpisode(k, "")
		}
	}
}
