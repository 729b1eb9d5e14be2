package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/bench/peers"
)

type detector struct {
	name string
	// computeScores returns the scores of the corpus's series, end to end.
	computeScores func(c *corpus.Corpus) ([]float64, error)
	threshold     float64 // its default; 0 if it leaves that to the user
}

func listDetectors() []detector {
	river := func(class string, threshold float64) detector {
		newCommand := func() (*exec.Cmd, error) { return peers.Python("detectors.py", class) }
		return newPeerDetector("River `"+class+"`", newCommand, threshold)
	}
	forest := func(name, mode string) detector {
		newCommand := func() (*exec.Cmd, error) { return peers.Forest(mode) }
		return newPeerDetector(name, newCommand, math.SmallestNonzeroFloat64)
	}
	return []detector{
		{name: "Rolling z-score", computeScores: computeRollingZScores},
		forest("AWS `ThresholdedRandomCutForest`", "default"),
		forest("AWS `ThresholdedRandomCutForest`, shingled", "shingled"),
		river("GaussianScorer", 0),
		river("StandardAbsoluteDeviation", 0),
		river("PredictiveAnomalyDetection", 1),
		river("HalfSpaceTrees", 0),
		river("OneClassSVM", 0),
		river("LODA", 0),
	}
}

// newPeerDetector wraps a command that reads JSON Lines and prints each line's score.
func newPeerDetector(name string, newCommand func() (*exec.Cmd, error), threshold float64) detector {
	computeScores := func(c *corpus.Corpus) ([]float64, error) {
		cmd, err := newCommand()
		if err != nil {
			return nil, err
		}
		input := encodeRows(c)
		output, err := runCached(cmd, input)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		var scores []float64
		for field := range bytes.FieldsSeq(output) {
			score, err := strconv.ParseFloat(string(field), 64)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			scores = append(scores, score)
		}
		if rowCount := bytes.Count(input, []byte("\n")); len(scores) != rowCount {
			return nil, fmt.Errorf("%s gave %d scores for %d rows", name, len(scores), rowCount)
		}
		return scores, nil
	}
	return detector{name, computeScores, threshold}
}

// encodeRows numbers the keys, so that they reveal nothing.
func encodeRows(c *corpus.Corpus) (lines []byte) {
	for key, s := range c.Series {
		for i, value := range s.Values {
			lines = fmt.Appendf(lines, `{"key":"%d","time":%d,"value":%v}`+"\n", key, s.Times[i]/int64(time.Second), value)
		}
	}
	return lines
}

// runCached returns the command's output, which it keeps in the directory where the command is installed.
func runCached(cmd *exec.Cmd, input []byte) ([]byte, error) {
	digest := sha256.Sum256(append(fmt.Append(nil, cmd.Args[1:]), input...))
	path := filepath.Join(cmd.Dir, fmt.Sprintf("scores-%.8x", digest))
	if output, err := os.ReadFile(path); err == nil {
		return output, nil
	}
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	return output, os.WriteFile(path, output, 0o644)
}

// computeRollingZScores returns each value's distance from the mean of the last 256, in their
// standard deviations.
func computeRollingZScores(c *corpus.Corpus) (scores []float64, err error) {
	const windowSize, minRowCount = 256, 30
	for _, s := range c.Series {
		var sum, sumSquares float64
		for i, value := range s.Values {
			value -= s.Values[0]
			score := 0.0
			if n := float64(min(i, windowSize)); n >= minRowCount {
				variance := (sumSquares - sum*sum/n) / (n - 1)
				score = math.Abs(value-sum/n) / math.Sqrt(max(variance, 1e-12))
			}
			scores = append(scores, score)
			oldest := 0.0
			if i >= windowSize {
				oldest = s.Values[i-windowSize] - s.Values[0]
			}
			sum += value - oldest
			sumSquares += value*value - oldest*oldest
		}
	}
	return scores, nil
}
