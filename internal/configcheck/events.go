package configcheck

import (
	"errors"
	"fmt"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// validateEvents checks that evidence_events inputs and evidence processors refer to each other. In
// streams mode they may be in different streams.
func validateEvents(streams []*stream) error {
	var processorLabels, silenceLabels, inputLabels []string
	for _, s := range streams {
		if s.hasUnknownResource(s.sections()) {
			return nil
		}
		for node := range s.walk(s.sections()) {
			switch node.Name {
			case "evidence":
				label, _ := pipelineconfig.Lookup(node.Parent.Value, "label").(string)
				processorLabels = append(processorLabels, label)
				if pipelineconfig.Lookup(node.Value, "alerts", "missing_after") != nil {
					silenceLabels = append(silenceLabels, label)
				}
			case "evidence_events":
				if label, ok := pipelineconfig.Lookup(node.Value, "processor").(string); ok {
					inputLabels = append(inputLabels, label)
				}
			}
		}
	}
	var errs []error
	for _, label := range inputLabels {
		if !slices.Contains(processorLabels, label) {
			errs = append(errs, fmt.Errorf("evidence_events.processor is %q, but no evidence processor in use has that label", label))
		}
	}
	for _, label := range silenceLabels {
		if !slices.Contains(inputLabels, label) {
			errs = append(errs, fmt.Errorf("alerts.missing_after needs an evidence_events input whose `processor` is the label of the evidence processor, which is %q", label))
		}
	}
	return errors.Join(errs...)
}
