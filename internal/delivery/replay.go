package delivery

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// ErrAbandoned nacks a source batch that was still being retried when the input closed.
var ErrAbandoned = errors.New("the input closed before the output accepted every message")

// Replay wraps an input as service.AutoRetryNacksBatched does, but gives each message a Context, so
// that processors recognise its retry. The source gets a successful ack or ErrAbandoned.
func Replay(source service.BatchInput) service.BatchInput {
	r := &replayInput{
		source: source, reads: make(chan readResult, 1), acked: make(chan struct{}, 1),
		rejected: map[*replayBatch]error{},
	}
	r.readCtx, r.cancelRead = context.WithCancel(context.Background())
	return r
}

type replayInput struct {
	source     service.BatchInput
	readCtx    context.Context
	cancelRead context.CancelFunc
	reads      chan readResult
	acked      chan struct{} // wakes ReadBatch after an ack or a nack

	// Benthos calls Connect and ReadBatch from one goroutine, which owns these.
	isReading, isExhausted bool

	mu           sync.Mutex
	unackedCount int
	retryQueue   []*replayBatch
	rejected     map[*replayBatch]error // nacked at least once, and not yet acked
}

type readResult struct {
	messages service.MessageBatch
	ack      service.AckFunc
	err      error
}

// replayBatch is a source batch until it is acknowledged.
type replayBatch struct {
	originals service.MessageBatch // never modified; each delivery gets copies
	contexts  []Context
	ackSource service.AckFunc
	attempt   atomic.Uint32
	tracker   *NackTracker // nil for a single message
}

func (r *replayInput) Connect(ctx context.Context) error {
	err := r.source.Connect(ctx)
	if errors.Is(err, service.ErrEndOfInput) {
		r.isExhausted = true
		return nil
	}
	return err
}

// ReadBatch returns a retry if there is one, and otherwise the source's next batch. The input ends
// only when every batch is acknowledged.
func (r *replayInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		retry, unackedCount := r.dequeueRetry()
		switch {
		case retry != nil:
			return r.redeliver(ctx, retry)
		case r.isExhausted && unackedCount == 0:
			return nil, nil, service.ErrEndOfInput
		case !r.isExhausted && !r.isReading:
			r.isReading = true
			go r.readSource() // which may block while a retry is due
		}
		select {
		case read := <-r.reads:
			r.isReading, r.isExhausted = false, errors.Is(read.err, service.ErrEndOfInput)
			if read.err != nil && !r.isExhausted {
				return nil, nil, read.err
			}
			if len(read.messages) > 0 {
				return r.deliver(r.track(read))
			}
		case <-r.acked:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (r *replayInput) readSource() {
	messages, ack, err := r.source.ReadBatch(r.readCtx)
	r.reads <- readResult{messages, ack, err}
}

func (r *replayInput) track(read readResult) *replayBatch {
	batch := &replayBatch{originals: read.messages, contexts: make([]Context, len(read.messages)), ackSource: read.ack}
	for i := range batch.contexts {
		batch.contexts[i].Context, batch.contexts[i].attempt = context.Background(), &batch.attempt
	}
	if len(batch.contexts) > 1 {
		batch.tracker = NewNackTracker(batch.contexts)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unackedCount++
	return batch
}

func (r *replayInput) dequeueRetry() (retry *replayBatch, unackedCount int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.retryQueue) > 0 {
		retry, r.retryQueue = r.retryQueue[0], r.retryQueue[1:]
	}
	return retry, r.unackedCount
}

// redeliver backs off as Benthos does: not for two retries, and then from 1 ms to 1 s.
func (r *replayInput) redeliver(ctx context.Context, batch *replayBatch) (service.MessageBatch, service.AckFunc, error) {
	if exponent := float64(batch.attempt.Load()) - 3; exponent >= 0 {
		select {
		case <-time.After(time.Duration(min(math.Pow(1.1, exponent), 1000) * float64(time.Millisecond))):
		case <-ctx.Done():
		}
	}
	return r.deliver(batch)
}

func (r *replayInput) deliver(batch *replayBatch) (service.MessageBatch, service.AckFunc, error) {
	return batch.startAttempt(), func(ctx context.Context, nackErr error) error {
		if nackErr != nil {
			r.enqueueRetry(batch, nackErr)
			return nil
		}
		return r.acknowledge(ctx, batch)
	}, nil
}

// startAttempt returns copies of the messages that are not yet delivered.
func (b *replayBatch) startAttempt() service.MessageBatch {
	b.attempt.Add(1)
	indexes := []int{0}
	if b.tracker != nil {
		indexes = b.tracker.Pending()
	}
	messages := make(service.MessageBatch, len(indexes))
	for n, i := range indexes {
		messages[n] = b.originals[i].WithContext(&b.contexts[i]).Copy()
	}
	return messages
}

func (r *replayInput) enqueueRetry(batch *replayBatch, nackErr error) {
	if batch.tracker != nil {
		batch.tracker.RecordNack(nackErr)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retryQueue = append(r.retryQueue, batch)
	r.rejected[batch] = nackErr
	r.wakeReader()
}

func (r *replayInput) acknowledge(ctx context.Context, batch *replayBatch) error {
	batch.attempt.Store(0) // a buffer that has taken the batch may retry it, uncounted
	err := batch.ackSource(ctx, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.rejected, batch)
	r.unackedCount--
	if r.unackedCount == 0 {
		r.wakeReader()
	}
	return err
}

func (r *replayInput) wakeReader() {
	select {
	case r.acked <- struct{}{}:
	default:
	}
}

func (r *replayInput) Close(ctx context.Context) error {
	r.cancelRead()
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for batch, nackErr := range r.rejected {
		errs = append(errs, batch.ackSource(ctx, fmt.Errorf("%w: %w", ErrAbandoned, nackErr)))
	}
	clear(r.rejected)
	return errors.Join(append(errs, r.source.Close(ctx))...)
}
