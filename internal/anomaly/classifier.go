package anomaly

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"sync"
)

const (
	treeDepth = 3
	leafCount = 1 << treeDepth

	// maxLogRatio clips the features, so that no single one outweighs all others in the linear term.
	maxLogRatio = 4
	// usualLogRatio is about that of a signal at its usual size, which does not scale with the deviation.
	usualLogRatio = -1
	// minFittedScore is the lowest score that the classifier is asked for. Lower scores only rank rows.
	minFittedScore = 0.5
	// logScoreStep is the spacing of the log scores between which the margin is interpolated.
	logScoreStep = 0.125
	// maxStepCount puts the highest score above the ratio of any two magnitudes.
	maxStepCount = 1 << 12
)

// Classifier is a linear term plus boosted trees. Its margin never decreases with any ratio.
type Classifier struct {
	// LogThreshold is subtracted from each log score. It is chosen so that 1 is the best threshold.
	LogThreshold float64   `json:"log_threshold"`
	Bias         float32   `json:"bias"`
	Weights      []float32 `json:"weights"`
	Trees        []Tree    `json:"trees"`
}

// Tree is a complete binary tree in level order. A feature above its threshold selects the right child.
type Tree struct {
	Features   [leafCount - 1]uint8   `json:"features"`
	Thresholds [leafCount - 1]float32 `json:"thresholds"`
	Leaves     [leafCount]float32     `json:"leaves"`
}

//go:embed classifier.json
var defaultClassifierJSON []byte

// DefaultClassifier returns the classifier that bench/detection fitted.
var DefaultClassifier = sync.OnceValue(func() *Classifier {
	classifier, err := ParseClassifier(defaultClassifierJSON)
	if err != nil {
		panic(err)
	}
	return classifier
})

// ParseClassifier decodes a classifier from JSON.
func ParseClassifier(data []byte) (*Classifier, error) {
	var classifier Classifier
	if err := json.Unmarshal(data, &classifier); err != nil {
		return nil, fmt.Errorf("decoding the classifier: %w", err)
	}
	if len(classifier.Weights) != FeatureCount {
		return nil, fmt.Errorf("the classifier has %d weights, expected %d", len(classifier.Weights), FeatureCount)
	}
	return &classifier, nil
}

// computeScore returns the factor by which the deviation must be divided for the margin to be 0,
// or 0 if that factor is under minFittedScore.
func (c *Classifier) computeScore(features *Features) float64 {
	origin := c.LogThreshold + math.Log(minFittedScore)
	computeMarginAt := func(step int) float32 {
		return c.computeMargin(features, float32(origin+logScoreStep*float64(step)))
	}
	low, lowMargin := 0, computeMarginAt(0)
	if lowMargin < 0 {
		return 0
	}
	high, highMargin := 2, computeMarginAt(2)
	for highMargin >= 0 {
		if high >= maxStepCount {
			return maxMagnitude
		}
		low, lowMargin = high, highMargin
		high *= 2
		highMargin = computeMarginAt(high)
	}
	for high-low > 1 {
		middle := (low + high) / 2
		if margin := computeMarginAt(middle); margin >= 0 {
			low, lowMargin = middle, margin
		} else {
			high, highMargin = middle, margin
		}
	}
	steps := float64(low) + float64(lowMargin/(lowMargin-highMargin))
	return min(minFittedScore*math.Exp(logScoreStep*steps), maxMagnitude)
}

// computeMargin returns the log-odds of an anomaly with the deviation divided by exp(logFactor).
func (c *Classifier) computeMargin(features *Features, logFactor float32) float32 {
	var shifted [math.MaxUint8 + 1]float32 // any uint8 indexes it without a bounds check
	copy(shifted[:], features[:])
	for i := range RatioCount {
		shifted[i] = ClipRatio(max(shifted[i]-logFactor, min(shifted[i], usualLogRatio)))
	}
	margin := c.Bias
	for i, weight := range c.Weights {
		margin += float32(weight * shifted[i]) // the conversion rules out a fused multiply-add
	}
	for i := range c.Trees {
		tree, node := &c.Trees[i], 0
		for range treeDepth {
			child := 0
			if shifted[tree.Features[node]] > tree.Thresholds[node] {
				child = 1
			}
			node = 2*node + 1 + child
		}
		margin += tree.Leaves[node-(leafCount-1)]
	}
	return margin
}

// ClipRatio limits a log ratio to the range that the classifier is fitted on.
func ClipRatio(ratio float32) float32 { return max(min(ratio, maxLogRatio), -maxLogRatio) }
