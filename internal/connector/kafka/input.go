package kafka

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
)

// input passes the batches of its partition workers to Benthos, which calls Connect, ReadBatch and
// Close from one goroutine.
type input struct {
	inputConfig
	log          *service.Logger
	monitor      *monitor
	lagGauge     *service.MetricGauge
	stateCluster *statestore.Cluster
	unregister   func()

	readyBatches  chan *batch
	nextBatch     *batch            // received in Connect, for the next ReadBatch
	session       *session          // nil while disconnected
	initialTopics kadm.TopicDetails // at the first connection
	reportedStall string            // the last one that Connect returned

	// closed is cancelled when Benthos will acknowledge nothing more.
	closed     context.Context
	markClosed context.CancelFunc

	mu      sync.Mutex
	workers map[partitionID]*partitionWorker // of each partition's latest assignment, even if it has ended
	states  []*checkpoint.PartitionedState   // restored at each assignment
}

func newInput(parsed *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	config, err := parseInputConfig(parsed)
	if err != nil {
		return nil, err
	}
	in := &input{
		inputConfig:  config,
		log:          res.Logger(),
		monitor:      newMonitor(res),
		lagGauge:     res.Metrics().NewGauge("redpanda_lag", "topic", "partition"),
		readyBatches: make(chan *batch),
		workers:      map[partitionID]*partitionWorker{},
	}
	in.closed, in.markClosed = context.WithCancel(context.Background())
	in.stateCluster = &statestore.Cluster{NewClient: func(opts ...kgo.Opt) (*kgo.Client, error) {
		return in.connection.newClient(append(opts, kgo.WithLogger(in.monitor))...)
	}}
	in.unregister, err = checkpoint.RegisterInput(res, in)
	if err != nil {
		return nil, err
	}
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	if in.session != nil {
		return in.waitWhileStalled(ctx)
	}
	return in.monitor.retryConnect(ctx, func() error { return in.connection.withClient(ctx, in.startSession) })
}

// startSession fails only if nothing can be read. One missing topic does not block the others.
func (in *input) startSession(ctx context.Context, client *kgo.Client) error {
	topics, err := kadm.NewClient(client).ListTopics(ctx, in.subscription.topicNames()...)
	if err != nil {
		return fmt.Errorf("list topics: %w", err)
	}
	if in.initialTopics == nil {
		in.initialTopics = topics
	}
	if !in.subscription.usesPatterns() && len(in.subscription.selectPartitions(topics)) == 0 {
		return in.subscription.checkMissing(topics)
	}
	in.session, err = newSession(in, topics)
	return err
}

// waitWhileStalled makes /ready fail, which it does from ErrNotConnected until Connect succeeds. It
// returns for each batch that is ready, so that a stalled partition does not block the others.
func (in *input) waitWhileStalled(ctx context.Context) error {
	for {
		err := in.monitor.stallError()
		if err == nil {
			in.reportedStall = ""
			return nil
		}
		if err.Error() != in.reportedStall {
			in.reportedStall = err.Error()
			return service.NewErrBackOff(err, 0) // /ready shows this error
		}
		select {
		case in.nextBatch = <-in.readyBatches:
			return nil
		case <-in.session.restartDue:
			in.closeSession()
			return in.Connect(ctx)
		case <-time.After(minBackoff):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	b := in.nextBatch
	in.nextBatch = nil
	for b == nil {
		if in.monitor.hasStall.Load() {
			return nil, nil, service.ErrNotConnected
		}
		select {
		case b = <-in.readyBatches:
		case <-in.monitor.stallStarted:
		case <-in.session.restartDue:
			in.closeSession()
			return nil, nil, service.ErrNotConnected
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	return b.buildMessages(), b.acknowledge, nil
}

func (in *input) closeSession() {
	if in.session != nil {
		in.session.close()
		in.session = nil
	}
}

func (in *input) Close(context.Context) error {
	in.unregister()
	in.markClosed()
	in.closeSession()
	for _, s := range in.attachedStates() {
		s.RemoveInput(in)
	}
	return nil
}

// replaceWorker records w as the latest worker of its partition, and returns the previous one or nil.
func (in *input) replaceWorker(w *partitionWorker) *partitionWorker {
	in.mu.Lock()
	defer in.mu.Unlock()
	previous := in.workers[w.id]
	in.workers[w.id] = w
	for _, s := range in.states {
		w.checkpointer.startRestore(s)
	}
	return previous
}

func (in *input) lastSavedPosition(id partitionID) checkpoint.Position {
	in.mu.Lock()
	defer in.mu.Unlock()
	if w := in.workers[id]; w != nil {
		return w.positions().saved
	}
	return checkpoint.Unset
}
