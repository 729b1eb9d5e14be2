package configcheck

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// typeErrorDetail matches the part of a yaml.TypeError that refers to re-encoded text.
var typeErrorDetail = regexp.MustCompile(`yaml: unmarshal errors:\s+line \d+: `)

// validateFieldTypes parses each component as its constructor will. Benthos's linter accepts any
// scalar in a numeric or boolean field, and then skips the lint rule of that component.
func validateFieldTypes(env *service.Environment, text string) error {
	var errs []error
	walker := env.FullConfigSchema("", "").NewStreamConfigWalker()
	// The linter reports whatever stops the walk.
	_ = walker.WalkComponentsYAML([]byte(text), func(component *service.WalkedComponent) error {
		err := parseComponent(env, component)
		if errors.As(err, new(*yaml.TypeError)) {
			errs = append(errs, fmt.Errorf("line %d: %s: %s", component.LineStart, component.Name, typeErrorDetail.ReplaceAllString(err.Error(), "")))
		}
		return nil
	})
	return errors.Join(errs...)
}

func parseComponent(env *service.Environment, component *service.WalkedComponent) error {
	getView := map[string]func(string) (*service.ConfigView, bool){
		"buffer": env.GetBufferConfig, "cache": env.GetCacheConfig, "input": env.GetInputConfig,
		"metrics": env.GetMetricsConfig, "output": env.GetOutputConfig, "processor": env.GetProcessorConfig,
		"rate_limit": env.GetRateLimitConfig, "scanner": env.GetScannerConfig, "tracer": env.GetTracerConfig,
	}[component.ComponentType]
	if getView == nil {
		return nil
	}
	view, ok := getView(component.Name)
	if !ok {
		return nil
	}
	spec, specErr := pipelineconfig.CopySpec(view)
	config, configErr := component.ConfigAny()
	text, textErr := yaml.Marshal(pipelineconfig.Lookup(config, component.Name))
	if err := errors.Join(specErr, configErr, textErr); err != nil {
		return err
	}
	_, err := spec.ParseYAML(string(text), env)
	return err
}
