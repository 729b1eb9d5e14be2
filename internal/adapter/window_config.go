package adapter

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

func windowField() *service.ConfigField {
	return service.NewObjectField("window",
		service.NewStringAnnotatedEnumField("type", map[string]string{
			"sliding":  "The latest rows.",
			"tumbling": "Fit once per full window, and score the next window against it.",
			"decay":    "Keep no rows; their weight decays exponentially.",
		}).Optional().Description("How old rows leave the fit. The default is `sliding`, or `decay` if `half_life` is set. A time series with none of these settings has a decay window of about three of its longest period."),
		service.NewIntField("size").Optional().
			Description(fmt.Sprintf("The rows in a sliding or tumbling window, at most %d. The default is %d, or that limit if `duration` is set.", window.MaxSize, defaultWindowSize)),
		service.NewDurationField("duration").Optional().Example("24h").
			Description("The event time that a sliding or tumbling window spans. It needs `timestamp`."),
		service.NewAnyField("half_life").Optional().Examples(500, "6h").
			Description(fmt.Sprintf("The rows, or the event time, after which a decay window's rows count half. The default is %d rows.", defaultHalfLife)),
		service.NewIntField("min_size").Optional().
			Description(fmt.Sprintf("The status is `warming` below this many rows. The default is %d, or `size` if that is less.", defaultMinSize)),
	).Description("Which of a key's rows count.")
}

func (f *configReader) readWindowPolicy(minRowCount int) window.Policy {
	p := window.Policy{Kind: window.Kind(f.Enum("window.type", "sliding", "tumbling", "decay")), Duration: f.Duration("window.duration")}
	if !f.Has("window.type") && f.Has("window.half_life") {
		p.Kind = window.Decay
	}
	size := defaultWindowSize
	if p.Timed() || p.Kind == window.Decay {
		size = window.MaxSize
	}
	p.Size = f.Int("window.size", size, minRowCount, window.MaxSize)
	p.MinSize = f.Int("window.min_size", max(min(defaultMinSize, p.Size), 1), 1, max(p.Size, 1))
	p.MinSize = max(p.MinSize, minRowCount) // no order can be fitted on fewer
	timeField := "window.duration"
	if p.Kind == window.Decay {
		f.Require(!f.Has("window.size"), "window.size", "is not for a decay window, which takes `half_life`")
		f.Require(!f.Has("window.duration"), "window.duration", "is not for a decay window, which takes `half_life`")
		timeField = "window.half_life"
		if _, isText := pipelineconfig.Read(f.Reader, f.Config.FieldAny, timeField, nil).(string); isText {
			p.Duration = f.Duration(timeField)
		} else {
			p.HalfLife = pipelineconfig.Read(f.Reader, f.Config.FieldFloat, timeField, defaultHalfLife)
			f.Require(p.HalfLife >= 3 && p.HalfLife <= 1e9, timeField, "must be from 3 to 1e9 rows, or a duration such as 6h, not %g", p.HalfLife)
		}
	} else {
		f.Require(!f.Has("window.half_life"), "window.half_life", "is only for `type: decay`")
	}
	f.Require(!p.Timed() || f.Has("timestamp"), timeField, "is in event time, so it needs `timestamp`")
	return p
}
