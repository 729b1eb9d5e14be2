package adapter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

// testAnnotation is an annotation as users get it.
type testAnnotation struct {
	Status                             string
	N, Order                           int
	Prediction, Variance, Lower, Upper float64
	Gamma, Beta                        float64
	Alpha                              *float64
	LogEvidence                        float64 `json:"log_evidence"`
	PValue                             float64 `json:"p_value"`
	Anomaly, Alert                     bool
	Detail                             struct {
		Basis struct {
			Centre, Scale []float64
			Terms         []string
		}
		Weights, Determined []float64
		Orders              []struct {
			Fit, Occam, Probability float64
			LogEvidence             float64 `json:"log_evidence"`
		}
	}
}

// testProcessor is a processor under test, with what it has logged.
type testProcessor struct {
	service.BatchProcessor
	t   testing.TB
	log *bytes.Buffer
}

func tryNewStreamProcessor(t testing.TB, config string) (*testProcessor, error) {
	conf, err := EvidenceSpec().ParseYAML(config, nil)
	require.NoError(t, err)
	log := new(bytes.Buffer)
	logger := service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(log, nil)))
	p, err := NewEvidence(conf, service.MockResources(service.MockResourcesOptUseLogger(logger)))
	return &testProcessor{p, t, log}, err
}

func newStreamProcessor(t testing.TB, config string) *testProcessor {
	s, err := tryNewStreamProcessor(t, config)
	require.NoError(t, err)
	return s
}

func newBatchProcessor(t testing.TB, config string) *testProcessor {
	conf, err := batchSpec().ParseYAML(config, nil)
	require.NoError(t, err)
	p, err := newEvidenceBatch(conf, service.MockResources())
	require.NoError(t, err)
	return &testProcessor{BatchProcessor: p, t: t}
}

func newBatch(bodies ...string) (batch service.MessageBatch) {
	for _, body := range bodies {
		batch = append(batch, service.NewMessage([]byte(body)))
	}
	return batch
}

func (s *testProcessor) process(batch service.MessageBatch) (bodies []string) {
	out, err := s.ProcessBatch(s.t.Context(), batch)
	require.NoError(s.t, err)
	require.Len(s.t, out[0], len(batch))
	for _, msg := range out[0] {
		body, _ := msg.AsBytes()
		bodies = append(bodies, string(body))
	}
	return bodies
}

func (s *testProcessor) processBodies(bodies ...string) []string {
	return s.process(newBatch(bodies...))
}

func (s *testProcessor) annotate(bodies ...string) (annotations []testAnnotation) {
	for _, body := range s.processBodies(bodies...) {
		var parsed struct{ Evidence testAnnotation }
		require.NoError(s.t, json.Unmarshal([]byte(body), &parsed), body)
		annotations = append(annotations, parsed.Evidence)
	}
	return annotations
}

func (s *testProcessor) annotateLast(bodies ...string) testAnnotation {
	return s.annotate(bodies...)[len(bodies)-1]
}

func (s *testProcessor) close() { require.NoError(s.t, s.Close(s.t.Context())) }

func formatPoint(x, t any) string {
	body, _ := json.Marshal(map[string]any{"x": x, "t": t})
	return string(body)
}

// generateSineMessages returns noisy points of amplitude·sin(2πx), a minute apart, assigned round-robin to the keys.
func generateSineMessages(seed uint64, n, keys int, amplitude float64) (bodies []string) {
	random := rand.New(rand.NewPCG(seed, 7))
	for i := range n {
		x := random.Float64()
		t := amplitude*math.Sin(2*math.Pi*x) + 0.3*random.NormFloat64()
		bodies = append(bodies, fmt.Sprintf(`{"k":"key%d","time":%d,"x":%.6f,"t":%.6f}`, i%keys, 1_700_000_000+60*i, x, t))
	}
	return bodies
}
