package mqtt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/websocket"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

type inputFixture struct {
	*mockBroker
	input     service.BatchInput
	ctx       context.Context
	resources *service.Resources
}

func newInputFixture(t *testing.T, fields string) *inputFixture {
	f := &inputFixture{mockBroker: startMockBroker(t), resources: service.MockResources()}
	conf, err := newSpec().ParseYAML(fmt.Sprintf("{urls: [%q], topics: ['sensors/#'], keepalive: 0, %s}", f.url(), fields), nil)
	require.NoError(t, err)
	f.input, err = newInput(conf, f.resources)
	require.NoError(t, err)
	var cancel context.CancelFunc
	f.ctx, cancel = context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(func() {
		cancel()
		require.NoError(t, f.input.Close(context.Background()))
	})
	return f
}

func (f *inputFixture) startConnect() <-chan error {
	result := make(chan error, 1)
	go func() { result <- f.input.Connect(f.ctx) }()
	return result
}

func (f *inputFixture) connect(sessionPresent bool) *packets.ConnectPacket {
	result := f.startConnect()
	connect := f.acceptConnection(sessionPresent)
	f.answerSubscribe(1)
	require.NoError(f.t, <-result)
	return connect
}

func (f *inputFixture) dropConnection() {
	require.NoError(f.t, f.conn.Close())
	_, _, err := f.input.ReadBatch(f.ctx)
	require.ErrorIs(f.t, err, service.ErrNotConnected)
}

// readMessage requires a batch of one message, and returns it with a function that acks or nacks it.
func (f *inputFixture) readMessage(expectedPayload string) (*service.Message, func(error)) {
	f.t.Helper()
	batch, ack, err := f.input.ReadBatch(f.ctx)
	require.NoError(f.t, err)
	require.Len(f.t, batch, 1)
	payload, _ := batch[0].AsBytes()
	require.True(f.t, expectedPayload == string(payload), "unexpected payload %.40q", payload)
	return batch[0], func(err error) { require.NoError(f.t, ack(f.ctx, err)) }
}

func (f *inputFixture) publishAndRead(id uint16, payload string) func(error) {
	f.t.Helper()
	f.publish(id, payload)
	_, ack := f.readMessage(payload)
	return ack
}

func TestAcksFollowTheOutputInArrivalOrder(t *testing.T) {
	f := newInputFixture(t, "client_id: a")
	f.connect(false)
	ackFirst, ackSecond := f.publishAndRead(7, "first"), f.publishAndRead(3, "second")
	f.publishAndRead(4, "never acknowledged")
	ackFourth := f.publishAndRead(5, "behind an unacknowledged message")
	ackSecond(nil)
	ackFourth(nil)
	ackFirst(nil)
	require.NoError(t, f.input.Close(f.ctx))
	f.requireAcks(7, 3)
	readPacket[*packets.DisconnectPacket](f.mockBroker)
}

func TestRetryKeepsDeliveryContextAndMetadata(t *testing.T) {
	f := newInputFixture(t, "client_id: a")
	f.connect(false)
	f.publish(9, "reading")
	first, ack := f.readMessage("reading")
	ack(errors.New("output failed"))
	retry, ack := f.readMessage("reading")
	require.NotNil(t, delivery.FromContext(first.Context()))
	assert.Same(t, delivery.FromContext(first.Context()), delivery.FromContext(retry.Context()))
	metadata := map[string]any{}
	require.NoError(t, retry.MetaWalkMut(func(name string, value any) error {
		metadata[name] = value
		return nil
	}))
	assert.Equal(t, map[string]any{
		"mqtt_topic": "sensors/a", "mqtt_qos": int64(1), "mqtt_retained": false, "mqtt_duplicate": false, "mqtt_message_id": int64(9),
	}, metadata)
	ack(nil)
	f.requireAcks(9)
}

func TestRejectedMessageIsDiscardedWithoutReplay(t *testing.T) {
	f := newInputFixture(t, "client_id: a, auto_replay_nacks: false")
	f.connect(false)
	f.publishAndRead(1, "rejected")(errors.New("output failed"))
	f.publishAndRead(2, "accepted")(nil)
	f.requireAcks(1, 2)
}

func TestRedeliveryAfterReconnectDoesNotEnterThePipeline(t *testing.T) {
	f := newInputFixture(t, "client_id: a")
	f.connect(false)
	ackWhileDisconnected, ackAfterReconnect := f.publishAndRead(1, "one"), f.publishAndRead(2, "two")
	f.publishAndRead(3, "lost by the broker")
	f.dropConnection()
	ackWhileDisconnected(nil)

	f.connect(true)
	f.publish(1, "one")
	f.publish(2, "two")
	f.publishAndRead(3, "new, with a reused packet ID")(nil)
	f.requireAcks(1)
	ackAfterReconnect(nil)
	f.requireAcks(2, 3)
	f.publishAndRead(1, "one")(nil) // an equal reading that is a new message
	f.requireAcks(1)
}

