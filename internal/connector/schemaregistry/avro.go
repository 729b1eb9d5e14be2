package schemaregistry

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/avro"
)

type inputEncoding int

const (
	encodingAuto inputEncoding = iota
	encodingAvroJSON
	encodingNative
)

type avroOptions struct {
	rawUnions            bool
	preserveLogicalTypes bool
	inputEncoding        inputEncoding
}

type avroFormat struct {
	avroOptions
	schema *avro.Schema
	// nativeSchema encodes structured messages. It is schema with newStringConversion.
	nativeSchema *avro.Schema
	outputOpts   []avro.Opt
	// values holds pointers to zero values of the type from deriveGoType. Conversions between
	// binary and JSON pass through one.
	values sync.Pool
}

// Intermediate values keep the name of a union's branch, so that an enum is not taken for a string.
var taggedUnions = []avro.Opt{avro.TaggedUnions()}

// An intermediate value is discarded before the message's bytes are, so it can point into them.
var intermediateOpts = []avro.Opt{avro.TaggedUnions(), avro.AliasInput()}

func compileAvro(source *resolvedSchema, options avroOptions) (*avroFormat, error) {
	schema, err := parseAvro(source)
	if err != nil {
		return nil, err
	}
	nativeSchema, err := parseAvro(source, newStringConversion(options.inputEncoding))
	if err != nil {
		return nil, err
	}
	f := &avroFormat{avroOptions: options, schema: schema, nativeSchema: nativeSchema}
	if !options.rawUnions {
		f.outputOpts = taggedUnions
	}
	valueType := deriveGoType(schema)
	f.values.New = func() any { return reflect.New(valueType).Interface() }
	return f, nil
}

func parseAvro(source *resolvedSchema, opts ...avro.SchemaOpt) (*avro.Schema, error) {
	// Registries accept names that the specification does not, such as those with a hyphen.
	opts = append(opts, avro.WithLaxNames(nil))
	var namedTypes avro.SchemaCache
	for _, ref := range source.references {
		if _, err := namedTypes.Parse(ref.text, opts...); err != nil {
			return nil, fmt.Errorf("reference %q: %w", ref.name, err)
		}
	}
	return namedTypes.Parse(source.text, opts...)
}

func (f *avroFormat) releaseValue(value any) {
	reflect.ValueOf(value).Elem().SetZero()
	f.values.Put(value)
}

func (f *avroFormat) decodeBinary(payload []byte, value any, opts []avro.Opt) error {
	rest, err := f.schema.Decode(payload, value, opts...)
	if err == nil && len(rest) > 0 {
		return fmt.Errorf("%d bytes follow the Avro value", len(rest))
	}
	return err
}

func (f *avroFormat) decode(msg *service.Message, payload []byte, buffer *outputBuffer) error {
	if f.preserveLogicalTypes {
		var tree any
		if err := f.decodeBinary(payload, &tree, f.outputOpts); err != nil {
			return err
		}
		msg.SetStructuredMut(convertToBloblang(tree))
		return nil
	}
	value := f.values.Get()
	defer f.releaseValue(value)
	if err := f.decodeBinary(payload, value, intermediateOpts); err != nil {
		return err
	}
	body, err := f.schema.AppendEncodeJSON(buffer.block, value, f.outputOpts...)
	if err != nil {
		return err
	}
	buffer.setBody(msg, body)
	return nil
}

func (f *avroFormat) appendEncoded(dst []byte, msg *service.Message) ([]byte, error) {
	isStructured := msg.HasStructured() && !msg.HasBytes()
	if isStructured && f.inputEncoding == encodingAvroJSON {
		if tree, _ := msg.AsStructured(); containsBytes(tree) {
			return nil, errors.New("message holds a byte array, which avro.input_encoding avro_json cannot represent")
		}
	}
	if f.inputEncoding == encodingNative || f.inputEncoding == encodingAuto && isStructured {
		return f.appendNative(dst, msg)
	}
	text, err := readJSONText(msg)
	if err != nil {
		return nil, err
	}
	value := f.values.Get()
	defer f.releaseValue(value)
	if err := f.schema.DecodeJSON(text, value, taggedUnions...); err != nil {
		return nil, err
	}
	return f.schema.AppendEncode(dst, value)
}

func (f *avroFormat) appendNative(dst []byte, msg *service.Message) ([]byte, error) {
	if !msg.HasStructured() {
		if _, err := readJSONText(msg); err != nil {
			return nil, err
		}
	}
	tree, err := msg.AsStructured()
	if err != nil {
		return nil, err
	}
	return f.nativeSchema.AppendEncode(dst, tree)
}
