package adapter

import (
	"math"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// alertsField has a cooldown only for a processor that remembers its alerts.
func alertsField(stateful bool) *service.ConfigField {
	children := []*service.ConfigField{
		service.NewFloatField("threshold").Default(1.0).
			Description("The `score` at which a message is an anomaly. At 2 a deviation must be twice as large."),
		service.NewStringAnnotatedEnumField("direction", map[string]string{
			"both": "Deviations on either side.",
			"up":   "Only values above what was expected.",
			"down": "Only values below it.",
		}).Default("both").Description("The side on which a message can be an anomaly."),
		service.NewFloatField("min_deviation").Default(0.0).
			Description("How far from what was expected an anomaly must be, in units of `t`."),
		service.NewFloatField("min_relative_deviation").Default(0.0).
			Description("The same, as a fraction of what was expected: 0.1 is 10%."),
	}
	if stateful {
		children = append(children, service.NewAnyField("cooldown").Optional().Examples("1h", 500).
			Description("The event time, or the number of the key's messages, after an alert in which no new episode opens."),
			service.NewAnyField("accept_after").Optional().Examples("72h", 5000).
				Description("The event time, or the number of anomalous rows, after which a lasting change is accepted as normal and its episode is resolved. The default is `24h` in a time series and 1,000 rows in a regression."),
			missingAfterField(),
		)
	}
	return service.NewObjectField("alerts", children...).
		Description("Which scores are anomalies. Apart from `accept_after`, these settings change neither scores nor what is learned.")
}

func learnWhenField() *service.ConfigField {
	return service.NewBloblangField("learn_when").Optional().Example("!this.maintenance").
		Description("A message for which this is false is scored, but does not update the model.")
}

func conditionFields() []*service.ConfigField {
	return []*service.ConfigField{
		learnWhenField(),
		service.NewBloblangField("reset_when").Optional().Example("this.replaced").
			Description("A message for which this is true first makes its key start again, and resolves an open episode."),
	}
}

func (f *configReader) readAlertPolicy() alert.Policy {
	p := alert.Policy{
		Threshold:            f.PositiveFloat("alerts.threshold"),
		Direction:            alert.Direction(f.Enum("alerts.direction", "both", "up", "down")),
		MinDeviation:         f.readSize("alerts.min_deviation"),
		MinRelativeDeviation: f.readSize("alerts.min_relative_deviation"),
	}
	p.Cooldown = f.readSpan("alerts.cooldown")
	p.AcceptAfter = f.readSpan("alerts.accept_after")
	f.Require(!f.Has("alerts.accept_after") || p.AcceptAfter != alert.Span{}, "alerts.accept_after", "must be a positive duration or number of rows")
	return p
}

// readSize returns 0 for a field that is absent.
func (f *configReader) readSize(path string) float64 {
	value := pipelineconfig.Read(f.Reader, f.Config.FieldFloat, path, 0)
	f.Require(value >= 0 && value <= 1e100, path, "must be a number from 0 to 1e100, not %g", value)
	return value
}

// readSpan reads a duration of event time or a number of messages.
func (f *configReader) readSpan(path string) alert.Span {
	text, isText := pipelineconfig.Read(f.Reader, f.Config.FieldAny, path, nil).(string)
	switch {
	case !isText:
		return alert.Span{RowCount: int64(f.Int(path, 0, 0, math.MaxInt32))}
	case text == "0s":
		return alert.Span{}
	}
	f.Require(f.Has("timestamp"), path, "is in event time, so it needs `timestamp`; without one, give a number of messages")
	return alert.Span{Duration: f.Duration(path)}
}
