package adapter

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// queryMetadataKey marks an answered query whose input takes no synchronous response.
const queryMetadataKey = "evidence_query"

// answerQueries answers each message without t that comes from another input than the partitioned one
// which feeds the processor. It changes no state.
func (e *Evidence) answerQueries(batch service.MessageBatch, results []Result) {
	var origins map[string]checkpoint.Origin
	for i := range results {
		r := &results[i]
		if r.HasT || r.Reset || !r.isUsable() {
			continue
		}
		if origin, _ := originOf(batch[i]); origin != nil {
			continue
		}
		if origins == nil {
			origins = e.listAssignments()
			if !e.isFedByPartitions(origins) {
				return
			}
		}
		r.isQuery = true
		e.answerQuery(r.markModelled(), origins)
	}
}

func (e *Evidence) isFedByPartitions(origins map[string]checkpoint.Origin) bool {
	return len(origins) > 0 || e.state.topic != "" || e.keys.Keys() == 0 && checkpoint.HasInput(e.resources) ||
		slices.ContainsFunc(e.keys.Shards(), func(shard *keystore.Shard) bool { return shard.Partition() != "" })
}

func (e *Evidence) answerQuery(item *detect.Item, origins map[string]checkpoint.Origin) {
	isOwnedElsewhere := len(origins) == 0 && e.store != nil
	for _, origin := range origins {
		isOwnedElsewhere = isOwnedElsewhere || !origin.OwnsAllPartitions()
	}
	shards := e.keys.Shards()
	for _, shard := range slices.Backward(shards) { // the shard without a partition comes last
		isOwned := shard.Partition() == "" || origins[shard.Partition()] != nil
		found := visitKey(shard, item.Key, func(detector *detect.Detector, state *detect.State) {
			if isOwned {
				item.Err = detector.Query(state, &item.Observation, &item.Annotation)
			}
		})
		if found && isOwned {
			return
		}
		isOwnedElsewhere = isOwnedElsewhere || found
	}
	if isOwnedElsewhere {
		item.Annotation = detect.Annotation{Status: detect.NotOwned}
	} else {
		answerFromSeed(item, shards, origins)
	}
}

// answerFromSeed answers for a key of a warm start that has had no message yet. Every partition has the same seeds.
func answerFromSeed(item *detect.Item, shards []*keystore.Shard, origins map[string]checkpoint.Origin) {
	index := slices.IndexFunc(shards, func(shard *keystore.Shard) bool { return origins[shard.Partition()] != nil })
	if index < 0 {
		return
	}
	shard := shards[index]
	shard.Lock()
	defer shard.Unlock()
	if state := shard.SeedState(item.Key); state != nil {
		item.Err = shard.Detector().Query(state, &item.Observation, &item.Annotation)
	}
}

// respondToQuery reports whether an annotated query went back to its sender, and so must go no further.
func respondToQuery(msg *service.Message) bool {
	msg.MetaSetMut(queryMetadataKey, true)
	return msg.AddSyncResponse() == nil
}

// visitKey reports whether the shard has the key and, if so, calls visit with the shard locked.
func visitKey(shard *keystore.Shard, key string, visit func(*detect.Detector, *detect.State)) bool {
	shard.Lock()
	defer shard.Unlock()
	state := shard.State(key)
	if state != nil {
		visit(shard.Detector(), state)
	}
	return state != nil
}

// Predict returns what a message without t would get, and changes nothing. It reports false for a
// key that is unknown or warming.
func (e *Evidence) Predict(key string, x []float64, time int64) (annotation detect.Annotation, ok bool) {
	e.inspect(key, func(detector *detect.Detector, state *detect.State) {
		err := detector.Step(state, &detect.Observation{Key: key, X: x, Time: time}, &annotation)
		ok = err == nil && annotation.Status != detect.Warming
	})
	return annotation, ok
}

// Explain returns a key's present fit, or nil if it is unknown or warming.
func (e *Evidence) Explain(key string) (detail *model.Detail) {
	e.inspect(key, func(detector *detect.Detector, state *detect.State) { detail = detector.Explain(state) })
	return detail
}

// inspect visits a key of the input without partitions, if it exists.
func (e *Evidence) inspect(key string, visit func(*detect.Detector, *detect.State)) {
	visitKey(e.shardOf(nil), key, visit)
}

// Forecast returns a time series' predictions after startTime, with the inputs held at x. It returns
// no steps for a key that is unknown or warming.
func (e *Evidence) Forecast(key string, x []float64, startTime int64, forecastRange detect.ForecastRange) (steps []detect.ForecastStep, err error) {
	e.inspect(key, func(d *detect.Detector, s *detect.State) { steps, err = d.Forecast(s, x, startTime, forecastRange) })
	return steps, err
}
