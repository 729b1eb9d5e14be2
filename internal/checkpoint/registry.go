package checkpoint

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Input restores and saves the states that are attached to it.
type Input interface {
	// AttachState starts to restore s on every assigned partition. It returns an error if s's
	// StoreConfig cannot work with the input.
	AttachState(s *PartitionedState) error
	// DetachState saves s and drops its partitions. A partition that cannot be saved is read again
	// from its last save, so nothing is lost.
	DetachState(ctx context.Context, s *PartitionedState)
}

// registry holds a process's inputs and states, which Benthos constructs in either order. While there
// is exactly one input, each state is attached to it before any message arrives, so that an invalid
// StoreConfig fails the start and idle partitions are restored. With several inputs, a state is
// attached to each one that sends it a message.
type registry struct {
	mu     sync.Mutex
	inputs []Input
	states []*PartitionedState
}

type registryKey struct{}

func registryOf(res *service.Resources) *registry {
	shared, _ := res.GetOrSetGeneric(registryKey{}, new(registry))
	return shared.(*registry)
}

// RegisterInput adds input to the process's inputs, until unregister is called.
func RegisterInput(res *service.Resources, input Input) (unregister func(), err error) {
	r := registryOf(res)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.inputs) == 0 {
		for _, s := range r.states {
			if err := input.AttachState(s); err != nil {
				return nil, err
			}
		}
	}
	r.inputs = append(r.inputs, input)
	return func() { r.removeInput(input) }, nil
}

// RegisterState adds s to the process's states, until its Close.
func RegisterState(res *service.Resources, s *PartitionedState) error {
	r := registryOf(res)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.inputs) == 1 {
		if err := r.inputs[0].AttachState(s); err != nil {
			return err
		}
	}
	s.registry = r
	r.states = append(r.states, s)
	return nil
}

func (r *registry) removeInput(input Input) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inputs = slices.DeleteFunc(r.inputs, func(other Input) bool { return other == input })
}

func (r *registry) removeState(s *PartitionedState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states = slices.DeleteFunc(r.states, func(other *PartitionedState) bool { return other == s })
}

// InputDescription is part of the description of the input that implements Input. It distinguishes
// that input from Redpanda Connect's, which has the same name.
const InputDescription = "It restores and saves the `state` of `evidence` processors with each partition."

// ValidateInputSupport returns an error if the `redpanda` input of this build cannot keep state in a topic.
func ValidateInputSupport() error {
	view, ok := service.GlobalEnvironment().GetInputConfig("redpanda")
	if ok && strings.Contains(view.Description(), InputDescription) {
		return nil
	}
	return errors.New("state.topic needs the redpanda input of the connect-evidence binary; " +
		"the Kafka inputs of this build do not report rebalances and acknowledgements to processors, so use state.path")
}
