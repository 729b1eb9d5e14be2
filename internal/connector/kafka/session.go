package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
)

const (
	// pauseDelay is how long a full queue blocks fetching before its partition is paused. Blocking is
	// cheaper, since a pause discards what was prefetched.
	pauseDelay   = 500 * time.Millisecond
	leaveTimeout = 3 * time.Second
	// slowOperationFactor scales the stall timeout for a rebalance and for the output of a batch,
	// which can take long without any fault.
	slowOperationFactor = 6
)

// session is one client's membership of the group. It fetches for the partitions that are assigned to
// it, and commits the offsets that their workers have saved. It is replaced by a new session when a
// topic is recreated or a save fails, which restarts from the committed offsets and the saved state.
type session struct {
	in      *input
	client  *kgo.Client
	started chan struct{} // closed when client is set
	cancel  context.CancelFunc
	loops   sync.WaitGroup

	commitDue, restartDue, topicIDRejected signal
	joining, committing, refreshing        *operation

	mu             sync.Mutex
	workers        map[partitionID]*partitionWorker
	topics         kadm.TopicDetails // the last metadata of each subscribed topic that has existed
	partitionCount int               // of the subscription

	// commitMu is held from choosing offsets until they are committed, so that a stale commit never
	// arrives after the partition has been reassigned.
	commitMu sync.Mutex
}

func newSession(in *input, topics kadm.TopicDetails) (*session, error) {
	stallTimeout := in.connection.stallTimeout
	s := &session{
		in: in, started: make(chan struct{}), workers: map[partitionID]*partitionWorker{}, topics: kadm.TopicDetails{},
		commitDue: newSignal(), restartDue: newSignal(), topicIDRejected: newSignal(),
		joining:    in.monitor.newOperation(fmt.Sprintf("Joining group %q", in.group), slowOperationFactor*stallTimeout),
		committing: in.monitor.newOperation("Committing offsets", stallTimeout),
		refreshing: in.monitor.newOperation("Reading metadata and end offsets", stallTimeout),
	}
	s.updateTopics(topics)
	opts := append(slices.Clone(in.consumerOpts), kgo.WithHooks(in.monitor), kgo.WithLogger(in.monitor))
	if in.group != "" {
		opts = append(opts, kgo.OnPartitionsAssigned(s.onAssigned), kgo.OnPartitionsRevoked(s.onRevoked),
			kgo.OnPartitionsLost(s.onLost), kgo.AdjustFetchOffsetsFn(s.adjustGroupOffsets))
	}
	client, err := in.connection.newClient(opts...)
	if err != nil {
		return nil, err
	}
	if in.group != "" && len(s.topics) > 0 {
		s.joining.begin()
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.client, s.cancel = client, cancel
	close(s.started)
	s.loops.Go(func() { s.runFetchLoop(ctx) })
	s.loops.Go(func() { s.runRefreshLoop(ctx) })
	s.loops.Go(func() { s.runCommitLoop(ctx) })
	return s, nil
}

func (s *session) close() {
	s.cancel()
	s.loops.Wait()
	workers := s.listWorkers()
	s.drainAndCommit(context.Background(), workers)
	if s.in.closed.Err() != nil {
		exitstatus.Fail(checkSaved(workers))
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	// An unavailable broker must not delay the stop. The group then waits for the session timeout.
	_ = s.client.LeaveGroupContext(ctx)
	s.client.Close()
	s.stopWorkers(s.listWorkers()) // assigned while leaving
	for _, o := range []*operation{s.joining, s.committing, s.refreshing} {
		o.close()
	}
}

// checkSaved returns an error if the final save of a worker failed.
func checkSaved(workers []*partitionWorker) error {
	for _, w := range workers {
		if p := w.positions(); p.saved.Offset < p.delivered.Offset && w.checkpointer.hasLearned() {
			return fmt.Errorf("the state of %s was not saved; the next start reads it again from offset %d", w.id, p.saved.Offset)
		}
	}
	return nil
}

func (s *session) listWorkers() []*partitionWorker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.workers))
}

func (s *session) findWorker(id partitionID) *partitionWorker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.workers[id]
}

// ensureWorker returns the partition's worker, which it starts if there is none.
func (s *session) ensureWorker(id partitionID) *partitionWorker {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.workers[id] == nil {
		s.workers[id] = startPartitionWorker(s, id)
	}
	return s.workers[id]
}

func (s *session) filterWorkers(topics map[string][]int32) []*partitionWorker {
	return slices.DeleteFunc(s.listWorkers(), func(w *partitionWorker) bool {
		return !slices.Contains(topics[w.id.topic], w.id.number)
	})
}

func (s *session) onAssigned(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	<-s.started
	s.joining.report(nil)
	for topic, numbers := range topics {
		s.in.log.Infof("Assigned partitions %v of %s", numbers, topic)
		for _, number := range numbers {
			s.ensureWorker(partitionID{topic, number})
		}
	}
}

