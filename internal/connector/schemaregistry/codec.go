package schemaregistry

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/connect-evidence/connect-evidence/internal/parallel"
)

const (
	// maxMessageBytes limits the input of both processors. Kafka's default limit is 1 MiB.
	maxMessageBytes = 16 << 20
	// maxNestingDepth equals the Avro library's fixed limit.
	maxNestingDepth = 1000
)

var wireHeader sr.ConfluentHeader

// format converts messages of one schema. Implementations are safe for concurrent use, and leave
// the message unchanged on an error.
type format interface {
	// decode replaces msg's body with the decoded payload, which is the body without its header.
	decode(msg *service.Message, payload []byte, buffer *outputBuffer) error
	// appendEncoded appends the encoding of msg's body to dst.
	appendEncoded(dst []byte, msg *service.Message) ([]byte, error)
}

// codec is a compiled schema.
type codec struct {
	format
	schemaID int
}

type formatOptions struct {
	avro     avroOptions
	protobuf protobufOptions
}

func compileSchema(schema *resolvedSchema, options formatOptions) (*codec, error) {
	var compiled format
	err := runWithRecover(func() (err error) {
		switch schema.schemaType {
		case sr.TypeProtobuf:
			compiled, err = compileProtobuf(schema, options.protobuf)
		case sr.TypeJSON:
			compiled, err = compileJSONSchema(schema)
		default:
			compiled, err = compileAvro(schema, options.avro)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("invalid %s schema: %.500s", schema.schemaType, err.Error())
	}
	return &codec{compiled, schema.id}, nil
}

// runWithRecover returns a library's panic as an error, because Benthos does not recover one and
// the same record would stop the process after every restart.
func runWithRecover(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return run()
}

// flagError keeps an earlier error, which is the likely cause of this one. So a pipeline needs no
// `try`, which would split its batches into single messages.
func flagError(msg *service.Message, err error) {
	if msg.GetError() == nil {
		msg.SetError(err)
	}
}

func checkMessageSize(body []byte) error {
	if len(body) > maxMessageBytes {
		return fmt.Errorf("message has %d bytes, over the limit of %d", len(body), maxMessageBytes)
	}
	return nil
}

// outputBuffer lets the bodies of a chunk's messages share allocations.
type outputBuffer struct {
	block          []byte // empty, with the free capacity
	remainingCount int    // messages of the chunk that follow the current one
}

const maxBlockBytes = 64 << 10

// setBody sets msg's body to the result of appending to b.block.
func (b *outputBuffer) setBody(msg *service.Message, body []byte) {
	size := len(body)
	msg.SetBytes(body[:size:size])
	b.block = body[size:]
	if cap(b.block) < size && b.remainingCount > 0 {
		// The following messages are assumed to have about the same size.
		expected := size + size/8
		b.block = make([]byte, 0, min(expected*b.remainingCount, max(expected, maxBlockBytes)))
	}
}

// convertBatch calls convert for each message whose codec is not nil, on several cores if the batch
// is large, and flags the messages that fail.
func convertBatch(batch service.MessageBatch, codecs []*codec, convert func(*service.Message, *codec, *outputBuffer) error) {
	const chunkSize = 64
	errs := make([]error, len(batch))
	chunkCount := (len(batch) + chunkSize - 1) / chunkSize
	parallel.Each(parallel.Workers(len(batch)), chunkCount, func(_, chunk int) {
		var buffer outputBuffer
		end := min((chunk+1)*chunkSize, len(batch))
		for i := chunk * chunkSize; i < end; i++ {
			if codecs[i] != nil {
				buffer.remainingCount = end - i - 1
				errs[i] = runWithRecover(func() error { return convert(batch[i], codecs[i], &buffer) })
			}
		}
	})
	for i, err := range errs {
		if err != nil {
			flagError(batch[i], fmt.Errorf("schema ID %d: %.500s", codecs[i].schemaID, err.Error()))
		}
	}
}
