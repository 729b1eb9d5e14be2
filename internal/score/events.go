package score

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

const (
	maxEventGapRows = 10 // a key's labelled rows at most this far apart are one event
	eventMarginRows = 5  // an alert at most this far from an event detects it
)

// eventCounts compares alerts with labels.
type eventCounts struct{ events, detected, falseAlerts int }

// eventTracker matches one key's alerts to its events. An alert counts as false until it is matched.
type eventTracker struct {
	rowsSinceLabel  int    // undefined before the first event
	unmatchedAlerts uint16 // bit i is an unmatched alert i rows ago
	inEvent         bool
	isDetected      bool
}

func (e *eventTracker) addRow(isLabelled, isAlert bool, counts *eventCounts) {
	e.rowsSinceLabel++
	e.inEvent = e.inEvent && e.rowsSinceLabel <= maxEventGapRows
	e.unmatchedAlerts <<= 1
	if isAlert {
		e.unmatchedAlerts |= 1
		counts.falseAlerts++
	}
	if isLabelled {
		if !e.inEvent {
			e.inEvent, e.isDetected = true, false
			counts.events++
		}
		e.rowsSinceLabel = 0
	}
	if !e.inEvent || e.rowsSinceLabel > eventMarginRows {
		return
	}
	matched := e.unmatchedAlerts & (1<<(eventMarginRows+1) - 1)
	e.unmatchedAlerts &^= matched
	counts.falseAlerts -= bits.OnesCount16(matched)
	if matched != 0 && !e.isDetected {
		e.isDetected = true
		counts.detected++
	}
}

var normalLabels = []string{"0", "", "false", "f", "no", "n", "normal", "ok", "good", "none", "null", "na", "n/a", "nan", "-"}

// isAnomalyLabel reports whether a label marks an anomaly, as 1, true and the name of a fault do.
func isAnomalyLabel(cell string) bool {
	if slices.ContainsFunc(normalLabels, func(word string) bool { return strings.EqualFold(word, cell) }) {
		return false
	}
	number, err := strconv.ParseFloat(cell, 64)
	return err != nil || number != 0
}
