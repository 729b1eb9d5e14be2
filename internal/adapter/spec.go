package adapter

import (
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
)

const (
	defaultWindowSize = 256
	defaultMinSize    = 20
	defaultMaxOrder   = 9
	// defaultHalfLife gives a decay window as much weight as a full sliding one.
	defaultHalfLife = 177
)

// EvidenceSpec returns the config spec of the evidence processor.
func EvidenceSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Utility").
		Summary("Annotates each message with a prediction, its uncertainty and an anomaly score, from a Bayesian regression on the key's earlier messages.").
		Description("Each message is scored against its key's window and then learned. The model's order, its regularisation and its noise all come from maximising the evidence, so there is nothing to tune. A message that cannot be used is passed on unchanged, with an error set.\n\n"+
			"A key's messages must arrive in order, so `pipeline.threads` must be 1. A retried message gets its first annotation and is learned once; in a build other than connect-evidence that needs the `line_batches` scanner, or `retry` around the output.").
		Fields(slices.Concat(
			inputFields(),
			[]*service.ConfigField{
				service.NewBloblangField("timestamp").Optional().Example("this.time").
					Description("The event time: RFC 3339, the same with a space or no zone, or an epoch number in seconds, milli-, micro- or nanoseconds. Without `x` it makes the stream a time series."),
				windowField(),
				modelField(append(seriesFields(), modelTypeField(), boundsField())...),
				counterField(),
				forecastField(),
				alertsField(true),
			},
			conditionFields(),
			resultFields(),
			[]*service.ConfigField{
				service.NewIntField("max_keys").Default(100_000).Advanced().
					Description("The maximum number of keys. At the limit, a new key replaces one that has gone idle. While none has, its messages get the status `untracked`."),
				service.NewDurationField("idle_expiry").Optional().Advanced().Example("24h").
					Description("Delete a key that gets no message for this long, or whose `timestamp` jumps by more."),
				stateField(),
			},
		)...).
		LintRule(lintRule("evidence")).
		Example("A power curve per turbine", "Predicts power from wind speed.", `
pipeline:
  processors:
    - evidence:
        key: this.turbine
        x: this.wind_speed
        t: this.power
`)
}

func batchSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Utility").
		Summary("Fits each batch as one window per key, and annotates each message with its prediction from the others.").
		Description("It keeps no state. Batches come from a `system_window` buffer or a batching policy. A message with `t` gets its leave-one-out prediction, and one without gets the prediction of the whole window.").
		Fields(slices.Concat(inputFields(), []*service.ConfigField{
			service.NewBloblangField("timestamp").Optional().Example("this.time").
				Description("The event time, as for `evidence`. Without `x` the input is this time, in epoch seconds."),
			modelField(boundsField()), alertsField(false), learnWhenField(),
		}, resultFields())...).
		LintRule(lintRule("evidence_batch"))
}

func inputFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewBloblangField("key").Optional().Examples("this.turbine", "@kafka_key").
			Description(fmt.Sprintf("What to keep a separate model for. At most %d bytes.", detect.MaxKeyLength)),
		service.NewAnyField("x").Optional().
			Examples("this.wind_speed", []string{"this.irradiance", "this.temperature"}).
			Description(fmt.Sprintf("The inputs, at most %d: one Bloblang expression, which may yield an array, or a list of them, or a map, which is taken in order of name. The default is `this.x`.", regression.MaxInputs)),
		service.NewBloblangField("t").Default("this.t").
			Description("The value to predict, not the time. A message where it is absent or null gets a prediction and does not update the model."),
	}
}

func resultFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewFloatField("coverage").Default(0.95).
			Description("The probability that `t` lies between `lower` and `upper`."),
		service.NewStringField("result").Default("evidence").Examples("model.power", "@evidence").
			Description("The field that gets the annotation. With `@` it is metadata, and the payload is untouched."),
		fieldsField(),
		service.NewBoolField("detail").Default(false).
			Description("Add the weights, the basis and every order's evidence."),
	}
}
