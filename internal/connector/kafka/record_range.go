package kafka

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
)

// recordRange is a non-empty sequence of one partition's records, in increasing order of offset.
type recordRange struct {
	records          []*kgo.Record
	topicID          [16]byte
	logStart, logEnd int64 // when the records were fetched
}

func (r recordRange) firstOffset() int64 { return r.records[0].Offset }

func (r recordRange) nextOffset() int64 { return r.records[len(r.records)-1].Offset + 1 }

// continues reports whether r follows previous with no truncation, recreation or deletion in between.
func (r recordRange) continues(previous recordRange) bool {
	return r.topicID == previous.topicID && r.firstOffset() >= previous.nextOffset() && r.logStart <= previous.nextOffset()
}

// replayEnd returns the offset of the first record that position does not cover. Once one record is
// new, so is every later one.
func (r recordRange) replayEnd(position checkpoint.Position) int64 {
	for _, record := range r.records {
		if !position.Covers(r.topicID, record.Offset, record.LeaderEpoch, record.Timestamp.UnixMilli()) {
			return record.Offset
		}
	}
	return r.nextOffset()
}

// startPosition returns the position of a reader that is at previous, and is about to read r.
func (r recordRange) startPosition(previous checkpoint.Position) checkpoint.Position {
	return checkpoint.Position{TopicID: r.topicID, Offset: r.firstOffset(), LeaderEpoch: r.records[0].LeaderEpoch, MaxTimestamp: previous.MaxTimestamp}
}

// endPosition returns the position of a reader that was at previous, and has read r.
func (r recordRange) endPosition(previous checkpoint.Position) checkpoint.Position {
	end := checkpoint.Position{TopicID: r.topicID, Offset: r.nextOffset(), MaxTimestamp: previous.MaxTimestamp}
	for _, record := range r.records {
		end.LeaderEpoch = record.LeaderEpoch
		end.MaxTimestamp = max(end.MaxTimestamp, record.Timestamp.UnixMilli())
	}
	return end
}
