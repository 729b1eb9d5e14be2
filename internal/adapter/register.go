// Package adapter connects the detector to Benthos: component specs, config parsing and the batch loop.
package adapter

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/connector/linescanner"
)

// Register adds this package's components and the line_batches scanner to the global environment.
func Register() {
	registerLinter()
	service.MustRegisterBatchProcessor("evidence", EvidenceSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			return NewEvidence(conf, res)
		})
	service.MustRegisterBatchProcessor("evidence_batch", batchSpec(), newEvidenceBatch)
	service.MustRegisterBatchInput("evidence_events", eventsSpec(), newEventsInput)
	if err := linescanner.Register(service.GlobalEnvironment()); err != nil {
		panic(err)
	}
}
