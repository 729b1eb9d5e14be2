// Package linescanner is the line_batches scanner.
package linescanner

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// Register adds the scanner to an environment that has Benthos's own inputs. The scanner then
// attaches delivery contexts, and delays the end of a stream until all of it is acknowledged.
func Register(env *service.Environment) error { return register(env, true) }

// RegisterForReplay adds the scanner to an environment whose inputs use delivery.Replay, which does both.
func RegisterForReplay(env *service.Environment) error { return register(env, false) }

func register(env *service.Environment, tracksDelivery bool) error {
	return env.RegisterBatchScannerCreator("line_batches", newSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchScannerCreator, error) {
			return newCreator(conf, res, tracksDelivery)
		})
}

func newSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Summary("Splits a stream into one message per line, like `lines`, but yields them in batches.").
		Description(`A batch is the complete lines that have arrived, so an idle source delays nothing. A leading byte-order mark is dropped.

A message that the output rejects is retried with the annotation that `+"`evidence`"+` first gave it, and is learned once.`).
		Fields(
			service.NewIntField("max_batch_size").Default(1024).
				Description("The maximum number of lines in a batch.").
				LintRule(`root = if this < 1 { "max_batch_size must be at least 1" }`),
			service.NewStringField("custom_delimiter").Default("").
				Description("What ends a line, instead of a line break."),
			service.NewIntField("max_buffer_size").Default(16<<20).
				Description("The longest line, in bytes. A longer one is logged and goes on as its first 1,024 bytes with an error set. The source is not acknowledged, and the exit status is 1.").
				LintRule(`root = if this < 1 { "max_buffer_size must be at least 1" }`),
			service.NewBoolField("omit_empty").Default(false).
				Description("Drop empty lines."),
		)
}

type creator struct {
	maxBatchSize, maxLineSize int
	delimiter                 string
	omitEmpty, tracksDelivery bool
	logger                    *service.Logger
}

func newCreator(conf *service.ParsedConfig, res *service.Resources, tracksDelivery bool) (*creator, error) {
	fields := pipelineconfig.NewReader(conf)
	return &creator{
		maxBatchSize:   fields.Int("max_batch_size", 0, 1, math.MaxInt),
		maxLineSize:    min(fields.Int("max_buffer_size", 0, 1, math.MaxInt), 1<<40),
		delimiter:      fields.String("custom_delimiter"),
		omitEmpty:      pipelineconfig.Read(fields, conf.FieldBool, "omit_empty", false),
		tracksDelivery: tracksDelivery,
		logger:         res.Logger(),
	}, fields.Err()
}

func (c *creator) Close(context.Context) error { return nil }

func (c *creator) Create(source io.ReadCloser, ack service.AckFunc, _ *service.ScannerSourceDetails) (service.BatchScanner, error) {
	b := &batcher{creator: c, closer: source, splitter: splitter{source: source, delimiter: []byte(c.delimiter), maxLineSize: c.maxLineSize}}
	scanner := service.AutoAggregateBatchScannerAcks(b, func(ctx context.Context, err error) error {
		if err == nil {
			err = b.truncationErr // so that delete_on_finish keeps the file
		}
		return ack(ctx, err)
	})
	if c.tracksDelivery {
		return newTrackingScanner(scanner, c.logger), nil
	}
	return scanner, nil
}

// batcher groups a splitter's lines into batches.
type batcher struct {
	*creator
	splitter      splitter
	closer        io.Closer
	lineNumber    int
	truncationErr error
}

func (b *batcher) NextBatch(context.Context) (service.MessageBatch, error) {
	var batch service.MessageBatch
	for len(batch) < b.maxBatchSize {
		line, isTruncated, ok := b.splitter.nextLine()
		if !ok {
			if len(batch) > 0 {
				break
			}
			if b.splitter.err != nil {
				return nil, b.splitter.err
			}
			b.splitter.fillBuffer()
			continue
		}
		b.lineNumber++
		if b.omitEmpty && len(line) == 0 {
			continue
		}
		if batch == nil {
			batch = make(service.MessageBatch, 0, min(b.maxBatchSize, 1+len(b.splitter.data)/max(len(line)/2, 1)))
		}
		msg := service.NewMessage(line)
		if isTruncated {
			b.truncationErr = fmt.Errorf("line %d exceeds max_buffer_size (%d bytes) and was truncated", b.lineNumber, b.maxLineSize)
			b.logger.Error(b.truncationErr.Error())
			exitstatus.Fail(b.truncationErr)
			msg.SetError(b.truncationErr)
		}
		batch = append(batch, msg)
	}
	return batch, nil
}

func (b *batcher) Close(context.Context) error { return b.closer.Close() }
