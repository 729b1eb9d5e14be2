package adapter

import (
	"fmt"
	"math"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

func modelTypeField() *service.ConfigField {
	return service.NewStringAnnotatedEnumField("type", map[string]string{
		"regression":  "Predict `t` from `x`.",
		"time_series": "Predict `t` from its seasons and recent values, and from `x` if that is set. It needs `timestamp`.",
	}).Optional().Description("The kind of model. The default is `time_series` if `timestamp` is set and `x` is not, and otherwise `regression`.")
}

func boundsField() *service.ConfigField {
	return service.NewObjectField("bounds",
		service.NewFloatField("min").Optional().Example(0).
			Description("The default is 0 for a key that has had 100 rows and no negative value, unless `features` is `raw` or `predictive` is `plugin`."),
		service.NewFloatField("max").Optional().Example(3600).Description("The default is no limit."),
	).Optional().Description("Limits on `prediction`, `expected`, `lower` and `upper`, in units of `t`.")
}

func counterField() *service.ConfigField {
	return service.NewBoolField("counter").Default(false).
		Description("`t` is cumulative. Its rate per second is modelled, across resets, and the annotation is in units of that rate. It needs `timestamp`.")
}

func forecastField() *service.ConfigField {
	return service.NewObjectField("forecast",
		service.NewDurationField("horizon").Optional().Example("24h").
			Description("How far the forecast extends beyond the message's `timestamp`."),
		service.NewDurationField("step").Optional().Example("1h").
			Description(fmt.Sprintf("The time between its entries, of which there may be %d. The default is the key's sampling interval.", detect.MaxForecastSteps)),
	).Optional().Description("Adds the list `forecast` to the annotation of a message without `t`. It is for a time series.")
}

// isTimeSeries reports whether the model is a time series, by `model.type` or by its default.
func (f *configReader) isTimeSeries() bool {
	if f.Has("model.type") {
		return f.String("model.type") == "time_series"
	}
	return f.Has("timestamp") && !f.Has("x") && !f.stateless
}

// readTargetSettings fills in the settings that say what t is and how its prediction is reported.
func (f *configReader) readTargetSettings(config *detect.Config) {
	f.Enum("model.type", "regression", "time_series")
	f.Require(!f.isTimeSeries() || f.Has("timestamp"), "model.type", "is time_series, which needs `timestamp`")

	config.Counter = pipelineconfig.Read(f.Reader, f.Config.FieldBool, "counter", false)
	f.Require(!config.Counter || f.Has("timestamp"), "counter", "needs `timestamp`, to compute a rate per second")

	lower, upper := f.readBound("model.bounds.min"), f.readBound("model.bounds.max")
	f.Require(lower == nil || upper == nil || *lower < *upper, "model.bounds", "min must be less than max")
	config.Bounds = detect.Bounds{Min: lower, Max: upper}

	if f.Has("forecast.horizon") || f.Has("forecast.step") {
		config.Forecast = detect.ForecastRange{Horizon: f.Duration("forecast.horizon"), Step: f.Duration("forecast.step")}
		err := config.Forecast.Validate()
		f.Require(err == nil, "forecast", "%v", err)
		f.Require(f.isTimeSeries(), "forecast", "is only for a time series; set `timestamp` and, with `x`, `model.type: time_series`")
	}
}

// readBound returns nil for a field that is absent.
func (f *configReader) readBound(path string) *float64 {
	if !f.Has(path) {
		return nil
	}
	value := pipelineconfig.Read(f.Reader, f.Config.FieldFloat, path, 0)
	f.Require(math.Abs(value) <= 1e100, path, "must be a number from -1e100 to 1e100, not %g", value)
	return &value
}
