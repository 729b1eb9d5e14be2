package score

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // the tracer and metrics that a stream defaults to
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/adapter"
	_ "github.com/connect-evidence/connect-evidence/processor" // registers the Bloblang method of the spec's lint rule
)

// scorer is the evidence processor, used outside a pipeline.
type scorer struct {
	*adapter.Evidence
	log *warningLog
}

// newScorer has Benthos build the processor, so that environment variables and lint rules apply as in `run`.
func newScorer(ctx context.Context, config settings) (*scorer, error) {
	s := &scorer{log: &warningLog{}}
	env := service.NewEnvironment()
	err := env.RegisterBatchProcessor("evidence", adapter.EvidenceSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (_ service.BatchProcessor, err error) {
			s.Evidence, err = adapter.NewEvidence(conf, res)
			return s.Evidence, err
		})
	if err != nil {
		return nil, err
	}
	text, err := encodeYAML(object{"processor_resources": []any{object{"label": "score", "evidence": config}}})
	if err != nil {
		return nil, err
	}
	builder := env.NewStreamBuilder()
	builder.SetLogger(slog.New(s.log))
	if err := builder.AddResourcesYAML(text); err != nil {
		return nil, stripLineNumbers(err)
	}
	stream, err := builder.Build()
	if err != nil {
		return nil, err
	}
	// The stream is never run. A resource is constructed at its first access.
	return s, stream.Resources().AccessProcessor(ctx, "score", func(*service.ResourceProcessor) {})
}

// stripLineNumbers removes positions, which refer to generated YAML.
func stripLineNumbers(err error) error {
	lints, ok := errors.AsType[service.LintError](err)
	if !ok {
		return err
	}
	var problems []error
	for _, lint := range lints {
		problems = append(problems, errors.New("evidence: "+lint.What))
	}
	return errors.Join(problems...)
}

// warningLog keeps the processor's first warnings for the summary. Its errors are rejected rows,
// which the summary already lists.
type warningLog struct{ messages []string }

const maxWarnings = 5

func (*warningLog) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }
func (l *warningLog) WithAttrs([]slog.Attr) slog.Handler             { return l }
func (l *warningLog) WithGroup(string) slog.Handler                  { return l }

func (l *warningLog) Handle(_ context.Context, record slog.Record) error {
	if len(l.messages) < maxWarnings && !slices.Contains(l.messages, record.Message) {
		l.messages = append(l.messages, record.Message)
	}
	return nil
}
