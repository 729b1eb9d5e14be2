//nolint:misspell // Mosquitto is the name of the broker
package examples

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// mosquitto is a broker that keeps its sessions across a restart.
type mosquitto struct {
	*process
	address, configPath string
}

func startMosquitto(t *testing.T, listenerSettings string) *mosquitto {
	account, err := user.Current()
	require.NoError(t, err)
	address := findFreeAddress(t)
	host, port, _ := strings.Cut(address, ":")
	config := fmt.Sprintf("user %s\npersistence true\npersistence_location %s/\nlog_type subscribe\nlistener %s %s\n%s\n",
		account.Username, t.TempDir(), port, host, listenerSettings)
	broker := &mosquitto{address: address, configPath: writeTempFile(t, "mosquitto.conf", config)}
	broker.start(t)
	return broker
}

func (m *mosquitto) start(t *testing.T) {
	m.process = startProcess(t, exec.Command("mosquitto", "-c", m.configPath))
	m.waitUntil("mosquitto listens", func() bool {
		conn, err := net.Dial("tcp", m.address)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

// publishLines sends each line as a message at QoS 1.
func (m *mosquitto) publishLines(lines string, args ...string) {
	host, port, _ := strings.Cut(m.address, ":")
	runCommand(m.t, exec.Command("mosquitto_pub", append([]string{"-h", host, "-p", port, "-q", "1", "-t", "sensors/a", "-l"}, args...)...), lines)
}

func formatReadings(start, end int) string {
	var lines strings.Builder
	for i := start; i < end; i++ {
		fmt.Fprintf(&lines, `{"id":%d,"x":%d,"t":%d.%d}`+"\n", i, i%10, 2*(i%10), i%3)
	}
	return lines.String()
}

func TestMQTTExampleSurvivesBrokerAndPipelineRestarts(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	broker := startMosquitto(t, "allow_anonymous true")
	pipeline := startPipeline(t, getExamplePath("mqtt.yaml"), "MQTT_URL=tcp://"+broker.address)
	broker.publishLines(formatReadings(0, 100))
	pipeline.waitForLines(100)

	broker.stop(syscall.SIGTERM)
	pipeline.waitForStatus("/ready", http.StatusServiceUnavailable)
	broker.start(t)
	broker.publishLines(formatReadings(100, 200))
	pipeline.waitUntil("the last reading is written", func() bool { return strings.Contains(pipeline.stdout.String(), `"id":199`) })
	seen := map[int64]bool{} // the restart may lose acknowledgements, so duplicates are allowed
	for _, line := range pipeline.waitForLines(200) {
		seen[line.Get("id").Int()] = true
		if line.Get("id").Int() == 199 {
			assert.InDelta(t, 18.1, line.Get("evidence.prediction").Float(), 0.2)
			assert.Equal(t, "sensors/a", line.Get("topic").String())
		}
	}
	assert.Len(t, seen, 200)

	require.Zero(t, pipeline.stop(syscall.SIGTERM))
	broker.publishLines(formatReadings(200, 210))
	pipeline = startPipeline(t, getExamplePath("mqtt.yaml"), "MQTT_URL=tcp://"+broker.address)
	pipeline.waitUntil("the queued readings are written", func() bool { return strings.Contains(pipeline.stdout.String(), `"id":209`) })
	assert.Contains(t, pipeline.stdout.String(), `"id":200`)
}

// flakyReceiver records every request, and rejects them until it is told to accept.
type flakyReceiver struct {
	rejected, accepted lockedBuffer
	isAccepting        atomic.Bool
}

func (r *flakyReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	if r.isAccepting.Load() {
		fmt.Fprintf(&r.accepted, "%s\n", body)
		return
	}
	fmt.Fprintf(&r.rejected, "%s\n", body)
	w.WriteHeader(http.StatusServiceUnavailable)
}

func TestMQTTAcknowledgesAfterTheOutputAndRetriesKeepTheirAnnotation(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	receiver := new(flakyReceiver)
	server := httptest.NewServer(receiver)
	defer server.Close()
	broker := startMosquitto(t, "allow_anonymous true")
	config := writeTempFile(t, "mqtt.yaml", replaceText(t, readFile(t, getExamplePath("mqtt.yaml")),
		"stdout: {}", fmt.Sprintf("http_client: {url: %q, retries: 0}", server.URL)))
	pipeline := startPipeline(t, config, "MQTT_URL=tcp://"+broker.address)
	waitForCount := func(buffer *lockedBuffer, count int) []string {
		pipeline.waitUntil("the receiver has the requests", func() bool { return strings.Count(buffer.String(), "\n") >= count })
		return strings.Fields(buffer.String())
	}

	// The reading is retried, and redelivered after a broker restart, but learned and written once.
	broker.publishLines(formatReadings(0, 1))
	firstAttempt := waitForCount(&receiver.rejected, 4)[0]
	broker.stop(syscall.SIGTERM)
	pipeline.waitForStatus("/ready", http.StatusServiceUnavailable)
	broker.start(t)
	pipeline.waitForStatus("/ready", http.StatusOK)
	receiver.isAccepting.Store(true)
	waitForCount(&receiver.accepted, 1)
	broker.publishLines(formatReadings(1, 2))
	accepted := waitForCount(&receiver.accepted, 2)
	assert.Equal(t, firstAttempt, accepted[0])
	assert.Equal(t, "[1,1]", gjson.Get(accepted[1], "[id,evidence.n]").Raw)

	// A reading that the output has not accepted is still in the broker after a crash.
	receiver.isAccepting.Store(false)
	broker.publishLines(formatReadings(2, 3))
	pipeline.waitUntil("the reading is rejected", func() bool { return strings.Contains(receiver.rejected.String(), `"id":2`) })
	pipeline.stop(syscall.SIGKILL)
	receiver.isAccepting.Store(true)
	pipeline = startPipeline(t, config, "MQTT_URL=tcp://"+broker.address)
	pipeline.waitUntil("the reading is redelivered", func() bool { return strings.Contains(receiver.accepted.String(), `"id":2`) })
}

func TestMQTTTransportsAndQoSLevels(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	socketPath := filepath.Join(t.TempDir(), "s")
	// With one message in flight, a message arrives only if the one before it was acknowledged.
	broker := startMosquitto(t, fmt.Sprintf("allow_anonymous true\nmax_inflight_messages 1\nlistener 0 %s", socketPath))
	var pipelines []*process
	for qos, url := range []string{"tcp://" + broker.address, "unix://" + socketPath, "tcp://" + broker.address} {
		config := replaceText(t, readFile(t, getExamplePath("mqtt.yaml")), "client_id: connect-evidence", fmt.Sprintf("qos: %d\n    client_id: qos-%[1]d", qos))
		pipelines = append(pipelines, startPipeline(t, writeTempFile(t, "mqtt.yaml", config), "MQTT_URL="+url))
	}
	for i := range 5 { // the limit applies to the publisher too
		broker.publishLines(formatReadings(i, i+1), "-q", "2")
	}
	for _, pipeline := range pipelines {
		assert.Equal(t, "[4,4]", pipeline.waitForLines(5)[4].Get("[id,evidence.n]").Raw)
	}
}

func TestMQTTWithTLSAndPassword(t *testing.T) {
	skipWithoutServers(t)
	t.Parallel()
	certificateSource := httptest.NewTLSServer(nil) // its certificate is valid for 127.0.0.1
	certificateSource.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certificateSource.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	keyPath := writeTempFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	certificatePath := writeTempFile(t, "certificate.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateSource.Certificate().Raw})))
	passwordPath := filepath.Join(t.TempDir(), "passwords")
	runCommand(t, exec.Command("mosquitto_passwd", "-b", "-c", passwordPath, "reader", "right-password"), "")
	broker := startMosquitto(t, fmt.Sprintf("certfile %s\nkeyfile %s\npassword_file %s", certificatePath, keyPath, passwordPath))

	launch := func(password, rootsPath string) *process {
		return launchPipeline(t, writeTempFile(t, "mqtt.yaml", replaceText(t, readFile(t, getExamplePath("mqtt.yaml")),
			"    topics:", fmt.Sprintf("    user: reader\n    password: %s\n    tls: {enabled: true, root_cas_file: %q}\n    topics:", password, rootsPath))),
			"MQTT_URL=ssl://"+broker.address)
	}
	for expected, pipeline := range map[string]*process{
		"not Authorized":    launch("wrong-password", certificatePath),
		"unknown authority": launch("right-password", ""),
	} {
		pipeline.waitUntil("the log has: "+expected, func() bool { return strings.Contains(pipeline.readLog(), expected) })
		pipeline.waitForStatus("/ready", http.StatusServiceUnavailable)
		assert.NotContains(t, pipeline.readLog(), "-password")
	}
	pipeline := launch("right-password", certificatePath)
	pipeline.waitForStatus("/ready", http.StatusOK)
	broker.publishLines(formatReadings(0, 1), "--cafile", certificatePath, "-u", "reader", "-P", "right-password")
	assert.Equal(t, "warming", pipeline.waitForLines(1)[0].Get("evidence.status").String())
}
