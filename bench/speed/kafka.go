package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
	"github.com/connect-evidence/connect-evidence/bench/peers"
)

// enricher is a program that copies one topic to another.
type enricher struct {
	name     string
	command  func(source, sink string) (*exec.Cmd, error)
	expected string // in its records
}

func kafkaPipeline(source, sink, processor string) rig.Pipeline {
	return rig.Pipeline{
		Input:      fmt.Sprintf(`{redpanda: {seed_brokers: [%q], topics: [%s], consumer_group: %s}}`, brokerAddr, source, sink),
		Processors: processor,
		Output:     fmt.Sprintf(`{redpanda: {seed_brokers: [%q], topic: %s, key: "${! @kafka_key }"}}`, brokerAddr, sink),
	}
}

func (b *bench) newKafkaCommand(processor string) func(source, sink string) (*exec.Cmd, error) {
	return func(source, sink string) (*exec.Cmd, error) { return b.Command(kafkaPipeline(source, sink, processor)) }
}

// kafka times enrichment from topic to topic, at full load and then at a tenth of it.
func (b *bench) kafka() (text string, err error) {
	quix := func(source, sink string) (*exec.Cmd, error) { return peers.Python("quix.py", brokerAddr, source, sink) }
	newEvidence := func(name, settings string) enricher {
		return enricher{name, b.newKafkaCommand(evidenceProcessor(regression + settings)), scored}
	}
	passThrough := enricher{"No processor", b.newKafkaCommand(""), "device"}
	enrichers := slices.DeleteFunc([]enricher{
		passThrough,
		newEvidence("**`evidence`**", ""),
		newEvidence("**`evidence`, four `fields`**", fourFields),
		newEvidence("`evidence`, `state.topic` saved every second", ", state: {topic: state, interval: 1s}"),
		{"Quix Streams with River", quix, "z_score"},
	}, func(e enricher) bool { return e.name != passThrough.name && !b.only.MatchString(e.name) })
	err = b.withBroker(func(k *broker) error {
		s := stream{rows: max(b.scaleCount(2_500_000), 1_500_000), keys: defaultKeyCount}
		source, err := k.createFilledTopic(s)
		if err != nil {
			return err
		}
		costs, err := measureMedians(len(enrichers), func(i int) (cost, error) { return b.drain(k, enrichers[i], source, s.rows) })
		if err != nil {
			return err
		}
		table := markdown.Table{{"Topic to topic", "Messages a second", "CPU a message", "Throughput over no processor"}}
		for i, c := range costs {
			table.Add(enrichers[i].name, formatFigure(1/c.wall), formatMicros(c.cpu), formatRatio(costs[0].wall/c.wall))
		}
		text = table.String()
		if b.only.String() != "" {
			return nil
		}
		latencies, err := b.measureLatencies(k, source, 0.1/costs[1].wall)
		text += "\n" + latencies.String()
		return err
	})
	return text, err
}

func (k *broker) createFilledTopic(s stream) (string, error) {
	topic, err := k.newTopic()
	if err != nil {
		return "", err
	}
	for r := range s.values() {
		k.produce(topic, r, "")
	}
	return topic, k.client.Flush(k.ctx)
}

// drain times the growth of an enricher's topic, from a little after its first record.
func (b *bench) drain(k *broker, e enricher, source string, records int) (cost, error) {
	sink, err := k.newTopic()
	if err != nil {
		return cost{}, err
	}
	defer k.admin.DeleteTopic(k.ctx, sink) //nolint:errcheck // this only saves disk
	cmd, err := e.command(source, sink)
	if err != nil {
		return cost{}, err
	}
	p, err := b.start(cmd, processTimeout, 0)
	if err != nil {
		return cost{}, err
	}
	// waitForGrowth returns the progress at the first growth after a duration, or once the sink is this large.
	waitForGrowth := func(from progress, duration time.Duration, size int) progress {
		for last := from; ; time.Sleep(25 * time.Millisecond) {
			now := p.progress(k.countRecords(sink))
			if now.messages > last.messages && now.at.Sub(from.at) > duration || now.messages > size || p.exited() {
				return now
			}
			last = now
		}
	}
	first := waitForGrowth(progress{}, 0, 0)
	from := waitForGrowth(first, 700*time.Millisecond, min(defaultKeyCount*windowSize, records/4))
	to := waitForGrowth(from, max(b.scaleDuration(1500*time.Millisecond), time.Second), records*9/10)
	c := p.cost(from, to)
	p.stop()
	last, err := k.lastRecord(sink)
	if err != nil || to.messages <= from.messages || !bytes.Contains(last, []byte(e.expected)) {
		return c, fmt.Errorf("%s wrote %d records, ending in %q; %.500s", e.name, to.messages, last, &p.stderr)
	}
	return c, nil
}
