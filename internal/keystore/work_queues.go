package keystore

import (
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/parallel"
)

// queueCount bounds the cores that one shard uses.
const queueCount = 16

// workQueues holds steps until a batch is complete, and then runs them on several cores. A key always
// uses the same queue, so its steps keep their order.
type workQueues struct {
	steps         [queueCount][]step
	stepCount     int
	firstWallTime int64              // of the oldest queued step
	detectors     []*detect.Detector // one for each core
}

type step struct {
	entry    *Entry
	item     *detect.Item
	wallTime int64
}

func newWorkQueues(config *detect.Config) workQueues {
	return workQueues{detectors: []*detect.Detector{detect.NewDetector(config)}}
}

func (q *workQueues) add(e *Entry, item *detect.Item, wallTime int64) {
	if q.stepCount == 0 {
		q.firstWallTime = wallTime
	}
	q.stepCount++
	steps := &q.steps[e.queue%queueCount]
	*steps = append(*steps, step{e, item, wallTime})
}

// mayHold reports whether e was used since the last run.
func (q *workQueues) mayHold(e *Entry) bool {
	return q.stepCount > 0 && e.LastUsedTime >= q.firstWallTime
}

func (q *workQueues) run() {
	workerCount := min(parallel.Workers(q.stepCount), queueCount)
	q.stepCount = 0
	for len(q.detectors) < workerCount {
		q.detectors = append(q.detectors, detect.NewDetector(q.detectors[0].Config()))
	}
	if workerCount > 1 {
		parallel.Each(workerCount, queueCount, q.runQueue)
		return
	}
	for queue := range q.steps {
		if len(q.steps[queue]) > 0 {
			q.runQueue(0, queue)
		}
	}
}

func (q *workQueues) runQueue(worker, queue int) {
	detector, steps := q.detectors[worker], q.steps[queue]
	for _, s := range steps {
		s.item.Err = s.entry.step(detector, &s.item.Observation, s.wallTime, &s.item.Annotation)
	}
	clear(steps)
	q.steps[queue] = steps[:0]
}
