package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

var updateReference = flag.Bool("update-reference", false, "rewrite docs/reference.md from the config specs")

const referenceCommand = "go test ./cmd/connect-evidence -run Reference -update-reference"

func TestReferenceMatchesTheSpecs(t *testing.T) {
	env := service.GlobalEnvironment()
	var page strings.Builder
	fmt.Fprintf(&page, "# Field reference\n\n`%s` writes this page from the config specs.\n", referenceCommand)
	page.WriteString("`connect-evidence list` names the standard components, which Redpanda Connect's documentation covers.\n")
	for _, component := range []struct {
		name string
		get  func(string) (*service.ConfigView, bool)
	}{
		{"evidence", env.GetProcessorConfig}, {"evidence_batch", env.GetProcessorConfig}, {"evidence_events", env.GetInputConfig},
		{"line_batches", env.GetScannerConfig}, {"redpanda", env.GetInputConfig}, {"redpanda", env.GetOutputConfig}, {"mqtt", env.GetInputConfig},
		{"schema_registry_decode", env.GetProcessorConfig}, {"schema_registry_encode", env.GetProcessorConfig}, {"prometheus", env.GetMetricsConfig},
	} {
		view, ok := component.get(component.name)
		require.True(t, ok, component.name)
		data, err := view.TemplateData()
		require.NoError(t, err)
		describeComponent(&page, &data)
	}
	path := filepath.Join(repository, "docs", "reference.md")
	if *updateReference {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o600))
	}
	require.True(t, page.String() == readFile(t, path), "docs/reference.md is out of date; run: %s", referenceCommand)
}

func describeComponent(page *strings.Builder, data *service.TemplateDataPlugin) {
	fmt.Fprintf(page, "\n## `%s` %s\n\n%s\n\n", data.Name, data.Type, strings.TrimSpace(data.Summary+"\n\n"+strings.TrimSpace(data.Description)))
	page.WriteString("| Field | Type | Default | Meaning |\n|---|---|---|---|\n")
	for _, field := range data.Fields {
		meaning := field.Description
		for _, option := range field.AnnotatedOptions {
			meaning += fmt.Sprintf("<br>`%s`: %s", option[0], option[1])
		}
		if len(field.Options) > 0 {
			meaning += "<br>One of `" + strings.Join(field.Options, "`, `") + "`."
		}
		if field.IsInterpolated {
			meaning += " It may be interpolated."
		}
		unset := ""
		if field.DefaultMarshalled != "" {
			unset = "`" + field.DefaultMarshalled + "`"
		}
		kind := cmp.Or(strings.ReplaceAll(field.Type, "unknown", "any"), "any")
		meaning = strings.ReplaceAll(strings.Join(strings.Fields(meaning), " "), "|", `\|`)
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", field.FullName, kind, unset, meaning)
	}
}
