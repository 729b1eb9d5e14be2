package schemaregistry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"
)

// BenchmarkFormats is for profiling. bench/speed has the published figures.
func BenchmarkFormats(b *testing.B) {
	const batchSize = 100
	for _, fieldCount := range []int{3, 20, 500} {
		var members, avroFields, protoFields, properties []string
		for i := range fieldCount {
			members = append(members, fmt.Sprintf(`"field%d":%.9g`, i, 1.23456789*float64(i+1)))
			avroFields = append(avroFields, fmt.Sprintf(`{"name":"field%d","type":["null","double"]}`, i))
			protoFields = append(protoFields, fmt.Sprintf("double field%d = %d;", i, i+1))
			properties = append(properties, fmt.Sprintf(`"field%d":{"type":"number"}`, i))
		}
		text := "{" + strings.Join(members, ",") + "}"
		for schemaType, schema := range []string{
			sr.TypeAvro:     `{"type":"record","name":"R","fields":[` + strings.Join(avroFields, ",") + `]}`,
			sr.TypeProtobuf: `syntax = "proto3"; message R {` + strings.Join(protoFields, "") + `}`,
			sr.TypeJSON:     `{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`,
		} {
			registry := startRegistry(b)
			registerSchema(b, registry, "s", sr.SchemaType(schemaType), schema)
			runBenchmark := func(direction string, processor service.BatchProcessor, body string) {
				b.Run(fmt.Sprintf("%s/%s/%d", sr.SchemaType(schemaType), direction, fieldCount), func(b *testing.B) {
					b.ReportAllocs()
					batch := newBatch(slices.Repeat([]string{body}, batchSize)...)
					for b.Loop() {
						processBatch(b, processor, batch.Copy())
					}
				})
			}
			encoder := buildEncoder(b, registry.URL(), "subject: s")
			runBenchmark("encode", encoder, text)
			runBenchmark("decode", buildDecoder(b, registry.URL(), "avro: {raw_unions: true}"), convertBody(b, encoder, text))
		}
	}
}
