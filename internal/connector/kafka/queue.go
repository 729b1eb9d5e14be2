package kafka

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// recordOverhead makes empty records count towards the limits too.
const recordOverhead = 32

// queue holds one partition's fetched records until the pipeline takes them.
type queue struct {
	limit         int    // bytes
	pause, resume func() // fetching; called under mu, so that they stay in order

	nonEmpty, hasCapacity signal

	mu      sync.Mutex
	fetches []recordRange
	bytes   int
	paused  bool
	closed  bool
}

func newQueue(limit int, pause, resume func()) *queue {
	return &queue{limit: limit, pause: pause, resume: resume, nonEmpty: newSignal(), hasCapacity: newSignal()}
}

func recordSize(r *kgo.Record) int {
	size := recordOverhead + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

func (q *queue) push(topicID [16]byte, from kgo.FetchPartition) {
	size := 0
	for _, r := range from.Records {
		size += recordSize(r)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.fetches = append(q.fetches, recordRange{from.Records, topicID, from.LogStartOffset, from.HighWatermark})
		q.bytes += size
		q.nonEmpty.notify()
	}
}

// take removes up to maxBytes of records, but at least one if there is any.
func (q *queue) take(maxBytes int) recordRange {
	q.mu.Lock()
	defer q.mu.Unlock()
	var taken recordRange
	size := 0
	for len(q.fetches) > 0 && (size == 0 || q.fetches[0].continues(taken)) {
		head := &q.fetches[0]
		n := 0
		for ; n < len(head.records); n++ {
			newSize := size + recordSize(head.records[n])
			if size > 0 && newSize > maxBytes {
				break
			}
			size = newSize
		}
		if len(taken.records) == 0 {
			taken.topicID, taken.logStart = head.topicID, head.logStart
		}
		taken.records, taken.logEnd = append(taken.records, head.records[:n]...), head.logEnd
		head.records = head.records[n:]
		if len(head.records) > 0 {
			break
		}
		*head = recordRange{}
		q.fetches = q.fetches[1:]
	}
	q.bytes -= size
	if len(q.fetches) > 0 {
		q.nonEmpty.notify()
	}
	q.resumeIfWithinLimit()
	return taken
}

func (q *queue) resumeIfWithinLimit() {
	if q.bytes > q.limit {
		return
	}
	q.hasCapacity.notify()
	if q.paused {
		q.paused = false
		q.resume()
	}
}

// waitForCapacity reports whether the queue came within its limit before ctx was cancelled.
func (q *queue) waitForCapacity(ctx context.Context) bool {
	for q.size() > q.limit {
		select {
		case <-q.hasCapacity:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (q *queue) size() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes
}

func (q *queue) pauseWhileFull() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes > q.limit && !q.paused {
		q.paused = true
		q.pause()
	}
}

// close drops the records, and undoes a pause, which would outlive the assignment.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed, q.fetches, q.bytes = true, nil, 0
	q.resumeIfWithinLimit()
}
