package mqtt

import (
	"net"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/stretchr/testify/require"
)

const testTimeout = time.Minute

// mockBroker lets a test play the broker's side of the protocol, one packet at a time.
type mockBroker struct {
	t        *testing.T
	listener *net.TCPListener
	conn     net.Conn
}

func startMockBroker(t *testing.T) *mockBroker {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	require.NoError(t, listener.SetDeadline(time.Now().Add(testTimeout)))
	return &mockBroker{t: t, listener: listener}
}

func (b *mockBroker) url() string { return "tcp://" + b.listener.Addr().String() }

func readPacket[P packets.ControlPacket](b *mockBroker) P {
	b.t.Helper()
	packet, err := packets.ReadPacket(b.conn)
	require.NoError(b.t, err)
	typed, ok := packet.(P)
	require.True(b.t, ok, "unexpected packet %v", packet)
	return typed
}

func (b *mockBroker) acceptConnection(sessionPresent bool) *packets.ConnectPacket {
	conn, err := b.listener.Accept()
	require.NoError(b.t, err)
	b.t.Cleanup(func() { conn.Close() })
	require.NoError(b.t, conn.SetDeadline(time.Now().Add(testTimeout)))
	b.conn = conn
	connect := readPacket[*packets.ConnectPacket](b)
	connack := packets.NewControlPacket(packets.Connack).(*packets.ConnackPacket)
	connack.SessionPresent = sessionPresent
	require.NoError(b.t, connack.Write(conn))
	return connect
}

func (b *mockBroker) answerSubscribe(returnCode byte) {
	suback := packets.NewControlPacket(packets.Suback).(*packets.SubackPacket)
	suback.MessageID = readPacket[*packets.SubscribePacket](b).MessageID
	suback.ReturnCodes = []byte{returnCode}
	require.NoError(b.t, suback.Write(b.conn))
}

// publish sends a message at QoS 1.
func (b *mockBroker) publish(id uint16, payload string) {
	packet := packets.NewControlPacket(packets.Publish).(*packets.PublishPacket)
	packet.Qos, packet.MessageID, packet.TopicName, packet.Payload = 1, id, "sensors/a", []byte(payload)
	require.NoError(b.t, packet.Write(b.conn))
}

func (b *mockBroker) requireAcks(expectedIDs ...uint16) {
	b.t.Helper()
	for _, id := range expectedIDs {
		require.Equal(b.t, id, readPacket[*packets.PubackPacket](b).MessageID)
	}
}
