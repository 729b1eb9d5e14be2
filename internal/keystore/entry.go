package keystore

import (
	"container/list"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// Entry is one key of a shard.
type Entry struct {
	State         detect.State
	LastEventTime int64 // of its latest learned row
	LastUsedTime  int64 // on the wall clock, for expiry and the order of eviction

	key     string
	element *list.Element // in Shard.byRecency
	usage   usage
	// watermark is Shard.watermark as of the key's last message with a t.
	watermark int64
	changes   entryChanges
	queue     uint8
	// alertInFlight says that the alert of the key's `missing` episode was emitted by this process.
	alertInFlight bool
}

// LastUsed returns when the key last got a message.
func (e *Entry) LastUsed() time.Time { return time.Unix(0, e.LastUsedTime) }

// Apply changes the entry as a shard does for an observation that arrived at wallTime. It depends on
// nothing else, so logged rows can be replayed on an entry that is in no shard.
func (e *Entry) Apply(detector *detect.Detector, o *detect.Observation, wallTime int64, annotation *detect.Annotation) error {
	e.updateTimes(o, wallTime)
	return e.step(detector, o, wallTime, annotation)
}

func (e *Entry) updateTimes(o *detect.Observation, wallTime int64) {
	e.LastUsedTime = wallTime
	if o.ShouldLearn() && (o.Time > e.LastEventTime || o.Reset) {
		e.LastEventTime = o.Time
	}
}

// step changes only State, so it can run on another core than updateTimes.
func (e *Entry) step(detector *detect.Detector, o *detect.Observation, wallTime int64, annotation *detect.Annotation) error {
	if err := detector.Step(&e.State, o, annotation); err != nil {
		return err
	}
	detector.RecordArrival(&e.State, o, wallTime, annotation)
	return nil
}
