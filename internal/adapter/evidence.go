package adapter

import (
	"context"
	"errors"
	"hash/maphash"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// Evidence is the evidence processor.
type Evidence struct {
	*annotator
	resources   *service.Resources
	keys        *keystore.Store
	store       *savedState // nil without `state`
	assignments assignments
	progress    inputProgress
	calls       atomic.Uint64
	seed        maphash.Seed

	unpartitionedCallers atomic.Int32 // see keystore.Shard.Callers

	closed    chan struct{}
	closeOnce sync.Once
	expirer   sync.WaitGroup
}

// NewEvidence returns the processor for a parsed EvidenceSpec.
func NewEvidence(conf *service.ParsedConfig, res *service.Resources) (*Evidence, error) {
	a, err := newAnnotator(conf, res, false)
	if err != nil {
		return nil, err
	}
	e := &Evidence{
		annotator: a, resources: res, keys: keystore.New(&a.detect, a.state.enabled()), seed: maphash.MakeSeed(),
		assignments: assignments{byPartition: map[string]checkpoint.Origin{}}, closed: make(chan struct{}),
	}
	e.store, err = openStore(a.settings, e.keys, res)
	if err != nil {
		return nil, err
	}
	e.progress.since = time.Now()
	findRegistry(res, res.Label()).add(e)
	if e.detect.IdleExpiry > 0 {
		e.expirer.Go(e.expireKeysPeriodically)
	}
	return e, nil
}

// Close saves what has changed. Benthos calls it once for each thread.
func (e *Evidence) Close(ctx context.Context) error {
	e.closeOnce.Do(func() { close(e.closed) })
	e.expirer.Wait()
	findRegistry(e.resources, e.resources.Label()).remove(e)
	if e.store == nil {
		return e.annotator.Close(ctx)
	}
	return errors.Join(e.annotator.Close(ctx), e.store.Close())
}

func (e *Evidence) isClosed() bool {
	select {
	case <-e.closed:
		return true
	default:
		return false
	}
}

// ProcessBatch scores, learns and annotates each message, in order.
func (e *Evidence) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	results := e.Score(ctx, batch)
	e.Write(batch, results)
	for i := range results {
		if results[i].revoked || results[i].isQuery {
			return filterBatch(batch, results), nil
		}
	}
	return []service.MessageBatch{batch}, nil
}

// filterBatch drops the messages that their partition's next owner will read again, and the queries
// that it can respond to.
func filterBatch(batch service.MessageBatch, results []Result) []service.MessageBatch {
	kept := make(service.MessageBatch, 0, len(batch))
	for i, msg := range batch {
		if results[i].revoked || results[i].isQuery && respondToQuery(msg) {
			continue
		}
		kept = append(kept, msg)
	}
	if len(kept) == 0 {
		return nil
	}
	return []service.MessageBatch{kept}
}

// Score scores and learns each message, and leaves the messages as they are.
func (e *Evidence) Score(ctx context.Context, batch service.MessageBatch) []Result {
	if len(batch) == 0 {
		return nil
	}
	origin, _ := originOf(batch[0])
	// Overlaps are counted from here, since reading a batch takes as long as scoring it.
	callers := &e.unpartitionedCallers // queries and events must not create a shard, which would take a share of max_keys
	if origin != nil {
		callers = &e.shardOf(origin).Callers
	}
	overlaps := callers.Add(1) > 1
	defer callers.Add(-1)

	results := e.read(batch)
	e.answerQueries(batch, results)
	if e.store != nil {
		e.store.admit(ctx, batch, results)
	}
	now := time.Now()
	if e.stepKeys(batch, results, now) && overlaps {
		e.telemetry.warnOfOverlap()
	}
	e.wrapInputErrors(results)
	e.telemetry.record(results, e.keys, now)
	return results
}

// stepKeys gives each message to its partition's shard, but gives a retry its first result. It reports
// whether any message needed a shard.
func (e *Evidence) stepKeys(batch service.MessageBatch, results []Result, now time.Time) bool {
	call := e.calls.Add(1)
	var shard *keystore.Shard
	var shardOrigin delivery.Origin
	for i, msg := range batch {
		r := &results[i]
		if !r.isUsable() || r.Annotation.Status == detect.Replayed {
			continue
		}
		origin, deliveryCtx := originOf(msg)
		if shard == nil || origin != shardOrigin {
			releaseShard(shard)
			shard, shardOrigin = e.acquireShard(origin, deliveryCtx, now), origin
		}
		if deliveryCtx == nil {
			shard.Add(r.markModelled())
			continue
		}
		dedupKey := delivery.DedupKey{Processor: e, Call: call, Content: e.hashObservation(&r.Observation), Delivery: msg.Context()}
		if earlier, ok := deliveryCtx.LookupResult(dedupKey).(*Result); ok {
			r.Annotation, r.Err, r.retried = earlier.Annotation, earlier.Err, true
		} else {
			shard.Add(r.markModelled())
			deliveryCtx.StoreResult(dedupKey, r)
		}
	}
	releaseShard(shard)
	return shard != nil
}

func (e *Evidence) acquireShard(origin delivery.Origin, deliveryCtx *delivery.Context, now time.Time) *keystore.Shard {
	if origin != nil {
		e.assignments.add(origin)
	} else if e.detect.MissingAfter.Enabled() {
		e.progress.recordBatch(deliveryCtx, now)
	}
	shard := e.shardOf(origin)
	shard.Lock()
	shard.Tick(now)
	return shard
}

func releaseShard(shard *keystore.Shard) {
	if shard != nil {
		shard.Flush()
		shard.Unlock()
	}
}

func originOf(msg *service.Message) (delivery.Origin, *delivery.Context) {
	if deliveryCtx := delivery.FromContext(msg.Context()); deliveryCtx != nil {
		return deliveryCtx.Origin, deliveryCtx
	}
	return nil, nil
}

func (e *Evidence) shardOf(origin delivery.Origin) *keystore.Shard {
	if origin == nil {
		return e.keys.Shard("")
	}
	return e.keys.Shard(origin.Partition())
}

// hashObservation distinguishes the messages that share a delivery context.
func (e *Evidence) hashObservation(o *detect.Observation) uint64 {
	sum := maphash.String(e.seed, o.Key)
	mix := func(bits uint64) { sum = (sum ^ sum>>32 ^ bits) * 0x9e3779b97f4a7c15 }
	for _, x := range o.X {
		mix(math.Float64bits(x))
	}
	mix(math.Float64bits(o.T))
	if !e.mapping.HasUnstableTimestamp() {
		mix(uint64(o.Time))
	}
	return sum
}

// Config returns the settings that determine an annotation.
func (e *Evidence) Config() *detect.Config { return &e.detect }
