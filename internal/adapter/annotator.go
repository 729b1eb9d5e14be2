package adapter

import (
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/parallel"
	"github.com/connect-evidence/connect-evidence/internal/payload"
)

// Result is the outcome for one message. Unless it is Skipped or has an Err, it has an Annotation.
type Result struct {
	detect.Item
	Skipped  bool // a tombstone, an event, or a message that came with an error
	position payload.InsertPosition
	modelled bool // it was given to a model, so any Err is about its inputs
	retried  bool // counted when it first came
	isQuery  bool // it was answered from the state of another input
	revoked  bool // its partition has gone to another instance
}

// isUsable reports whether the message is yet to be given to its key.
func (r *Result) isUsable() bool { return !r.Skipped && !r.isQuery && r.Err == nil }

// markModelled returns the item to give to a model.
func (r *Result) markModelled() *detect.Item {
	r.modelled = true
	return &r.Item
}

// annotator is what the two processors share: reading messages, writing results and reporting.
type annotator struct {
	*settings
	codecs    sync.Pool
	telemetry *telemetry
}

type codecs struct {
	reader *payload.Reader
	writer *payload.Writer
}

func newAnnotator(conf *service.ParsedConfig, res *service.Resources, stateless bool) (*annotator, error) {
	s, err := parseSettings(conf, stateless)
	if err != nil {
		return nil, err
	}
	a := &annotator{settings: s, telemetry: newTelemetry(s, res)}
	a.codecs.New = func() any { return &codecs{s.mapping.NewReader(), s.mapping.NewWriter()} }
	return a, nil
}

// chunkSize is the number of messages that a worker takes at a time.
const chunkSize = 64

// forEachChunk calls work on each chunk of a batch, on the given number of workers.
func (a *annotator) forEachChunk(workers int, batch service.MessageBatch, results []Result, work func(*codecs, service.MessageBatch, []Result)) {
	if workers == 1 {
		c := a.codecs.Get().(*codecs)
		work(c, batch, results)
		a.codecs.Put(c)
		return
	}
	parallel.Each(workers, (len(batch)+chunkSize-1)/chunkSize, func(_, i int) {
		from, to := i*chunkSize, min(i*chunkSize+chunkSize, len(batch))
		a.forEachChunk(1, batch[from:to], results[from:to], work)
	})
}

func (a *annotator) read(batch service.MessageBatch) []Result {
	results, workers := make([]Result, len(batch)), 1
	if a.mapping.IsParallelSafe() {
		workers = parallel.Workers(len(batch))
	}
	a.forEachChunk(workers, batch, results, (*codecs).read)
	return results
}

func (c *codecs) read(batch service.MessageBatch, results []Result) {
	c.reader.Begin(batch)
	for i, msg := range batch {
		r := &results[i]
		r.Skipped = msg.GetError() != nil || isTombstone(msg) || isEvent(msg)
		if !r.Skipped {
			r.position, r.Err = c.reader.Read(i, &r.Observation)
		}
	}
	c.reader.Begin(nil)
}

// wrapInputErrors names the field in the errors that models gave.
func (a *annotator) wrapInputErrors(results []Result) {
	for i := range results {
		if r := &results[i]; r.Err != nil && r.modelled {
			r.Err = a.mapping.WrapInputError(r.Err)
		}
	}
}

func isTombstone(msg *service.Message) bool {
	flag, _ := msg.MetaGetMut("kafka_tombstone_message")
	return flag == true || flag == "true"
}

func isEvent(msg *service.Message) bool {
	_, marked := msg.MetaGetMut(eventMetadataKey)
	return marked
}

// Write puts each result, or its error, into its message.
func (a *annotator) Write(batch service.MessageBatch, results []Result) {
	a.forEachChunk(parallel.Workers(len(batch)), batch, results, (*codecs).write)
}

func (c *codecs) write(batch service.MessageBatch, results []Result) {
	for i, msg := range batch {
		switch r := &results[i]; {
		case r.Err != nil:
			msg.SetError(r.Err)
		case !r.Skipped:
			c.writer.Write(msg, r.position, &r.Annotation)
		}
	}
}

// Close gives the warnings that a short stream did not reach.
func (a *annotator) Close(context.Context) error {
	a.telemetry.close()
	return nil
}
