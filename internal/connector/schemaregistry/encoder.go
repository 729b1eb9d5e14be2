package schemaregistry

import (
	"context"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

func newEncoderSpec() *service.ConfigSpec {
	const rawJSONDescription = "Has no effect: a union's value is accepted both as `1.5` and as `{\"double\": 1.5}`."
	return service.NewConfigSpec().
		Stable().
		Categories("Parsing", "Integration").
		Summary("Encodes JSON in Confluent's wire format, with the latest Avro, Protobuf or JSON Schema version of a subject.").
		Description("A message that does not match the schema is passed on unchanged, with an error. "+
			"An empty message (a tombstone) is passed on without one. While the registry is unavailable, a message whose schema is not cached waits.").
		Fields(
			newURLField(),
			service.NewInterpolatedStringField("subject").Description("The subject, which must be registered.").Example("readings-value"),
			service.NewDurationField("refresh_period").
				Description("The age at which a subject's latest version is fetched again. The cached one stays in use until that succeeds.").Default("10m"),
			service.NewObjectField("avro",
				service.NewBoolField("raw_json").Description(rawJSONDescription).Optional(),
				service.NewStringAnnotatedEnumField("input_encoding", map[string]string{
					"auto":      "`avro_json` for a message that is text, and `native` for one that a mapping has produced. There, a string that the two would read differently is an error.",
					"avro_json": "Timestamps are integers, and a string for bytes or a decimal has one code point per byte.",
					"native":    "Timestamps may be RFC 3339 strings, a string for bytes is UTF-8, and a string for a decimal is decimal notation.",
				}).Description("How values are read.").Default("auto").Advanced(),
			).Description("Settings for Avro schemas."),
			service.NewBoolField("avro_raw_json").Description(rawJSONDescription).Default(false).Deprecated(),
		).
		Fields(newSecurityFields()...)
}

type encoderConfig struct {
	url           string
	subject       *service.InterpolatedString
	refreshPeriod time.Duration
	options       formatOptions
}

func parseEncoderConfig(conf *service.ParsedConfig) (encoderConfig, error) {
	config := pipelineconfig.NewReader(conf)
	parsed := encoderConfig{
		url:           readURL(config),
		subject:       pipelineconfig.Read(config, conf.FieldInterpolatedString, "subject", nil),
		refreshPeriod: config.Duration("refresh_period"),
	}
	parsed.options.avro.inputEncoding = inputEncoding(config.Enum("avro.input_encoding", "auto", "avro_json", "native"))
	return parsed, config.Err()
}

type encoder struct {
	client  *registryClient
	cache   *codecCache[string]
	subject *service.InterpolatedString
}

func newEncoder(conf *service.ParsedConfig, resources *service.Resources) (service.BatchProcessor, error) {
	config, err := parseEncoderConfig(conf)
	if err != nil {
		return nil, err
	}
	e := &encoder{subject: config.subject}
	e.client, err = newRegistryClient(config.url, conf, resources)
	if err != nil {
		return nil, err
	}
	e.cache = newCodecCache(config.refreshPeriod, resources, func(ctx context.Context, subject string) (*codec, error) {
		schema, err := e.client.fetchLatest(ctx, subject)
		if err != nil {
			return nil, err
		}
		return compileSchema(schema, config.options)
	})
	return e, nil
}

func (e *encoder) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	codecs := make([]*codec, len(batch))
	evaluateSubject := e.bindSubject(batch)
	var previous *codec
	var previousSubject string
	for i, msg := range batch {
		if !msg.HasStructured() {
			if body, _ := msg.AsBytes(); len(body) == 0 {
				continue
			}
		}
		subject, err := evaluateSubject(i)
		if err == nil && (previous == nil || subject != previousSubject) {
			previousSubject = subject
			previous, err = e.cache.get(ctx, subject)
		}
		if err != nil {
			flagError(msg, fmt.Errorf("subject %.200q: %w", subject, err))
			continue
		}
		codecs[i] = previous
	}
	convertBatch(batch, codecs, encodeMessage)
	return []service.MessageBatch{batch}, nil
}

func (e *encoder) bindSubject(batch service.MessageBatch) func(index int) (string, error) {
	if subject, ok := e.subject.Static(); ok {
		return func(int) (string, error) { return subject, nil }
	}
	return batch.InterpolationExecutor(e.subject).TryString
}

func encodeMessage(msg *service.Message, c *codec, buffer *outputBuffer) error {
	header, _ := wireHeader.AppendEncode(buffer.block, c.schemaID, nil) // never fails
	body, err := c.appendEncoded(header, msg)
	if err != nil {
		return err
	}
	buffer.setBody(msg, body)
	return nil
}

// readJSONText returns msg's body as JSON text.
func readJSONText(msg *service.Message) ([]byte, error) {
	body, _ := msg.AsBytes()
	return body, checkMessageSize(body)
}

func (e *encoder) Close(context.Context) error {
	e.cache.close()
	e.client.close()
	return nil
}
