// Package report draws the results of scoring a file as one HTML page that works offline.
//
// The keys to chart are known only after the last row. Rows are therefore spooled to a temporary
// file, and those of the charted keys are read back and aggregated, so memory does not grow with the input.
package report

import (
	"cmp"
	"math"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// maxKeys is the number of keys that are tracked. As many again are tracked from their first alert.
const maxKeys = 100_000

// Collector accumulates annotated rows for a report.
type Collector struct {
	hasTimestamps bool
	spool         *spool
	keys          []*keyStats
	keyByName     map[string]*keyStats
	episodes      episodeRanking

	skippedRowCount, skippedAlertCount int // of keys past maxKeys
}

// keyStats are the statistics that are kept for every key, charted or not.
type keyStats struct {
	name                                            string
	id                                              uint32
	rowCount, scoredCount, coveredCount, alertCount int
	absoluteError                                   mean
	positions                                       interval
	values, normalValues                            interval // of t; normalValues excludes anomalies
	maxScore                                        float64  // of any row

	openEpisode        *episode
	episodes           episodeRanking
	cumulativeResidual float64 // over all episodes
	peakScore          float64 // of any episode
	peakReason         string
}

// NewCollector returns an empty Collector, which must be closed. Rows are drawn against their
// timestamp if hasTimestamps is set, and otherwise against their line number.
func NewCollector(hasTimestamps bool) (*Collector, error) {
	s, err := newSpool()
	if err != nil {
		return nil, err
	}
	return &Collector{hasTimestamps: hasTimestamps, spool: s, keyByName: map[string]*keyStats{}}, nil
}

// Close removes the temporary file.
func (c *Collector) Close() error { return c.spool.close() }

// AddRow records the row on this line of the file. labelled says that the user marked it as anomalous.
func (c *Collector) AddRow(line int, o *detect.Observation, a *detect.Annotation, labelled bool) error {
	k := c.keyByName[o.Key]
	if k == nil {
		if len(c.keys) >= maxKeys && !a.Alert || len(c.keys) >= 2*maxKeys {
			c.skippedRowCount++
			if a.Alert {
				c.skippedAlertCount++
			}
			return nil
		}
		k = &keyStats{name: strings.Clone(o.Key), id: uint32(len(c.keys))}
		c.keys, c.keyByName[k.name] = append(c.keys, k), k
	}
	position := float64(line)
	if c.hasTimestamps {
		position = float64(o.Time) / 1e9
	}
	p := newPoint(position, o, a, labelled)
	k.addRow(&p, a)
	c.updateEpisode(k, line, &p, a)
	return c.spool.write(k.id, &p)
}

// AddForecast records the forecast that follows a key's last row.
func (c *Collector) AddForecast(key string, steps []detect.ForecastStep) error {
	k := c.keyByName[key]
	if k == nil {
		return nil
	}
	for _, step := range steps {
		p := newForecastPoint(step)
		if err := c.spool.write(k.id, &p); err != nil {
			return err
		}
	}
	return nil
}

func newForecastPoint(step detect.ForecastStep) point {
	return point{position: float64(step.Time) / 1e9, expected: step.Prediction, lower: step.Lower, upper: step.Upper, flags: hasPrediction}
}

func (k *keyStats) addRow(p *point, a *detect.Annotation) {
	k.rowCount++
	k.positions.include(p.position)
	if a.Alert {
		k.alertCount++
	}
	if p.has(hasValue) {
		k.values.include(p.t)
	}
	if p.has(hasValue) && !a.Anomaly {
		k.normalValues.include(p.t)
	}
	if !p.has(isScored) {
		return
	}
	k.scoredCount++
	k.absoluteError.add(math.Abs(a.Residual))
	k.maxScore = max(k.maxScore, a.Score)
	if a.Lower <= p.t && p.t <= a.Upper {
		k.coveredCount++
	}
}

// valueScale returns the magnitude that determines how many decimals of t are shown.
func (k *keyStats) valueScale() float64 {
	return cmp.Or(k.normalValues.width(), k.values.width(), k.values.magnitude(), 1)
}

// meanSpacing returns the mean distance between the positions of consecutive rows.
func (k *keyStats) meanSpacing() float64 { return k.positions.width() / float64(max(k.rowCount-1, 1)) }

// compareKeys orders keys by the peak score of their episodes, and keys without one by their highest score.
func compareKeys(a, b *keyStats) int {
	return cmp.Or(
		cmp.Compare(min(b.alertCount, 1), min(a.alertCount, 1)),
		cmp.Compare(b.peakScore, a.peakScore),
		cmp.Compare(b.maxScore, a.maxScore),
		cmp.Compare(a.id, b.id),
	)
}
