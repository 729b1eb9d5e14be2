package mqtt

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
)

// publication is a received message, until it is acknowledged to the broker.
type publication struct {
	message   paho.Message
	delivered bool // the output has acknowledged it; guarded by ackTracker.mu
}

// ackTracker acknowledges publications in the order of their arrival, as MQTT requires. It also
// recognises the broker's redelivery of a publication that entered the pipeline before a
// reconnection, so that the message is neither scored nor written twice.
type ackTracker struct {
	mu       sync.Mutex
	conn     io.Writer               // the current connection
	unacked  []*publication          // received on the current connection, oldest first
	orphaned map[uint16]*publication // unacknowledged on earlier connections, by packet ID
}

// startConnection must be called after the previous connection has delivered its last message.
func (t *ackTracker) startConnection(conn io.Writer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.orphaned == nil {
		t.orphaned = map[uint16]*publication{}
	}
	for _, p := range t.unacked {
		t.orphaned[p.message.MessageID()] = p
	}
	t.conn, t.unacked = conn, nil
}

// resetSession is called when the broker has no session, and so will redeliver nothing.
func (t *ackTracker) resetSession() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.orphaned)
}

// track returns the publication for a new message, or nil for a redelivery.
func (t *ackTracker) track(message paho.Message) *publication {
	if message.Qos() == 0 {
		return &publication{message: message}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// A broker does not reuse a packet ID before its acknowledgement. The content is compared as
	// well, in case the broker has restarted from an older snapshot.
	original := t.orphaned[message.MessageID()]
	delete(t.orphaned, message.MessageID())
	if original != nil && original.message.Topic() == message.Topic() && bytes.Equal(original.message.Payload(), message.Payload()) {
		t.unacked = append(t.unacked, original)
		t.sendAcks()
		return nil
	}
	p := &publication{message: message}
	t.unacked = append(t.unacked, p)
	return p
}

func (t *ackTracker) markDelivered(publications []*publication) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range publications {
		p.delivered = true
	}
	t.sendAcks()
}

// sendAcks writes all the acknowledgements that are due at once, where Paho's Ack would take a system
// call and three goroutine switches for each. Paho writes each of its packets in one call too, so
// they cannot interleave.
func (t *ackTracker) sendAcks() {
	var encoded []byte
	count := 0
	for _, p := range t.unacked {
		if !p.delivered {
			break
		}
		encoded = appendAck(encoded, p.message)
		count++
	}
	if count == 0 {
		return
	}
	// After a failure Paho notices the lost connection, and the broker redelivers these.
	if _, err := t.conn.Write(encoded); err == nil {
		clear(t.unacked[:count])
		t.unacked = t.unacked[count:]
	}
}

func appendAck(dst []byte, message paho.Message) []byte {
	const remainingLength = 2
	packetType := byte(packets.Puback)
	if message.Qos() == 2 {
		packetType = packets.Pubrec
	}
	return binary.BigEndian.AppendUint16(append(dst, packetType<<4, remainingLength), message.MessageID())
}
