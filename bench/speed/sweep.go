package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
)

// sweepCase changes one thing from the first case.
type sweepCase struct {
	name, processor string
	stream          stream // rows counts the timed rows only
	warmUp          int
	expected        string
}

const (
	sweepKeys = 100
	sweepRows = 200_000

	withoutBallast = "`GOGC=50`, so without the ballast"
)

func (b *bench) sweepCases() (cases []sweepCase) {
	standard := stream{rows: sweepRows, keys: sweepKeys}
	add := func(name, settings string, s stream, warmUpEach int) {
		cases = append(cases, sweepCase{name, evidenceProcessor(settings), s, s.keys * warmUpEach, scored})
	}
	set := func(setting string) { add("`"+setting+"`", regression+", "+setting, standard, windowSize) }

	add("Defaults", regression, standard, windowSize)
	passThrough := func(name string, s stream) {
		cases = append(cases, sweepCase{name, "", s, s.keys * windowSize, "device"})
	}
	passThrough("No processor", standard)
	add(withoutBallast, regression, standard, windowSize)
	set("window: {type: tumbling}")
	set("window: {type: decay, half_life: 256}")
	add("`window: {duration: 24h}`", regression+", x: this.x, timestamp: this.time, window: {duration: 24h}", standard, 300)
	for _, size := range []int{20, 1000, 10_000, 100_000} {
		add("Window of "+formatInt(size)+", one key", fmt.Sprintf("window: {size: %d}", size), stream{rows: sweepRows, keys: 1}, size)
	}
	for _, model := range []string{
		"basis: fourier", "basis: gaussian", "features: standardised", "features: raw",
		"predictive: plugin", "outliers: keep", "max_order: 3",
	} {
		set("model: {" + model + "}")
	}
	for _, inputs := range []int{2, 5, 50} {
		s := stream{rows: sweepRows / inputs, keys: 1, inputs: inputs}
		add(formatInt(inputs)+" inputs", regression, s, windowSize)
		add(formatInt(inputs)+" inputs, `standardised`", regression+", model: {features: standardised}", s, windowSize)
		add(formatInt(inputs)+" inputs, `ard`", regression+", model: {features: ard}", s, windowSize)
	}
	add("1 key", regression, stream{rows: sweepRows, keys: 1}, windowSize)
	add("10,000 keys", regression, stream{rows: sweepRows, keys: 10_000}, 30)
	// Filling this many windows would take minutes.
	many, most := stream{rows: sweepRows, keys: b.scaleCount(100_000)}, stream{rows: sweepRows, keys: b.scaleCount(500_000)}
	add(formatInt(many.keys)+" keys, `min_size: 3`", regression+", window: {min_size: 3}", many, 5)
	cases = append(cases, sweepCase{formatInt(most.keys) + " keys, all `warming`", evidenceProcessor(regression + ", max_keys: 1000000"), most, most.keys, "warming"})
	for _, size := range []int{100, 1000, 10_000, 100_000} {
		name, s := "Messages of "+formatInt(size)+" bytes", stream{rows: min(sweepRows, 50_000_000/size), keys: 1, size: size}
		add(name, regression, s, windowSize)
		if size == 100_000 {
			passThrough(name+", no processor", s)
		}
	}
	add("Bloblang for `key`, `x` and `t`", `key: this.key.uppercase(), x: this.x * 2, t: this.t / (1 + this.x)`, standard, windowSize)
	set("learn_when: this.x > 0.01")
	set("detail: true")
	set(strings.TrimPrefix(fourFields, ", "))
	cases = append(cases, sweepCase{"`result` in metadata", evidenceProcessor(regression + `, result: "@evidence"`), standard, sweepKeys * windowSize, "device"})
	add("`state.path`, saved every 250 ms", fmt.Sprintf("%s, state: {path: %q, interval: 250ms}", regression, b.Path("state")), standard, windowSize)

	series := stream{rows: sweepRows, keys: sweepKeys, series: true}
	add("Time series", timeSeries, series, 600)
	add("Time series, `timezone`", timeSeries+", model: {timezone: Europe/Berlin}", series, 600)
	add("Time series, `detail`", timeSeries+", detail: true", series, 600)
	for _, transform := range []string{"none", "log"} {
		add("Time series, `transform: "+transform+"`", timeSeries+", model: {transform: "+transform+"}", series, 600)
	}
	add("Time series, `counter`", timeSeries+", counter: true", stream{rows: sweepRows, keys: sweepKeys, series: true, isCumulative: true}, 600)
	for _, inputs := range []int{1, 10} {
		add(fmt.Sprintf("Time series, `x` of %d", inputs), seriesWithInputs, stream{rows: sweepRows, keys: sweepKeys, series: true, inputs: inputs}, 600)
	}
	for _, steps := range []int{1, 10, 100, 1000} {
		s := stream{rows: sweepRows, keys: sweepKeys, series: true, firstQuery: 600 * sweepKeys}
		cases = append(cases, sweepCase{"Forecast, steps: " + formatInt(steps), evidenceProcessor(withForecast(steps)), s, s.firstQuery, `"forecast"`})
	}
	for _, features := range []string{"orthonormal", "standardised", "raw"} {
		processor := "{evidence_batch: {model: {features: " + features + "}}}"
		cases = append(cases, sweepCase{"`evidence_batch`, `" + features + "`", processor, standard, 1, scored})
	}
	return cases
}

// sweep times each feature through the binary, once its windows are full.
func (b *bench) sweep() (string, error) {
	table := markdown.Table{{"Case", "Messages a second", "CPU a message", "CPU over the defaults'", "Peak memory"}}
	var defaults cost
	for i, c := range b.sweepCases() {
		if i > 0 && !b.only.MatchString(c.name) {
			continue
		}
		c.stream.rows = c.warmUp + max(b.scaleCount(c.stream.rows), min(c.stream.rows, 10_000))
		path, err := b.file(c.stream)
		if err != nil {
			return "", err
		}
		pipeline := batchedPipeline(path, c.processor)
		if c.name == withoutBallast {
			pipeline.Env = "GOGC=50"
		}
		measured, err := b.timeSteady(pipeline, c.warmUp, b.scaleDuration(500*time.Millisecond), c.expected)
		if err != nil && i == 0 {
			return "", err
		}
		if err != nil {
			table.Add(c.name, b.recordFailure(c.name, err), "", "", "")
			continue
		}
		if i == 0 {
			defaults = measured
		}
		table.Add(c.name, formatFigure(1/measured.wall), formatMicros(measured.cpu), formatRatio(measured.cpu/defaults.cpu), formatMegabytes(measured.peak))
	}
	return table.String(), nil
}
