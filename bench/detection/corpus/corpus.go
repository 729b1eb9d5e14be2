// Package corpus reads the labelled public series and scores a detector's alerts on them.
package corpus

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// eventGap is the most rows between labelled rows of one event.
const eventGap = 10

// Event is a labelled anomaly, by its first and last row.
type Event struct{ First, Last int }

// Series is one labelled metric.
type Series struct {
	Name   string
	Group  string      // related series have the same one, and share a cross-validation fold
	Times  []int64     // Unix nanoseconds
	Inputs [][]float64 // nil in a time series
	Values []float64
	Events []Event
	// Targets are the row ranges that a fit must alert in, where they are known more exactly than Events.
	Targets []Event
	// Unjudged are row ranges in which an alert is neither a detection nor false.
	Unjudged []Event
}

// Probation is the number of leading rows that are not judged, as in NAB.
func (s *Series) Probation() int { return min(int(0.15*float64(len(s.Values))), 750) }

// Corpus is a set of series that share a measure.
type Corpus struct {
	Name   string // one of Names
	Series []Series
}

// The names of the corpora, which are their directories.
const (
	NAB   = "nab"
	Cloud = "cloud"
	KPI   = "kpi"
	SMD   = "smd"
	Web   = "web"
)

// Names lists the public corpora.
var Names = []string{NAB, Cloud, KPI, SMD, Web}

var filePatterns = map[string]string{Cloud: "data/*/*.csv", KPI: "*.csv.gz", SMD: "*.csv.gz", Web: "*.csv"}

// Load reads the named corpora from their directories under root.
func Load(root string, names ...string) ([]Corpus, error) {
	corpora := make([]Corpus, len(names))
	for i, name := range names {
		var series []Series
		var err error
		if name == NAB {
			series, err = loadNAB(filepath.Join(root, name))
		} else {
			series, err = loadLabelled(filepath.Join(root, name, filePatterns[name]))
		}
		if err != nil {
			return nil, err
		}
		for j := range series {
			series[j].Group = findGroup(name, series[j].Name)
		}
		corpora[i] = Corpus{name, series}
	}
	return corpora, nil
}

func loadNAB(root string) ([]Series, error) {
	text, err := os.ReadFile(filepath.Join(root, "labels/combined_windows.json"))
	if err != nil {
		return nil, err
	}
	var windows map[string][][2]string
	if err := json.Unmarshal(text, &windows); err != nil {
		return nil, fmt.Errorf("NAB windows: %w", err)
	}
	var all []Series
	for _, name := range slices.Sorted(maps.Keys(windows)) {
		s, err := readSeries(filepath.Join(root, "data", name))
		if err != nil {
			return nil, err
		}
		for _, window := range windows[name] {
			var rows [2]int
			for i, edge := range window {
				timestamp, err := parseTime(edge)
				rows[i] = slices.Index(s.Times, timestamp)
				if err != nil || rows[i] < 0 {
					return nil, fmt.Errorf("%s: no row at %s", name, edge)
				}
			}
			s.Events = append(s.Events, Event{rows[0], rows[1]})
		}
		all = append(all, s)
	}
	return all, nil
}

func loadLabelled(pattern string) ([]Series, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	all := make([]Series, len(paths))
	for i, path := range paths {
		all[i], err = readSeries(path)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// readSeries reads a header and then rows of time, value and an optional 0/1 label.
// The series is named after the file and its directory.
func readSeries(path string) (Series, error) {
	stem, _, _ := strings.Cut(filepath.Base(path), ".csv")
	s := Series{Name: filepath.Base(filepath.Dir(path)) + "/" + stem}
	rows, err := readCSV(path)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	if len(rows) < 2 || len(rows[0]) < 2 {
		return s, fmt.Errorf("%s: expected a header and rows of time and value", path)
	}
	for _, row := range rows[1:] {
		if err := s.addRow(row); err != nil {
			return s, fmt.Errorf("%s: %w", path, err)
		}
	}
	return s, nil
}

func readCSV(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var source io.Reader = file
	if filepath.Ext(path) == ".gz" {
		source, err = gzip.NewReader(file)
		if err != nil {
			return nil, err
		}
	}
	reader := csv.NewReader(source)
	reader.LazyQuotes = true // a byte order mark may precede the header's first quote
	return reader.ReadAll()
}

func (s *Series) addRow(row []string) error {
	if strings.TrimSpace(row[1]) == "" {
		return nil
	}
	timestamp, errTime := parseTime(row[0])
	value, errValue := strconv.ParseFloat(strings.TrimSpace(row[1]), 64)
	label, errLabel := 0.0, error(nil)
	if len(row) > 2 {
		label, errLabel = strconv.ParseFloat(row[2], 64)
	}
	if i, n := len(s.Values), len(s.Events); label != 0 {
		if n > 0 && i-s.Events[n-1].Last <= eventGap {
			s.Events[n-1].Last = i
		} else {
			s.Events = append(s.Events, Event{i, i})
		}
	}
	s.Times, s.Values = append(s.Times, timestamp), append(s.Values, value)
	return errors.Join(errTime, errValue, errLabel)
}

func parseTime(text string) (int64, error) {
	if !strings.Contains(text, ":") {
		seconds, err := strconv.ParseInt(text, 10, 64)
		return seconds * int64(time.Second), err
	}
	layout := time.DateTime
	if strings.Contains(text, "T") {
		layout = time.RFC3339
	}
	parsed, err := time.Parse(layout, text)
	return parsed.UnixNano(), err
}
