package schemaregistry

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

func newDecoderSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Parsing", "Integration").
		Summary("Decodes Avro, Protobuf and JSON Schema records in Confluent's wire format to JSON.").
		Description("Sets the metadata `schema_id`. A record that cannot be decoded is passed on unchanged, with an error. "+
			"An empty record (a tombstone) is passed on without one. While the registry is unavailable, a record whose schema is not cached waits.").
		Fields(
			newURLField(),
			service.NewObjectField("avro",
				service.NewBoolField("raw_unions").
					Description("Writes a union's value as `1.5`, instead of Avro JSON's `{\"double\": 1.5}`.").Optional(),
				service.NewBoolField("preserve_logical_types").
					Description("Decodes timestamps, dates and times to timestamp values and decimals to numbers, instead of their underlying integers and bytes.").
					Default(false),
			).Description("Settings for Avro schemas."),
			service.NewBoolField("avro_raw_json").Description("The former name of `avro.raw_unions`.").Default(false).Deprecated(),
			service.NewObjectField("protobuf",
				service.NewBoolField("use_proto_names").Description("Uses the schema's field names instead of lowerCamelCase.").Default(false),
				service.NewBoolField("use_enum_numbers").Description("Writes enum values as numbers.").Default(false),
				service.NewBoolField("emit_unpopulated").Description("Also writes unset message fields and proto2 scalars, as null.").Default(false),
				service.NewBoolField("emit_default_values").
					Description("Writes proto3 fields that have their zero value. Redpanda Connect's default is false, which would turn a measurement of 0 into a missing field.").
					Default(true),
			).Description("Settings for Protobuf schemas."),
			service.NewDurationField("cache_duration").
				Description("The age at which a cached schema is fetched again. It stays in use until that succeeds.").Default("10m"),
			service.NewIntField("default_schema_id").
				Description("The ID of the schema for records that have no wire format header.").Optional(),
		).
		Fields(newSecurityFields()...)
}

const noSchemaID = -1

type decoderConfig struct {
	url             string
	cacheDuration   time.Duration
	defaultSchemaID int
	options         formatOptions
}

func parseDecoderConfig(conf *service.ParsedConfig) (decoderConfig, error) {
	config := pipelineconfig.NewReader(conf)
	readBool := func(path string, unset bool) bool { return pipelineconfig.Read(config, conf.FieldBool, path, unset) }
	options := formatOptions{
		avro: avroOptions{
			rawUnions:            readBool("avro.raw_unions", readBool("avro_raw_json", false)),
			preserveLogicalTypes: readBool("avro.preserve_logical_types", false),
		},
		protobuf: protojson.MarshalOptions{
			UseProtoNames:     readBool("protobuf.use_proto_names", false),
			UseEnumNumbers:    readBool("protobuf.use_enum_numbers", false),
			EmitUnpopulated:   readBool("protobuf.emit_unpopulated", false),
			EmitDefaultValues: readBool("protobuf.emit_default_values", true),
		},
	}
	parsed := decoderConfig{url: readURL(config), cacheDuration: config.Duration("cache_duration"), defaultSchemaID: noSchemaID, options: options}
	if config.Has("default_schema_id") {
		parsed.defaultSchemaID = config.Int("default_schema_id", 0, 0, math.MaxInt32)
	}
	return parsed, config.Err()
}

type decoder struct {
	client          *registryClient
	cache           *codecCache[int]
	defaultSchemaID int
}

func newDecoder(conf *service.ParsedConfig, resources *service.Resources) (service.BatchProcessor, error) {
	config, err := parseDecoderConfig(conf)
	if err != nil {
		return nil, err
	}
	d := &decoder{defaultSchemaID: config.defaultSchemaID}
	d.client, err = newRegistryClient(config.url, conf, resources)
	if err != nil {
		return nil, err
	}
	d.cache = newCodecCache(config.cacheDuration, resources, func(ctx context.Context, id int) (*codec, error) {
		schema, err := d.client.fetchByID(ctx, id)
		if err != nil {
			return nil, err
		}
		return compileSchema(schema, config.options)
	})
	return d, nil
}

func (d *decoder) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	codecs := make([]*codec, len(batch))
	var previous *codec
	for i, msg := range batch {
		body, _ := msg.AsBytes()
		if len(body) == 0 {
			continue
		}
		id, _, err := d.splitHeader(body)
		if err != nil {
			flagError(msg, err)
			continue
		}
		if previous == nil || previous.schemaID != id {
			previous, err = d.cache.get(ctx, id)
		}
		if err != nil {
			flagError(msg, fmt.Errorf("schema ID %d: %w", id, err))
		}
		codecs[i] = previous
	}
	convertBatch(batch, codecs, d.decodeMessage)
	return []service.MessageBatch{batch}, nil
}

func (d *decoder) splitHeader(body []byte) (id int, payload []byte, err error) {
	if err := checkMessageSize(body); err != nil {
		return 0, nil, err
	}
	id, payload, err = wireHeader.DecodeID(body)
	switch {
	case err == nil && id >= 0 && id <= math.MaxInt32:
		return id, payload, nil
	case d.defaultSchemaID != noSchemaID:
		return d.defaultSchemaID, body, nil
	}
	return 0, nil, fmt.Errorf("message starts with %q, expected Confluent's wire format: a zero byte and a 4-byte schema ID", body[:min(len(body), 5)])
}

func (d *decoder) decodeMessage(msg *service.Message, c *codec, buffer *outputBuffer) error {
	body, _ := msg.AsBytes()
	_, payload, _ := d.splitHeader(body) // ProcessBatch has validated the header
	if _, isProtobuf := c.format.(*protobufFormat); isProtobuf && len(payload) == len(body) {
		// A record without a header has no message indexes either. A zero selects the first message.
		payload = append([]byte{0}, payload...)
	}
	if err := c.decode(msg, payload, buffer); err != nil {
		return err
	}
	msg.MetaSetMut("schema_id", int64(c.schemaID))
	return nil
}

func (d *decoder) Close(context.Context) error {
	d.cache.close()
	d.client.close()
	return nil
}
