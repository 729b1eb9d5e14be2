package schemaregistry

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"pgregory.net/rapid"
)

const (
	decimalType   = `{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}`
	timestampType = `{"type":"long","logicalType":"timestamp-millis"}`
)

func wrapInRecord(fieldType string) string {
	return `{"type":"record","name":"R","fields":[{"name":"v","type":` + fieldType + `}]}`
}

// The payloads are written out from the Avro specification's binary encoding.
func TestAvroValuesInBothDirections(t *testing.T) {
	for _, c := range []struct{ fieldType, payload, tagged, raw, logical string }{
		{`["null","double"]`, "\x02\x00\x00\x00\x00\x00\x00\xf8\x3f", `{"double":1.5}`, `1.5`, `1.5`},
		{`["null","double"]`, "\x00", `null`, `null`, `null`},
		{`["null","double"]`, "\x02\x00\x00\x00\x00\x00\x00\xf0\x7f", `{"double":"Infinity"}`, `"Infinity"`, `"Infinity"`},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf0\xff", `"-Infinity"`, `"-Infinity"`, `"-Infinity"`},
		{`"float"`, "\xcd\xcc\xcc\x3d", `0.1`, `0.1`, `0.1`},
		{`"long"`, "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", `9223372036854775807`, `9223372036854775807`, `9223372036854775807`},
		{`"bytes"`, "\x02\xff", `"\u00ff"`, `"\u00ff"`, `"/w=="`},
		{`["null",{"type":"array","items":"int"}]`, "\x02\x00", `{"array":[]}`, `[]`, `[]`},
		{`["null",` + timestampType + `]`, "\x02\xd2\x0f", `{"long":1001}`, `1001`, `"1970-01-01T00:00:01.001Z"`},
		{`{"type":"int","logicalType":"date"}`, "\x02", `1`, `1`, `"1970-01-02T00:00:00Z"`},
		{`{"type":"int","logicalType":"time-millis"}`, "\xd0\x0f", `1000`, `1000`, `"1970-01-01T00:00:01Z"`},
		{decimalType, "\x04\x01\x4d", `"\u0001M"`, `"\u0001M"`, `3.33`},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, "0123456789abcdef", `"0123456789abcdef"`, `"0123456789abcdef"`, `"30313233-3435-3637-3839-616263646566"`},
		{`["null","R"]`, "\x02\x00", `{"R":{"v":null}}`, `{"v":null}`, `{"v":null}`},
	} {
		t.Run(c.fieldType, func(t *testing.T) {
			registry := startRegistry(t)
			record := addHeader(registerSchema(t, registry, "s", sr.TypeAvro, wrapInRecord(c.fieldType)), c.payload)
			encoder := buildEncoder(t, registry.URL(), "subject: s")
			for fields, expected := range map[string]string{
				"":                         c.tagged,
				"avro: {raw_unions: true}": c.raw,
				"avro_raw_json: true":      c.raw,
				"avro: {raw_unions: true, preserve_logical_types: true}": c.logical,
			} {
				batch := processBatch(t, buildDecoder(t, registry.URL(), fields), newBatch(record))
				require.NoError(t, batch[0].GetError(), fields)
				assert.Equal(t, `{"v":`+expected+`}`, readBody(batch[0].Copy()), fields)
				encoded := processBatch(t, encoder, batch)[0]
				assert.NoError(t, encoded.GetError(), fields)
				assert.Equal(t, record, readBody(encoded), fields)
			}
		})
	}
}

func TestAvroReferences(t *testing.T) {
	registry := startRegistry(t)
	unit := sr.SchemaReference{Name: "plant.Unit", Subject: "unit", Version: 1}
	registerSchema(t, registry, "unit", sr.TypeAvro, `{"type":"enum","name":"Unit","namespace":"plant","symbols":["W","KW"]}`)
	registerSchema(t, registry, "sensor", sr.TypeAvro, `{"type":"record","name":"plant.Sensor","fields":[{"name":"unit","type":"Unit"}]}`, unit)
	id := registerSchema(t, registry, "s", sr.TypeAvro,
		`{"type":"record","name":"R","fields":[{"name":"sensor","type":"plant.Sensor"},{"name":"unit","type":["string","plant.Unit"]}]}`,
		sr.SchemaReference{Name: "plant.Sensor", Subject: "sensor", Version: 1}, unit)
	record, text := addHeader(id, "\x02\x02\x00"), `{"sensor":{"unit":"KW"},"unit":{"plant.Unit":"W"}}`
	assert.Equal(t, text, convertBody(t, buildDecoder(t, registry.URL(), ""), record))
	assert.Equal(t, record, convertBody(t, buildEncoder(t, registry.URL(), "subject: s"), text))
}

