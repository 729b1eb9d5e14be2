package coreinput

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// wrappedInput reads from Benthos's own implementation of an input. A name has one constructor in
// an environment, so that input runs among separate resources, which forward to the pipeline's.
type wrappedInput struct {
	id              string // its key in wrappedInputs
	label           string // of the inner input; socket_server derives a cache key from it
	resources       *service.Resources
	reportAbandoned service.AckFunc
	inner           *service.ResourceInput
	stopInner       func(context.Context) error
	readAhead       service.MessageBatch // arrived during Connect

	mu           sync.Mutex
	isConnected  bool
	statusCtx    context.Context // cancelled when isConnected changes
	cancelStatus context.CancelFunc
}

func newWrappedInput(name string, conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	w := &wrappedInput{id: rand.Text(), label: cmp.Or(res.Label(), name), resources: res, reportAbandoned: newAbandonmentReporter(res.Logger())}
	w.statusCtx, w.cancelStatus = context.WithCancel(context.Background())
	config, err := w.buildInnerConfig(name, conf)
	if err != nil {
		return nil, err
	}
	wrappedInputs.Store(w.id, w)
	if err := w.startInner(config); err != nil {
		wrappedInputs.Delete(w.id)
		return nil, err
	}
	return w, nil
}

func (w *wrappedInput) buildInnerConfig(name string, conf *service.ParsedConfig) (string, error) {
	type object = map[string]any
	tree, err := conf.FieldAny()
	if err != nil {
		return "", err
	}
	fields, _ := pipelineconfig.Decode(tree).(object)
	// Without its own replay wrapper, an input that is blocked in a network read cannot be stopped.
	fields[service.AutoRetryNacksToggleFieldName] = name != "generate" && name != "csv"
	config := object{"input_resources": []any{object{"label": w.label, name: fields}}}
	if label, _ := fields["rate_limit"].(string); w.resources.HasRateLimit(label) {
		config["rate_limit_resources"] = []any{object{"label": label, proxyName: object{"id": w.id}}}
	}
	if label, _ := fields["address_cache"].(string); w.resources.HasCache(label) {
		config["cache_resources"] = []any{object{"label": label, proxyName: object{"id": w.id}}}
	}
	text, err := json.Marshal(config)
	// The escape prevents a second substitution of environment variables.
	return strings.ReplaceAll(string(text), "$", `\u0024`), err
}

func (w *wrappedInput) startInner(config string) error {
	builder := service.NewResourceBuilder()
	builder.DisableLinting()
	builder.SetEngineVersion(w.resources.EngineVersion())
	builder.SetLogger(slog.New(logProxy{w.resources.Logger()}))
	if err := errors.Join(builder.AddYAML(config), builder.SetMetricsYAML(proxyName+`: {id: "`+w.id+`"}`)); err != nil {
		return err
	}
	resources, stop, err := builder.Build()
	if err != nil {
		return err
	}
	w.stopInner = stop
	// The first access constructs the input, which is never replaced.
	err = resources.AccessInput(context.Background(), w.label, func(input *service.ResourceInput) { w.inner = input })
	if cause := errors.Unwrap(err); cause != nil {
		return cause // without the inner label and path
	}
	return err
}

func (w *wrappedInput) setConnected(isConnected bool) {
	delivery.InputHealthOf(w.resources).SetConnected(w, isConnected)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancelStatus()
	w.isConnected = isConnected
	w.statusCtx, w.cancelStatus = context.WithCancel(context.Background())
}

// readWhile waits for a batch for as long as the connection status equals isConnected. It returns
// no batch and no error when the status differs.
func (w *wrappedInput) readWhile(ctx context.Context, isConnected bool) (service.MessageBatch, error) {
	w.mu.Lock()
	hasChanged, statusCtx := w.isConnected != isConnected, w.statusCtx
	w.mu.Unlock()
	if hasChanged {
		return nil, nil
	}
	readCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(statusCtx, cancel)()
	batch, ack, err := w.inner.ReadBatch(readCtx)
	switch {
	case err == nil:
		return batch, ack(ctx, nil) // none of these inputs acknowledges its source
	case errors.Is(err, context.Canceled):
		return nil, ctx.Err()
	}
	return nil, err
}

// Connect waits for the inner input to connect, so that /ready reports its status.
func (w *wrappedInput) Connect(ctx context.Context) (err error) {
	w.readAhead, err = w.readWhile(ctx, false)
	return err
}

func (w *wrappedInput) ReadBatch(ctx context.Context) (batch service.MessageBatch, _ service.AckFunc, err error) {
	batch, w.readAhead = w.readAhead, nil
	if batch == nil {
		batch, err = w.readWhile(ctx, true)
	}
	if batch == nil && err == nil {
		err = service.ErrNotConnected
	}
	return batch, w.reportAbandoned, err
}

func (w *wrappedInput) Close(ctx context.Context) error {
	defer wrappedInputs.Delete(w.id)
	defer w.setConnected(true) // a closed input is not an outage
	return w.stopInner(ctx)
}
