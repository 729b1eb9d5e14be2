// Package parallel distributes the work of a batch over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// minMessagesPerWorker is the smallest part of a batch that repays the start of a goroutine.
const minMessagesPerWorker = 128

// Workers returns how many goroutines should share messageCount messages.
func Workers(messageCount int) int {
	if messageCount < 2*minMessagesPerWorker {
		return 1
	}
	return min(messageCount/minMessagesPerWorker, runtime.GOMAXPROCS(0))
}

// Each runs every task once, on workers numbered from 0. The caller is one of them and takes
// whatever the others have not, so a busy core delays nothing.
func Each(workerCount, taskCount int, work func(worker, task int)) {
	var next atomic.Int64
	run := func(worker int) {
		for task := int(next.Add(1)) - 1; task < taskCount; task = int(next.Add(1)) - 1 {
			work(worker, task)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(workerCount, taskCount); worker++ {
		others.Go(func() { run(worker) })
	}
	run(0)
	others.Wait()
}