func TestAvroEncodeFillsDefaultsAndOmitsUnknownFields(t *testing.T) {
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeAvro,
		`{"type":"record","name":"R","fields":[{"name":"a","type":"int"},{"name":"b","type":["null","int"],"default":null},{"name":"c","type":"int","default":3}]}`)
	for _, encoding := range []string{"avro_json", "native"} {
		encoder := buildEncoder(t, registry.URL(), "subject: s, avro: {input_encoding: "+encoding+"}")
		assert.Equal(t, addHeader(id, "\x02\x02\x04\x08"), convertBody(t, encoder, `{"a":1,"b":2,"c":4}`))
		assert.Equal(t, addHeader(id, "\x02\x00\x06"), convertBody(t, encoder, `{"other":[1],"a":1}`))
		requireRejected(t, encoder, `{"b":2}`, "missing")
		requireRejected(t, encoder, `{"a":1.5}`, "schema ID")
		requireRejected(t, encoder, `{"a":3000000000}`, "schema ID")
	}
}

func TestAvroInputEncodingOfStructuredMessages(t *testing.T) {
	for _, c := range []struct {
		fieldType, encoding string
		value               any
		payload, err        string
	}{
		{`"bytes"`, "auto", "a", "\x02a", ""},
		{`"bytes"`, "auto", "ÿ", "", "ambiguous"},
		{`["null","bytes"]`, "auto", "ÿ", "", "ambiguous"},
		{`"bytes"`, "avro_json", "ÿ", "\x02\xff", ""},
		{`"bytes"`, "avro_json", []byte("a"), "", "byte array"},
		{`"bytes"`, "native", "ÿ", "\x04\xc3\xbf", ""},
		{`["null","bytes","string"]`, "auto", "ÿ", "\x04\x04\xc3\xbf", ""},
		{decimalType, "auto", "12", "", "ambiguous"},
		{decimalType, "auto", 0.5, "\x02\x32", ""},
		{decimalType, "native", "0.5", "\x02\x32", ""},
		{timestampType, "auto", "1970-01-01T00:00:00.001Z", "\x02", ""},
		{`["null","double","string"]`, "auto", "NaN", "\x04\x06NaN", ""},
	} {
		registry := startRegistry(t)
		id := registerSchema(t, registry, "s", sr.TypeAvro, wrapInRecord(c.fieldType))
		msg := service.NewMessage(nil)
		msg.SetStructured(map[string]any{"v": c.value})
		msg = processBatch(t, buildEncoder(t, registry.URL(), "subject: s, avro: {input_encoding: "+c.encoding+"}"), service.MessageBatch{msg})[0]
		if c.err != "" {
			assert.ErrorContains(t, msg.GetError(), c.err, c)
		} else if assert.NoError(t, msg.GetError(), c) {
			assert.Equal(t, addHeader(id, c.payload), readBody(msg), c)
		}
	}
}

func TestAvroRejectsOversizedCountsAndNesting(t *testing.T) {
	registry := startRegistry(t)
	decoder := buildDecoder(t, registry.URL(), "")
	const hugeCount = "\xfe\xff\xff\xff\xff\x0f"
	for i, c := range [][2]string{
		{`{"type":"array","items":"null"}`, hugeCount + "\x00"},
		{`{"type":"array","items":"double"}`, hugeCount + "\x00"},
		{`"string"`, hugeCount},
		{`["null","R"]`, strings.Repeat("\x02", maxNestingDepth) + "\x00"},
	} {
		id := registerSchema(t, registry, fmt.Sprint(i), sr.TypeAvro, wrapInRecord(c[0]))
		requireRejected(t, decoder, addHeader(id, c[1]), "schema ID")
	}
}

