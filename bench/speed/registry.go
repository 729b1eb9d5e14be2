package main

import (
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/peers"
)

func init() {
	registerSection("formats", (*bench).measureFormats)
	registerSection("avro", (*bench).compareAvroWithQuix)
}

func formatDecoder(url string) string {
	return fmt.Sprintf(`{schema_registry_decode: {url: %q, avro: {raw_unions: true}}}`, url)
}

func formatEncoder(url, subject string) string {
	return fmt.Sprintf(`{schema_registry_encode: {url: %q, subject: %q}}`, url, subject)
}

// dropFailures keeps a message that was not converted from counting as a fast one.
func dropFailures(processors ...string) string {
	return strings.Join(processors, ", ") + `, {catch: [{mapping: "root = deleted()"}]}`
}

// buildWideRecord returns a JSON line with fieldCount numbers, and its schema in each format.
func buildWideRecord(fieldCount int) (line string, schemas []sr.Schema) {
	var members, avroFields, protobufFields, properties []string
	for i := range fieldCount {
		members = append(members, fmt.Sprintf(`"field%d":%.6g`, i, 1.23456789*float64(i+1)))
		avroFields = append(avroFields, fmt.Sprintf(`{"name":"field%d","type":"double"}`, i))
		protobufFields = append(protobufFields, fmt.Sprintf("double field%d = %d;", i, i+1))
		properties = append(properties, fmt.Sprintf(`"field%d":{"type":"number"}`, i))
	}
	return "{" + strings.Join(members, ",") + "}\n", []sr.Schema{
		{Type: sr.TypeAvro, Schema: `{"type":"record","name":"Wide","fields":[` + strings.Join(avroFields, ",") + `]}`},
		{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Wide {` + strings.Join(protobufFields, " ") + `}`},
		{Type: sr.TypeJSON, Schema: `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`},
	}
}

// measureFormats times a pipeline that encodes each line of a file and decodes it again.
func (b *bench) measureFormats() (string, error) {
	registry := srfake.New()
	defer registry.Close()
	table := markdown.Table{{"CPU to encode and decode a record of", "No conversion", "Avro", "Protobuf", "JSON Schema"}}
	for _, fieldCount := range []int{3, 30, 300} {
		rowCount := max(b.scaleCount(3_000_000/(fieldCount+3)), 5000)
		line, schemas := buildWideRecord(fieldCount)
		path, err := b.generate(fmt.Sprintf("wide-%d.jsonl", fieldCount), func(w io.Writer) error {
			_, err := io.WriteString(w, strings.Repeat(line, rowCount))
			return err
		})
		if err != nil {
			return "", err
		}
		processors := []string{dropFailures("{noop: {}}")}
		for _, schema := range schemas {
			subject := fmt.Sprint(schema.Type, fieldCount)
			if _, _, err := registry.RegisterSchema(subject, schema); err != nil {
				return "", err
			}
			processors = append(processors, dropFailures(formatEncoder(registry.URL(), subject), formatDecoder(registry.URL())))
		}
		costs, err := measureMedians(len(processors), func(i int) (cost, error) {
			return b.timeSteady(batchedPipeline(path, processors[i]), 1, b.scaleDuration(300*time.Millisecond), `"field2"`)
		})
		if err != nil {
			return "", err
		}
		cells := []string{fmt.Sprintf("%d numbers, %s bytes of JSON", fieldCount, formatInt(len(line)))}
		for _, c := range costs {
			cells = append(cells, formatMicros(c.cpu))
		}
		table.Add(cells...)
	}
	return table.String(), nil
}

const (
	readingFields = `{"name":"key","type":"string"},{"name":"time","type":"long"},{"name":"x","type":"double"},{"name":"t","type":"double"}`
	readingSchema = `{"type":"record","name":"Reading","fields":[` + readingFields + `]}`
	scoredSchema  = `{"type":"record","name":"Scored","fields":[` + readingFields + `,
		{"name":"evidence","type":{"type":"record","name":"Evidence","fields":[
			{"name":"status","type":"string"},
			{"name":"prediction","type":["null","double"],"default":null},
			{"name":"variance","type":["null","double"],"default":null},
			{"name":"z_score","type":["null","double"],"default":null}]}}]}`
	// avroScored is the status with its length, as only an encoded record has it.
	avroScored = "\x0cscored"
)

// compareAvroWithQuix times enrichment from topic to topic. Both programs read and write the same schemas.
func (b *bench) compareAvroWithQuix() (string, error) {
	const readingSchemaID = 1
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("reading", 1, readingSchemaID, sr.Schema{Schema: readingSchema})
	registry.SeedSchema("scored", 1, readingSchemaID+1, sr.Schema{Schema: scoredSchema})
	processors := dropFailures(
		formatDecoder(registry.URL()),
		evidenceProcessor(regression+", fields: [prediction, variance, z_score]"),
		formatEncoder(registry.URL(), "scored"))
	enrichers := []enricher{
		{name: "**`evidence`**", command: b.newKafkaCommand(processors), expected: avroScored},
		{name: "Quix Streams with River", expected: avroScored, command: func(source, sink string) (*exec.Cmd, error) {
			return peers.Python("quix_avro.py", brokerAddr, source, sink, registry.URL(), scoredSchema)
		}},
	}

	var costs []cost
	err := b.withBroker(func(k *broker) error {
		rows := stream{rows: max(b.scaleCount(1_500_000), 300_000), keys: defaultKeyCount}
		source, err := k.produceAvro(rows, readingSchemaID)
		if err != nil {
			return err
		}
		costs, err = measureMedians(len(enrichers), func(i int) (cost, error) { return b.drain(k, enrichers[i], source, rows.rows) })
		return err
	})
	if err != nil {
		return "", err
	}
	table := markdown.Table{{"Avro topic to Avro topic", "Messages a second", "CPU a message", "`evidence`'s throughput"}}
	table.Add(enrichers[0].name, formatFigure(1/costs[0].wall), formatMicros(costs[0].cpu), "")
	table.Add(enrichers[1].name, formatFigure(1/costs[1].wall), formatMicros(costs[1].cpu), formatRatio(costs[1].wall/costs[0].wall))
	return table.String(), nil
}

// produceAvro returns a new topic that holds the rows in Confluent's wire format.
func (k *broker) produceAvro(rows stream, schemaID int) (string, error) {
	topic, err := k.newTopic()
	if err != nil {
		return "", err
	}
	schema := avro.MustParse(readingSchema)
	for r := range rows.values() {
		key := strconv.Itoa(r.key)
		header, _ := new(sr.ConfluentHeader).AppendEncode(make([]byte, 0, 64), schemaID, nil) // never fails
		value, err := schema.AppendEncode(header, map[string]any{"key": "device-" + key, "time": r.time, "x": r.x[0], "t": r.t})
		if err != nil {
			return "", err
		}
		k.client.Produce(k.ctx, &kgo.Record{Topic: topic, Key: []byte(key), Value: value}, nil)
	}
	return topic, k.client.Flush(k.ctx)
}
