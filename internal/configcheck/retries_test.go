package configcheck

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

func TestMergingAfterAnInputBatcherNeedsARetryingOutput(t *testing.T) {
	const (
		batched = "batched: {child: {stdin: {}}, policy: {count: 40}}"
		merge   = "{split: {size: 10}}, {archive: {format: lines}}"
	)
	for _, c := range []struct {
		input, processors, output string
		expected                  error
	}{
		{batched, merge, "stdout: {}", errMergedMessages},
		{"broker: {inputs: [], batching: {count: 0, period: 1s}}", merge, "stdout: {}", errMergedMessages},
		{"broker: {inputs: [], batching: {count: 0, period: ''}}", merge, "stdout: {}", nil},
		{batched, merge, "retry: {output: {stdout: {}}}", nil},
		{batched, "{archive: {format: lines}}", "stdout: {}", nil},
		{"stdin: {}", merge, "stdout: {}", nil},
	} {
		var root object
		config := fmt.Sprintf("{input: {%s}, pipeline: {processors: [%s]}, output: {%s}}", c.input, c.processors, c.output)
		require.NoError(t, yaml.Unmarshal([]byte(config), &root))
		assert.ErrorIs(t, newStream(root, nil).validate(), c.expected, config)
	}
}
