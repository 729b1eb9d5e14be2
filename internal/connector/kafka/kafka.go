// Package kafka is the `redpanda` input and output. Their fields are a subset of Redpanda Connect's,
// with the same names and meanings.
package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

const componentName = "redpanda"

// Register adds the input and the output to env. Benthos silently replaces a component of the
// same name, so importing this package registers nothing.
func Register(env *service.Environment) error {
	return errors.Join(
		env.RegisterBatchInput(componentName, inputSpec(), newInput),
		env.RegisterBatchOutput(componentName, outputSpec(), newOutput),
	)
}

// Retries back off from minBackoff to maxBackoff.
const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 15 * time.Second
)

// sleep returns false if ctx is cancelled first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// signal is a wake-up channel. Notifications that are not yet received are coalesced.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
