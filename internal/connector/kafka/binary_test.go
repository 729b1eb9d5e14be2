package kafka_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

const (
	enrichExample = "../../../config/examples/kafka_enrich.yaml"
	alertsExample = "../../../config/examples/kafka_alerts.yaml"
	stateExample  = "../../../config/examples/kafka_state.yaml"
	keyed         = "{evidence: {key: this.key}}"
)

func TestKcatReadsSameAnnotationsAsFileRun(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("kcat"); err != nil || !kafkatest.IsReal() {
		t.Skip("needs kcat and a real broker")
	}
	c := kafkatest.New(t)
	topic, records := c.NewTopic(6), generateReadings(20000, 40, 1)
	c.CreateTopic(topic+"-scored", 4)
	var lines strings.Builder
	for _, r := range records {
		fmt.Fprintf(&lines, "%s|%s\n", r.Key, r.Value)
	}
	produce := exec.Command("kcat", "-b", c.Address, "-P", "-t", topic, "-K", "|", "-X", "enable.idempotence=true")
	produce.Stdin = strings.NewReader(lines.String())
	require.NoError(t, produce.Run())

	p := startProcess(t, enrichExample, "KAFKA_BROKER="+c.Address, "TOPIC="+topic)
	c.WaitForCommitted(topic+"-evidence", len(records))
	p.stop()

	out, err := exec.Command("kcat", "-b", c.Address, "-C", "-e", "-t", topic+"-scored").Output()
	require.NoError(t, err)
	requireExactlyOnceDelivery(t, annotateFile(t, keyed, records), strings.Split(strings.TrimSpace(string(out)), "\n"))
}

func httpGet(address string) string {
	response, err := http.Get(address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func findFreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestEnrichExample(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, records := c.NewTopic(3), generateReadings(3000, 9, 3)
	c.Produce(topic, records...)
	c.Produce(topic, &kgo.Record{Key: []byte("key0")}, &kgo.Record{Key: []byte("key0"), Value: []byte("not JSON")})
	address := findFreeAddress(t)
	startProcess(t, enrichExample, "KAFKA_BROKER="+c.Address, "TOPIC="+topic, "http.enabled=true", "http.address="+address,
		"input.redpanda.topic_lag_refresh_period=100ms")

	scored := c.Consume(topic+"-scored", len(records)+1)
	scored = slices.DeleteFunc(scored, func(r *kgo.Record) bool { return r.Value == nil }) // the tombstone
	expected := annotateFile(t, keyed, records)
	requireExactlyOnceDelivery(t, expected, valuesOf(scored))

	dead := c.Consume(topic+"-dead", 1)
	assert.Equal(t, []string{"not JSON"}, valuesOf(dead))
	assert.Contains(t, string(dead[0].Headers[0].Value), "JSON")

	const processor = `label="",path="root.pipeline.processors.0"`
	count := func(text string) int { return strings.Count(strings.Join(expected, ""), text) }
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		metrics := httpGet("http://" + address + "/metrics")
		assert.Subset(t, strings.Split(metrics, "\n"), []string{
			`input_received{label="",path="root.input"} 3002`,
			fmt.Sprintf(`redpanda_lag{label="",partition="0",path="root.input",topic=%q} 0`, topic),
			fmt.Sprintf(`evidence_messages{%s,status="scored"} %d`, processor, count(`"status":"scored"`)),
			fmt.Sprintf(`evidence_alerts{%s} %d`, processor, count(`"alert":true`)),
			fmt.Sprintf(`evidence_keys{%s} 9`, processor),
			fmt.Sprintf(`evidence_keys_evicted{%s} 0`, processor),
		})
		assert.NotContains(t, metrics, "key0")
	}, 20*time.Second, 100*time.Millisecond)
}

func TestStateExample(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, records := c.NewTopic(3), generateReadings(2000, 9, 3)
	c.CreateTopic(topic+"-scored", 3)
	for _, end := range []int{1000, 2000} {
		c.Produce(topic, records[end-1000:end]...)
		p := startProcess(t, stateExample, "KAFKA_BROKER="+c.Address, "TOPIC="+topic)
		c.Consume(topic+"-scored", end)
		p.stop()
	}
	requireExactlyOnceDelivery(t, annotateFile(t, keyed, records), valuesOf(c.Consume(topic+"-scored", c.CountRecords(topic+"-scored"))))
}

