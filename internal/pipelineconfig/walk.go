// Package pipelineconfig reads the fields of a component and walks whole configs, in which
// components nest to any depth.
package pipelineconfig

import (
	"iter"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"
)

// Node is one value in a config.
type Node struct {
	Name   string // the key in the parent object; empty for the root and for list items
	Value  any    // a map[string]any, a []any or a scalar
	Parent *Node  // nil for the root
}

// Walk yields every node of a decoded config, parents first and object members in key order.
// It decodes the YAML nodes that Benthos leaves in place of components.
func Walk(tree any) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { walk(&Node{Value: tree}, yield) }
}

func walk(node *Node, yield func(*Node) bool) bool {
	node.Value = decodeNode(node.Value)
	if !yield(node) {
		return false
	}
	switch value := node.Value.(type) {
	case []any:
		for _, item := range value {
			if !walk(&Node{Value: item, Parent: node}, yield) {
				return false
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !walk(&Node{Name: name, Value: value[name], Parent: node}, yield) {
				return false
			}
		}
	}
	return true
}

// Decode returns a copy of a parsed config in which YAML nodes are replaced by plain values.
func Decode(tree any) any {
	switch value := decodeNode(tree).(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = Decode(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			members[name] = Decode(member)
		}
		return members
	default:
		return value
	}
}

func decodeNode(value any) (decoded any) {
	node, ok := value.(*yaml.Node)
	if !ok {
		return value
	}
	_ = node.Decode(&decoded) // Benthos reports a component that does not decode
	return decoded
}

// Lookup returns the value at a path of object keys, or nil.
func Lookup(tree any, path ...string) any {
	tree = decodeNode(tree)
	for _, name := range path {
		object, _ := tree.(map[string]any)
		tree = decodeNode(object[name])
	}
	return tree
}

// Find returns every non-null value whose path ends with the given keys.
func Find(tree any, path ...string) (values []any) {
	for node := range Walk(tree) {
		if value := Lookup(node.Value, path...); value != nil {
			values = append(values, value)
		}
	}
	return values
}