func (s *session) onRevoked(ctx context.Context, _ *kgo.Client, topics map[string][]int32) {
	<-s.started
	s.drainAndCommit(ctx, s.filterWorkers(topics))
}

// onLost neither waits nor commits: the partitions may already have another owner.
func (s *session) onLost(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	lost := s.filterWorkers(topics)
	s.stopWorkers(lost)
	for _, w := range lost {
		w.endAssignment()
		w.disableCommits()
	}
}

func (s *session) stopWorkers(workers []*partitionWorker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range workers {
		w.stop()
		delete(s.workers, w.id)
		s.in.lagGauge.Set(0, w.id.metricLabels()...) // keeps the sum over instances correct
	}
}

// drainAndCommit waits for the batches in flight to be acknowledged and saved, and commits them, so
// that the next owner repeats nothing. That owner reads again a batch that exceeds drainTimeout.
func (s *session) drainAndCommit(ctx context.Context, workers []*partitionWorker) {
	s.stopWorkers(workers)
	timeoutCtx, cancel := context.WithTimeout(ctx, s.in.drainTimeout)
	defer cancel()
	for _, w := range workers {
		select {
		case <-w.finished:
		case <-timeoutCtx.Done():
		}
		w.endAssignment()
	}
	s.commit(ctx, workers)
	for _, w := range workers {
		w.disableCommits()
	}
}

func (s *session) runFetchLoop(ctx context.Context) {
	for ctx.Err() == nil {
		fetches := s.client.PollFetches(ctx)
		var receivers []*partitionWorker
		fetches.EachError(s.handleFetchError)
		fetches.EachTopic(func(topic kgo.FetchTopic) {
			for _, fetched := range topic.Partitions {
				if len(fetched.Records) > 0 {
					w := s.ensureWorker(partitionID{topic.Topic, fetched.Partition})
					w.enqueue(topic.TopicID, fetched)
					receivers = append(receivers, w)
				}
			}
		})
		s.client.AllowRebalance()
		s.waitForCapacity(ctx, receivers)
	}
}

// waitForCapacity blocks fetching while a queue is over its limit. If that starves another partition,
// it pauses the full ones instead.
func (s *session) waitForCapacity(ctx context.Context, workers []*partitionWorker) {
	for ctx.Err() == nil {
		timeoutCtx, cancel := context.WithTimeout(ctx, pauseDelay)
		workers = slices.DeleteFunc(workers, func(w *partitionWorker) bool { return w.queue.waitForCapacity(timeoutCtx) })
		cancel()
		if len(workers) == 0 {
			return
		}
		if slices.ContainsFunc(s.listWorkers(), func(w *partitionWorker) bool { return w.queue.size() == 0 }) {
			for _, w := range workers {
				w.queue.pauseWhileFull()
			}
			return
		}
	}
}

func (s *session) handleFetchError(topic string, number int32, err error) {
	id := partitionID{topic, number}
	switch w := s.findWorker(id); {
	case isCancelled(err):
	case errors.As(err, new(*kgo.ErrGroupSession)):
		s.joining.report(err)
	case errors.Is(err, kerr.UnknownTopicID):
		s.topicIDRejected.notify()
	case errors.As(err, new(*kgo.ErrDataLoss)):
		s.in.log.Warnf("The log of %s was truncated: %v", id, err)
	case w != nil:
		w.fetching.report(err)
	default:
		s.in.monitor.logResult("Fetching "+id.String(), err)
	}
}

func (s *session) runCommitLoop(ctx context.Context) {
	for {
		select {
		case <-time.After(s.in.commitPeriod):
		case <-s.commitDue:
		case <-ctx.Done():
			return
		}
		s.commit(ctx, s.listWorkers())
	}
}

func (s *session) commit(ctx context.Context, workers []*partitionWorker) {
	if s.in.group == "" {
		return
	}
	s.commitMu.Lock()
	defer s.commitMu.Unlock()
	offsets := map[string]map[int32]kgo.EpochOffset{}
	onSuccess := map[partitionID]func(){}
	for _, w := range workers {
		if position, ok := w.uncommittedPosition(); ok {
			setPartition(offsets, w.id, kgo.EpochOffset{Epoch: position.LeaderEpoch, Offset: position.Offset})
			onSuccess[w.id] = func() { w.markCommitted(position) }
		}
	}
	if len(offsets) == 0 {
		s.committing.report(nil)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s.client.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if err == nil {
			for _, topic := range response.Topics {
				for _, result := range topic.Partitions {
					if result.ErrorCode != 0 {
						err = kerr.ErrorForCode(result.ErrorCode)
					} else if markCommitted := onSuccess[partitionID{topic.Topic, result.Partition}]; markCommitted != nil {
						markCommitted()
					}
				}
			}
		}
		if !isCancelled(err) && !errors.Is(err, kerr.RebalanceInProgress) {
			s.committing.report(err)
		}
	})
}
