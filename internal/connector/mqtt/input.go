package mqtt

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/semaphore"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
	"github.com/connect-evidence/connect-evidence/internal/loglimit"
)

const (
	maxBatchSize = 1024
	// maxBufferedBytes limits the messages that are received but not yet acknowledged by the output.
	// At the limit the input stops reading from the socket.
	maxBufferedBytes = 64 << 20
	// messageOverheadBytes is counted for each message, for its metadata and context.
	messageOverheadBytes = 1 << 10

	disconnectTimeoutMillis = 1000
	subscriptionFailure     = 0x80 // in SUBACK
)

type input struct {
	inputConfig
	log        *service.Logger
	logLimiter *loglimit.Limiter
	health     *delivery.InputHealth

	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	buffered *semaphore.Weighted
	received chan *publication // never full, because buffered limits its length
	blocked  chan struct{}     // signals that receive waits for buffered
	acks     ackTracker

	mu     sync.Mutex // guards the current connection
	client paho.Client
	lost   chan struct{} // closed when the client has delivered its last message
}

func newInput(conf *service.ParsedConfig, resources *service.Resources) (service.BatchInput, error) {
	config, err := parseConfig(conf)
	if err != nil {
		return nil, err
	}
	tlsConfig, tlsEnabled, err := conf.FieldTLSToggled("tls")
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	if tlsEnabled {
		config.options.TLSConfig = tlsConfig
	}
	in := &input{
		inputConfig: config,
		log:         resources.Logger(),
		logLimiter:  loglimit.New(time.Minute),
		health:      delivery.InputHealthOf(resources),
		buffered:    semaphore.NewWeighted(maxBufferedBytes),
		received:    make(chan *publication, maxBufferedBytes/messageOverheadBytes),
		blocked:     make(chan struct{}, 1),
	}
	in.ctx, in.cancel = context.WithCancel(context.Background())
	in.setConnected(false)
	if config.qos > 0 && !conf.Contains("clean_session") && config.options.CleanSession {
		in.log.Warn("Without a fixed client_id, the broker discards messages while this input is disconnected. Set client_id to keep them.")
	}
	if config.replayNacks {
		return delivery.Replay(in), nil
	}
	return in, nil
}

