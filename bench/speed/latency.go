package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

const (
	isolatedMessageCount    = 15
	isolatedMessageInterval = 100 * time.Millisecond
)

// measureLatencies times messages from before they are written to after their annotated form is read.
func (b *bench) measureLatencies(k *broker, backlog string, rate float64) (markdown.Table, error) {
	source, errSource := k.newTopic()
	sink, errSink := k.newTopic()
	direct, errDirect := k.newTopic()
	cmd, errCommand := b.newKafkaCommand(evidenceProcessor(regression))(source, sink)
	if err := errors.Join(errSource, errSink, errDirect, errCommand); err != nil {
		return nil, err
	}
	p, err := b.start(cmd, processTimeout, 0)
	if err != nil {
		return nil, err
	}
	defer p.stop()

	load, interval := formatFigure(rate)+" messages a second", time.Duration(float64(time.Second)/rate)
	warmUp, timed := int(rate), max(b.scaleCount(int(3*rate)), 100)
	table := markdown.Table{{"Latency", "Messages", "Median", "99th percentile", "Worst"}}
	for _, c := range []struct {
		name    string
		measure func() ([]time.Duration, error)
	}{
		{"The broker alone, one topic, at " + load, func() ([]time.Duration, error) {
			return k.measurePacedLatencies(direct, direct, warmUp, timed, interval)
		}},
		{"Topic to topic, at " + load, func() ([]time.Duration, error) { return k.measurePacedLatencies(source, sink, warmUp, timed, interval) }},
		{"Topic to topic, an isolated message", func() ([]time.Duration, error) {
			return k.measurePacedLatencies(source, sink, 3, isolatedMessageCount, isolatedMessageInterval)
		}},
		{"Standard input to output, an isolated message", b.measurePipeLatencies},
		{"A query over HTTP, at full load", func() ([]time.Duration, error) { return b.measureQueryLatencies(k, backlog) }},
	} {
		delays, err := c.measure()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		slices.Sort(delays)
		n := len(delays)
		table.Add(c.name, formatInt(n), formatMillis(delays[n/2]), formatMillis(delays[n*99/100]), formatMillis(delays[n-1]))
	}
	return table, nil
}

// measurePacedLatencies sends messages on a schedule. It returns how long after its due time each timed one came
// back, so a sender that falls behind cannot hide a delay.
func (k *broker) measurePacedLatencies(source, sink string, warmUp, timed int, interval time.Duration) (delays []time.Duration, err error) {
	reader, err := newConsumer(sink, kgo.NewOffset().AfterMilli(time.Now().UnixMilli()))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	ctx, cancel := context.WithTimeout(k.ctx, processTimeout)
	defer cancel()
	begin := time.Now()
	go func() {
		var due time.Duration
		for r := range (stream{rows: warmUp + timed, keys: defaultKeyCount}).values() {
			due += interval
			time.Sleep(due - time.Since(begin))
			k.produce(source, r, `,"due":`+strconv.FormatInt(int64(due), 10))
		}
	}()
	for len(delays) < timed {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("after %d of %d messages: %w", len(delays), timed, err)
		}
		now := time.Since(begin)
		for record := range fetches.RecordsAll() {
			if due := time.Duration(gjson.GetBytes(record.Value, "due").Int()); due > time.Duration(warmUp)*interval {
				delays = append(delays, now-due)
			}
		}
	}
	return delays, nil
}

func stdinPipeline(processor string) rig.Pipeline {
	return rig.Pipeline{Input: `{stdin: {scanner: {line_batches: {}}}}`, Processors: processor, Output: rig.Lines}
}

func (b *bench) measurePipeLatencies() (delays []time.Duration, err error) {
	p, err := b.startPiped(stdinPipeline(evidenceProcessor(regression)), processTimeout, 0)
	if err != nil {
		return nil, err
	}
	defer p.stop()
	lines := bufio.NewReader(p.stdout)
	for r := range (stream{rows: 1 + isolatedMessageCount, keys: 1}).values() {
		time.Sleep(isolatedMessageInterval)
		begin := time.Now()
		if _, err := p.stdin.Write(append(r.appendUnclosedJSON(nil), "}\n"...)); err != nil {
			return nil, err
		}
		if _, err := lines.ReadBytes('\n'); err != nil {
			return nil, err
		}
		delays = append(delays, time.Since(begin))
	}
	return delays[1:], nil // the first waited for start-up
}
