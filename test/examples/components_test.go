package examples

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func TestLintRejectsInvalidConnectorConfigs(t *testing.T) {
	t.Parallel()
	config := writeTempFile(t, "invalid.yaml", `
input: {mqtt: {urls: ["tcp://127.0.0.1"], topics: [a]}}
pipeline:
  processors:
    - schema_registry_decode: {url: "http://127.0.0.1", cache_duration: soon}
    - schema_registry_encode: {url: "localhost:8081", subject: s}
metrics: {prometheus: {summary_quantiles_objectives: [{quantile: 99}]}}`)
	output, err := newBinaryCommand(t, "lint", config).CombinedOutput()
	assert.Error(t, err)
	for _, expected := range []string{"has no port", "cache_duration: must be", "url: must be", "quantile 99"} {
		assert.Contains(t, string(output), expected)
	}
}

func TestComponentsPageMatchesTheBinary(t *testing.T) {
	t.Parallel()
	page := readFile(t, filepath.Join(repository, "docs", "components.md"))
	listing := gjson.Parse(runCommand(t, newBinaryCommand(t, "list", "--format", "json"), ""))
	for _, kind := range []string{"Inputs", "Scanners", "Processors", "Outputs", "Buffers", "Caches", "Rate limits", "Metrics", "Tracers"} {
		row := regexp.MustCompile(`(?m)^\| ` + kind + ` \| (.*) \|$`).FindStringSubmatch(page)
		require.NotNil(t, row, kind)
		assert.ElementsMatch(t,
			listing.Get(strings.ToLower(strings.ReplaceAll(kind, " ", "-"))).Value(),
			strings.Fields(strings.ReplaceAll(row[1], "`", "")), kind)
	}
}
