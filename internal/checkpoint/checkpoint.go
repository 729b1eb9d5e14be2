// Package checkpoint connects an input that can resume from an offset to the processors whose state
// is partitioned like that input. The input decides when to restore and save, because only it sees
// acknowledgements and rebalances. A processor finds the input through a message's delivery.Context.
package checkpoint

import (
	"context"
	"errors"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

// Origin is one assignment of a partition to this instance.
type Origin interface {
	delivery.Origin

	// WaitForRestore blocks until s holds the partition's state. A processor calls it before it learns
	// from a batch, with the offset of one message. The state already includes the batch's messages
	// below replayEnd.
	WaitForRestore(ctx context.Context, s *PartitionedState, offset int64) (replayEnd int64, err error)

	// CaughtUp reports whether the partition is being consumed without lag. If so, every record that
	// was in the log at asOf has been acknowledged, and there has been no lag or outage after since.
	CaughtUp() (since, asOf time.Time, ok bool)

	// OnRevoke registers callback to run once when the assignment ends: after its last batch, and
	// before a later assignment of the partition delivers any. If it has ended, callback runs at once.
	OnRevoke(callback func())

	// OwnsAllPartitions reports whether every partition of the input is assigned to this instance.
	OwnsAllPartitions() bool
}

// Errors of WaitForRestore.
var (
	// ErrRevoked means that the assignment ended before the state was restored. The processor must
	// drop the messages. Their offsets are not committed, so the next owner reads them.
	ErrRevoked = errors.New("the partition was revoked")
	// ErrAcknowledged means that a message was acknowledged before it reached the processor.
	ErrAcknowledged = errors.New("a buffer acknowledges messages before they are learned and delivered, so their state cannot be saved safely; remove the buffer")
	// ErrClosed means that a message reached a processor after its Close.
	ErrClosed = errors.New("the evidence processor is closed")
)
