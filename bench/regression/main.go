// Regression writes the tables of docs/monitoring.md: the prediction error of evidence beside River's
// regressors, and its detection of a solar plant's faults and of a turbine's slow loss. It runs from the repository's root.
//
//	go run ./bench/regression DATA_DIRECTORY
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/adapter"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const (
	page = "docs/monitoring.md"
	// errorRowCount bounds the rows of each data set whose error is measured. The forest takes milliseconds a row.
	errorRowCount = 5000
	// warmupRowCount rows are learned but not measured.
	warmupRowCount = 300
)

// evidenceSettings are the compared configs, in the order of the table's columns.
var evidenceSettings = []string{"{}", "{model: {features: ard}}"}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./bench/regression DATA_DIRECTORY")
	}
	table := markdown.Table{{"Data", "Measure", "`evidence`", "With `features: ard`", "River, linear", "River, adaptive forest"}}
	for _, set := range dataSets {
		cells, err := measureErrors(os.Args[1], &set)
		if err != nil {
			log.Fatalf("%s: %v", set.file, err)
		}
		table.Add(append([]string{set.title, "Mean absolute error"}, cells...)...)
	}
	eventRows, err := measureFaultDetection(os.Args[1])
	if err != nil {
		log.Fatalf("%s: %v", solarFaults.file, err)
	}
	table = append(table, eventRows...)
	driftTable, err := measureDrift(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	err = errors.Join(markdown.Replace(page, "regression", table.String()), markdown.Replace(page, "drift", driftTable.String()))
	if err != nil {
		log.Fatal(err)
	}
}

// measureErrors returns each regressor's mean absolute error on a data set, with the least in bold.
func measureErrors(directory string, set *dataSet) ([]string, error) {
	rows, err := set.load(directory)
	if err != nil {
		return nil, err
	}
	rows = rows[:min(len(rows), errorRowCount)]
	var meanErrors []float64
	for _, settings := range evidenceSettings {
		annotations, err := annotateRows(settings, rows)
		if err != nil {
			return nil, err
		}
		meanErrors = append(meanErrors, computeMeanError(rows, func(i int) float64 { return annotations[i].Prediction }))
	}
	for _, peer := range []string{"linear", "forest"} {
		predictions, err := predictWithPeer(peer, rows)
		if err != nil {
			return nil, err
		}
		meanErrors = append(meanErrors, computeMeanError(rows, func(i int) float64 { return predictions[i] }))
	}
	cells := make([]string, len(meanErrors))
	for i, meanError := range meanErrors {
		cells[i] = fmt.Sprintf("%.4g", meanError)
		if meanError == slices.Min(meanErrors) {
			cells[i] = "**" + cells[i] + "**"
		}
	}
	return cells, nil
}

func computeMeanError(rows []row, predict func(index int) float64) (mean float64) {
	for i := warmupRowCount; i < len(rows); i++ {
		mean += math.Abs(rows[i].t-predict(i)) / float64(len(rows)-warmupRowCount)
	}
	return mean
}

// annotateRows runs rows through one key of a processor with these settings.
func annotateRows(settings string, rows []row) ([]detect.Annotation, error) {
	config, err := adapter.EvidenceSpec().ParseYAML(settings, nil)
	if err != nil {
		return nil, err
	}
	processor, err := adapter.NewEvidence(config, service.MockResources())
	if err != nil {
		return nil, err
	}
	detector, state := detect.NewDetector(processor.Config()), new(detect.State)
	annotations := make([]detect.Annotation, len(rows))
	for i, r := range rows {
		if err := detector.Step(state, &detect.Observation{X: r.x, T: r.t, HasT: true, Learn: true}, &annotations[i]); err != nil {
			return nil, err
		}
	}
	return annotations, nil
}
