package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
)

// AttachState implements checkpoint.Input. An unreachable cluster is not an error: each restore
// validates the state topic again.
func (in *input) AttachState(s *checkpoint.PartitionedState) error {
	if s.Topic != "" {
		ctx, cancel := context.WithTimeout(in.closed, requestTimeout)
		defer cancel()
		err := in.validateStoreConfig(s)
		if err == nil {
			err = in.connection.withClient(ctx, func(ctx context.Context, client *kgo.Client) error { return in.prepareStateTopic(ctx, client, s) })
		}
		if statestore.IsConfigError(err) {
			return fmt.Errorf("state.topic %q: %w", s.Topic, err)
		}
	}
	return in.registerState(s)
}

// registerState has every assigned partition restore s now, and every later one at its assignment.
func (in *input) registerState(s *checkpoint.PartitionedState) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if err := s.AddInput(in); err != nil {
		return err
	}
	if !slices.Contains(in.states, s) {
		in.states = append(in.states, s)
		for _, w := range in.workers {
			w.checkpointer.startRestore(s)
		}
	}
	return nil
}

// DetachState implements checkpoint.Input.
func (in *input) DetachState(ctx context.Context, s *checkpoint.PartitionedState) {
	in.mu.Lock()
	in.states = slices.DeleteFunc(in.states, func(other *checkpoint.PartitionedState) bool { return other == s })
	workers := slices.Collect(maps.Values(in.workers))
	in.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, in.drainTimeout)
	defer cancel()
	var group sync.WaitGroup
	for _, w := range workers {
		group.Go(func() { w.checkpointer.detach(ctx, s) })
	}
	group.Wait()
}

func (in *input) attachedStates() []*checkpoint.PartitionedState {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.states)
}

// validateStoreConfig makes the checks of a state topic that need no connection.
func (in *input) validateStoreConfig(s *checkpoint.PartitionedState) error {
	states := in.attachedStates()
	first := slices.IndexFunc(states, func(other *checkpoint.PartitionedState) bool {
		return other.Topic == s.Topic && other.Identity() == s.Identity()
	})
	switch {
	case first >= 0 && states[first] != s:
		return statestore.ConfigError("two evidence processors with the same inputs keep their state in it; give each its own state.name")
	case in.group == "":
		return statestore.ConfigError("the redpanda input needs a consumer_group")
	case in.subscription.includesTopic(s.Topic):
		return statestore.ConfigError("the redpanda input would read it as messages")
	}
	return nil
}

// prepareStateTopic gives s's topic as many partitions as the largest input topic has.
func (in *input) prepareStateTopic(ctx context.Context, client *kgo.Client, s *checkpoint.PartitionedState) error {
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	topics, err := kadm.NewClient(client).ListTopics(ctx, in.subscription.topicNames()...)
	if err != nil {
		return err
	}
	partitionCount := 1
	for _, id := range in.subscription.selectPartitions(topics) {
		partitionCount = max(partitionCount, int(id.number)+1)
	}
	return in.stateCluster.NewStore(client, s.Topic).Prepare(ctx, partitionCount, s.MaxRecordBytes)
}
