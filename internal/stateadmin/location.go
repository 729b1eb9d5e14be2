// Package stateadmin works on a state store from outside a pipeline: the `state` command, and the
// warm start of `score`.
package stateadmin

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

// location is a file or a topic.
type location struct {
	path, topic string
	input       any // the config of a redpanda input; nil for a file without one
}

type accessMode uint8

const (
	readOnly accessMode = iota
	readWrite
	createIfMissing
)

func (l location) String() string {
	if l.topic != "" {
		return fmt.Sprintf("topic %q", l.topic)
	}
	return l.path
}

// consumerGroup returns the group of the input, or "".
func (l location) consumerGroup() string {
	if group := pipelineconfig.Lookup(l.input, "consumer_group"); group != nil {
		return fmt.Sprint(group)
	}
	return ""
}

// open fails for a file that a pipeline is using. A topic is created only by prepareTopic.
func (l location) open(ctx context.Context, mode accessMode) (state.Store, error) {
	if l.topic != "" {
		if l.input == nil {
			return nil, errors.New("the config has no redpanda input, whose connection state.topic uses")
		}
		return kafka.OpenStateStore(ctx, l.input, l.topic)
	}
	if _, err := os.Stat(l.path); err != nil && mode != createIfMissing {
		return nil, err
	}
	return state.OpenFileStore(l.path, mode != readOnly)
}

// findKafkaInput returns the config of a pipeline's first redpanda input, or nil.
func findKafkaInput(root map[string]any) any {
	inputs := pipelineconfig.Find([]any{root["input"], root["input_resources"]}, "redpanda")
	if len(inputs) == 0 {
		return nil
	}
	return inputs[0]
}

// checkNoOwner returns an error if store is a topic and one of the groups has members. A file's lock
// does the same.
func checkNoOwner(ctx context.Context, store state.Store, groups ...string) error {
	topic, isTopic := store.(*statestore.Store)
	for _, group := range groups {
		if !isTopic || group == "" {
			continue
		}
		if err := topic.CheckNoOwner(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

// prepareTopic creates, grows and validates store if it is a topic.
func prepareTopic(ctx context.Context, store state.Store, partitionCount, maxRecordBytes int) error {
	if topic, isTopic := store.(*statestore.Store); isTopic {
		return topic.Prepare(ctx, partitionCount, maxRecordBytes)
	}
	return nil
}
