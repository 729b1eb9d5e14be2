package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const (
	turbineRowsPerDay = 144
	// The injected loss grows linearly to finalLoss over lossRowCount rows.
	finalLoss, lossRowCount = 0.15, 56 * turbineRowsPerDay
)

// lossStartRows are the rows at which a loss is injected, one at a time.
var lossStartRows = []int{5000, 10_000, 20_000, 30_000, 40_000, 50_000}

// measureDrift returns each turbine's drift episodes as recorded, and the days that each injected loss takes to detect.
func measureDrift(directory string) (markdown.Table, error) {
	table := markdown.Table{{"Data", "Days", "Drift episodes as recorded", "Day of 56 on which each injected loss is detected"}}
	for _, set := range turbines {
		rows, err := set.load(directory)
		if err != nil {
			return nil, err
		}
		healthy, err := annotateRows("{}", rows)
		if err != nil {
			return nil, err
		}
		var delays []string
		for _, start := range lossStartRows {
			annotations, err := annotateRows("{}", injectLoss(rows, start))
			if err != nil {
				return nil, err
			}
			delay := "missed"
			if starts := listDriftStarts(annotations[start:]); len(starts) > 0 {
				delay = fmt.Sprint(1 + starts[0]/turbineRowsPerDay)
			}
			delays = append(delays, delay)
		}
		table.Add(set.title, fmt.Sprint(len(rows)/turbineRowsPerDay), fmt.Sprint(len(listDriftStarts(healthy))), strings.Join(delays, ", "))
	}
	return table, nil
}

// injectLoss returns a copy of rows that ends when the loss from row start is complete.
func injectLoss(rows []row, start int) []row {
	rows = slices.Clone(rows[:start+lossRowCount])
	for i := range lossRowCount {
		rows[start+i].t *= 1 - finalLoss*float64(i)/lossRowCount
	}
	return rows
}

// listDriftStarts returns the first row of each episode at which its reason is drift.
func listDriftStarts(annotations []detect.Annotation) (indexes []int) {
	lastEpisode := ""
	for index := range annotations {
		if a := &annotations[index]; a.Reason == "drift" && a.Episode != lastEpisode {
			indexes, lastEpisode = append(indexes, index), a.Episode
		}
	}
	return indexes
}
