package kafka

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestQueueKeepsOrderAndPausesWhileOverItsLimit(t *testing.T) {
	const limit, batchBytes = 1000, 300
	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	rapid.Check(t, func(t *rapid.T) {
		var paused bool
		var pushed, taken int64
		queuedBytes := 0
		q := newQueue(limit, func() { paused = true }, func() { paused = false })
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				var from kgo.FetchPartition
				for _, size := range rapid.SliceOfN(rapid.IntRange(0, 400), 1, 8).Draw(t, "sizes") {
					from.Records = append(from.Records, &kgo.Record{Offset: pushed, Value: make([]byte, size)})
					pushed, queuedBytes = pushed+1, queuedBytes+size+recordOverhead
				}
				q.push([16]byte{}, from)
				require.Equal(t, queuedBytes <= limit, q.waitForCapacity(cancelledCtx))
				q.pauseWhileFull()
			},
			"take": func(t *rapid.T) {
				records, size := q.take(batchBytes).records, 0
				require.Equal(t, taken < pushed, len(records) > 0)
				for _, r := range records {
					require.Equal(t, taken, r.Offset)
					taken, size = taken+1, size+recordSize(r)
				}
				queuedBytes -= size
				require.True(t, size <= batchBytes || len(records) == 1)
			},
			"": func(t *rapid.T) { require.Equal(t, queuedBytes > limit, paused) },
		})
		q.close()
		require.False(t, paused)
	})
}