func TestEqualMessageInNewSessionIsNotARedelivery(t *testing.T) {
	f := newInputFixture(t, "client_id: a")
	f.connect(false)
	f.publishAndRead(1, "one")
	f.dropConnection()
	f.connect(false)
	f.publishAndRead(1, "one")(nil)
	f.requireAcks(1)
}

func TestBacklogOverTheBufferLimitDoesNotBlockConnect(t *testing.T) {
	f := newInputFixture(t, "client_id: a")
	result := f.startConnect()
	f.acceptConnection(true)
	readPacket[*packets.SubscribePacket](f.mockBroker)
	large := strings.Repeat("a", maxBufferedBytes)
	f.publish(1, large)
	f.publish(2, "small")
	require.NoError(t, <-result)
	_, ack := f.readMessage(large)
	ack(nil)
	f.readMessage("small")
}

func TestOutageIsReportedToSilenceDetection(t *testing.T) {
	f := newInputFixture(t, "client_id: a")
	isHealthy := func() bool {
		_, connected := delivery.InputHealthOf(f.resources).ConnectedSince()
		return connected
	}
	assert.False(t, isHealthy())
	f.connect(false)
	assert.True(t, isHealthy())
	f.dropConnection()
	assert.False(t, isHealthy())
	require.NoError(t, f.input.Close(f.ctx))
	assert.True(t, isHealthy())
}

func TestRejectedSubscriptionFailsConnect(t *testing.T) {
	f := newInputFixture(t, "")
	result := f.startConnect()
	f.acceptConnection(false)
	f.answerSubscribe(subscriptionFailure)
	assert.ErrorContains(t, <-result, `rejected the subscription to "sensors/#"`)
}

func TestWebSocketTransport(t *testing.T) {
	server := httptest.NewServer(websocket.Server{Handler: func(conn *websocket.Conn) {
		conn.PayloadType = websocket.BinaryFrame
		_, _ = io.Copy(conn, conn) // ends when the client closes
	}})
	defer server.Close()
	address := &url.URL{Scheme: "ws", Host: server.Listener.Addr().String(), User: url.User("reader")}
	conn, err := dialBroker(t.Context(), address, paho.NewClientOptions())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, packets.NewControlPacket(packets.Pingreq).Write(conn))
	echoed, err := packets.ReadPacket(conn)
	require.NoError(t, err)
	assert.IsType(t, new(packets.PingreqPacket), echoed)
}

func TestConnectPacket(t *testing.T) {
	for fields, expectedClean := range map[string]bool{
		"":                                  true,
		"client_id: a":                      false,
		"client_id: a, clean_session: true": true,
	} {
		assert.Equal(t, expectedClean, newInputFixture(t, fields).connect(false).CleanSession, fields)
	}
	connect := newInputFixture(t, `client_id: a-, dynamic_client_id_suffix: nanoid, user: u, password: p,
		will: {enabled: true, topic: status, payload: down, qos: 1, retained: true}`).connect(false)
	assert.Regexp(t, `^a-.{21}$`, connect.ClientIdentifier)
	assert.True(t, connect.CleanSession)
	assert.Equal(t, "u p status down 1 true",
		fmt.Sprintf("%s %s %s %s %d %t", connect.Username, connect.Password, connect.WillTopic, connect.WillMessage, connect.WillQos, connect.WillRetain))
}

func TestInvalidConfigIsRejected(t *testing.T) {
	const valid = "urls: ['tcp://127.0.0.1:1883'], topics: [a], "
	for fields, expected := range map[string]string{
		"urls: ['127.0.0.1:1883'], topics: [a]":             "must start with tcp://",
		"urls: [], topics: [a]":                             "must start with tcp://",
		"urls: ['tcp://u:secret@127.0.0.1'], topics: [a]":   "tcp://u:xxxxx@127.0.0.1 has no port",
		"urls: ['tcp://127.0.0.1:1883'], topics: []":        "topics: must not be empty",
		"urls: ['tcp://127.0.0.1:1883'], topics: ['a/#/b']": "not a topic filter",
		"urls: ['tcp://127.0.0.1:1883'], topics: ['a+']":    "not a topic filter",
		valid + "tls: {enabled: true}":                      "requires ssl://",
		valid + "qos: 3":                                    "qos: must be from 0 to 2",
		valid + "clean_session: false":                      "requires a client_id",
		valid + "will: {enabled: true}":                     "will.topic",
	} {
		conf, err := newSpec().ParseYAML("{"+fields+"}", nil)
		require.NoError(t, err)
		_, err = parseConfig(conf)
		assert.ErrorContains(t, err, expected, fields)
	}
}
