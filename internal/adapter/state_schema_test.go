package adapter

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

var updateSchema = flag.Bool("update-schema", false, "rewrite the list of stored fields")

// listStoredFields adds a line to fields for each value below path: its CBOR keys, Go name and type.
func listStoredFields(fields map[string]bool, path, name string, valueType reflect.Type) {
	switch valueType.Kind() {
	case reflect.Pointer:
		listStoredFields(fields, path, name, valueType.Elem())
	case reflect.Slice, reflect.Array:
		suffix := "[]"
		if strings.HasSuffix(valueType.PkgPath(), "/packed") {
			suffix = "[packed]"
		}
		listStoredFields(fields, path+suffix, name, valueType.Elem())
	case reflect.Struct:
		for field := range valueType.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
			switch {
			case field.Anonymous && key == "":
				listStoredFields(fields, path, name, field.Type)
			case key == "" && field.IsExported(): // in an array
				listStoredFields(fields, fmt.Sprintf("%s.#%d", path, field.Index[0]), field.Name, field.Type)
			case key != "-" && field.IsExported():
				listStoredFields(fields, path+"."+key, field.Name, field.Type)
			}
		}
	default:
		fields[fmt.Sprintf("%s %s %s", path, name, valueType.Kind())] = true
	}
}

// A round trip cannot detect that two fields have swapped their keys, so the keys are pinned.
func TestStoredFieldsKeepTheirKeys(t *testing.T) {
	fields := map[string]bool{}
	listStoredFields(fields, "key", "", reflect.TypeFor[state.KeyRecord]())
	listStoredFields(fields, "settings", "", reflect.TypeFor[detect.StepSettings]())
	for model, settings := range map[string]string{
		"regression":  "key: this.k, x: this.x, timestamp: this.time, t: this.time + this.t, counter: true, alerts: {missing_after: auto}",
		"time_series": "key: this.k, timestamp: this.time",
	} {
		p := newStreamProcessor(t, "{"+settings+"}")
		p.processBodies(generateSineMessages(1, 100, 1, 1)...)
		shard := p.BatchProcessor.(*Evidence).keys.Shard(state.Unpartitioned)
		for section, snapshot := range shard.Detector().Snapshot(shard.State("key0")) {
			path := fmt.Sprintf("section%d", section)
			if section == detect.ModelSection {
				path += ":" + model
			}
			listStoredFields(fields, path, "-", reflect.TypeOf(snapshot))
		}
		p.close()
	}
	actual := strings.Join(slices.Sorted(maps.Keys(fields)), "\n") + "\n"
	path := formatFrozenPath(state.Version, "schema.txt")
	if *updateSchema {
		require.NoError(t, os.WriteFile(path, []byte(actual), 0o644))
	}
	expected, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(expected), actual, "see docs/state-format.md before running with -update-schema")
}
