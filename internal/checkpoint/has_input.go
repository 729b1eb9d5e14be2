package checkpoint

import "github.com/redpanda-data/benthos/v4/public/service"

// HasInput reports whether the process has an input with partitions.
func HasInput(res *service.Resources) bool {
	r := registryOf(res)
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.inputs) > 0
}
