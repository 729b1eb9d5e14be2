package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/bench/detection/synthetic"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

func TestReplayGivesTheDetectorsAlerts(t *testing.T) {
	alertCount := 0
	for _, s := range synthetic.Generate(5, 12).Series {
		var expected []int
		recorded := recordTrace(&s, func(row int, annotation *detect.Annotation) {
			if annotation.Alert {
				expected = append(expected, row)
			}
		})
		assert.Equal(t, expected, findAlerts(&s, recorded, anomaly.DefaultClassifier(), []float64{1})[0], s.Name)
		alertCount += len(expected)
	}
	assert.Greater(t, alertCount, 12)
}

func TestHeldOutSeriesDoNotAffectTheThreshold(t *testing.T) {
	generated := synthetic.Generate(5, 10)
	traced := traceCorpus(&generated)
	choose := func(heldOutFold int) float64 {
		classifier := *anomaly.DefaultClassifier()
		chooseThreshold(&classifier, []tracedCorpus{traced}, heldOutFold)
		return classifier.LogThreshold
	}
	heldOut, included := choose(0), choose(noFold)
	// Labels on every row of the fold reward the lowest threshold.
	for i := range generated.Series {
		s := &generated.Series[i]
		for row := 0; traced.folds[i] == 0 && row < len(s.Values); row += 12 {
			s.Events = append(s.Events, corpus.Event{First: row, Last: row + 1})
		}
	}
	assert.Equal(t, heldOut, choose(0))
	assert.Less(t, choose(noFold), included)
}

func TestExportedBagsHaveOneLabelAndCarryTheirFold(t *testing.T) {
	var output bytes.Buffer
	writer := datasetWriter{output: &output}
	for _, s := range synthetic.Generate(5, 4).Series {
		writer.writeSeries(&s, recordTrace(&s, func(int, *detect.Annotation) {}), 3, 1, 1)
	}
	rows := make([][4 + anomaly.FeatureCount]float32, output.Len()/4/(4+anomaly.FeatureCount))
	require.NoError(t, binary.Read(&output, binary.LittleEndian, rows))
	labels, bagCounts := map[float32]float32{}, map[float32]int{}
	for _, row := range rows {
		bag, label, fold := row[0], row[1], row[3]
		if _, ok := labels[bag]; !ok {
			labels[bag] = label
			bagCounts[label]++
		}
		require.Equal(t, []float32{labels[bag], 3}, []float32{label, fold})
	}
	assert.Positive(t, bagCounts[1])
	assert.Greater(t, bagCounts[0], bagCounts[1])
}

// TestEmbeddedClassifierOnPublicSeries fails when a change to the models or the signals needs a refit.
// Its figures are in sample.
func TestEmbeddedClassifierOnPublicSeries(t *testing.T) {
	const root = "../../../shared/data"
	if _, err := os.Stat(root); err != nil {
		t.Skip("the public series are absent")
	}
	corpora, err := corpus.Load(root, corpus.NAB, corpus.Cloud)
	require.NoError(t, err)
	for i, minimum := range []float64{0.55, 0.42} {
		traced := traceCorpus(&corpora[i])
		counts := traced.measureCurve(func(int) *anomaly.Classifier { return anomaly.DefaultClassifier() })[defaultIndex]
		assert.GreaterOrEqual(t, traced.Normalize(counts), minimum, traced.Name)
	}
}
