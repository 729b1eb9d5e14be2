package linescanner

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

// ackWarningInterval is how long the end of a stream waits for an ack before it logs a warning.
const ackWarningInterval = 10 * time.Second

// trackingScanner attaches delivery contexts, and delays io.EOF until every batch is acknowledged.
// Benthos's file input stops retrying when its last file ends, which would lose a rejected message.
type trackingScanner struct {
	service.BatchScanner
	logger       *service.Logger
	unackedCount atomic.Int64
	acked        chan struct{}
}

func newTrackingScanner(scanner service.BatchScanner, logger *service.Logger) *trackingScanner {
	return &trackingScanner{BatchScanner: scanner, logger: logger, acked: make(chan struct{}, 1)}
}

func (s *trackingScanner) NextBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	batch, ack, err := s.BatchScanner.NextBatch(ctx)
	if errors.Is(err, io.EOF) {
		return nil, nil, s.waitForAcks(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	delivery.Attach(batch, nil)
	s.unackedCount.Add(1)
	return batch, func(ctx context.Context, err error) error {
		err = ack(ctx, err)
		s.unackedCount.Add(-1)
		select {
		case s.acked <- struct{}{}:
		default:
		}
		return err
	}, nil
}

func (s *trackingScanner) waitForAcks(ctx context.Context) error {
	for s.unackedCount.Load() > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.acked:
		case <-time.After(ackWarningInterval):
			s.logger.Warnf("The end of the stream is waiting for %d unacknowledged batches; if the output batches, set its `period`", s.unackedCount.Load())
		}
	}
	return io.EOF
}
