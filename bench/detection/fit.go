package main

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/connect-evidence/connect-evidence/bench/internal/toolchain"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

//go:embed trainer/train.py trainer/requirements.txt
var trainerSources embed.FS

// noFold is the fold to hold out for a fit to every series.
const noFold = -1

// fitClassifiers returns one classifier for each of the folds, fitted without that fold.
func fitClassifiers(corpora []tracedCorpus, folds []int) ([]*anomaly.Classifier, error) {
	directory, err := os.MkdirTemp("", "detection")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	path := filepath.Join(directory, "dataset")
	if err := exportDataset(path, corpora); err != nil {
		return nil, err
	}
	args := []string{path, strconv.Itoa(anomaly.FeatureCount), strconv.Itoa(anomaly.MonotoneCount)}
	for _, fold := range folds {
		args = append(args, strconv.Itoa(fold))
	}
	cmd, err := toolchain.NewPythonCommand(trainerSources, "trainer", "train.py", args...)
	if err != nil {
		return nil, err
	}
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("train.py: %w", err)
	}
	var classifiers []*anomaly.Classifier
	for line := range bytes.Lines(output) {
		classifier, err := anomaly.ParseClassifier(line)
		if err != nil {
			return nil, err
		}
		classifiers = append(classifiers, classifier)
	}
	return classifiers, nil
}
