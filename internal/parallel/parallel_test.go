package parallel

import (
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachRunsEveryTaskOnceOnAValidWorker(t *testing.T) {
	for _, workerCount := range []int{1, 3, 200} {
		runCounts := make([]int, 100)
		Each(workerCount, len(runCounts), func(worker, task int) {
			assert.Less(t, worker, workerCount)
			runCounts[task]++
		})
		assert.Equal(t, slices.Repeat([]int{1}, 100), runCounts)
	}
}

func TestWorkersGrowWithTheBatchUpToTheCores(t *testing.T) {
	assert.Equal(t, 1, Workers(0))
	assert.Equal(t, 1, Workers(2*minMessagesPerWorker-1))
	assert.Equal(t, runtime.GOMAXPROCS(0), Workers(1<<30))
}
