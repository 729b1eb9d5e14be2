package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

// scalingCase measures the CPU seconds of a job of a given size.
type scalingCase struct {
	name, unit string
	smallSize  int
	measure    func(size int) (float64, error)
}

// scaling runs each job at two sizes, a factor of ten apart.
func (b *bench) scaling() (string, error) {
	byRows := func(name, settings string, s stream, rows int) scalingCase {
		return scalingCase{name, "rows", max(b.scaleCount(rows), 1000), func(rows int) (float64, error) {
			s.rows, s.keys = rows, 10
			return b.measureRunCPU(s, settings, scored)
		}}
	}
	cases := []scalingCase{
		byRows("Regression", regression, stream{}, 20_000),
		byRows("`features: ard`, 5 inputs", regression+", model: {features: ard}", stream{inputs: 5}, 5000),
		byRows("Time series, `transform: log`", timeSeries+", model: {transform: log}", stream{series: true}, 20_000),
		byRows("Time series, 2 inputs", seriesWithInputs, stream{series: true, inputs: 2}, 20_000),
		byRows("`counter`", timeSeries+", counter: true", stream{series: true, isCumulative: true}, 20_000),
		{"1,000 forecasts", "steps", 100, func(steps int) (float64, error) {
			return b.measureRunCPU(stream{rows: 2000, keys: 1, series: true, firstQuery: 1000}, withForecast(steps), `"forecast"`)
		}},
		{"Every key goes silent", "keys", b.scaleCount(10_000), b.measureSilenceCPU},
	}
	table := markdown.Table{{"Job", "Small", "CPU", "Large", "CPU", "Ratio"}}
	for _, c := range cases {
		if !b.only.MatchString(c.name) {
			continue
		}
		small, smallErr := c.measure(c.smallSize)
		large, largeErr := c.measure(10 * c.smallSize)
		ratio := formatRatio(large / small)
		if err := errors.Join(smallErr, largeErr); err != nil {
			ratio = b.recordFailure(c.name, err)
		}
		table.Add(c.name, formatInt(c.smallSize)+" "+c.unit, formatFigure(small)+" s", formatInt(10*c.smallSize)+" "+c.unit, formatFigure(large)+" s", ratio)
	}
	return table.String(), nil
}

func (b *bench) measureRunCPU(s stream, settings, expected string) (float64, error) {
	path, err := b.file(s)
	if err != nil {
		return 0, err
	}
	c, err := b.timePipeline(batchedPipeline(path, evidenceProcessor(settings)), s.rows, expected)
	return c.cpu * float64(s.rows), err
}

// measureSilenceCPU sends one message for each key, and ends when each has had its alert.
func (b *bench) measureSilenceCPU(keyCount int) (float64, error) {
	p, err := b.startPiped(rig.Pipeline{
		Input:      `{broker: {inputs: [{stdin: {scanner: {line_batches: {}}}}, {evidence_events: {processor: model}}]}}`,
		Processors: fmt.Sprintf(`{label: model, evidence: {%s, alerts: {missing_after: 2s}}}`, regression),
		Output:     rig.Lines,
	}, processTimeout, 0)
	if err != nil {
		return 0, err
	}
	defer p.stop()
	go stream{rows: keyCount, keys: keyCount}.write(p.stdin) //nolint:errcheck // a failure shows as missing output
	var out output
	err = out.readLines(p.stdout, func() bool { return out.lines < 2*keyCount })
	return p.progress(out.lines).cpu, errors.Join(err, out.check(2*keyCount, `"missing"`))
}

func withForecast(steps int) string {
	step := rowInterval * time.Second
	return fmt.Sprintf("%s, forecast: {horizon: %v, step: %v}", timeSeries, time.Duration(steps)*step, step)
}
