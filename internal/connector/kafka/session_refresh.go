package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// runRefreshLoop polls the cluster for what fetches do not report: missing and recreated topics, and
// the end offsets. Fetching stops when the output does, which is when the lag matters.
func (s *session) runRefreshLoop(ctx context.Context) {
	var topicsListedAt time.Time
	topicIDRejected := false
	for {
		s.refreshing.begin()
		var err error
		// With patterns the request lists the whole cluster, so it is made less often.
		if !s.in.subscription.usesPatterns() || topicIDRejected || time.Since(topicsListedAt) >= s.in.connection.metadataMaxAge {
			topicsListedAt = time.Now()
			err = s.refreshTopics(ctx, topicIDRejected)
		}
		err = cmp.Or(err, s.measureLag(ctx))
		if ctx.Err() != nil {
			return
		}
		s.refreshing.report(err)
		if !sleep(ctx, min(s.in.lagPeriod, s.in.connection.metadataMaxAge)) {
			return
		}
		select {
		case <-s.topicIDRejected:
			topicIDRejected = true
		default:
			topicIDRejected = false
		}
	}
}

// refreshTopics requests a new session if a topic was recreated, because a franz-go client never
// adopts a topic's new id.
func (s *session) refreshTopics(ctx context.Context, topicIDRejected bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	topics, err := kadm.NewClient(s.client).ListTopics(ctx, s.in.subscription.topicNames()...)
	if err != nil {
		return err
	}
	s.in.monitor.logResult("Listing topics", s.in.subscription.checkMissing(topics))
	recreated := s.updateTopics(topics)
	for _, topic := range recreated {
		s.in.log.Warnf("Topic %q was deleted and recreated; reconnecting to read the new topic", topic)
		for _, w := range s.listWorkers() {
			if w.id.topic == topic {
				w.disableCommits() // an old broker would apply the offset to the new topic
			}
		}
	}
	if len(recreated) > 0 || topicIDRejected {
		s.restartDue.notify()
		return nil
	}
	if s.in.group == "" {
		return s.assignDirectly(ctx, s.in.subscription.selectPartitions(topics))
	}
	return nil
}

// updateTopics stores the metadata of the subscribed topics, but for the recreated ones, which it returns.
func (s *session) updateTopics(topics kadm.TopicDetails) (recreated []string) {
	partitionCount := len(s.in.subscription.selectPartitions(topics))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partitionCount = partitionCount
	for name, topic := range topics {
		switch known, isKnown := s.topics[name]; {
		case topic.Err != nil || !s.in.subscription.includesTopic(name):
		case isKnown && known.ID != topic.ID:
			recreated = append(recreated, name)
		default:
			s.topics[name] = topic
		}
	}
	return recreated
}

func (s *session) describeTopic(name string) kadm.TopicDetail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.topics[name]
}

func (s *session) ownsAllPartitions() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.workers) >= s.partitionCount
}

// measureLag gives each worker the bounds of its log. A partition whose leader does not respond keeps
// its last lag.
func (s *session) measureLag(ctx context.Context) (err error) {
	var ids []partitionID
	for _, w := range s.listWorkers() {
		ids = append(ids, w.id)
	}
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin, topics, requestedAt := kadm.NewClient(s.client), topicsOf(ids), time.Now()
	starts, startErr := admin.ListStartOffsets(ctx, topics...)
	ends, endErr := admin.ListEndOffsets(ctx, topics...)
	readableEnds := ends
	if s.in.readCommitted {
		readableEnds, _ = admin.ListCommittedOffsets(ctx, topics...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		w := s.workers[id]
		if w == nil {
			continue
		}
		start, noStart := lookupOffset(starts, id)
		end, noEnd := lookupOffset(ends, id)
		readableEnd, noReadableEnd := lookupOffset(readableEnds, id)
		if partitionErr := cmp.Or(noStart, noEnd, noReadableEnd); partitionErr != nil {
			err = cmp.Or(err, startErr, endErr, partitionErr)
			w.resetProgress()
			continue
		}
		w.updateProgress(logBounds{start, readableEnd, end, requestedAt})
	}
	return err
}

func lookupOffset(offsets kadm.ListedOffsets, id partitionID) (int64, error) {
	listed, ok := offsets.Lookup(id.topic, id.number)
	if !ok {
		return 0, fmt.Errorf("no offset is listed for %s", id)
	}
	if listed.Err != nil {
		return 0, fmt.Errorf("list the offsets of %s: %w", id, listed.Err)
	}
	return listed.Offset, nil
}
