package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/adapter"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
)

const (
	maxBatchRows  = 1024
	maxBatchBytes = 1 << 20
)

// batch is the unit of work of the three stages: reading, scoring and writing.
type batch struct {
	rows     []tabular.Row
	messages service.MessageBatch
	results  []adapter.Result
	err      error // that ended the input after these rows
}

// scoreRows scores the whole input. The stages overlap, and each sees the rows in order.
func (j *job) scoreRows(ctx context.Context, out io.Writer, encoder rowEncoder, progress *progress) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	read, scored := make(chan *batch, 1), make(chan *batch, 1)
	send := func(to chan<- *batch, b *batch) bool {
		select {
		case to <- b:
			return b.err == nil
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		defer close(read)
		for more := true; more; {
			more = send(read, j.readBatch())
		}
	}()
	go func() {
		defer close(scored)
		for b := range read {
			b.results = j.scorer.Score(ctx, b.messages)
			send(scored, b)
		}
	}()

	text := encoder.appendHeader(nil)
	for b := range scored {
		if err := j.recordBatch(b); err != nil {
			return err
		}
		text = encoder.appendBatch(text, b)
		if _, err := out.Write(text); err != nil {
			return err
		}
		text = text[:0]
		progress.update(j.summary)
		if b.err != nil && !errors.Is(b.err, io.EOF) {
			return fmt.Errorf("%s: %w", j.inputName(), b.err)
		}
	}
	return ctx.Err()
}

func (j *job) readBatch() *batch {
	// Expressions from --config or --set may read any column.
	allColumns := j.format == formatJSONL || j.hasExpressions()
	b := &batch{rows: make([]tabular.Row, 0, maxBatchRows), messages: make(service.MessageBatch, 0, maxBatchRows)}
	bodies := make([]byte, 0, 96*maxBatchRows)
	for size := 0; len(b.rows) < maxBatchRows && size < maxBatchBytes; {
		row, err := j.reader.ReadRow()
		if err != nil {
			b.err = err
			break
		}
		start := len(bodies)
		bodies = j.reader.AppendMessage(bodies, &row, allColumns)
		message := service.NewMessage(bodies[start:len(bodies):len(bodies)])
		if row.Err != nil {
			message.SetError(row.Err)
		}
		b.rows, b.messages = append(b.rows, row), append(b.messages, message)
		size += len(bodies) - start + row.Size()
	}
	return b
}

// recordBatch counts a batch in the summary and the report, and gives each rejected row its error.
func (j *job) recordBatch(b *batch) error {
	if j.warmStart != nil {
		j.warmStart.Add(b.results)
	}
	isCounter := j.scorer.Config().Counter
	for i := range b.rows {
		row, r := &b.rows[i], &b.results[i]
		row.Err = cmp.Or(row.Err, r.Err)
		if row.Err != nil {
			j.summary.addRejection(row.Line, row.Err)
			continue
		}
		isLabelled := j.labelColumn >= 0 && isAnomalyLabel(j.reader.Cell(row, j.labelColumn))
		observation := r.Observation
		if isCounter { // the annotation is of the rate, which is known only for a scored row
			observation.T, observation.HasT = r.Annotation.Prediction+r.Annotation.Residual, r.Annotation.Status == detect.Scored
		}
		if j.forecaster != nil {
			j.forecaster.addRow(row, &observation)
		}
		j.summary.addRow(&observation, &r.Annotation, isLabelled)
		if j.collector != nil {
			if err := j.collector.AddRow(row.Line, &observation, &r.Annotation, isLabelled); err != nil {
				return err
			}
		}
	}
	return nil
}