func (in *input) Connect(ctx context.Context) error {
	select {
	case <-in.blocked: // from the previous connection
	default:
	}
	lost := make(chan struct{})
	options := *in.options
	// A resumed session delivers messages before the subscription is renewed, so the handler is not tied to it.
	options.SetDefaultPublishHandler(in.receive)
	options.SetConnectionLostHandler(func(_ paho.Client, err error) {
		in.log.Warnf("Lost the connection to the MQTT broker: %v", err)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.setConnected(false)
		close(lost)
	})
	options.SetCustomOpenConnectionFn(func(server *url.URL, _ paho.ClientOptions) (net.Conn, error) {
		conn, err := dialBroker(ctx, server, in.options)
		if err == nil {
			in.acks.startConnection(conn)
		}
		return conn, err
	})
	client := paho.NewClient(&options)

	token := client.Connect()
	err := waitForToken(ctx, token)
	if err == nil {
		if !token.(*paho.ConnectToken).SessionPresent() {
			in.acks.resetSession()
		}
		err = in.subscribe(ctx, client)
	}
	if err != nil {
		client.Disconnect(disconnectTimeoutMillis)
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	in.client, in.lost = client, lost
	in.setConnected(client.IsConnectionOpen())
	return nil
}

// setConnected suspends silence alerts during an outage. A closed input suspends nothing.
func (in *input) setConnected(connected bool) {
	in.health.SetConnected(in, connected || in.ctx.Err() != nil)
}

func (in *input) subscribe(ctx context.Context, client paho.Client) error {
	ctx, cancel := context.WithTimeout(ctx, in.options.ConnectTimeout)
	defer cancel()
	token := client.SubscribeMultiple(in.filters, nil).(*paho.SubscribeToken)
	select {
	case <-token.Done():
		return in.checkSubscription(token)
	case <-ctx.Done():
		return fmt.Errorf("subscribe: %w", ctx.Err())
	case <-in.blocked:
		// The SUBACK is behind a backlog, which drains only after Connect has returned.
		go func() {
			if waitForToken(in.ctx, token) != nil {
				return // the lost connection is reported elsewhere
			}
			if err := in.checkSubscription(token); err != nil {
				in.log.Errorf("%v", err)
			}
		}()
		return nil
	}
}

func (in *input) checkSubscription(token *paho.SubscribeToken) error {
	if err := token.Error(); err != nil {
		return fmt.Errorf("subscribe: %w", err)
	}
	var rejections []error
	for filter, grantedQoS := range token.Result() {
		if grantedQoS == subscriptionFailure {
			rejections = append(rejections, fmt.Errorf("the broker rejected the subscription to %q; check its access control list", filter))
		} else if grantedQoS < in.qos {
			in.log.Warnf("The broker granted QoS %d instead of %d for %q", grantedQoS, in.qos, filter)
		}
	}
	return errors.Join(rejections...)
}

func waitForToken(ctx context.Context, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// computeWeight is capped so that a message over the limit passes alone instead of blocking forever.
func computeWeight(message paho.Message) int64 {
	return min(int64(len(message.Payload())+len(message.Topic())+messageOverheadBytes), maxBufferedBytes)
}

// receive runs on Paho's goroutine, for one message at a time.
func (in *input) receive(_ paho.Client, message paho.Message) {
	p := in.acks.track(message)
	if p == nil {
		return
	}
	weight := computeWeight(message)
	acquired := in.buffered.TryAcquire(weight)
	if !acquired {
		select {
		case in.blocked <- struct{}{}:
		default:
		}
		if err := in.buffered.Acquire(in.ctx, weight); err != nil {
			return
		}
	}
	in.received <- p
}

// ReadBatch returns the messages that have arrived. It never waits for a batch to fill.
func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	in.mu.Lock()
	lost := in.lost
	in.mu.Unlock()
	if len(in.received) > 0 {
		lost = nil // what has arrived does not wait for a reconnection
	}
	var first *publication
	select {
	case first = <-in.received:
	case <-lost:
		return nil, nil, service.ErrNotConnected
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	publications := make([]*publication, min(1+len(in.received), maxBatchSize))
	publications[0] = first
	for i := 1; i < len(publications); i++ {
		publications[i] = <-in.received
	}
	batch := make(service.MessageBatch, len(publications))
	var weight int64
	for i, p := range publications {
		batch[i] = newMessage(p.message)
		weight += computeWeight(p.message)
	}
	return batch, func(_ context.Context, err error) error {
		in.buffered.Release(weight)
		if errors.Is(err, delivery.ErrAbandoned) {
			return nil // the broker redelivers the messages
		}
		if err != nil && in.logLimiter.Allow("nack", "", time.Now()) {
			in.log.Warnf("Discarding rejected messages, because auto_replay_nacks is false: %v", err)
		}
		in.acks.markDelivered(publications)
		return nil
	}, nil
}

func newMessage(message paho.Message) *service.Message {
	msg := service.NewMessage(message.Payload())
	msg.MetaSetMut("mqtt_topic", message.Topic())
	msg.MetaSetMut("mqtt_qos", int64(message.Qos()))
	msg.MetaSetMut("mqtt_retained", message.Retained())
	msg.MetaSetMut("mqtt_duplicate", message.Duplicate())
	msg.MetaSetMut("mqtt_message_id", int64(message.MessageID()))
	return msg
}

func (in *input) Close(context.Context) error {
	in.cancel()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.setConnected(true)
	if in.client != nil {
		in.client.Disconnect(disconnectTimeoutMillis)
	}
	return nil
}
