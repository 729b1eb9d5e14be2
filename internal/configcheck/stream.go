// Package configcheck validates what Benthos's linter cannot: rules that span the sections of a
// config, and the types of scalar fields. The same checks apply to lint, run, streams and reloads.
package configcheck

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

type object = map[string]any

var (
	errParallel = errors.New("evidence is inside `parallel`, which would score a key's messages out of order; move it outside")
	errBuffer   = errors.New("a buffer acknowledges messages before they are learned and delivered, so `state` cannot be saved consistently with the redpanda input; remove the buffer")
	errNoKafka  = errors.New("state.topic needs messages from the redpanda input; with any other input, use state.path")
)

// stream is a decoded config and the resources that it may refer to.
type stream struct {
	root      object
	resources map[string]any // by label
}

func newStream(root object, resourceFiles []object) *stream {
	s := &stream{root: root, resources: object{}}
	for _, file := range append(slices.Clip(resourceFiles), root) {
		for _, section := range []string{"input_resources", "processor_resources", "output_resources"} {
			resources, _ := file[section].([]any)
			for _, resource := range resources {
				s.resources[fmt.Sprint(pipelineconfig.Lookup(resource, "label"))] = resource
			}
		}
	}
	return s
}

// walk yields the nodes of a tree and of the resources that it refers to, each resource once.
func (s *stream) walk(tree any) iter.Seq[*pipelineconfig.Node] {
	return func(yield func(*pipelineconfig.Node) bool) {
		isVisited := map[string]bool{}
		for queue := []any{tree}; len(queue) > 0; queue = queue[1:] {
			for node := range pipelineconfig.Walk(queue[0]) {
				if label, ok := node.Value.(string); ok && node.Name == "resource" && !isVisited[label] {
					isVisited[label] = true
					queue = append(queue, s.resources[label])
				}
				if !yield(node) {
					return
				}
			}
		}
	}
}

// hasComponent reports whether a tree has the component, with the nested field if one is given.
func (s *stream) hasComponent(tree any, name string, field ...string) bool {
	for node := range s.walk(tree) {
		_, isText := node.Value.(string) // a header or a metadata field of that name
		if node.Name == name && !isText && (len(field) == 0 || pipelineconfig.Lookup(node.Value, field...) != nil) {
			return true
		}
	}
	return false
}

func (s *stream) hasUnknownResource(tree any) bool {
	for node := range s.walk(tree) {
		if label, ok := node.Value.(string); ok && node.Name == "resource" && s.resources[label] == nil {
			return true
		}
	}
	return false
}

func (s *stream) sections() []any {
	return []any{s.root["input"], s.root["pipeline"], s.root["output"]}
}

func (s *stream) hasBuffer() bool {
	buffer, _ := s.root["buffer"].(object)
	_, isNone := buffer["none"]
	return len(buffer) > 0 && !isNone && buffer["type"] != "none"
}

func (s *stream) validate() error {
	return errors.Join(s.validateOrdering(), s.validateState(), s.validateRetries())
}

func (s *stream) validateOrdering() error {
	for node := range s.walk(s.sections()) {
		if node.Name == "parallel" && pipelineconfig.Lookup(node.Value, "cap") != 1 && s.hasComponent(node.Value, "evidence") {
			return errParallel
		}
	}
	// The redpanda input has one batch in flight for each partition, which keeps order by itself.
	isOrdered := pipelineconfig.Lookup(s.root, "input", "redpanda") != nil && !s.hasBuffer()
	threads := pipelineconfig.Lookup(s.root, "pipeline", "threads")
	if threads != nil && fmt.Sprint(threads) != "1" && !isOrdered && s.hasComponent(s.root["pipeline"], "evidence") {
		return fmt.Errorf("pipeline.threads is %v, which would make evidence score a key's messages out of order; set it to 1, or move evidence to input.processors", threads)
	}
	return nil
}

func (s *stream) validateState() error {
	input := s.root["input"]
	readsKafka := s.hasComponent(input, "redpanda")
	switch {
	case readsKafka && s.hasBuffer() && s.hasComponent(s.sections(), "evidence", "state"):
		return errBuffer
	case !readsKafka && !s.hasUnknownResource(input) && s.hasComponent(s.sections(), "evidence", "state", "topic"):
		return errNoKafka
	}
	return nil
}
