package examples

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// pagingFixture is Alertmanager with the shipped config, and a webhook that records its notifications.
type pagingFixture struct {
	t             *testing.T
	alertmanager  *process
	pipeline      *process
	notifications lockedBuffer
	random        *rand.Rand
	round         int
}

const resolveTimeout = time.Second

func startPaging(t *testing.T, groupWait string) *pagingFixture {
	f := &pagingFixture{t: t, random: rand.New(rand.NewPCG(1, 2))}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprintln(&f.notifications, strings.TrimSpace(string(body)))
	}))
	t.Cleanup(webhook.Close)
	config := replaceText(t, readFile(t, getDeployPath("alertmanager.yml")),
		"http://127.0.0.1:8080", webhook.URL, "group_wait: 1m", "group_wait: "+groupWait, "group_interval: 5m", "group_interval: 1s")
	config += fmt.Sprintf("global: {resolve_timeout: %v}\n", resolveTimeout)
	address := findFreeAddress(t)
	f.alertmanager = startProcess(t, exec.Command("prometheus-alertmanager", "--config.file="+writeTempFile(t, "alertmanager.yml", config),
		"--storage.path="+t.TempDir(), "--web.listen-address="+address, "--cluster.listen-address="))
	f.alertmanager.url = "http://" + address
	f.alertmanager.waitForStatus("/-/ready", http.StatusOK)
	return f
}

func (f *pagingFixture) startPipeline(env ...string) {
	f.pipeline = startPipeline(f.t, getExamplePath("alertmanager.yaml"), append(env, "ALERTMANAGER_URL="+f.alertmanager.url)...)
}

// sendRounds posts readings of every host at five-minute steps of event time, with unit noise around level.
func (f *pagingFixture) sendRounds(roundCount, hostCount int, level float64) {
	for roundCount > 0 {
		var lines []string
		for range min(roundCount, 10) {
			for host := range hostCount {
				lines = append(lines, fmt.Sprintf(`{"metric":"latency_ms","host":"web-%d","time":%d,"value":%.2f}`,
					host, startTime+300*f.round, level+f.random.NormFloat64()))
			}
			f.round++
			roundCount--
		}
		require.Equal(f.t, http.StatusOK, postBody(f.t, f.pipeline.url+"/readings", strings.Join(lines, "\n")))
	}
}

func (f *pagingFixture) fetchFiringAlerts() []gjson.Result {
	status, body := fetchURL(f.alertmanager.url + "/api/v2/alerts")
	require.Equal(f.t, http.StatusOK, status, body)
	return gjson.Parse(body).Array()
}

func (f *pagingFixture) waitForNotification(status string) gjson.Result {
	f.t.Helper()
	var match gjson.Result
	f.alertmanager.waitUntil("a notification has the status "+status, func() bool {
		match = gjson.Get(f.notifications.String(), fmt.Sprintf("..#(status==%q)", status))
		return match.Exists()
	})
	return match
}

func TestShiftOnAllHostsIsOneNotificationThatFiresUntilResolved(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	const hostCount = 500
	f := startPaging(t, "5s")
	settings := []string{"MISSING_AFTER=24h", "STATE_PATH=" + t.TempDir()}
	f.startPipeline(settings...)
	require.Equal(t, http.StatusOK, postBody(t, f.pipeline.url+"/readings", "not JSON\n{}"))
	f.sendRounds(100, hostCount, 100)
	require.Empty(t, f.fetchFiringAlerts())

	f.sendRounds(5, hostCount, 150)
	notification := f.waitForNotification("firing")
	assert.Len(t, notification.Get("alerts").Array(), hostCount)
	assert.JSONEq(t, `{"alertname":"EvidenceAnomaly","metric":"latency_ms"}`, notification.Get("groupLabels").Raw)
	assert.Regexp(t, `^latency_ms web-\d+ is 1[45]\d[.\d]*, expected (9\d|10\d)[.\d]*$`, notification.Get("alerts.0.annotations.summary").String())

	// Neither a restart, nor a pause beyond resolve_timeout, nor further anomalous rows notify again.
	require.Zero(t, f.pipeline.stop(syscall.SIGTERM))
	time.Sleep(3 * resolveTimeout)
	assert.Len(t, f.fetchFiringAlerts(), hostCount)
	f.startPipeline(settings...)
	f.sendRounds(5, hostCount, 150)
	time.Sleep(2 * resolveTimeout)
	assert.Equal(t, 1, strings.Count(f.notifications.String(), "\n"))

	for i := 0; len(f.fetchFiringAlerts()) > 0; i++ {
		require.Less(t, i, 20, "the episodes are not resolved after 200 normal rows")
		f.sendRounds(10, hostCount, 100)
	}
	assert.Equal(t, "recovered", f.waitForNotification("resolved").Get("alerts.0.annotations.resolution").String())
}

func TestSilentHostFiresUntilItsNextMessage(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	f := startPaging(t, "0s")
	f.startPipeline("MISSING_AFTER=5s")
	f.sendRounds(30, 1, 100)
	alert := f.waitForNotification("firing").Get("alerts.0")
	assert.Equal(t, `["latency_ms","web-0","missing"]`, alert.Get("[labels.metric,labels.host,annotations.reason]").Raw)

	time.Sleep(2 * resolveTimeout)
	assert.Len(t, f.fetchFiringAlerts(), 1)
	f.alertmanager.waitUntil("the alert is resolved", func() bool {
		f.sendRounds(1, 1, 100)
		return strings.Contains(f.notifications.String(), `"status":"resolved"`)
	})
}
