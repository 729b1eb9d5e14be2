package kafka_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// retryObservationTime is long stopProducing for a repeated error to show.
const retryObservationTime = 2500 * time.Millisecond

func TestBrokerDownAtTheStartAndMidway(t *testing.T) {
	c := kafkatest.New(t)
	from, to := c.NewTopic(3), c.NewTopic(3)
	c.Produce(from, generateNumberedRecords(0, 3000, 3)...)
	c.Stop()
	p := startPipelineWithOutput(t, copyConfig(c, from, "{broker: {outputs: ["+outputYAML(c, "topic: %s", to)+", {sink: {}}]}}"),
		func(context.Context, service.MessageBatch) error { time.Sleep(100 * time.Millisecond); return nil })
	p.waitForLog("connection refused")
	time.Sleep(retryObservationTime)
	assert.Len(t, p.findLogLines("level=ERROR"), 2, "one from the input and one from the output")

	c.Start()
	p.waitForMessages(100)
	c.Stop()
	p.waitForLog("Connecting to broker " + c.Address)
	c.Start()
	c.Produce(from, generateNumberedRecords(3000, 300, 3)...)
	c.WaitForCommitted(from, 3300)

	written := valuesOf(c.Consume(to, c.CountRecords(to)))
	slices.Sort(written)
	requireSameElements(t, generateNumbers(3300), slices.Compact(written))
	requireSameElements(t, generateNumbers(3300), bodiesOf(p.messages())) // so nothing was processed twice
}

func TestMissingTopicsAreLoggedAndUsedOnceCreated(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to := kafkatest.UniqueName("from"), kafkatest.UniqueName("to")
	p := startPipeline(t, copyConfig(c, from, outputYAML(c, "topic: %s, allow_auto_topic_creation: false", to)))
	p.waitForLog(from + `\" does not exist`)
	time.Sleep(retryObservationTime)
	assert.Len(t, p.findLogLines("level=ERROR"), 1)

	c.CreateTopic(from, 1)
	c.Produce(from, generateNumberedRecords(0, 3, 1)...)
	p.waitForLog(to + `\" does not exist`)
	c.CreateTopic(to, 1)
	assert.Equal(t, generateNumbers(3), valuesOf(c.Consume(to, 3)))
}

func TestMissingTopicDoesNotBlockAnother(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic := c.NewTopic(1)
	c.Produce(topic, generateNumberedRecords(0, 1, 1)...)
	p := startPipeline(t, sinkConfig(c, "topics: [%[1]s, %[1]s-absent], consumer_group: %[1]s, metadata_max_age: 200ms", topic))
	p.waitForMessages(1)
	assert.Len(t, p.findLogLines(`-absent\" does not exist`), 1)

	c.CreateTopic(topic+"-absent", 1)
	c.Produce(topic+"-absent", generateNumberedRecords(1, 1, 1)...)
	p.waitForMessages(2)
	p.waitForLog("Listing topics: recovered")
}

func secureConnectionYAML(s kafkatest.SecureListener, mechanism, password string) string {
	return fmt.Sprintf("seed_brokers: [%q], tls: {enabled: true, root_cas_file: %q}, sasl: [{mechanism: %s, username: %s, password: %[5]q, token: %[5]q}]",
		s.Address, s.CAFile, mechanism, s.User, password)
}

func TestTLSAndSASL(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			s := kafkatest.NewSecureListener(t)
			if mechanism == "OAUTHBEARER" {
				if !kafkatest.IsReal() {
					t.Skip("the fake has no OAUTHBEARER")
				}
				encode := base64.RawURLEncoding.EncodeToString
				s.Password = encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":"test","exp":%d}`, time.Now().Add(time.Hour).Unix())) + "."
			}
			connection, topic := secureConnectionYAML(s, mechanism, s.Password), kafkatest.UniqueName("secure")
			startPipeline(t, fmt.Sprintf("input: {generate: {count: 1, mapping: root = 7}}\noutput: {redpanda: {%s, topic: %s}}", connection, topic))
			p := startPipeline(t, fmt.Sprintf("input: {redpanda: {%s, topics: [%[2]s], consumer_group: %[2]s}}\noutput: {sink: {}}", connection, topic))
			assert.Equal(t, []string{"7"}, bodiesOf(p.waitForMessages(1)))
		})
	}
}

func TestBadConnectionGivesOneErrorThatNamesTheCause(t *testing.T) {
	t.Parallel()
	s := kafkatest.NewSecureListener(t)
	const wrong = "not-the-password"
	cases := map[string]struct{ connection, cause string }{
		"wrong SCRAM password":  {secureConnectionYAML(s, "SCRAM-SHA-512", wrong), "credentials"},
		"wrong PLAIN password":  {secureConnectionYAML(s, "PLAIN", wrong), "credentials"},
		"untrusted certificate": {fmt.Sprintf("seed_brokers: [%q], tls: {enabled: true}", s.Address), "certificate is not trusted"},
		"no TLS":                {fmt.Sprintf("seed_brokers: [%q]", s.Address), "tls"},
		"no SASL":               {fmt.Sprintf("seed_brokers: [%q], tls: {enabled: true, root_cas_file: %q}", s.Address, s.CAFile), "sasl"},
	}
	pipelines := map[string]*pipeline{}
	for name, c := range cases {
		pipelines[name] = startPipeline(t, fmt.Sprintf("input: {redpanda: {%[1]s, topics: [a]}}\noutput: {redpanda: {%[1]s, topic: b}}", c.connection))
	}
	for _, p := range pipelines {
		p.waitUntil("errors", func() bool { return len(p.findLogLines("level=ERROR")) >= 2 })
	}
	time.Sleep(retryObservationTime)
	for name, p := range pipelines {
		reported := p.findLogLines("level=ERROR")
		require.Len(t, reported, 2, "%s: one from the input and one from the output", name)
		assert.Contains(t, reported[0], cases[name].cause, name)
		assert.Empty(t, p.findLogLines(wrong), name)
	}
}
