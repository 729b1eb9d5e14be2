// Package schemaregistry implements the `schema_registry_decode` and `schema_registry_encode`
// processors, with Redpanda Connect's field names. They convert between JSON and Confluent's wire
// format for Avro, Protobuf and JSON Schema.
package schemaregistry

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/connector/configlint"
)

// Register adds both processors to env.
func Register(env *service.Environment) error {
	return errors.Join(
		env.RegisterBatchProcessor("schema_registry_decode", configlint.AddRule("schema_registry_decode", newDecoderSpec, parseDecoderConfig), newDecoder),
		env.RegisterBatchProcessor("schema_registry_encode", configlint.AddRule("schema_registry_encode", newEncoderSpec, parseEncoderConfig), newEncoder),
	)
}
