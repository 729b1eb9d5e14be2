//nolint:misspell // Mosquitto is the name of the broker
package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"

	"bytes"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

func init() { registerSection("mqtt", (*bench).measureMQTT) }

const (
	mqttPort = "19883" // not the default, which may be in use
	mqttURL  = "tcp://127.0.0.1:" + mqttPort
)

// measureMQTT times the delivery of a session's backlog at QoS 1, so that no publisher competes for
// the CPU. The reference is Mosquitto's C client, which only prints the messages.
func (b *bench) measureMQTT() (string, error) {
	table := markdown.Table{{"MQTT at QoS 1", "`max_inflight_messages`", "`evidence`, messages a second", "CPU a message", "`mosquitto_sub`, messages a second"}}
	for _, c := range []struct {
		name          string
		rows          stream
		inflightLimit int
	}{
		{"70 bytes", stream{rows: max(b.scaleCount(40_000), 4000), keys: 20}, 20},
		{"70 bytes", stream{rows: max(b.scaleCount(40_000), 4000), keys: 20}, 1000},
		{"10 KB", stream{rows: max(b.scaleCount(10_000), 4000), keys: 20, size: 10_000}, 1000},
	} {
		costs, err := b.drainMosquitto(c.rows, c.inflightLimit)
		if err != nil {
			return "", err
		}
		table.Add(c.name, formatInt(c.inflightLimit), formatFigure(1/costs[0].wall), formatMicros(costs[0].cpu), formatFigure(1/costs[1].wall))
	}
	return table.String(), nil
}

func (b *bench) drainMosquitto(rows stream, inflightLimit int) ([]cost, error) {
	server, err := b.startMosquitto(inflightLimit)
	if err != nil {
		return nil, err
	}
	defer server.stop()
	var sessions []string
	for i := range 2 * roundCount {
		sessions = append(sessions, fmt.Sprint("session-", i))
		if _, err := rig.Output(newSubscriber(sessions[i], "-E")); err != nil { // subscribes and exits
			return nil, err
		}
	}
	if err := publishRows(rows); err != nil {
		return nil, err
	}
	return measureMedians(2, func(i int) (cost, error) {
		session := sessions[0]
		sessions = sessions[1:]
		if i == 1 {
			return b.timeBacklog(newSubscriber(session), rows.rows, "device")
		}
		cmd, err := b.Command(rig.Pipeline{
			Input:      fmt.Sprintf(`{mqtt: {urls: [%q], client_id: %s, topics: [readings]}}`, mqttURL, session),
			Processors: evidenceProcessor(regression),
			Output:     rig.Lines,
		})
		if err != nil {
			return cost{}, err
		}
		return b.timeBacklog(cmd, rows.rows, scored)
	})
}

func (b *bench) startMosquitto(inflightLimit int) (*process, error) {
	path := b.Path("mosquitto.conf")
	config := fmt.Sprintf("listener %s 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nmax_inflight_messages %d\n", mqttPort, inflightLimit)
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	server, err := b.start(exec.Command("mosquitto", "-c", path), processTimeout, 0)
	if err != nil {
		return nil, fmt.Errorf("this section needs the packages mosquitto and mosquitto-clients: %w", err)
	}
	for !server.exited() {
		time.Sleep(50 * time.Millisecond)
		if conn, err := net.Dial("tcp", "127.0.0.1:"+mqttPort); err == nil {
			return server, conn.Close()
		}
	}
	return nil, errors.Join(errors.New("mosquitto has exited"), server.wait())
}

func newSubscriber(session string, args ...string) *exec.Cmd {
	return exec.Command("mosquitto_sub", append([]string{"-h", "127.0.0.1", "-p", mqttPort, "-c", "-i", session, "-q", "1", "-t", "readings"}, args...)...)
}

func publishRows(rows stream) error {
	var text bytes.Buffer
	if err := rows.write(&text); err != nil {
		return err
	}
	client := paho.NewClient(paho.NewClientOptions().AddBroker(mqttURL).SetAutoReconnect(false))
	token := client.Connect()
	<-token.Done()
	if err := token.Error(); err != nil {
		return err
	}
	defer client.Disconnect(1000)
	for line := range bytes.Lines(text.Bytes()) {
		token = client.Publish("readings", 1, false, bytes.TrimSpace(line))
	}
	<-token.Done() // the broker acknowledges in order
	return token.Error()
}

// timeBacklog times a subscriber from its first lines to its last.
func (b *bench) timeBacklog(cmd *exec.Cmd, messageCount int, expected string) (cost, error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return cost{}, err
	}
	subscriber, err := b.start(cmd, processTimeout, 0)
	if err != nil {
		return cost{}, err
	}
	defer subscriber.stop()
	var out output
	var first progress
	err = out.readLines(stdout, func() bool {
		if first.at.IsZero() {
			first = subscriber.progress(out.lines)
		}
		return out.lines < messageCount
	})
	return subscriber.cost(first, subscriber.progress(out.lines)), errors.Join(err, out.check(messageCount, expected))
}
