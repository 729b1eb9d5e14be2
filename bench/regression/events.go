package main

import (
	"fmt"
	"slices"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const (
	faultClassColumn = 7
	// shadingClass is the last fault class. Those before it are electrical, and 0 is normal.
	shadingClass = 4
	// maxEventGap is the most normal rows inside one event, and between an event and its alert: 5 minutes.
	maxEventGap = 10
)

// event is a run of rows of one fault class, from first to last inclusive.
type event struct{ class, first, last int }

// listEvents groups the rows whose class is not 0.
func listEvents(classes []int) (events []event) {
	for index, class := range classes {
		last := len(events) - 1
		switch {
		case class == 0:
		case last >= 0 && events[last].class == class && index-events[last].last-1 <= maxEventGap:
			events[last].last = index
		default:
			events = append(events, event{class, index, index})
		}
	}
	return events
}

// ratio is a count of successes among trials.
type ratio struct{ successCount, trialCount int }

func (r *ratio) add(isSuccess bool) {
	r.trialCount++
	if isSuccess {
		r.successCount++
	}
}

func (r ratio) String() string { return fmt.Sprintf("%d of %d", r.successCount, r.trialCount) }

// scoreEvents returns the alerts that are within maxEventGap rows of an event, and the electrical and
// the shading events that have an anomaly.
func scoreEvents(events []event, annotations []detect.Annotation) (precision, electricalRecall, shadingRecall ratio) {
	for index := range annotations {
		if annotations[index].Alert {
			precision.add(slices.ContainsFunc(events, func(e event) bool { return index >= e.first-maxEventGap && index <= e.last+maxEventGap }))
		}
	}
	for _, e := range events {
		isDetected := slices.ContainsFunc(annotations[e.first:e.last+1], func(a detect.Annotation) bool { return a.Anomaly })
		if e.class == shadingClass {
			shadingRecall.add(isDetected)
		} else {
			electricalRecall.add(isDetected)
		}
	}
	return precision, electricalRecall, shadingRecall
}

// measureFaultDetection returns the table's rows for all of solarFaults. River's regressors raise no alerts.
func measureFaultDetection(directory string) (markdown.Table, error) {
	rows, err := solarFaults.load(directory)
	if err != nil {
		return nil, err
	}
	classes := make([]int, len(rows))
	for i := range rows {
		classes[i] = int(rows[i].values[faultClassColumn])
	}
	table := markdown.Table{{"", "Precision: alerts at a fault"}, {"", "Recall: electrical faults"}, {"", "Recall: shading events"}}
	for _, settings := range evidenceSettings {
		annotations, err := annotateRows(settings, rows)
		if err != nil {
			return nil, err
		}
		precision, electricalRecall, shadingRecall := scoreEvents(listEvents(classes), annotations)
		for i, r := range []ratio{precision, electricalRecall, shadingRecall} {
			table[i] = append(table[i], r.String())
		}
	}
	for i := range table {
		table[i] = append(table[i], "", "")
	}
	return table, nil
}
