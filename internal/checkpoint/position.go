package checkpoint

// Position is a point in a partition's log. An offset alone does not identify one: after the log is
// truncated or its topic is recreated, other records have the same offsets.
type Position struct {
	TopicID      [16]byte // zero on brokers without topic ids
	Offset       int64    // of the next record to read
	LeaderEpoch  int32    // of the last record read, or UnknownEpoch
	MaxTimestamp int64    // of all the records read, in Unix milliseconds
}

// UnknownEpoch is Kafka's value for a leader epoch that is not known.
const UnknownEpoch = -1

// Unset is the position of a partition from which nothing has been read.
var Unset = Position{Offset: -1, LeaderEpoch: UnknownEpoch}

// Covers reports whether a record with these properties can be one that was read before p.
func (p Position) Covers(topicID [16]byte, offset int64, leaderEpoch int32, timestamp int64) bool {
	return topicID == p.TopicID && offset < p.Offset && timestamp <= p.MaxTimestamp &&
		(p.LeaderEpoch == UnknownEpoch || leaderEpoch <= p.LeaderEpoch)
}
