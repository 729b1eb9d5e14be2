package detect

import (
	"fmt"
	"math"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

// MaxForecastSteps is the maximum length of a forecast.
const MaxForecastSteps = 10_000

const (
	day       = 24 * time.Hour
	meanMonth = 2_629_746 * time.Second
	// stepTolerance is the relative jitter within which a sampling interval counts as a whole number of units.
	stepTolerance = 0.05
)

// ForecastRange is the times of a forecast: every Step after its start, up to Horizon.
type ForecastRange struct {
	Horizon time.Duration
	Step    time.Duration // 0 is the key's sampling interval, or a multiple that keeps within MaxForecastSteps
}

// Validate returns an error if the range has no steps or too many.
func (r ForecastRange) Validate() error {
	switch {
	case r.Horizon <= 0 || r.Step < 0 || r.Step > r.Horizon:
		return fmt.Errorf("horizon %v must be positive and at least step %v", r.Horizon, r.Step)
	case r.Step > 0 && r.Horizon/r.Step > MaxForecastSteps:
		return fmt.Errorf("horizon %v has %d steps of %v; the limit is %d", r.Horizon, int64(r.Horizon/r.Step), r.Step, MaxForecastSteps)
	}
	return nil
}

// Forecast returns a time series' predictions after startTime, with the inputs held at x. It changes
// nothing, and returns no steps while the key is warming.
func (d *Detector) Forecast(s *State, x []float64, startTime int64, forecastRange ForecastRange) ([]ForecastStep, error) {
	if err := forecastRange.Validate(); err != nil || s.model == nil {
		return nil, err
	}
	if err := d.model.ValidateInputCount(s.model, len(x), false); err != nil {
		return nil, fmt.Errorf("x %w", err)
	}
	var annotation Annotation
	d.row = model.Row{X: x, Time: startTime}
	if !d.predict(s, &annotation) {
		return nil, nil
	}
	location := time.FixedZone("", int((d.prediction.WallTime-startTime)/1e9))
	steps := listForecastSteps(time.Unix(0, startTime).In(location), forecastRange, d.prediction.Interval)
	for i := range steps {
		d.row.Time = steps[i].Time
		d.predict(s, &annotation)
		steps[i].Prediction, steps[i].Lower, steps[i].Upper = annotation.Prediction, annotation.Lower, annotation.Upper
	}
	return steps, nil
}

// listForecastSteps returns steps that have only their times. intervalSeconds is the key's sampling interval.
func listForecastSteps(start time.Time, forecastRange ForecastRange, intervalSeconds float64) []ForecastStep {
	step, monthCount := forecastRange.Step, 0
	if step == 0 {
		step = roundInterval(min(intervalSeconds, forecastRange.Horizon.Seconds()))
		step *= (forecastRange.Horizon/step + MaxForecastSteps - 1) / MaxForecastSteps
		step = min(max(step, time.Millisecond), forecastRange.Horizon)
		if step%meanMonth == 0 {
			monthCount = int(step / meanMonth)
		}
	}
	stepCount := int(forecastRange.Horizon / step)
	if monthCount > 0 {
		stepCount = int(math.Round(float64(forecastRange.Horizon) / float64(step)))
	}
	lastTime := time.Unix(0, math.MaxInt64)
	steps := make([]ForecastStep, 0, stepCount)
	for i := 1; i <= stepCount; i++ {
		stepTime := start.Add(time.Duration(i) * step)
		if monthCount > 0 {
			stepTime = addMonths(start, i*monthCount)
		}
		if stepTime.After(lastTime) {
			break
		}
		steps = append(steps, ForecastStep{Time: stepTime.UnixNano()})
	}
	return steps
}

// roundInterval removes the jitter from a sampling interval. The result is at least a millisecond.
func roundInterval(seconds float64) time.Duration {
	for _, unit := range []time.Duration{meanMonth, day, time.Hour, time.Minute, time.Second} {
		unitCount := math.Round(seconds / unit.Seconds())
		if unitCount >= 1 && math.Abs(seconds/unit.Seconds()-unitCount) <= stepTolerance*min(unitCount, 4) {
			return time.Duration(unitCount) * unit
		}
	}
	return max(time.Duration(math.Round(seconds*1e3)), 1) * time.Millisecond
}

// addMonths keeps a date at the end of a month there, where AddDate would overflow into the next.
func addMonths(start time.Time, monthCount int) time.Time {
	firstOfMonth := start.AddDate(0, monthCount, 1-start.Day())
	lastDay := firstOfMonth.AddDate(0, 1, -1).Day()
	if start.AddDate(0, 0, 1).Day() == 1 {
		return firstOfMonth.AddDate(0, 0, lastDay-1)
	}
	return firstOfMonth.AddDate(0, 0, min(start.Day(), lastDay)-1)
}
