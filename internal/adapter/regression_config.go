package adapter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

func modelField(more ...*service.ConfigField) *service.ConfigField {
	return service.NewObjectField("model", append([]*service.ConfigField{
		service.NewAnyField("basis").Default("polynomial").Example("fourier").Example(map[string]any{"direction": "fourier"}).
			Description("The functions of `x` that are weighted. Order k is each input up to degree k with `polynomial`, " +
				"k harmonics with `fourier`, and k radial functions across the input's range with `gaussian`. " +
				"A map sets it by input name; the other inputs are `polynomial`."),
		service.NewAnyField("period").Optional().Example(360).Example(map[string]any{"direction": 360}).
			Description("The period of the `fourier` basis, in units of `x`, or a map of periods by input name. The default is the window's range."),
		service.NewIntField("min_order").Default(0).
			Description("The lowest order tried."),
		service.NewIntField("max_order").Optional().
			Description(fmt.Sprintf("The highest order tried, at most %d. The default is %d. With many inputs it is lowered to keep the weights under 130.", regression.MaxOrder, defaultMaxOrder)),
		service.NewStringAnnotatedEnumField("features", map[string]string{
			"orthonormal":  "Orthogonalised over the window. The fastest, and independent of units.",
			"standardised": "Centred, with unit variance. It suits many correlated inputs.",
			"ard":          "Standardised, with a precision and an order for each input (automatic relevance determination). It ignores irrelevant inputs.",
			"raw":          "As they are, the intercept included. The textbook model, which depends on units.",
		}).Default("orthonormal").Description("How the prior on the weights applies to the basis."),
		service.NewStringAnnotatedEnumField("predictive", map[string]string{
			"averaged": "A Student-t, averaged over the orders.",
			"plugin":   "The textbook Gaussian of the chosen order, which is overconfident on small windows.",
		}).Default("averaged").Description("The predictive distribution."),
		service.NewStringAnnotatedEnumField("outliers", map[string]string{
			"discount": "Down-weight an outlier, unless it is one of three in a row.",
			"keep":     "Weight all rows alike.",
		}).Optional().Description("What is learned from an outlier. The default is `discount`, but `keep` for the textbook pair of `raw` and `plugin`."),
		service.NewFloatField("alpha").Optional().
			Description("Fixes the precision of the weights, which the evidence sets otherwise."),
		service.NewFloatField("beta").Optional().
			Description("Fixes the precision of the noise, which the evidence sets otherwise."),
	}, more...)...).Advanced().Description("The family of models. The evidence chooses among them.")
}

func (f *configReader) readRegressionConfig() regression.Config {
	c := regression.Config{
		MinOrder: f.Int("model.min_order", 0, 0, regression.MaxOrder),
		Settings: evidence.Settings{
			Features: evidence.Features(f.Enum("model.features", "orthonormal", "standardised", "raw", "ard")),
			Plugin:   f.Enum("model.predictive", "averaged", "plugin") == 1,
			Alpha:    f.PositiveFloat("model.alpha"),
			Beta:     f.PositiveFloat("model.beta"),
		},
	}
	c.MaxOrder = f.Int("model.max_order", min(max(defaultMaxOrder, c.MinOrder), regression.MaxOrder), 0, regression.MaxOrder)
	f.Require(c.MinOrder <= c.MaxOrder, "model.min_order", "must not exceed max_order, %d", c.MaxOrder)
	f.Require(c.Settings.Features != evidence.ARD || c.Settings.Alpha == 0, "model.alpha", "cannot be fixed with `features: ard`, which fits one for each input")
	f.readBases(&c)
	isRaw := c.Settings.Features == evidence.Raw
	c.KeepOutliers = isRaw && c.Settings.Plugin
	if f.Has("model.outliers") {
		c.KeepOutliers = f.Enum("model.outliers", "discount", "keep") == 1
	}
	minRowCount := 3
	if isRaw {
		minRowCount = 1
	}
	c.Window = f.readWindowPolicy(minRowCount)
	return c
}

var basisNames = []string{evidence.Polynomial.String(), evidence.Fourier.String(), evidence.Gaussian.String()}

// readBases reads model.basis and model.period. Each is one value or a map by input name.
func (f *configReader) readBases(c *regression.Config) {
	bases := f.readInputMap("model.basis")
	if bases == nil {
		c.Basis = f.parseBasis(pipelineconfig.Read(f.Reader, f.Config.FieldAny, "model.basis", nil), "model.basis")
	}
	periods := f.readInputMap("model.period")
	if periods == nil {
		c.Period = f.PositiveFloat("model.period")
	}
	hasFourier := c.Basis == evidence.Fourier
	if len(bases)+len(periods) > 0 {
		for _, name := range f.inputNames {
			input := regression.InputBasis{Basis: c.Basis}
			if value, ok := bases[name]; ok {
				input.Basis = f.parseBasis(value, "model.basis."+name)
			}
			if input.Basis == evidence.Fourier {
				input.Period, hasFourier = c.Period, true
			}
			if value, ok := periods[name]; ok {
				period, err := bloblang.ValueAsFloat64(value)
				f.Require(err == nil && period >= 1e-100 && period <= 1e100, "model.period."+name,
					"must be a positive number from 1e-100 to 1e100, not %v", value)
				f.Require(input.Basis == evidence.Fourier, "model.period."+name, "is only for an input whose basis is fourier")
				input.Period = period
			}
			c.InputBases = append(c.InputBases, input)
		}
	}
	f.Require(c.Period == 0 || hasFourier, "model.period", "is only for `basis: fourier`")
}

func (f *configReader) parseBasis(value any, path string) evidence.Basis {
	name, _ := value.(string)
	index := slices.Index(basisNames, name)
	f.Require(index >= 0, path, "must be one of %s, not %q", strings.Join(basisNames, ", "), fmt.Sprint(value))
	return evidence.Basis(max(index, 0))
}

// readInputMap returns the field at path if it is a map, whose keys must be input names, and otherwise nil.
func (f *configReader) readInputMap(path string) map[string]any {
	values, _ := pipelineconfig.Read(f.Reader, f.Config.FieldAny, path, nil).(map[string]any)
	f.Require(len(values) == 0 || !f.isTimeSeries(), path, "is only for a regression")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		f.Require(slices.Contains(f.inputNames, name), path, "names the input %q, but the inputs of x are %q", name, f.inputNames)
	}
	return values
}
