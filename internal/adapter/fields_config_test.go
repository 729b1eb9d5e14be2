package adapter

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFieldsSelectWhatIsWritten(t *testing.T) {
	bodies := generateSineMessages(1, 40, 1, 1)
	for _, create := range []func(testing.TB, string) *testProcessor{newStreamProcessor, newBatchProcessor} {
		annotate := func(config string) map[string]any {
			var message struct{ Evidence map[string]any }
			require.NoError(t, json.Unmarshal([]byte(create(t, config).processBodies(bodies...)[39]), &message))
			return message.Evidence
		}
		all := annotate("{}")
		for config, names := range map[string][]string{
			"fields: [prediction, gamma]": {"alert", "anomaly", "gamma", "prediction", "status"},
			"fields: []":                  {"alert", "anomaly", "status"},
		} {
			selected := annotate(config)
			assert.Equal(t, names, slices.Sorted(maps.Keys(selected)))
			assert.Subset(t, all, selected)
		}
	}
	assert.ErrorContains(t, service.NewStreamBuilder().AddProcessorYAML("evidence: {fields: [mean]}"), `fields: "mean" is not an annotation field`)
}
