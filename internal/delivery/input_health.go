package delivery

import (
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// InputHealth tells processors whether the inputs without partitions can receive messages, so that an
// outage is not taken for silent keys. It is safe for concurrent use.
type InputHealth struct {
	mu           sync.Mutex
	disconnected map[any]bool
	reconnected  time.Time
}

type inputHealthKey struct{}

// InputHealthOf returns the InputHealth that all components with these resources share.
func InputHealthOf(resources *service.Resources) *InputHealth {
	health, _ := resources.GetOrSetGeneric(inputHealthKey{}, &InputHealth{disconnected: map[any]bool{}})
	return health.(*InputHealth)
}

// SetConnected records the state of an input. One that closes must set true.
func (h *InputHealth) SetConnected(input any, connected bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !connected:
		h.disconnected[input] = true
	case h.disconnected[input]:
		delete(h.disconnected, input)
		h.reconnected = time.Now()
	}
}

// ConnectedSince reports whether every input is connected and, if so, when the last one reconnected.
func (h *InputHealth) ConnectedSince() (time.Time, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.reconnected, len(h.disconnected) == 0
}

// IsUnacknowledged reports whether the message is known to be on its way to the output.
func (c *Context) IsUnacknowledged() bool { return c.attempt != nil && c.attempt.Load() > 0 }
