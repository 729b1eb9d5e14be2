package score

import (
	"fmt"
	"hash/maphash"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/score/report"
)

const (
	maxListedRejections = 10
	maxCountedKeys      = 1_000_000
	maxComparedKeys     = 10_000
)

// summary counts the rows by outcome.
type summary struct {
	coverage  float64
	hasLabels bool

	rowCount, rejectedCount int
	statusCounts            [detect.StatusCount]int
	coveredCount            int
	forecastRowCount        int
	anomalyCount            int
	alertCount              int
	events                  eventCounts
	outOfOrderCount         int // rows earlier than their key's previous one
	rejections              []string
	warnings                []string

	seed            maphash.Seed
	keys            map[uint64]*keyTracker // by hash, so that long keys cost no more
	exceedsKeyLimit bool
	keyByFoldedName map[string]string
}

type keyTracker struct {
	time   int64
	events eventTracker
}

func newSummary(coverage float64, hasLabels bool, warnings []string) *summary {
	return &summary{
		coverage: coverage, hasLabels: hasLabels, warnings: warnings,
		seed: maphash.MakeSeed(), keys: map[uint64]*keyTracker{}, keyByFoldedName: map[string]string{},
	}
}

func (s *summary) addWarning(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func (s *summary) addRejection(line int, cause error) {
	s.rowCount++
	s.rejectedCount++
	if s.rejectedCount <= maxListedRejections {
		s.rejections = append(s.rejections, fmt.Sprintf("line %d: %.300s", line, cause))
	}
}

func (s *summary) addRow(o *detect.Observation, a *detect.Annotation, isLabelled bool) {
	s.rowCount++
	s.statusCounts[a.Status]++
	if a.Status == detect.Scored && a.Lower <= o.T && o.T <= a.Upper {
		s.coveredCount++
	}
	if a.Anomaly {
		s.anomalyCount++
	}
	if a.Alert {
		s.alertCount++
	}

	hash := maphash.String(s.seed, o.Key)
	k := s.keys[hash]
	if k == nil {
		if len(s.keys) == maxCountedKeys {
			s.exceedsKeyLimit = true
			return
		}
		s.warnIfSimilarKey(o.Key)
		k = &keyTracker{time: o.Time}
		s.keys[hash] = k
	}
	if o.Time < k.time {
		s.outOfOrderCount++
	}
	k.time = o.Time
	k.events.addRow(isLabelled, a.Alert, &s.events)
}

// warnIfSimilarKey warns once of keys that may be one key with two spellings.
func (s *summary) warnIfSimilarKey(key string) {
	if s.keyByFoldedName == nil || len(s.keyByFoldedName) == maxComparedKeys {
		return
	}
	folded := strings.ToLower(strings.Trim(norm.NFKC.String(key), " ."))
	if other, seen := s.keyByFoldedName[folded]; seen {
		s.addWarning("The keys %.60q and %.60q are similar, but each has its own model.", other, key)
		s.keyByFoldedName = nil
		return
	}
	s.keyByFoldedName[strings.Clone(folded)] = strings.Clone(key)
}

// addFinalWarnings adds the warnings that only the whole file can show.
func (s *summary) addFinalWarnings(logged []string) {
	s.warnings = append(s.warnings, logged...)
	if s.rejectedCount > len(s.rejections) {
		s.rejections = append(s.rejections, fmt.Sprintf("and %s more", report.FormatCount(s.rejectedCount-len(s.rejections))))
	}
	if 4*s.outOfOrderCount > s.rowCount {
		s.addWarning("%s rows are earlier than the one before. Rows are scored in the file's order, so sort it oldest first.", report.FormatCount(s.outOfOrderCount))
	}
	if s.statusCounts[detect.Warming] > 0 && s.statusCounts[detect.Scored]+s.statusCounts[detect.Predicted] == 0 {
		s.addWarning("Nothing was scored: no key has enough rows to finish warming.")
	}
	if count := s.statusCounts[detect.Untracked]; count > 0 {
		s.addWarning("%s rows were not scored, because their keys exceed max_keys. Raise it with --set max_keys=N.", report.FormatCount(count))
	}
	if s.exceedsKeyLimit {
		s.addWarning("Key counts, events and forecasts cover the first %s keys only.", report.FormatCount(maxCountedKeys))
	}
}

// listStats returns the figures that the terminal and the report both show.
func (s *summary) listStats() (stats []report.SummaryStat) {
	addStat := func(name, value string) { stats = append(stats, report.SummaryStat{Name: name, Value: value}) }
	addStat("Rows", report.FormatCount(s.rowCount))
	if len(s.keys) > 1 {
		addStat("Keys", report.FormatCount(len(s.keys)))
	}
	addStat("Scored", report.FormatCount(s.statusCounts[detect.Scored]))
	addStat("Warming", report.FormatCount(s.statusCounts[detect.Warming]))
	if count := s.statusCounts[detect.Predicted]; count > 0 {
		addStat("Only predicted", report.FormatCount(count))
	}
	if count := s.statusCounts[detect.Untracked]; count > 0 {
		addStat("Untracked", report.FormatCount(count))
	}
	if s.forecastRowCount > 0 {
		addStat("Forecast rows", report.FormatCount(s.forecastRowCount))
	}
	addStat("Rejected", report.FormatCount(s.rejectedCount))
	addStat("Anomalies", report.FormatCount(s.anomalyCount))
	addStat("Alerts", report.FormatCount(s.alertCount))
	if scored := s.statusCounts[detect.Scored]; scored > 0 {
		addStat(fmt.Sprintf("Coverage of %.4g%%", 100*s.coverage), report.FormatPercent(s.coveredCount, scored))
	}
	if s.hasLabels {
		addStat("Events caught", report.FormatCount(s.events.detected)+" of "+report.FormatCount(s.events.events))
		addStat("False alerts", report.FormatCount(s.events.falseAlerts))
	}
	return stats
}

func (s *summary) print(w io.Writer, title string) {
	fmt.Fprintln(w, replaceControlCharacters(title))
	for _, stat := range s.listStats() {
		fmt.Fprintf(w, "  %-18s %9s\n", stat.Name, stat.Value)
	}
	if len(s.rejections) > 0 {
		fmt.Fprintln(w, "Rejected rows:")
	}
	for _, rejection := range s.rejections {
		fmt.Fprintln(w, " ", replaceControlCharacters(rejection))
	}
	for _, warning := range s.warnings {
		fmt.Fprintln(w, "Warning:", replaceControlCharacters(warning))
	}
}

// replaceControlCharacters keeps a file's text from being interpreted as terminal commands.
func replaceControlCharacters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
