package examples

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

// liveExample is kafka_live.yaml on a topic of two partitions, with a key in each.
type liveExample struct {
	*kafkatest.Cluster
	t     *testing.T
	topic string
}

var liveKeys = []string{"first", "second"}

const liveRowCount = 100

func newLiveExample(t *testing.T) *liveExample {
	t.Parallel()
	e := &liveExample{Cluster: kafkatest.New(t), t: t}
	e.topic = e.NewTopic(2)
	e.CreateTopic(e.topic+"-scored", 1)
	e.CreateTopic(e.topic+"-dead", 1)
	var records []*kgo.Record
	for i := range liveRowCount {
		for partition := range liveKeys {
			records = append(records, newLiveReading(partition, time.Now().Add(time.Duration(i-liveRowCount)*time.Hour), 100*(partition+1)+i%3))
		}
	}
	e.Produce(e.topic, records...)
	return e
}

func newLiveReading(partition int, timestamp time.Time, value int) *kgo.Record {
	body := fmt.Appendf(nil, `{"key":%q,"time":%d,"value":%d}`, liveKeys[partition], timestamp.Unix(), value)
	return &kgo.Record{Partition: int32(partition), Value: body}
}

func (e *liveExample) start(missingAfter string) *process {
	config := replaceText(e.t, readFile(e.t, getExamplePath("kafka_live.yaml")),
		"          consumer_group:", "          topic_lag_refresh_period: 200ms\n          heartbeat_interval: 200ms\n          consumer_group:")
	return startPipeline(e.t, writeTempFile(e.t, "live.yaml", config), "KAFKA_BROKER="+e.Address, "TOPIC="+e.topic, "MISSING_AFTER="+missingAfter)
}

// readScored returns the output from the record at index, once there are count more.
func (e *liveExample) readScored(index, count int) (messages []gjson.Result) {
	for _, record := range e.Consume(e.topic+"-scored", index+count)[index:] {
		messages = append(messages, gjson.ParseBytes(record.Value))
	}
	return messages
}

func (p *process) sendQuery(body string) gjson.Result {
	response, err := httpClient.Post(p.url+"/query", "application/json", strings.NewReader(body))
	require.NoError(p.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return gjson.ParseBytes(content)
}

func (p *process) queryStatus(key string) string {
	return p.sendQuery(fmt.Sprintf(`{"key":%q}`, key)).Get("evidence.status").Str
}

func TestQueryIsAnsweredByTheKeysOwnerAndNeverWritten(t *testing.T) {
	e := newLiveExample(t)
	first := e.start("1h")
	e.readScored(0, 2*liveRowCount)
	for partition, key := range liveKeys {
		annotation := first.sendQuery(fmt.Sprintf(`{"key":%q,"value":1e9}`, key)).Get("evidence")
		assert.InDelta(t, 100*(partition+1), annotation.Get("prediction").Num, 5, annotation.Raw)
		assert.Len(t, annotation.Get("forecast").Array(), 24)
		assert.NotEmpty(t, annotation.Get("detail.weights").Array())
	}
	assert.Equal(t, "warming", first.queryStatus("unknown"))
	assert.Contains(t, first.sendQuery(`{}`).Get("error").Str, "key (this.key)")
	assert.NotEmpty(t, first.sendQuery(`{broken`).Get("error").Str)

	second := e.start("1h")
	second.waitUntil("each instance owns one key", func() bool {
		statuses := strings.Join([]string{first.queryStatus("first"), first.queryStatus("second"), second.queryStatus("first"), second.queryStatus("second")}, " ")
		return statuses == "predicted not_owned not_owned predicted" || statuses == "not_owned predicted predicted not_owned"
	})
	assert.Equal(t, 2*liveRowCount, e.CountRecords(e.topic+"-scored"))
	assert.Zero(t, e.CountRecords(e.topic+"-dead"))
}

func TestSilenceAlertsOnceAcrossRestarts(t *testing.T) {
	e := newLiveExample(t)
	learner := e.start("1h")
	e.readScored(0, 2*liveRowCount)
	require.Zero(t, learner.stop(syscall.SIGTERM))

	// The restored partitions get no message.
	restartTime := time.Now()
	monitor := e.start("2s")
	episodes := map[string]string{}
	for _, event := range e.readScored(2*liveRowCount, 2) {
		assert.Equal(t, `["event",true,"missing"]`, event.Get("evidence.[status,alert,reason]").Raw)
		assert.Greater(t, event.Get("timestamp").Time().Sub(restartTime), 2*time.Second, "time spent stopped is no silence")
		episodes[event.Get("key").Str] = event.Get("evidence.episode").Str
	}
	require.Zero(t, monitor.stop(syscall.SIGTERM))

	e.start("1h")
	e.Produce(e.topic, newLiveReading(1, time.Now(), 201))
	resolution := e.readScored(2*liveRowCount+2, 1)[0]
	assert.Equal(t, fmt.Sprintf(`["scored",%q,"recovered"]`, episodes["second"]), resolution.Get("evidence.[status,episode,resolution]").Raw)
}
