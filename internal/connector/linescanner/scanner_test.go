package linescanner

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
)

func openScanner(t *testing.T, config string, source io.Reader, ack func(error)) service.BatchScanner {
	conf, err := newSpec().ParseYAML(config, nil)
	require.NoError(t, err)
	c, err := newCreator(conf, service.MockResources(), true)
	require.NoError(t, err)
	s, err := c.Create(io.NopCloser(source), func(_ context.Context, err error) error { ack(err); return nil }, nil)
	require.NoError(t, err)
	return s
}

// readBatches returns the batches, with "!" before a line that has an error.
func readBatches(t *testing.T, s service.BatchScanner) (batches [][]string, end error) {
	for {
		batch, ack, err := s.NextBatch(t.Context())
		if err != nil {
			require.NoError(t, s.Close(t.Context()))
			return batches, err
		}
		var lines []string
		for _, msg := range batch {
			line, _ := msg.AsBytes()
			if msg.GetError() != nil {
				line = append([]byte("!"), line...)
			}
			lines = append(lines, string(line))
		}
		batches = append(batches, lines)
		require.NoError(t, ack(t.Context(), nil))
	}
}

func TestBatches(t *testing.T) {
	for _, c := range []struct {
		config, in string
		expected   [][]string
		isComplete bool
	}{
		{"max_batch_size: 2", "\uFEFFa\r\n\nb\nc", [][]string{{"a", ""}, {"b"}, {"c"}}, true},
		{"omit_empty: true", "\n\na\n\r\n", [][]string{{"a"}}, true},
		{"custom_delimiter: '<>'", "a\n<>b<>", [][]string{{"a\n", "b"}}, true},
		{"max_buffer_size: 3", "abc\nabcd\nz\n", [][]string{{"abc", "!abc", "z"}}, false},
	} {
		var acked error
		actual, end := readBatches(t, openScanner(t, c.config, strings.NewReader(c.in), func(err error) { acked = err }))
		assert.Equal(t, io.EOF, end)
		assert.Equal(t, c.expected, actual)
		assert.Equal(t, c.isComplete, acked == nil, c.config)
		assert.Equal(t, c.isComplete, exitstatus.TakeError() == nil, c.config)
	}
}

func TestBatchIsReturnedWhileSourceIsIdle(t *testing.T) {
	source, sink := io.Pipe()
	go func() { _, _ = sink.Write([]byte("one\ntw")) }()
	batch, _, err := openScanner(t, "{}", source, func(error) {}).NextBatch(t.Context())
	require.NoError(t, err)
	assert.Len(t, batch, 1)
}

func TestReadErrorFollowsCompleteLines(t *testing.T) {
	broken := errors.New("broken")
	actual, end := readBatches(t, openScanner(t, "{}", io.MultiReader(strings.NewReader("a\nhal"), iotest.ErrReader(broken)), func(error) {}))
	assert.Equal(t, [][]string{{"a"}}, actual)
	assert.ErrorIs(t, end, broken)
}

func TestEOFWaitsForAck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, delay := range []time.Duration{time.Second, time.Hour} {
			s, start := openScanner(t, "{}", strings.NewReader("a\n"), func(error) {}), time.Now()
			_, ack, err := s.NextBatch(t.Context())
			require.NoError(t, err)
			timer := time.AfterFunc(delay, func() { _ = ack(t.Context(), nil) })
			_, _, err = s.NextBatch(t.Context())
			assert.Equal(t, io.EOF, err)
			assert.Equal(t, delay, time.Since(start))
			timer.Stop()
		}
	})
}

type infiniteReader struct{}

func (infiniteReader) Read(p []byte) (int, error) { return len(p), nil }

func TestLongLineUsesBoundedMemory(t *testing.T) {
	const limit = 1 << 20
	s := splitter{source: io.MultiReader(io.LimitReader(infiniteReader{}, 40*limit), strings.NewReader("\nnext")), maxLineSize: limit}
	var sizes []int
	for s.err == nil {
		s.fillBuffer()
		require.Less(t, cap(s.data), 2*limit)
		for line, _, ok := s.nextLine(); ok; line, _, ok = s.nextLine() {
			sizes = append(sizes, len(line))
		}
	}
	assert.Equal(t, []int{truncatedLineSize, len("next")}, sizes)
}

// checkSplit compares the splitter, fed a byte at a time, with strings.Split.
func checkSplit(t *testing.T, in, delimiter string, limit int) {
	expected := strings.Split(in, delimiter)
	if expected[len(expected)-1] == "" {
		expected = expected[:len(expected)-1]
	}
	s := splitter{source: iotest.OneByteReader(strings.NewReader(in)), delimiter: []byte(delimiter), maxLineSize: limit, started: true}
	for s.err == nil {
		s.fillBuffer()
		for line, isTruncated, ok := s.nextLine(); ok; line, isTruncated, ok = s.nextLine() {
			require.NotEmpty(t, expected, "%q", in)
			require.Equal(t, len(expected[0]) > limit, isTruncated, "%q", in)
			require.Equal(t, expected[0][:min(len(expected[0]), limit)], string(line), "%q", in)
			expected = expected[1:]
		}
	}
	require.Empty(t, expected, "%q", in)
}

func TestRandomStreamsMatchStringsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		in := make([]byte, random.IntN(40))
		for i := range in {
			in[i] = "abc"[random.IntN(3)]
		}
		checkSplit(t, string(in), "aab"[random.IntN(3):], 1+random.IntN(8))
	}
}

func FuzzSplitter(f *testing.F) {
	f.Add("one\ntwo\n\nthree", "\n", uint8(3))
	f.Fuzz(func(t *testing.T, in, delimiter string, limit uint8) {
		if delimiter != "" {
			checkSplit(t, in, delimiter, 1+int(limit))
		}
	})
}
