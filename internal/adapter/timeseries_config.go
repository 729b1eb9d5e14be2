package adapter

import (
	"fmt"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/model/timeseries"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// maxPeriod leaves room for a year, and for a few of them in a time.Duration.
const maxPeriod = 10 * 366 * 24 * time.Hour

func seriesFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewAnyField("periods").Optional().Examples([]string{"1h", "24h"}, []string{}).
			Description(fmt.Sprintf("The seasons that a time series may have: a list of at most %d durations. The default follows each key's sampling interval: "+
				"a day and a week, with an hour for rows a minute or less apart, or a week and a year for daily and slower rows.", timeseries.MaxPeriods)),
		service.NewStringAnnotatedEnumField("transform", map[string]string{
			"auto": "The evidence chooses for each key.",
			"none": "Seasons and noise add to the level.",
			"sqrt": "The variance of the noise grows with the level, as that of counts does.",
			"log":  "Seasons and noise multiply the level.",
		}).Optional().Description("The function of `t` that a time series models. Annotations stay in units of `t`. The default is `auto`."),
		service.NewStringField("timezone").Optional().Example("Europe/Berlin").
			Description("The zone whose wall clock the seasons follow, and of timestamps that name none. The default is UTC."),
	}
}

var transformKinds = map[string]model.TransformKind{"none": model.Identity, "sqrt": model.SquareRoot, "log": model.Logarithm}

// readZone returns nil for UTC.
func (f *configReader) readZone() *time.Location {
	const path = "model.timezone"
	if !f.Has(path) {
		return nil
	}
	name := f.String(path)
	zone, err := time.LoadLocation(name)
	// Results must not depend on the machine.
	f.Require(err == nil && name != "Local", path, "must be an IANA name such as Europe/Berlin, not %q", name)
	f.Require(f.Has("timestamp"), path, "needs `timestamp`")
	if zone == time.UTC {
		return nil
	}
	return zone
}

// readTimeSeriesConfig returns nil for a regression. settings holds the fields that both models share.
func (f *configReader) readTimeSeriesConfig(settings *regression.Config, zone *time.Location) *timeseries.Config {
	if !f.isTimeSeries() {
		for _, path := range []string{"model.periods", "model.transform"} {
			f.Require(!f.Has(path), path, "is only for a time series; set `timestamp` and, with `x`, `model.type: time_series`")
		}
		return nil
	}
	for _, field := range []struct {
		path string
		set  bool
	}{
		{"model.basis", settings.Basis != evidence.Polynomial},
		{"model.features", settings.Settings.Features != evidence.Orthonormal},
		{"model.min_order", settings.MinOrder != 0},
		{"model.max_order", f.Has("model.max_order")},
		{"model.alpha", f.Has("model.alpha")},
		{"model.beta", f.Has("model.beta")},
	} {
		f.Require(!field.set, field.path, "is only for a regression, and this model is a time series")
	}

	c := timeseries.DefaultConfig()
	c.Zone, c.KeepOutliers, c.Window.MinSize = zone, settings.KeepOutliers, settings.Window.MinSize
	if f.Has("window.size") || f.Has("window.duration") || f.Has("window.half_life") || f.Has("window.type") && settings.Window.Kind != c.Window.Kind {
		c.Window = settings.Window
	}
	if f.Has("model.periods") {
		c.Periods, c.AutoPeriods = f.readPeriods("model.periods"), false
	}
	if f.Has("model.transform") {
		f.Enum("model.transform", "auto", "none", "sqrt", "log")
		kind, isFixed := transformKinds[f.String("model.transform")]
		c.Transform, c.AutoTransform = kind, !isFixed
	}
	return &c
}

func (f *configReader) readPeriods(path string) (periods []time.Duration) {
	for _, text := range pipelineconfig.Read(f.Reader, f.Config.FieldStringList, path, nil) {
		period, err := time.ParseDuration(text)
		f.Require(err == nil && period >= timeseries.MinPeriod && period <= maxPeriod, path,
			"must hold durations from 1ms to ten years, such as 24h or 168h, not %q", text)
		periods = append(periods, period)
	}
	slices.Sort(periods)
	periods = slices.Compact(periods)
	f.Require(len(periods) <= timeseries.MaxPeriods, path, "must hold at most %d periods, not %d", timeseries.MaxPeriods, len(periods))
	return periods
}
