package stateadmin

import (
	"context"
	"errors"
	"fmt"

	"github.com/connect-evidence/connect-evidence/internal/adapter"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

// WarmStart saves the models that were learned from a file in a pipeline's store.
type WarmStart struct {
	target   *adapter.StateTarget
	location location
	store    state.Store
	history  state.History
}

// OpenWarmStart opens the store of one evidence processor of the pipeline root. It refuses a store that
// a running pipeline owns.
func OpenWarmStart(ctx context.Context, root map[string]any, evidenceConfig any) (*WarmStart, error) {
	target, err := adapter.ParseStateTarget(evidenceConfig)
	if err != nil {
		return nil, err
	}
	w := &WarmStart{target: target, location: location{path: target.Path, topic: target.Topic, input: findKafkaInput(root)}}
	w.store, err = w.location.open(ctx, createIfMissing)
	if err != nil {
		return nil, err
	}
	err = checkNoOwner(ctx, w.store, w.location.consumerGroup())
	if err == nil {
		// The pipeline adds the other partitions.
		err = prepareTopic(ctx, w.store, 1, target.MaxRecordBytes)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Add takes the results of Evidence.Score, in order.
func (w *WarmStart) Add(results []adapter.Result) {
	for i := range results {
		if result := &results[i]; !result.Skipped && result.Err == nil {
			w.history.Add(&result.Observation)
		}
	}
}

// Save writes the models of evidence, which gave the results, and returns a line for the user.
func (w *WarmStart) Save(ctx context.Context, evidence *adapter.Evidence) (summary string, err error) {
	group := w.location.consumerGroup()
	// A pipeline may have started while the file was read.
	if err := checkNoOwner(ctx, w.store, group); err != nil {
		return "", err
	}
	savedCount, skippedCount, err := w.target.NewSnapshotter(evidence).SaveWarmStart(ctx, w.store, group, &w.history)
	if err != nil {
		return "", err
	}
	summary = fmt.Sprintf("Models saved in %s: %d.", w.location, savedCount)
	if skippedCount > 0 {
		summary += fmt.Sprintf(" Unchanged, because the same rows were saved before: %d.", skippedCount)
	}
	return summary, nil
}

// Close releases the store.
func (w *WarmStart) Close() error { return w.store.Close() }
