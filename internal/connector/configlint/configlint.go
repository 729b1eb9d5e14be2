// Package configlint makes `lint` reject the component configs that `run` rejects.
package configlint

import (
	"encoding/json"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// AddRule returns a new spec whose lint rule calls parse, which must not read files or connect.
// Benthos takes lint rules only as Bloblang, so this registers a method named after the component.
func AddRule[T any](component string, newSpec func() *service.ConfigSpec, parse func(*service.ParsedConfig) (T, error)) *service.ConfigSpec {
	method := "lint_" + component + "_config"
	validate := func(config any) error {
		text, err := json.Marshal(config)
		if err != nil {
			return err
		}
		conf, err := newSpec().ParseYAML(string(text), nil)
		if err != nil {
			return err
		}
		_, err = parse(conf)
		return err
	}
	methodSpec := bloblang.NewPluginSpec().Description("Lists the problems with a config of the " + component + " component.")
	bloblang.MustRegisterMethodV2(method, methodSpec, func(*bloblang.ParsedParams) (bloblang.Method, error) {
		return func(config any) (any, error) {
			problems := []any{}
			if err := validate(config); err != nil {
				problems = append(problems, err.Error())
			}
			return problems, nil
		}, nil
	})
	return newSpec().LintRule(fmt.Sprintf("root = this.%s()", method))
}