func TestStateExampleDeadLettersRecordThatAnnotationMakesTooLarge(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, records := c.NewTopic(1), generateReadings(60, 1, 1)
	c.CreateTopic(topic+"-dead", 1, "max.message.bytes=8388608")
	records[50].Value = fmt.Appendf(nil, `{"x":0.5,"t":0,"padding":"%s"}`, strings.Repeat("a", 1<<20-200))
	c.Produce(topic, records...)
	startProcess(t, stateExample, "KAFKA_BROKER="+c.Address, "TOPIC="+topic, "pipeline.processors.0.evidence.state.interval=200ms")
	c.WaitForCommitted(topic+"-stateful", len(records))
	assert.Equal(t, [2]int{59, 1}, [2]int{c.CountRecords(topic + "-scored"), c.CountRecords(topic + "-dead")})
}

func TestRejectedAlertIsRetriedUnchanged(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	topic, records := c.NewTopic(2), generateReadings(4000, 4, 2)
	c.Produce(topic, records...)
	c.Produce(topic, kgo.KeyStringRecord("key0", "not JSON"))
	var mu sync.Mutex
	posts := map[string]int{}
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		posts[string(body)]++
		if gjson.GetBytes(body, "key").String() == "key0" {
			w.WriteHeader(http.StatusBadRequest)
		} else if posts[string(body)] == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer webhook.Close()
	p := startProcess(t, alertsExample, "KAFKA_BROKER="+c.Address, "TOPIC="+topic, "WEBHOOK_URL="+webhook.URL,
		"output.fallback.0.reject_errored.http_client.retries=0", "input.redpanda.commit_period=100ms", "input.redpanda.max_yield_batch_bytes=20KB")
	c.WaitForCommitted(topic+"-alerts", len(records)+1)
	p.stop()

	var expected, actual []string
	for _, line := range annotateFile(t, keyed, records) {
		if gjson.Get(line, "evidence.alert").Bool() {
			expected = append(expected, gjson.Get(line, "evidence.episode").String())
		}
	}
	expectedDead := []string{"not JSON"}
	for body, times := range posts {
		if gjson.Get(body, "key").String() == "key0" {
			expectedDead = append(expectedDead, body)
		} else {
			assert.GreaterOrEqual(t, times, 2, body)
		}
		actual = append(actual, gjson.Get(body, "episode").String())
	}
	require.NotEmpty(t, expected)
	assert.ElementsMatch(t, expected, actual)
	require.Greater(t, len(expectedDead), 1, "no alert was rejected as invalid")
	assert.Subset(t, valuesOf(c.Consume(topic+"-dead", c.CountRecords(topic+"-dead"))), expectedDead)
}

func TestNackedMessagesAreLearnedOnce(t *testing.T) {
	t.Parallel()
	c := kafkatest.New(t)
	from, to, records := c.NewTopic(3), c.NewTopic(3), generateReadings(3000, 9, 3)
	c.Produce(from, records...)
	rejectOnce := `{switch: {cases: [{check: 'this.id % 97 == 0 && count(this.id.string()) == 1', output: {reject: no}}, {output: ` + outputYAML(c, "topic: %s", to) + `}]}}`
	config := "input: " + inputYAML(c, "topics: [%[1]s], consumer_group: %[1]s", from) + "\noutput: " + rejectOnce + "\npipeline: {processors: [" + keyed + "]}"
	startProcess(t, writeTempFile(t, config))
	c.WaitForCommitted(from, len(records))
	requireExactlyOnceDelivery(t, annotateFile(t, keyed, records), valuesOf(c.Consume(to, c.CountRecords(to))))
}

func TestSecretsAreNotInLogsOrConfigDumps(t *testing.T) {
	t.Parallel()
	const secret = "must-not-be-seen"
	connection := secureConnectionYAML(kafkatest.NewSecureListener(t), "SCRAM-SHA-256", secret)
	config := writeTempFile(t, fmt.Sprintf("input: {redpanda: {%[1]s, topics: [a]}}\noutput: {redpanda: {%[1]s, topic: b}}", connection))
	address := findFreeAddress(t)
	p := startProcess(t, config, "logger.level=trace", "http.enabled=true", "http.debug_endpoints=true", "http.address="+address)
	p.waitForLog("credentials")
	echoed, err := newCommand(t, "echo", config).CombinedOutput()
	require.NoError(t, err)

	for _, dump := range []string{string(echoed), httpGet("http://" + address + "/debug/config/yaml"), httpGet("http://" + address + "/debug/config/json")} {
		assert.Contains(t, dump, "SCRAM-SHA-256")
		assert.NotContains(t, dump, secret)
	}
	assert.NotContains(t, p.log()+httpGet("http://"+address+"/ready"), secret)
}
