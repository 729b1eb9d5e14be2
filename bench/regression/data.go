package main

import (
	"compress/gzip"
	"encoding/csv"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"
)

// row is one observation. values has every column of its file.
type row struct {
	x, values []float64
	t         float64
}

// dataSet describes a CSV file with a header. Columns are counted from 0.
type dataSet struct {
	title, file   string
	inputColumns  []int
	computeTarget func(values []float64) float64 // nil for the last column
}

// solarFaults has the voltage and current of two strings. Its target is their total power.
var solarFaults = dataSet{"Solar plant with faults, 2 inputs", "pv_faults.csv.gz", []int{1, 2}, func(v []float64) float64 {
	return v[3]*v[5] + v[4]*v[6]
}}

// turbines have wind speed and air temperature as inputs.
var turbines = []dataSet{
	{"Turbine R80711, 2 inputs", "wind_R80711.csv.gz", []int{1, 4}, nil},
	{"Turbine R80736, 2 inputs", "wind_R80736.csv.gz", []int{1, 4}, nil},
}

var dataSets = []dataSet{
	turbines[0], turbines[1],
	{"Solar array, 2 inputs", "solar.csv", []int{1, 2}, nil},
	{"Gas turbine, 8 inputs", "gas_turbine.csv.gz", []int{1, 2, 3, 4, 5, 6, 7, 8}, nil},
	{"Power plant, 4 inputs", "power_plant.csv.gz", []int{1, 2, 3, 4}, nil},
	{"Concrete, 8 inputs", "concrete.csv.gz", []int{1, 2, 3, 4, 5, 6, 7, 8}, nil},
	{"Bike sharing, 6 inputs", "bike_sharing.csv.gz", []int{1, 2, 3, 4, 5, 6}, nil},
	solarFaults,
}

// load returns the rows that have every input and a target.
func (s *dataSet) load(directory string) ([]row, error) {
	records, err := readRecords(filepath.Join(directory, "regression", s.file))
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, record := range records[1:] {
		r := row{values: make([]float64, len(record))}
		for i, text := range record {
			r.values[i], err = strconv.ParseFloat(text, 64)
			if err != nil {
				r.values[i] = math.NaN()
			}
		}
		r.t = r.values[len(record)-1]
		if s.computeTarget != nil {
			r.t = s.computeTarget(r.values)
		}
		for _, column := range s.inputColumns {
			r.x = append(r.x, r.values[column])
		}
		if !math.IsNaN(r.t) && !floats.HasNaN(r.x) {
			rows = append(rows, r)
		}
	}
	return rows, nil
}

func readRecords(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var reader io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		reader, err = gzip.NewReader(file)
		if err != nil {
			return nil, err
		}
	}
	return csv.NewReader(reader).ReadAll()
}
