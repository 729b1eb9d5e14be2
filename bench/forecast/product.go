package main

import (
	"math"
	"syscall"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	"github.com/connect-evidence/connect-evidence/internal/model/timeseries"
	"github.com/connect-evidence/connect-evidence/internal/window"
)

func newTimeSeriesConfig() *detect.Config {
	config := timeseries.DefaultConfig()
	return &detect.Config{Series: &config, Coverage: 0.95}
}

func newRegressionConfig() *detect.Config {
	return &detect.Config{Regression: regression.Config{Window: window.Policy{Size: 256, MinSize: 20}, MaxOrder: 9}, Coverage: 0.95}
}

// stream is one key of a detector.
type stream struct {
	*series
	detector   *detect.Detector
	state      detect.State
	annotation detect.Annotation
}

// step annotates the row with this index. Without hasValue that is a forecast, which changes nothing.
func (s *stream) step(index int, hasValue bool) error {
	observation := detect.Observation{X: s.inputs[index], Time: s.times[index] * int64(time.Second), HasT: hasValue, Learn: true}
	if hasValue {
		observation.T = s.values[index]
	}
	return s.detector.Step(&s.state, &observation, &s.annotation)
}

// runProduct learns the whole history again for each forecast, as the peers must.
func runProduct(tasks []task) ([]forecast, error) {
	var forecasts []forecast
	detector := detect.NewDetector(newTimeSeriesConfig())
	for _, t := range tasks {
		for _, origin := range t.origins {
			var f forecast
			start := readCPUSeconds()
			s := stream{series: &t.series, detector: detector}
			for i := range origin + t.horizon {
				if err := s.step(i, i < origin); err != nil {
					return nil, err
				}
				if i >= origin {
					f.Prediction = append(f.Prediction, s.annotation.Prediction)
					f.Lower, f.Upper = append(f.Lower, s.annotation.Lower), append(f.Upper, s.annotation.Upper)
				}
			}
			f.Seconds = readCPUSeconds() - start
			forecasts = append(forecasts, f)
		}
	}
	return forecasts, nil
}

// measureOneStep returns the RMSE of config's predictions over that of repeating the last value.
func measureOneStep(config *detect.Config, data *series) (float64, error) {
	const skippedRowCount = 500
	s := stream{series: data, detector: detect.NewDetector(config)}
	var squares, naiveSquares float64
	for i, value := range data.values {
		if err := s.step(i, true); err != nil {
			return 0, err
		}
		if i >= skippedRowCount {
			change := value - data.values[i-1]
			squares += s.annotation.Residual * s.annotation.Residual
			naiveSquares += change * change
		}
	}
	return math.Sqrt(squares / naiveSquares), nil
}

func readCPUSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for invalid arguments
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
