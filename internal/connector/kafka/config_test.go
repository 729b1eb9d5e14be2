package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestInvalidConfigFailsAtStartup(t *testing.T) {
	const in, out = "output: {drop: {}}\ninput: {redpanda: {seed_brokers: ['127.0.0.1:1'], ", "input: {generate: {mapping: root = 1}}\noutput: {redpanda: {seed_brokers: ['127.0.0.1:1'], "
	for config, expected := range map[string]string{
		in + "topics: []": "set either topics or regexp_topics_include",
		in + "topics: [a], regexp_topics_include: [b]":                               "set either topics or regexp_topics_include",
		in + "topics: [a], regexp_topics_exclude: [b]":                               "needs regexp_topics_include",
		in + "regexp_topics_include: ['(']":                                          "regexp_topics_include: error parsing",
		in + "topics: ['a:0'], consumer_group: g":                                    "explicit partitions cannot be used",
		in + "topics: ['a:3-1']":                                                     "ends before it starts",
		in + "topics: ['a:0-9999999999']":                                            "is none of",
		in + "topics: ['a.*']":                                                       "patterns go in regexp_topics_include",
		in + "topics: [a], fetch_max_bytes: 9GB":                                     `fetch_max_bytes: "9GB" is not a size`,
		in + "topics: [a], commit_period: 0s":                                        "commit_period: must be a positive duration",
		in + "topics: [a], start_offset: committed":                                  "needs a consumer_group",
		in + "topics: [a], consumer_group: g, session_timeout: 2s":                   "must be shorter than session_timeout",
		in + "topics: [a], unordered_processing: {enabled: true}":                    "unordered_processing not recognised",
		in + "topics: [a], sasl: [{mechanism: AWS_MSK_IAM}]":                         "not a valid option",
		in + "topics: [a], sasl: [{mechanism: PLAIN, username: me}]":                 "password: is required by PLAIN",
		in + "topics: [a], start_offset: timestamp":                                  "must be set together",
		in + "topics: [a], start_offset: timestamp, start_timestamp: noon":           "must be in RFC 3339 or Unix milliseconds",
		in + "topics: [a], consumer_group: g, partition_assignment_strategy: random": `not "random"`,
		out + "topic: ''":                "topic: must not be empty",
		out + "topic: a, partition: '1'": "set partition and partitioner: manual together",
		out + "topic: a, acks: leader":   "idempotency requires acks=all",
	} {
		builder := newEnvironment(t).NewStreamBuilder()
		err := builder.SetYAML(config + "}}")
		if err == nil {
			stream, _ := builder.Build()
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			err = stream.Run(ctx)
			cancel()
		}
		assert.ErrorContains(t, err, expected, config)
	}
}
