package configlint

import (
	"errors"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLintReportsTheParserError(t *testing.T) {
	newSpec := func() *service.ConfigSpec {
		return service.NewConfigSpec().Fields(service.NewIntField("min").Default(5), service.NewIntField("max"))
	}
	spec := AddRule("ranged", newSpec, func(conf *service.ParsedConfig) (int, error) {
		low, errLow := conf.FieldInt("min")
		high, errHigh := conf.FieldInt("max")
		if high < low {
			return 0, errors.New("max is below min")
		}
		return high - low, errors.Join(errLow, errHigh)
	})
	env := service.NewEmptyEnvironment()
	require.NoError(t, env.RegisterProcessor("ranged", spec, nil))
	assert.NoError(t, env.NewStreamBuilder().AddProcessorYAML("ranged: {max: 5}"))
	assert.ErrorContains(t, env.NewStreamBuilder().AddProcessorYAML("ranged: {max: 4}"), "max is below min")
}
