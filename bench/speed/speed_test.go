package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStreamsAreJSONOfRequestedSize(t *testing.T) {
	for _, s := range []stream{{inputs: 1, size: 1000}, {inputs: 3, size: 10_000}, {series: true, size: 1000}, {series: true, inputs: 2, firstQuery: 3, size: 1000}} {
		s.rows, s.keys = 5, 2
		var text bytes.Buffer
		require.NoError(t, s.write(&text))
		assert.InEpsilon(t, s.rows*s.size, text.Len(), 0.05)
		for line := range bytes.Lines(text.Bytes()) {
			assert.True(t, json.Valid(line), "%s", line)
		}
	}
}

func TestChurningKeysAreShortLivedExceptKeyZero(t *testing.T) {
	rows, last := map[int]int{}, -1
	for r := range generateChurningRows(1_000_000) {
		rows[r.key]++
		last = r.key
	}
	assert.Equal(t, 0, last)
	assert.Equal(t, 100_000, rows[0])
	assert.Greater(t, len(rows), 3000)
	delete(rows, 0)
	for _, count := range rows {
		require.LessOrEqual(t, count, 300)
	}
}

func TestIncompleteOutputIsRejected(t *testing.T) {
	var out output
	require.NoError(t, out.readLines(iotest.OneByteReader(strings.NewReader("a\nbb\nscored\n")), func() bool { return true }))
	assert.NoError(t, out.check(3, "scored"))
	assert.ErrorContains(t, out.check(4, "scored"), "3 lines")
	assert.ErrorContains(t, out.check(3, "bb"), "no bb")
}

func TestPageHasMarkersForEverySection(t *testing.T) {
	text, err := os.ReadFile("../../" + page)
	require.NoError(t, err)
	for _, s := range sections {
		assert.Regexp(t, "(?s)<!-- "+s.name+" -->\n.*<!-- /"+s.name+" -->", string(text))
	}
}