// avroGenerator draws a schema together with a generator of its values, with tagged unions.
type avroGenerator struct{ nameCount int }

func (g *avroGenerator) drawType(t *rapid.T, depth int, allowUnion bool) (schema, name string, values *rapid.Generator[any]) {
	g.nameCount++
	name = fmt.Sprintf("T%d", g.nameCount)
	kinds := []string{"boolean", "long", "double", "string", "bytes", "enum", "timestamp"}
	if depth > 0 {
		kinds = append(kinds, "record", "record", "record", "array", "map")
	}
	if depth > 0 && allowUnion {
		kinds = append(kinds, "union", "union", "union")
	}
	switch kind := rapid.SampledFrom(kinds).Draw(t, "kind"); kind {
	case "boolean":
		return `"boolean"`, kind, rapid.Bool().AsAny()
	case "long":
		return `"long"`, kind, rapid.Int64().AsAny()
	case "timestamp":
		return timestampType, "long", rapid.Int64Range(-1<<50, 1<<50).AsAny()
	case "double":
		return `"double"`, kind, rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).AsAny()
	case "string":
		return `"string"`, kind, rapid.String().AsAny()
	case "bytes":
		return `"bytes"`, kind, rapid.SliceOf(rapid.Byte()).AsAny()
	case "enum":
		return `{"type":"enum","name":"` + name + `","symbols":["A","B"]}`, name, rapid.SampledFrom([]string{"A", "B"}).AsAny()
	case "array":
		items, _, itemValues := g.drawType(t, depth-1, true)
		return `{"type":"array","items":` + items + `}`, kind, rapid.SliceOfN(itemValues, 0, 3).AsAny()
	case "map": // at most one entry, so that the encoding is unique
		items, _, itemValues := g.drawType(t, depth-1, true)
		return `{"type":"map","values":` + items + `}`, kind, rapid.MapOfN(rapid.SampledFrom([]string{"a", "long", "map"}), itemValues, 0, 1).AsAny()
	case "union":
		branch, branchName, branchValues := g.drawType(t, depth-1, false)
		layout := rapid.SampledFrom([]string{`["null",%s]`, `[%s,"null"]`, `["null","int",%s]`}).Draw(t, "layout")
		tagged := rapid.Map(branchValues, func(value any) any { return map[string]any{branchName: value} })
		return fmt.Sprintf(layout, branch), kind, rapid.OneOf(rapid.Just[any](nil), tagged)
	}
	first, _, firstValues := g.drawType(t, depth-1, true)
	second, _, secondValues := g.drawType(t, depth-1, true)
	schema = fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}`, name, first, second)
	return schema, name, rapid.Custom(func(t *rapid.T) any {
		return map[string]any{"a": firstValues.Draw(t, "a"), "b": secondValues.Draw(t, "b")}
	})
}

// The reference is the library's conversion through `any`, which uses no derived type.
func TestDerivedTypeAgreesWithGenericConversion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _, values := new(avroGenerator).drawType(t, 4, true)
		schema := avro.MustParse(text)
		tagged, err := compileAvro(&resolvedSchema{text: text}, avroOptions{})
		require.NoError(t, err)
		raw, err := compileAvro(&resolvedSchema{text: text}, avroOptions{rawUnions: true})
		require.NoError(t, err)
		for _, value := range rapid.SliceOfN(values, 1, 4).Draw(t, "values") {
			payload, err := schema.Encode(value)
			require.NoError(t, err)
			msg := service.NewMessage(nil)
			for _, f := range []*avroFormat{raw, tagged} {
				expected, err := schema.EncodeJSON(value, f.outputOpts...)
				require.NoError(t, err)
				require.NoError(t, f.decode(msg, payload, new(outputBuffer)))
				require.Equal(t, string(expected), readBody(msg), text)
			}
			encoded, err := tagged.appendEncoded(nil, msg)
			require.NoError(t, err)
			require.Equal(t, payload, encoded, text)
		}
	})
}
