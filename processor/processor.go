// Package processor adds the evidence and evidence_batch processors, the evidence_events input and
// the line_batches scanner to Benthos. Import it for that effect, and run the command line with CLIOptions.
package processor

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/adapter"
	"github.com/connect-evidence/connect-evidence/internal/configcheck"
)

func init() { adapter.Register() }

// CLIOptions returns the options for service.RunCLI that keep each key's messages in order, validate
// configs at lint, start-up and reload, and keep the HTTP server on loopback.
func CLIOptions() []service.CLIOptFunc { return configcheck.CLIOptions(service.GlobalEnvironment()) }
