package configcheck

import (
	"errors"
	"fmt"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

var errMergedMessages = errors.New("after the batched input or broker.batching, a batch that is divided and then merged by `archive` loses messages when the output rejects it; " +
	"put the output inside `retry`, or batch in the output")

// validateRetries rejects a loss that no input can prevent. Benthos marks only the first of the messages
// that archive merged as failed, and its input batchers acknowledge the others to their sources.
func (s *stream) validateRetries() error {
	processing := []any{s.root["input"], s.root["pipeline"]}
	divides := slices.ContainsFunc([]string{"split", "group_by", "group_by_value"}, func(name string) bool { return s.hasComponent(processing, name) })
	if divides && s.hasComponent(processing, "archive") && s.batchesInput() && !s.hasComponent(s.root["output"], "retry") {
		return errMergedMessages
	}
	return nil
}

func (s *stream) batchesInput() bool {
	for node := range s.walk(s.root["input"]) {
		if node.Name == "batched" && isBatchPolicySet(pipelineconfig.Lookup(node.Value, "policy")) ||
			node.Name == "broker" && isBatchPolicySet(pipelineconfig.Lookup(node.Value, "batching")) {
			return true
		}
	}
	return false
}

func isBatchPolicySet(policy any) bool {
	return slices.ContainsFunc([]string{"count", "byte_size", "period", "check"}, func(field string) bool {
		value := pipelineconfig.Lookup(policy, field)
		return value != nil && value != "" && fmt.Sprint(value) != "0"
	})
}
