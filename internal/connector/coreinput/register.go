// Package coreinput replaces the inputs of Benthos's core that cannot redeliver from their source.
// Each keeps its name and fields, and retries through delivery.Replay: a retry is recognised by the
// evidence processor, and the input does not end before its last message is delivered.
package coreinput

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/connector/linescanner"
	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// NewEnvironment returns a copy of the global environment with the inputs replaced. The global one
// keeps the originals, since wrapped inputs are built from it.
func NewEnvironment() (*service.Environment, error) {
	env := service.NewEnvironment()
	constructors := map[string]service.BatchInputConstructor{"file": newFileInput, "stdin": newStdinInput}
	for _, name := range []string{"csv", "generate", "http_client", "socket", "socket_server", "subprocess", "websocket"} {
		constructors[name] = func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return newWrappedInput(name, conf, res)
		}
	}
	for name, constructor := range constructors {
		if err := replaceInput(env, name, constructor); err != nil {
			return nil, fmt.Errorf("replace input %s: %w", name, err)
		}
	}
	return env, errors.Join(linescanner.RegisterForReplay(env), registerProxies(service.GlobalEnvironment()))
}

func replaceInput(env *service.Environment, name string, constructor service.BatchInputConstructor) error {
	view, ok := env.GetInputConfig(name)
	if !ok {
		return errors.New("not registered")
	}
	spec, err := pipelineconfig.CopySpec(view)
	if err != nil {
		return err
	}
	return env.RegisterBatchInput(name, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		input, err := constructor(conf, res)
		if err != nil {
			return nil, err
		}
		isReplayed, err := conf.FieldBool(service.AutoRetryNacksToggleFieldName)
		if err == nil && !isReplayed { // subprocess lacks the field
			return input, nil
		}
		return delivery.Replay(input), nil
	})
}

// newAbandonmentReporter returns the ack function of a source that cannot redeliver.
func newAbandonmentReporter(logger *service.Logger) service.AckFunc {
	var once sync.Once
	return func(_ context.Context, err error) error {
		if errors.Is(err, delivery.ErrAbandoned) {
			once.Do(func() { logger.Error(err.Error()) })
			exitstatus.Fail(err)
		}
		return nil
	}
}
