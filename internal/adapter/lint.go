package adapter

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/connect-evidence/connect-evidence/internal/configcheck"
)

// Benthos takes lint rules only as Bloblang. This method lets a rule call the parser that `run`
// uses, so that the two refuse the same configs.
const lintMethod = "lint_evidence_config"

func lintRule(component string) string {
	return fmt.Sprintf("root = this.%s(%q)", lintMethod, component)
}

func registerLinter() {
	spec := bloblang.NewPluginSpec().
		Description("Lists the problems with a config of the evidence or evidence_batch processor.").
		Param(bloblang.NewStringParam("processor"))
	bloblang.MustRegisterMethodV2(lintMethod, spec, func(args *bloblang.ParsedParams) (bloblang.Method, error) {
		component, err := args.GetString("processor")
		return func(config any) (any, error) {
			if err := cmp.Or(lint(component, config), configcheck.ValidateWatchedFiles()); err != nil {
				return []any{err.Error()}, nil //nolint:nilerr // the problem is the method's result
			}
			return []any{}, nil
		}, err
	})
}

func lint(component string, config any) error {
	spec, stateless := EvidenceSpec, component == "evidence_batch"
	if stateless {
		spec = batchSpec
	}
	text, err := json.Marshal(config)
	if err != nil {
		return fmt.Errorf("every number must be finite: %w", err)
	}
	conf, err := spec().ParseYAML(string(text), nil)
	if err == nil {
		_, err = parseSettings(conf, stateless)
	}
	return err
}
