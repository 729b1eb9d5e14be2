package score

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
)

// forecaster tracks the latest row of each key, from which --forecast continues.
type forecaster struct {
	reader                *tabular.Reader
	keyColumn, timeColumn int // keyColumn is −1 without a key

	origins     []*forecastOrigin // in order of first appearance
	originByKey map[string]*forecastOrigin
	timeFormat  *timeFormat // of the first row
	zone        *time.Location
}

// forecastOrigin is a key's latest row.
type forecastOrigin struct {
	key     string
	keyJSON string // in JSON Lines, where a key may be a number
	time    int64
	x       []float64
}

// forecastRow is one row that --forecast appends.
type forecastRow struct {
	*forecastOrigin
	timestamp  string
	annotation detect.Annotation
}

// parseForecastRange returns the zero range without --forecast.
func (o *options) parseForecastRange() (r detect.ForecastRange, err error) {
	if o.forecast == "" {
		return r, nil
	}
	r.Horizon, err = parseDuration("forecast", o.forecast)
	if err == nil && o.forecastStep != "" {
		r.Step, err = parseDuration("forecast-step", o.forecastStep)
	}
	if err != nil {
		return r, err
	}
	if err := r.Validate(); err != nil {
		return r, fmt.Errorf("--forecast: %w", err)
	}
	return r, nil
}

// parseDuration accepts days, weeks and years, which time.ParseDuration lacks.
func parseDuration(flagName, text string) (time.Duration, error) {
	duration, err := model.ParseDuration(text)
	if err != nil || duration == 0 {
		return 0, fmt.Errorf("--%s is %q, but must be a positive duration such as 90m, 24h, 7d or 1y", flagName, text)
	}
	return time.Duration(duration), nil
}

func (j *job) newForecaster() (*forecaster, error) {
	f := &forecaster{
		reader: j.reader, originByKey: map[string]*forecastOrigin{}, zone: j.loadModelZone(),
		keyColumn: j.reader.Index(j.findColumn("key")), timeColumn: j.reader.Index(j.findColumn("timestamp")),
	}
	switch {
	case !j.isTimeSeries():
		return nil, errors.New("--forecast needs a time series: pass --timestamp and, with --x, --set model.type=time_series")
	case f.timeColumn < 0 || f.keyColumn < 0 && j.settings["key"] != nil:
		return nil, errors.New("--forecast writes the key and the time of each row, so they must be columns rather than expressions; pass --key and --timestamp")
	case j.settings["x"] != nil:
		j.warnings = append(j.warnings, "The forecast holds the inputs at their last values. To use future inputs, append rows that have them and an empty target.")
	}
	return f, nil
}

func (f *forecaster) addRow(row *tabular.Row, o *detect.Observation) {
	origin := f.originByKey[o.Key]
	if origin == nil {
		if len(f.origins) == maxCountedKeys {
			return
		}
		origin = &forecastOrigin{key: strings.Clone(o.Key), time: o.Time}
		if f.keyColumn >= 0 {
			origin.keyJSON = strings.Clone(f.reader.CellJSON(row, f.keyColumn))
		}
		f.origins, f.originByKey[origin.key] = append(f.origins, origin), origin
	}
	if f.timeFormat == nil {
		f.timeFormat = inferTimeFormat(f.reader.Cell(row, f.timeColumn), o.Time, f.zone, f.reader.Columns[f.timeColumn].Zone())
	}
	if o.Time >= origin.time {
		origin.time, origin.x = o.Time, append(origin.x[:0], o.X...)
	}
}

// writeForecasts appends each key's forecast to the output and the report.
func (j *job) writeForecasts(out io.Writer, encoder rowEncoder) error {
	f := j.forecaster
	var text []byte
	missingCount := 0
	for _, origin := range f.origins {
		steps, err := j.scorer.Forecast(origin.key, origin.x, origin.time, j.forecastRange)
		if err != nil {
			return fmt.Errorf("--forecast: key %.60q: %w", origin.key, err)
		}
		if len(steps) == 0 {
			missingCount++
		}
		j.summary.forecastRowCount += len(steps)
		for _, step := range steps {
			text = encoder.appendForecastRow(text, &forecastRow{origin, f.timeFormat.format(step.Time), detect.Annotation{
				Status: detect.Predicted, Prediction: step.Prediction, Lower: step.Lower, Upper: step.Upper,
			}})
		}
		if j.collector != nil {
			if err := j.collector.AddForecast(origin.key, steps); err != nil {
				return err
			}
		}
		if len(text) >= maxBatchBytes {
			if _, err := out.Write(text); err != nil {
				return err
			}
			text = text[:0]
		}
	}
	if missingCount > 0 {
		j.summary.addWarning("%d of %d keys have no forecast: they have too few rows, or exceed max_keys.", missingCount, len(f.origins))
	}
	_, err := out.Write(text)
	return err
}
