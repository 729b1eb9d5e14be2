package schemaregistry

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

const readingProto = `syntax = "proto3";
message Heartbeat { int32 uptime = 1; }
message Reading {
  enum Unit { W = 0; KW = 1; }
  message Site { string name = 1; }
  double active_power = 1;
  Unit unit = 2;
  Site site = 3;
}`

func TestProtobufMessageIndexes(t *testing.T) {
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeProtobuf, readingProto)
	decoder, encoder := buildDecoder(t, registry.URL(), ""), buildEncoder(t, registry.URL(), "subject: s")
	for payload, text := range map[string]string{
		"\x00\x08\x07":     `{"uptime":7}`,
		"\x02\x02\x10\x01": `{"activePower":0,"unit":"KW"}`,
	} {
		assert.JSONEq(t, text, convertBody(t, decoder, addHeader(id, payload)))
		assert.Equal(t, addHeader(id, payload), convertBody(t, encoder, text))
	}
	assert.JSONEq(t, `{"name":"a"}`, convertBody(t, decoder, addHeader(id, "\x04\x02\x00\x0a\x01a")))
	requireRejected(t, decoder, addHeader(id, "\x02\x04"), "no message at indexes [2]")
	requireRejected(t, decoder, addHeader(id, "\x02\x01"), "no message at indexes [-1]")
	requireRejected(t, decoder, addHeader(id, ""), "message indexes")
	requireRejected(t, decoder, addHeader(id, "\x00\x08"), "invalid wire-format")
	requireRejected(t, encoder, `{"voltage":1}`, `unknown field "voltage"`)
}

func TestProtobufRequiredFields(t *testing.T) {
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeProtobuf, `syntax = "proto2"; message R { message S { required int32 n = 1; } optional S s = 1; }`)
	requireRejected(t, buildDecoder(t, registry.URL(), ""), addHeader(id, "\x00\x0a\x00"), "required field")
	requireRejected(t, buildEncoder(t, registry.URL(), "subject: s"), `{"s":{}}`, "required field")
}

func TestProtobufOutputOptions(t *testing.T) {
	registry := startRegistry(t)
	record := addHeader(registerSchema(t, registry, "s", sr.TypeProtobuf, readingProto), "\x02\x02\x10\x01")
	for option, expected := range map[string]string{
		"use_proto_names: true":      `{"active_power":0,"unit":"KW"}`,
		"use_enum_numbers: true":     `{"activePower":0,"unit":1}`,
		"emit_unpopulated: true":     `{"activePower":0,"unit":"KW","site":null}`,
		"emit_default_values: false": `{"unit":"KW"}`,
	} {
		assert.JSONEq(t, expected, convertBody(t, buildDecoder(t, registry.URL(), "protobuf: {"+option+"}"), record), option)
	}
}

func TestProtobufReferencesAndBuiltinImports(t *testing.T) {
	registry := startRegistry(t)
	registerSchema(t, registry, "site", sr.TypeProtobuf, `syntax = "proto3"; package plant; message Site { string name = 1; }`)
	registerSchema(t, registry, "s", sr.TypeProtobuf, `syntax = "proto3";
		import "plant/site.proto";
		import "google/protobuf/any.proto";
		import "google/protobuf/timestamp.proto";
		import "google/type/date.proto";
		import "confluent/meta.proto";
		import "confluent/type/decimal.proto";
		message Reading {
		  plant.Site site = 1;
		  google.protobuf.Timestamp time = 2;
		  google.type.Date day = 3;
		  confluent.type.Decimal price = 4 [(confluent.field_meta) = {params: [{key: "scale", value: "2"}]}];
		  google.protobuf.Any extra = 5;
		}`, sr.SchemaReference{Name: "plant/site.proto", Subject: "site", Version: 1})
	text := `{"site":{"name":"a"},"time":"2024-01-02T03:04:05Z","day":{"year":2024,"month":1,"day":2},
		"price":{"value":"AU0=","precision":3,"scale":2},"extra":{"@type":"type.googleapis.com/plant.Site","name":"b"}}`
	record := convertBody(t, buildEncoder(t, registry.URL(), "subject: s"), text)
	assert.JSONEq(t, text, convertBody(t, buildDecoder(t, registry.URL(), ""), record))
}

func TestProtobufSerializedDescriptor(t *testing.T) {
	file := new(descriptorpb.FileDescriptorProto)
	require.NoError(t, prototext.Unmarshal([]byte(`name: "reading.proto" syntax: "proto3" message_type { name: "R"
		field { name: "row_count" number: 1 label: LABEL_OPTIONAL type: TYPE_INT32 }
		field { name: "b" number: 2 label: LABEL_OPTIONAL type: TYPE_INT32 }
		field { name: "c" number: 3 label: LABEL_OPTIONAL type: TYPE_INT32 json_name: "custom" } }`), file))
	serialized, err := proto.Marshal(file)
	require.NoError(t, err)
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeProtobuf, base64.StdEncoding.EncodeToString(serialized))
	assert.JSONEq(t, `{"rowCount":1,"b":0,"custom":0}`, convertBody(t, buildDecoder(t, registry.URL(), ""), addHeader(id, "\x00\x08\x01")))
}

func TestProtobufImportDoesNotReadFiles(t *testing.T) {
	directory := t.TempDir()
	t.Chdir(directory)
	require.NoError(t, os.WriteFile("local.proto", []byte(`syntax = "proto3"; message Local {}`), 0o600))
	registry := startRegistry(t)
	for i, path := range []string{"local.proto", filepath.Join(directory, "local.proto")} {
		id := registerSchema(t, registry, fmt.Sprint(i), sr.TypeProtobuf, fmt.Sprintf(`syntax = "proto3"; import %q; message R { Local l = 1; }`, path))
		requireRejected(t, buildDecoder(t, registry.URL(), ""), addHeader(id, "\x00"), "not among the schema's references")
	}
}
