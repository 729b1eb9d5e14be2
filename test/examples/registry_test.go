package examples

import (
	"encoding/hex"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

func TestAvroExample(t *testing.T) {
	t.Parallel()
	const readingCount = 100
	const inputSchema = `{"type":"record","name":"Reading","fields":[{"name":"x","type":"double"},{"name":"t","type":["null","double"]}]}`
	outputSchema := readFile(t, getExamplePath("scored_reading.avsc"))
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("readings-value", 1, 1, sr.Schema{Schema: inputSchema})
	registry.SeedSchema("readings-scored-value", 1, 2, sr.Schema{Schema: outputSchema})
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	cluster := startKafka(t)
	for i := range readingCount {
		x := float64(i % 10)
		value, err := avro.MustParse(inputSchema).AppendEncode([]byte{0, 0, 0, 0, 1}, map[string]any{"x": x, "t": 2*x + math.Sin(float64(i))/100})
		require.NoError(t, err)
		cluster.produce(&kgo.Record{Topic: "readings", Key: []byte("a"), Value: value})
		if i == 50 {
			cluster.produce(&kgo.Record{Topic: "readings", Key: []byte("a"), Value: []byte("not Avro")})
		}
	}

	pipeline := startPipeline(t, getExamplePath("avro.yaml"), "KAFKA_BROKER="+cluster.address, "SCHEMA_REGISTRY_URL="+registry.URL())
	pipeline.waitUntil("the outage is logged", func() bool { return strings.Contains(pipeline.readLog(), "schema registry is unavailable") })
	registry.ClearInterceptors()

	var last struct {
		X        float64 `avro:"x"`
		Evidence struct {
			Prediction *float64 `avro:"prediction"`
		} `avro:"evidence"`
	}
	for i, record := range cluster.consume("readings-scored", readingCount) {
		require.Equal(t, []byte{0, 0, 0, 0, 2}, record.Value[:5])
		_, err := avro.MustParse(outputSchema).Decode(record.Value[5:], &last, avro.SkipUnknown())
		require.NoError(t, err)
		require.EqualValues(t, i%10, last.X)
	}
	require.NotNil(t, last.Evidence.Prediction)
	assert.InDelta(t, 18, *last.Evidence.Prediction, 0.1)
	deadLetter := cluster.consume("readings-dead", 1)[0]
	assert.Equal(t, "not Avro", string(deadLetter.Value))
	assert.Regexp(t, `fallback_error [^}]*wire format`, fmt.Sprintf("%s", deadLetter.Headers))
}

// The last measurement is 0, which proto3 omits from the record. The time is a 64-bit integer.
func TestEvidenceScoresEveryDecodedFormat(t *testing.T) {
	t.Parallel()
	const avroSchema = `{"type":"record","name":"R","fields":[
		{"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"t","type":["null","double"]}]}`
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("avro", 1, 1, sr.Schema{Schema: avroSchema})
	registry.SeedSchema("protobuf", 1, 2, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message R { int64 time = 1; double t = 2; }`})
	registry.SeedSchema("json", 1, 3, sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object"}`})
	var rows []string
	for i := range roundCount {
		rows = append(rows, fmt.Sprintf(`{"time":%d000,"t":%d}`, startTime+60*i, 100+i%3))
	}
	rows = append(rows, fmt.Sprintf(`{"time":%d000,"t":0}`, startTime+60*roundCount))

	var annotations []string
	for _, c := range [][2]string{{"json", "false"}, {"protobuf", "false"}, {"avro", "false"}, {"avro", "true"}} {
		config := writeTempFile(t, "formats.yaml", fmt.Sprintf(`
http: {enabled: false}
pipeline:
  processors:
    - schema_registry_encode: {url: %[1]q, subject: %[2]s}
    - schema_registry_decode: {url: %[1]q, avro: {raw_unions: true, preserve_logical_types: %[3]s}}
    - evidence: {timestamp: this.time}
    - mapping: root = this.evidence`, registry.URL(), c[0], c[1]))
		annotations = append(annotations, runCommand(t, newBinaryCommand(t, "run", config), strings.Join(rows, "\n")))
		assert.Equal(t, annotations[0], annotations[len(annotations)-1], c)
	}
	assert.True(t, gjson.Get(annotations[0], fmt.Sprintf("..%d.anomaly", roundCount)).Bool())
}

// startApicurio returns the URL of Apicurio Registry's Confluent-compatible API.
func startApicurio(t *testing.T) string {
	address := findFreeAddress(t)
	host, port, _ := strings.Cut(address, ":")
	cmd := exec.Command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-Dquarkus.http.host="+host, "-Dquarkus.http.port="+port, "-jar", os.Getenv("APICURIO_JAR"))
	cmd.Dir = t.TempDir()
	server := startProcess(t, cmd)
	server.url = "http://" + address + "/apis/ccompat/v6"
	server.waitForStatus("/subjects", http.StatusOK)
	return server.url
}

// Each record goes from a Python serializer through both processors to a Python deserializer.
func TestConfluentSerializersWithRealRegistry(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	url := startApicurio(t)
	serialized := runCommand(t, exec.Command("python3", "python/serde.py", "serialize", url), "")

	config := writeTempFile(t, "round_trip.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {stdin: {}}
pipeline:
  processors:
    - mapping: |
        meta topic = this.topic
        root = this.record.decode("hex")
    - try:
        - schema_registry_decode: {url: %[1]q, avro: {raw_unions: true, preserve_logical_types: true}}
        - mutation: meta decoded = this.string()
        - schema_registry_encode: {url: %[1]q, subject: '${! @topic }-value'}
    - mapping: 'root = {"topic": @topic, "decoded": @decoded, "record": content().encode("hex"), "error": error()}'
output: {stdout: {}}`, url))
	converted := runCommand(t, newBinaryCommand(t, "run", config), serialized)

	expected := map[string]string{
		"avro":     `{"site":{"name":"Malmö"},"power":1.5,"time":"2024-01-02T03:04:05.006Z","day":"2024-01-02T00:00:00Z","price":-3.33}`,
		"json":     `{"site":{"name":"Malmö"},"power":1.5}`,
		"protobuf": `{"site":{"name":"Malmö"},"power":1.5,"count":"-7"}`,
	}
	for line := range strings.Lines(converted) {
		result := gjson.Parse(line)
		require.Empty(t, result.Get("error").String(), line)
		assert.JSONEq(t, expected[result.Get("topic").String()], result.Get("decoded").String())
		record, err := hex.DecodeString(result.Get("record").String())
		require.NoError(t, err)
		assert.Zero(t, record[0])
	}
	runCommand(t, exec.Command("python3", "python/serde.py", "deserialize", url), converted)
}
