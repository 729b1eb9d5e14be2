package pipelineconfig

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestFindDecodesNestedComponentsInOrder(t *testing.T) {
	var component yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte("branch: {processors: [{evidence: {t: first}}, {evidence: {}}]}"), &component))
	tree := map[string]any{"b": map[string]any{"evidence": map[string]any{"t": "second"}}, "a": []any{&component}}
	assert.Equal(t, []any{"first", "second"}, Find(tree, "evidence", "t"))

	var ancestors []string
	for node := range Walk(tree) {
		if node.Value == "first" {
			for ; node != nil; node = node.Parent {
				ancestors = append(ancestors, node.Name)
			}
			break
		}
	}
	assert.Equal(t, []string{"t", "evidence", "", "processors", "branch", "", "a", ""}, ancestors)
}
