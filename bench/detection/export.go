package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/bench/detection/synthetic"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

const (
	// A negative bag is what could raise one false alert: minBagRowCount normal rows, extended up to
	// maxBagRowCount while they stay away from the expected value.
	minBagRowCount = 32
	maxBagRowCount = 256
	// corpusWeight is the total weight of a corpus's events, so that corpora count alike.
	corpusWeight = 500
	// The weights of a bag, in events. At an F1 near 0.6 an alert is worth raising if its odds exceed about
	// 0.4, and NAB charges far less for a false one. The generated labels are exact, and count for more.
	negativeWeight          = 0.4
	nabNegativeWeight       = 0.1
	generatedPositiveWeight = 2
	generatedNegativeWeight = 8
)

// datasetWriter writes the matrix that trainer/train.py reads.
type datasetWriter struct {
	output   io.Writer
	bagCount int
	buffer   []byte
}

// exportDataset writes the features of every judged row that reaches the classifier.
func exportDataset(path string, corpora []tracedCorpus) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	output := bufio.NewWriterSize(file, 1<<20)
	writer := datasetWriter{output: output}
	for _, c := range corpora {
		positive, negative := computeWeights(c.Corpus)
		for i := range c.Series {
			writer.writeSeries(&c.Series[i], c.traces[i], c.folds[i], positive, negative)
		}
	}
	return errors.Join(output.Flush(), file.Close())
}

func computeWeights(c *corpus.Corpus) (positive, negative float64) {
	eventCount := 0
	for _, s := range c.Series {
		eventCount += len(s.Events)
	}
	weight := corpusWeight / float64(eventCount)
	switch c.Name {
	case corpus.NAB:
		return weight, nabNegativeWeight * weight
	case synthetic.Name:
		return generatedPositiveWeight * weight, generatedNegativeWeight * weight
	}
	return weight, negativeWeight * weight
}

func (w *datasetWriter) writeSeries(s *corpus.Series, t trace, fold int, eventWeight, normalWeight float64) {
	targets := s.Targets
	if targets == nil {
		targets = s.Events
	}
	const normal, none = -1, -2 // beside the indices of targets
	bagTarget, bagStart, lastDeviating := none, 0, 0
	var features anomaly.Features
	t.replay(nil, func(row int, scorer *anomaly.Scorer, input *anomaly.Input, result *anomaly.Result) {
		quiet := row-lastDeviating > anomaly.RecoveryRowCount
		if result.Deviating {
			lastDeviating = row
		}
		if row < s.Probation() && s.Targets == nil || !scorer.ExportFeatures(input, result, &features) {
			return
		}
		target := slices.IndexFunc(targets, func(e corpus.Event) bool { return e.First <= row && row <= e.Last })
		if target == normal && !s.IsNormal(row) {
			return
		}
		full := row-bagStart >= maxBagRowCount || quiet && row-bagStart >= minBagRowCount
		if target != bagTarget || target == normal && full {
			bagTarget, bagStart = target, row
			w.bagCount++
		}
		label, weight := 1.0, eventWeight
		if target == normal {
			label, weight = 0, normalWeight
		}
		w.writeRow([]float32{float32(w.bagCount), float32(label), float32(weight), float32(fold)}, &features)
	})
}

// writeRow leaves errors to the output's Flush.
func (w *datasetWriter) writeRow(header []float32, features *anomaly.Features) {
	for i := range anomaly.RatioCount {
		features[i] = anomaly.ClipRatio(features[i])
	}
	w.buffer, _ = binary.Append(w.buffer[:0], binary.LittleEndian, header)
	w.buffer, _ = binary.Append(w.buffer, binary.LittleEndian, features[:])
	_, _ = w.output.Write(w.buffer)
}
