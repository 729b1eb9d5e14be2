package adapter

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

// eventsFixture is a processor and its evidence_events input, on a simulated clock.
type eventsFixture struct {
	*testProcessor
	input  *eventsInput
	health *delivery.InputHealth
}

func runWithEvents(t *testing.T, config string, test func(*testing.T, *eventsFixture)) {
	synctest.Test(t, func(t *testing.T) {
		s := newStreamProcessor(t, config)
		defer time.Sleep(publishInterval)
		defer s.close()
		resources := s.BatchProcessor.(*Evidence).resources
		input := &eventsInput{label: "model", registry: findRegistry(resources, resources.Label())}
		require.NoError(t, input.Connect(t.Context()))
		test(t, &eventsFixture{s, input, delivery.InputHealthOf(resources)})
	})
}

// readEvents returns the next batch, acknowledged, or nil after timeout.
func (f *eventsFixture) readEvents(timeout time.Duration) service.MessageBatch {
	ctx, cancel := context.WithTimeout(f.t.Context(), timeout)
	defer cancel()
	batch, ack, err := f.input.ReadBatch(ctx)
	if ctx.Err() != nil {
		return nil
	}
	require.NoError(f.t, err)
	require.NoError(f.t, ack(ctx, nil))
	return batch
}

func TestEventsPassThroughTheProcessorUnchanged(t *testing.T) {
	runWithEvents(t, "{key: this.k, result: model.out, idle_expiry: 1h, alerts: {missing_after: 1m}}", func(t *testing.T, f *eventsFixture) {
		f.processBodies(formatKeyedPoint(`a "key"`, 0))
		assert.Nil(t, f.readEvents(59*time.Second))
		batch := f.readEvents(3 * time.Second)
		require.Len(t, batch, 1)
		body, _ := batch[0].AsBytes()
		assert.Equal(t, []string{string(body)}, f.process(batch))
		assert.NoError(t, batch[0].GetError())
		assert.Equal(t, `a "key"`, gjson.GetBytes(body, "key").Str)
		assert.Equal(t, `["event",true,"missing"]`, gjson.GetBytes(body, "model.out.[status,alert,reason]").Raw)

		expiry := gjson.Parse(f.process(f.readEvents(time.Hour))[0])
		assert.Equal(t, gjson.GetBytes(body, "model.out.episode").Str, expiry.Get("model.out.episode").Str)
		assert.Equal(t, `[false,true,"evicted"]`, expiry.Get("model.out.[alert,resolved,resolution]").Raw)
	})
}

func TestAutoTimeoutFollowsEachKeysInterval(t *testing.T) {
	runWithEvents(t, "{key: this.k, alerts: {missing_after: auto}}", func(t *testing.T, f *eventsFixture) {
		for i := range 200 {
			f.processBodies(formatKeyedPoint("fast", 0))
			if i%10 == 9 {
				f.processBodies(formatKeyedPoint("slow", 0))
			}
			require.Nil(t, f.readEvents(10*time.Second))
		}
		assert.Contains(t, f.process(f.readEvents(30 * time.Second))[0], `"key":"fast"`)
		assert.Nil(t, f.readEvents(5*time.Minute))
		assert.Contains(t, f.process(f.readEvents(5 * time.Minute))[0], `"key":"slow"`)
	})
}

func TestInputOutageIsNoSilence(t *testing.T) {
	runWithEvents(t, "{key: this.k, alerts: {missing_after: 1m}}", func(t *testing.T, f *eventsFixture) {
		f.processBodies(formatKeyedPoint("a", 0))
		f.health.SetConnected(f, false)
		assert.Nil(t, f.readEvents(time.Hour))
		f.health.SetConnected(f, true)
		assert.Nil(t, f.readEvents(59*time.Second))
		assert.Len(t, f.readEvents(3*time.Second), 1)
	})
}

// repeatingInput returns a batch of one body for every read.
type repeatingInput struct {
	service.BatchInput
	body string
}

func (in repeatingInput) ReadBatch(context.Context) (service.MessageBatch, service.AckFunc, error) {
	return newBatch(in.body), func(context.Context, error) error { return nil }, nil
}

func TestBlockedOutputIsNoSilence(t *testing.T) {
	runWithEvents(t, "{key: this.k, alerts: {missing_after: 1m}}", func(t *testing.T, f *eventsFixture) {
		batch, ack, err := delivery.Replay(repeatingInput{body: formatKeyedPoint("a", 0)}).ReadBatch(t.Context())
		require.NoError(t, err)
		f.process(batch)
		assert.Nil(t, f.readEvents(time.Hour))
		require.NoError(t, ack(t.Context(), nil))
		assert.Nil(t, f.readEvents(57*time.Second))
		assert.Len(t, f.readEvents(5*time.Second), 1)
	})
}

func TestEventsInputNeedsExactlyOneProcessor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input := &eventsInput{label: "model", registry: new(processorRegistry)}
		assert.ErrorContains(t, input.Connect(t.Context()), `0 evidence processors have the label "model"`)
		input.registry.add(new(Evidence))
		input.registry.add(new(Evidence))
		assert.ErrorContains(t, input.Connect(t.Context()), "2 evidence processors")
	})
}
