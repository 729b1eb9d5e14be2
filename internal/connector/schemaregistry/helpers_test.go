package schemaregistry

import (
	"context"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func startRegistry(t testing.TB, opts ...srfake.Option) *srfake.Registry {
	registry := srfake.New(opts...)
	t.Cleanup(registry.Close)
	return registry
}

func registerSchema(t testing.TB, registry *srfake.Registry, subject string, schemaType sr.SchemaType, text string, references ...sr.SchemaReference) int {
	id, _, err := registry.RegisterSchema(subject, sr.Schema{Schema: text, Type: schemaType, References: references})
	require.NoError(t, err)
	return id
}

func buildProcessor(t testing.TB, spec *service.ConfigSpec, construct service.BatchProcessorConstructor, config string) service.BatchProcessor {
	conf, err := spec.ParseYAML(config, nil)
	require.NoError(t, err)
	processor, err := construct(conf, service.MockResources())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, processor.Close(context.Background())) })
	return processor
}

func buildDecoder(t testing.TB, url, fields string) service.BatchProcessor {
	return buildProcessor(t, newDecoderSpec(), newDecoder, fmt.Sprintf("{url: %q, %s}", url, fields))
}

func buildEncoder(t testing.TB, url, fields string) service.BatchProcessor {
	return buildProcessor(t, newEncoderSpec(), newEncoder, fmt.Sprintf("{url: %q, %s}", url, fields))
}

func addHeader(id int, payload string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) + payload
}

func newBatch(bodies ...string) (batch service.MessageBatch) {
	for _, body := range bodies {
		batch = append(batch, service.NewMessage([]byte(body)))
	}
	return batch
}

func processBatch(t testing.TB, processor service.BatchProcessor, batch service.MessageBatch) service.MessageBatch {
	batches, err := processor.ProcessBatch(t.Context(), batch)
	require.NoError(t, err)
	require.Len(t, batches, 1)
	require.Len(t, batches[0], len(batch))
	return batches[0]
}

func readBody(msg *service.Message) string {
	body, _ := msg.AsBytes()
	return string(body)
}

// convertBody returns the result for a message that must succeed.
func convertBody(t testing.TB, processor service.BatchProcessor, body string) string {
	t.Helper()
	msg := processBatch(t, processor, newBatch(body))[0]
	require.NoError(t, msg.GetError(), "%q", body)
	return readBody(msg)
}

// requireRejected checks that a message is passed on unchanged, with an error.
func requireRejected(t testing.TB, processor service.BatchProcessor, body, expectedError string) {
	t.Helper()
	msg := processBatch(t, processor, newBatch(body))[0]
	require.ErrorContains(t, msg.GetError(), expectedError, "%.100q", body)
	require.True(t, body == readBody(msg), "the body has changed")
}
