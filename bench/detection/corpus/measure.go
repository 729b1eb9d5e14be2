package corpus

import (
	"fmt"
	"math"
	"slices"
)

const (
	eventMargin    = 5    // an alert this many rows from an event belongs to it
	falseAlertCost = 0.11 // in NAB's standard profile, where a window is worth 1
)

// Counts is the outcome of a detector's alerts. Those of series add up to their corpus's.
type Counts struct {
	Events, Detected, FalseAlerts int     // for event F1
	Windows                       int     // for the NAB score
	Gain                          float64 // for the NAB score
}

// Add adds another series' counts.
func (t *Counts) Add(other Counts) {
	t.Events += other.Events
	t.Detected += other.Detected
	t.FalseAlerts += other.FalseAlerts
	t.Windows += other.Windows
	t.Gain += other.Gain
}

// F1 is the event F1.
func (t Counts) F1() float64 {
	return 2 * float64(t.Detected) / float64(t.Events+t.Detected+t.FalseAlerts)
}

// NAB is the score under NAB's standard profile: 100 is perfect, and 0 is no alerts.
func (t Counts) NAB() float64 { return 50 * (t.Gain/float64(t.Windows) + 1) }

// Measure is the corpus's own figure for these counts: the NAB score, or else the event F1.
func (c *Corpus) Measure(t Counts) float64 {
	if c.Name == NAB {
		return t.NAB()
	}
	return t.F1()
}

// Format returns a Measure with as many digits as are meaningful.
func (c *Corpus) Format(measure float64) string {
	if c.Name == NAB {
		return fmt.Sprintf("%.1f", measure)
	}
	return fmt.Sprintf("%.2f", measure)
}

// Normalize is Measure on a scale where 1 is perfect.
func (c *Corpus) Normalize(t Counts) float64 {
	perfect := Counts{Events: 1, Detected: 1, Windows: 1, Gain: 1}
	return c.Measure(t) / c.Measure(perfect)
}

// CountAlerts judges the alerts, given as ascending row numbers for each series.
func (c *Corpus) CountAlerts(alerts [][]int) (total Counts) {
	for i := range c.Series {
		total.Add(c.Series[i].CountAlerts(alerts[i]))
	}
	return total
}

// CountAlerts judges the alerts, given as ascending row numbers.
func (s *Series) CountAlerts(alerts []int) Counts {
	first, _ := slices.BinarySearch(alerts, s.Probation())
	alerts = alerts[first:]
	t := Counts{Windows: len(s.Events), Gain: s.computeNABGain(alerts)}
	for _, e := range s.Events {
		if e.First >= s.Probation() {
			t.Events++
			if slices.ContainsFunc(alerts, e.IsNear) {
				t.Detected++
			}
		}
	}
	for _, row := range alerts {
		if s.IsNormal(row) {
			t.FalseAlerts++
		}
	}
	return t
}

// IsNear reports whether an alert on this row belongs to the event.
func (e Event) IsNear(row int) bool { return e.First-eventMargin <= row && row <= e.Last+eventMargin }

// IsLabelled reports whether a row is inside an event.
func (s *Series) IsLabelled(row int) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool { return e.First <= row && row <= e.Last })
}

// IsUnjudged reports whether a row is in one of the Unjudged ranges.
func (s *Series) IsUnjudged(row int) bool {
	return slices.ContainsFunc(s.Unjudged, func(e Event) bool { return e.IsNear(row) })
}

// IsNormal reports whether an alert on this row is false, if the row is past the probation.
func (s *Series) IsNormal(row int) bool {
	return !s.IsUnjudged(row) && !slices.ContainsFunc(s.Events, func(e Event) bool { return e.IsNear(row) })
}

func (s *Series) computeNABGain(alerts []int) float64 {
	gain := -float64(len(s.Events))
	latest, credited := -1, -1 // windows: the last to have begun, and the last to have had an alert
	for _, row := range alerts {
		for latest+1 < len(s.Events) && s.Events[latest+1].First <= row {
			latest++
		}
		if latest < 0 {
			gain -= falseAlertCost
			continue
		}
		e := s.Events[latest]
		if width := float64(e.Last - e.First); row > e.Last {
			gain += falseAlertCost * computeNABWeight(float64(row-e.Last)/width)
		} else if credited != latest {
			gain += 1 + computeNABWeight(-float64(e.Last-row+1)/(width+1))/computeNABWeight(-1)
			credited = latest
		}
	}
	return gain
}

// computeNABWeight is NAB's scaled sigmoid of a position, in window widths from the window's end.
func computeNABWeight(position float64) float64 {
	if position > 3 {
		return -1
	}
	return 2/(1+math.Exp(5*position)) - 1
}
