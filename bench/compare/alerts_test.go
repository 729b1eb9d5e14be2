package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
)

func TestOnsetsCountAnEpisodeOnce(t *testing.T) {
	scores := make([]float64, 30)
	scores[0], scores[1], scores[11], scores[22] = 1, 1, 1, 1
	require.Equal(t, []int{0, 22}, findOnsets(scores, 1))
}

func TestBestMeasureFindsTheThresholdThatSeparatesEvents(t *testing.T) {
	series := corpus.Series{Values: make([]float64, 100), Events: []corpus.Event{{First: 50, Last: 51}}}
	c := &corpus.Corpus{Name: "web", Series: []corpus.Series{series, series}}
	scores := make([]float64, 200)
	scores[50], scores[80], scores[150] = 3, 2, 3

	require.InDelta(t, 0.8, measureScores(c, scores, 2), 1e-12)
	require.InDelta(t, 1, measureBestThreshold(c, scores), 1e-12)
}
