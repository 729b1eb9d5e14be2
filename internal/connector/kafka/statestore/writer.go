package statestore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/state"
)

// transactionTimeout is when brokers abort the open transaction of an unresponsive instance.
const transactionTimeout = 2 * time.Minute

// ErrWriterFailed means that a Writer is unusable, and that its last transaction may or may not have
// been committed.
var ErrWriterFailed = errors.New("the state transaction failed")

// Writer is the transactional producer that has the exclusive right to write one partition's state.
type Writer struct {
	client   *kgo.Client
	location location
	close    func()
}

// OpenWriter fences every earlier writer of partition and completes its last transaction. franz-go
// would do that at the first write, which is too late: the state has been loaded by then.
func (c *Cluster) OpenWriter(ctx context.Context, partition string) (*Writer, error) {
	at, err := locate(partition)
	if err != nil {
		return nil, err
	}
	transactionalID := "connect-evidence/" + at.group + "/" + at.source
	client, err := c.NewClient(
		kgo.TransactionalID(transactionalID),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), // models are mostly floats
		kgo.ProducerBatchMaxBytesFn(c.batchLimit),
	)
	if err != nil {
		return nil, err
	}
	if _, _, err := client.ProducerID(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("initialise transactional id %q: %w", transactionalID, err)
	}
	return &Writer{client, at, sync.OnceFunc(client.Close)}, nil
}

// Close disconnects. An open transaction is aborted by the next writer, or by its timeout.
func (w *Writer) Close() { w.close() }

// Write stores the records of every topic in one transaction. It may be retried unless the error is
// ErrWriterFailed.
func (w *Writer) Write(ctx context.Context, recordsByTopic map[string][]state.Record) error {
	var records []*kgo.Record
	keyPrefix := w.location.keyPrefix()
	for topic, changes := range recordsByTopic {
		for _, change := range changes {
			records = append(records, &kgo.Record{Topic: topic, Partition: w.location.number, Key: []byte(keyPrefix + change.Name), Value: change.Value})
		}
	}
	// A request in flight ignores its context, and would wait indefinitely for an unavailable broker.
	defer context.AfterFunc(ctx, w.close)()
	err := w.client.BeginTransaction()
	if err == nil {
		err = w.client.ProduceSync(ctx, records...).FirstErr()
	}
	if err == nil {
		err = w.client.EndTransaction(ctx, kgo.TryCommit)
	}
	switch {
	case err == nil:
		return nil
	case isRejectedByTopic(err) && w.client.EndTransaction(ctx, kgo.TryAbort) == nil:
		return err
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch):
		return fmt.Errorf("%w, because another instance took over the partition or the transaction timed out: %w", ErrWriterFailed, err)
	}
	return fmt.Errorf("%w: %w", ErrWriterFailed, err)
}

// isRejectedByTopic reports whether err would recur with a new writer, until the topic is reconfigured.
func isRejectedByTopic(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.TopicAuthorizationFailed)
}
