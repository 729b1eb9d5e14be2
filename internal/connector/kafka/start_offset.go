package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
)

// The values of start_offset.
const (
	startEarliest = iota
	startLatest
	startTimestamp
	startCommitted
)

// startOffset says where to start in a partition that has no committed offset.
type startOffset struct {
	mode      int
	timestamp int64 // Unix milliseconds
}

func parseStartOffset(r configReader) startOffset {
	s := startOffset{mode: r.Enum("start_offset", "earliest", "latest", "timestamp", "committed")}
	text := r.String("start_timestamp")
	r.Require(s.mode != startCommitted || r.String("consumer_group") != "", "start_offset", "committed needs a consumer_group")
	r.Require((s.mode == startTimestamp) == (text != ""), "start_timestamp", "must be set together with start_offset: timestamp")
	if text == "" {
		return s
	}
	parsed, err := time.Parse(time.RFC3339, text)
	s.timestamp = parsed.UnixMilli()
	if err != nil {
		s.timestamp, err = strconv.ParseInt(text, 10, 64)
	}
	r.Require(err == nil && s.timestamp >= 0, "start_timestamp", "must be in RFC 3339 or Unix milliseconds, not %q", text)
	return s
}

// resolveStartPositions returns where start_offset puts each partition. The position is unset for the
// start of the log, which franz-go finds itself. Any other must be exact, so that it can be committed
// before a record arrives: otherwise a restart would skip what was written in the meantime.
func (s *session) resolveStartPositions(ctx context.Context, ids []partitionID) (map[partitionID]checkpoint.Position, error) {
	positions := map[partitionID]checkpoint.Position{}
	var unresolved []partitionID
	for _, id := range ids {
		positions[id] = checkpoint.Unset
		if s.in.start.mode == startTimestamp || s.in.start.mode == startLatest && s.existedAtStart(id) {
			unresolved = append(unresolved, id)
		}
	}
	if len(unresolved) == 0 {
		return positions, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin, topics := kadm.NewClient(s.client), topicsOf(unresolved)
	var offsets kadm.ListedOffsets
	var err error
	switch {
	case s.in.start.mode == startTimestamp:
		offsets, err = admin.ListOffsetsAfterMilli(ctx, s.in.start.timestamp, topics...)
	case s.in.readCommitted:
		offsets, err = admin.ListCommittedOffsets(ctx, topics...)
	default:
		offsets, err = admin.ListEndOffsets(ctx, topics...)
	}
	for _, id := range unresolved {
		offset, lookupErr := lookupOffset(offsets, id)
		if lookupErr != nil {
			return nil, fmt.Errorf("resolve start_offset: %w", cmp.Or(err, lookupErr))
		}
		positions[id] = s.newPosition(id, offset, checkpoint.UnknownEpoch)
	}
	return positions, nil
}

// existedAtStart reports whether the partition existed when the input first connected. Every record
// of one that was created or recreated since is later than `latest`.
func (s *session) existedAtStart(id partitionID) bool {
	initial, current := s.in.initialTopics[id.topic], s.describeTopic(id.topic)
	return initial.Partitions[id.number].Topic != "" && initial.ID == current.ID
}

func (s *session) newPosition(id partitionID, offset int64, leaderEpoch int32) checkpoint.Position {
	return checkpoint.Position{TopicID: s.describeTopic(id.topic).ID, Offset: offset, LeaderEpoch: leaderEpoch}
}

// adjustGroupOffsets is called with the committed offsets of newly assigned partitions, before they are fetched.
func (s *session) adjustGroupOffsets(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	var uncommitted []partitionID
	for topic, partitions := range offsets {
		for number, offset := range partitions {
			id, committed := partitionID{topic, number}, offset.EpochOffset()
			if committed.Offset < 0 {
				uncommitted = append(uncommitted, id)
			} else {
				s.ensureWorker(id).initPosition(s.newPosition(id, committed.Offset, committed.Epoch), true)
			}
		}
	}
	positions, err := s.resolveStartPositions(ctx, uncommitted)
	for id, position := range positions {
		if position != checkpoint.Unset {
			offsets[id.topic][id.number] = toClientOffset(s.ensureWorker(id).initPosition(position, false))
			s.commitDue.notify()
		}
	}
	return offsets, err
}

// assignDirectly starts to consume those of ids that have no worker, for an input without a consumer
// group. A partition that an earlier session consumed resumes where it was saved.
func (s *session) assignDirectly(ctx context.Context, ids []partitionID) error {
	positions := map[partitionID]checkpoint.Position{}
	var unresolved []partitionID
	for _, id := range ids {
		previous, topicID := s.in.lastSavedPosition(id), s.describeTopic(id.topic).ID
		explicit, isExplicit := s.in.subscription.offsets[id]
		switch {
		case s.findWorker(id) != nil:
		case previous != checkpoint.Unset && previous.TopicID == topicID:
			positions[id] = previous
		case isExplicit && previous == checkpoint.Unset:
			positions[id] = s.newPosition(id, explicit, checkpoint.UnknownEpoch)
		default:
			unresolved = append(unresolved, id)
		}
	}
	resolved, err := s.resolveStartPositions(ctx, unresolved)
	maps.Copy(positions, resolved)
	offsets := map[string]map[int32]kgo.Offset{}
	for id, position := range positions {
		setPartition(offsets, id, toClientOffset(s.ensureWorker(id).initPosition(position, false)))
	}
	s.client.AddConsumePartitions(offsets)
	return err
}

func toClientOffset(position checkpoint.Position) kgo.Offset {
	if position == checkpoint.Unset {
		return kgo.NewOffset().AtStart()
	}
	return kgo.NewOffset().At(position.Offset).WithEpoch(position.LeaderEpoch)
}
