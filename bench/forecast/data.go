package main

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	daySeconds = 86400
	// Day-ahead forecasts start after firstDay days of history and end before lastDay.
	firstDay, lastDay = 21, 70
)

// series is a file of rows: a timestamp, any inputs, and the value.
type series struct {
	times  []int64 // Unix seconds
	inputs [][]float64
	values []float64
}

// task is a series and the forecasts to make of it.
type task struct {
	series
	periods []int // in rows, ascending
	horizon int   // in rows
	origins []int // the index of each forecast's first row
}

// dataSet is tasks that share a measure.
type dataSet struct {
	name       string
	tasks      []task
	isDayAhead bool // measured against the seasonal naive forecasts rather than by M4's measures
}

// readSeries reads a gzipped CSV file with a header. It skips rows that have an empty cell.
func readSeries(path string) (series, error) {
	var s series
	file, err := os.Open(path)
	if err != nil {
		return s, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	for _, row := range rows[min(len(rows), 1):] {
		if slices.Contains(row, "") {
			continue
		}
		numbers := make([]float64, len(row))
		for i, cell := range row {
			numbers[i], err = strconv.ParseFloat(cell, 64)
			if err != nil {
				return s, fmt.Errorf("%s: %w", path, err)
			}
		}
		last := len(numbers) - 1
		s.times = append(s.times, int64(numbers[0]))
		s.inputs = append(s.inputs, numbers[1:last])
		s.values = append(s.values, numbers[last])
	}
	return s, nil
}

// loadDataSets reads the directories under root/forecast.
func loadDataSets(root string) ([]dataSet, error) {
	var sets []dataSet
	for _, source := range []struct {
		directory string
		set       dataSet
		buildTask func(series) task
	}{
		{"m4_hourly", dataSet{name: "M4 hourly"}, func(s series) task { return buildM4Task(s, 48, 24, 168) }},
		{"m4_monthly", dataSet{name: "M4 monthly"}, func(s series) task { return buildM4Task(s, 18, 12) }},
		{"demand", dataSet{name: "Demand", isDayAhead: true}, buildDayAheadTask},
	} {
		pattern := filepath.Join(root, "forecast", source.directory, "*.csv.gz")
		paths, err := filepath.Glob(pattern)
		if err != nil || len(paths) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		for _, path := range paths {
			s, err := readSeries(path)
			if err != nil {
				return nil, err
			}
			if built := source.buildTask(s); len(built.origins) > 0 {
				source.set.tasks = append(source.set.tasks, built)
			}
		}
		sets = append(sets, source.set)
	}
	return sets, nil
}

// buildM4Task forecasts the last horizon rows, as the competition did.
func buildM4Task(s series, horizon int, periods ...int) task {
	return task{series: s, periods: periods, horizon: horizon, origins: []int{len(s.values) - horizon}}
}

// buildDayAheadTask forecasts a day every three days and three hours. Rows more than an hour apart get none.
func buildDayAheadTask(s series) task {
	var gaps []int64
	for i := 1; i < len(s.times); i++ {
		gaps = append(gaps, s.times[i]-s.times[i-1])
	}
	slices.Sort(gaps)
	dayRows := int(daySeconds / gaps[len(gaps)/2])
	t := task{series: s, periods: []int{dayRows, 7 * dayRows}, horizon: dayRows}
	end := min(len(s.values), lastDay*dayRows) - dayRows
	for origin := firstDay * dayRows; origin < end && dayRows >= 24; origin += 3*dayRows + dayRows/8 {
		t.origins = append(t.origins, origin)
	}
	return t
}

// sample keeps every stride-th series of M4, and every stride/2-th forecast of each hourly day-ahead series.
func (d dataSet) sample(stride int) dataSet {
	if !d.isDayAhead {
		d.tasks = takeEvery(d.tasks, stride)
		return d
	}
	// AutoETS takes minutes for one forecast with a season of 288 rows.
	d.tasks = slices.DeleteFunc(slices.Clone(d.tasks), func(t task) bool { return t.horizon > 24 })
	for i := range d.tasks {
		d.tasks[i].origins = takeEvery(d.tasks[i].origins, max(stride/2, 1))
	}
	return d
}

func takeEvery[T any](items []T, stride int) (taken []T) {
	for i := 0; i < len(items); i += stride {
		taken = append(taken, items[i])
	}
	return taken
}
