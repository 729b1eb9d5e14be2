package adapter

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/parallel"
)

type evidenceBatch struct {
	*annotator
	detectors sync.Pool
}

func newEvidenceBatch(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	a, err := newAnnotator(conf, res, true)
	if err != nil {
		return nil, err
	}
	return &evidenceBatch{annotator: a, detectors: sync.Pool{New: func() any { return detect.NewDetector(&a.detect) }}}, nil
}

func (e *evidenceBatch) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	results := e.read(batch)
	var windows [][]*detect.Item
	byKey := map[string]int{}
	for i := range results {
		if r := &results[i]; r.isUsable() {
			if len(e.mapping.X) == 0 {
				r.X = []float64{float64(r.Time) / 1e9}
			}
			at, known := byKey[r.Key]
			if !known {
				at, windows = len(windows), append(windows, nil)
				byKey[r.Key] = at
			}
			windows[at] = append(windows[at], r.markModelled())
		}
	}
	parallel.Each(parallel.Workers(len(batch)), len(windows), func(_, i int) {
		detector := e.detectors.Get().(*detect.Detector)
		detector.ScoreWindow(windows[i])
		e.detectors.Put(detector)
	})
	e.wrapInputErrors(results)
	e.telemetry.record(results, nil, time.Now())
	e.Write(batch, results)
	return []service.MessageBatch{batch}, nil
}
