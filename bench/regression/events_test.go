package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

func TestEventsAreGroupedAndScored(t *testing.T) {
	classes := make([]int, 100)
	classes[10], classes[21], classes[33], classes[34], classes[60] = 1, 1, 1, shadingClass, shadingClass
	events := listEvents(classes)
	assert.Equal(t, []event{{1, 10, 21}, {1, 33, 33}, {shadingClass, 34, 34}, {shadingClass, 60, 60}}, events)

	annotations := make([]detect.Annotation, len(classes))
	for _, index := range []int{15, 70, 71} {
		annotations[index] = detect.Annotation{Alert: true, Anomaly: true}
	}
	precision, electricalRecall, shadingRecall := scoreEvents(events, annotations)
	assert.Equal(t, []ratio{{2, 3}, {1, 2}, {0, 2}}, []ratio{precision, electricalRecall, shadingRecall})
}
