package adapter

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/configcheck"
	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

var errNoPartition = errors.New("state.topic needs messages from the redpanda input; with any other, use state.path")

// savedState is where a processor keeps its keys. The Kafka input loads and saves those of its partitions
// through partitioned, and local does so at an interval for any other input.
type savedState struct {
	partitioned *checkpoint.PartitionedState
	file        state.Store             // nil with a topic
	local       *state.FileCheckpointer // nil with a topic

	log       *service.Logger
	failures  *service.MetricCounter
	closeOnce sync.Once
}

type filePoolKey struct{}

// openStore returns nil if no state is kept. Unit tests of a config keep none, so that each case starts
// empty and the real store is not modified.
func openStore(s *settings, keys *keystore.Store, res *service.Resources) (*savedState, error) {
	if !s.state.enabled() || configcheck.IsTestCommand() {
		return nil, nil
	}
	opened := &savedState{log: res.Logger(), failures: res.Metrics().NewCounter("evidence_state_errors")}
	opened.failures.Incr(0)
	snapshotter := state.NewSnapshotter(keys, s.state.name, describeInputs(&s.mapping))
	if s.state.path != "" {
		if err := opened.openFile(&s.state, snapshotter, res); err != nil {
			return nil, err
		}
	}
	config := checkpoint.StoreConfig{
		Topic: s.state.topic, File: opened.file, Interval: s.state.interval, MaxRecordBytes: snapshotter.MaxRecordBytes(len(s.mapping.X)),
	}
	opened.partitioned = checkpoint.NewPartitionedState(snapshotter, config, opened.report, func() { opened.failures.Incr(1) })
	if err := checkpoint.RegisterState(res, opened.partitioned); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return opened, nil
}

func (s *savedState) openFile(settings *stateSettings, snapshotter *state.Snapshotter, res *service.Resources) (err error) {
	pool, _ := res.GetOrSetGeneric(filePoolKey{}, new(state.FilePool))
	s.file, err = pool.(*state.FilePool).Open(settings.path, snapshotter.Identity())
	if err != nil {
		return err
	}
	s.local = state.StartFileCheckpointer(s.file, snapshotter, settings.interval, s.report)
	if checkpoint.HasInput(res) {
		return nil
	}
	if err := s.local.Preload(context.Background()); err != nil {
		return errors.Join(err, s.local.Close(), s.file.Close())
	}
	return nil
}

func (s *savedState) report(err error) {
	if errors.As(err, new(*state.NotMigratedError)) {
		s.log.Warn(err.Error())
		return
	}
	s.failures.Incr(1)
	s.log.Error(err.Error())
}

// Close saves once more and releases the store. Later calls do nothing.
func (s *savedState) Close() (err error) {
	s.closeOnce.Do(func() {
		s.partitioned.Close(context.Background()) // first, because it saves to the file
		if s.local == nil {
			return
		}
		err = errors.Join(s.local.Close(), s.file.Close())
		if err != nil {
			s.report(err)
			exitstatus.Fail(fmt.Errorf("the final save failed: %w", err))
		}
	})
	return err
}

// admit waits for the state of each message's partition, and marks those that must not be learned.
func (s *savedState) admit(ctx context.Context, batch service.MessageBatch, results []Result) {
	var restoredOrigin delivery.Origin
	var replayEnd int64
	var restoreErr error
	activate := sync.OnceValue(func() error {
		if s.local == nil {
			return errNoPartition
		}
		return s.local.Activate(ctx)
	})
	for i, msg := range batch {
		r := &results[i]
		if !r.isUsable() {
			continue
		}
		source, deliveryCtx := originOf(msg)
		origin, isPartition := source.(checkpoint.Origin)
		if !isPartition {
			r.Err = activate()
			continue
		}
		if source != restoredOrigin {
			restoredOrigin = source
			replayEnd, restoreErr = origin.WaitForRestore(ctx, s.partitioned, deliveryCtx.Offset)
		}
		switch {
		case errors.Is(restoreErr, checkpoint.ErrRevoked):
			r.Skipped, r.revoked = true, true
		case restoreErr != nil:
			r.Err = restoreErr
		case deliveryCtx.Offset < replayEnd:
			r.Annotation = detect.Annotation{Status: detect.Replayed}
		}
	}
}
