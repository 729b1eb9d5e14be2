package mqtt

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"slices"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"
	"golang.org/x/net/proxy"
)

// bufferedConn saves the three system calls in which Paho would read each packet.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

// dialBroker replaces Paho's dialer, which gives no access to the connection.
func dialBroker(ctx context.Context, server *url.URL, options *paho.ClientOptions) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, options.ConnectTimeout)
	defer cancel()
	conn, err := dialTransport(ctx, *server, options)
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(conn, 64<<10)}, nil
}

func dialTransport(ctx context.Context, server url.URL, options *paho.ClientOptions) (net.Conn, error) {
	switch server.Scheme {
	case "ws", "wss":
		server.User = nil // the credentials go in the CONNECT packet
		return paho.NewWebsocket(server.String(), options.TLSConfig, options.ConnectTimeout, nil, nil)
	case "unix":
		return new(net.Dialer).DialContext(ctx, "unix", server.Host+server.Path)
	}
	conn, err := proxy.Dial(ctx, "tcp", server.Host) // honours ALL_PROXY, as Paho does
	if err != nil || !slices.Contains(tlsSchemes, server.Scheme) {
		return conn, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if options.TLSConfig != nil {
		config = options.TLSConfig.Clone()
	}
	config.ServerName = server.Hostname()
	return tls.Client(conn, config), nil // the handshake runs under Paho's deadline for CONNECT
}

// noopStore replaces Paho's store, which would keep every packet that Paho did not acknowledge
// itself. A subscriber has nothing to resend.
type noopStore struct{}

func (noopStore) Open()                             {}
func (noopStore) Put(string, packets.ControlPacket) {}
func (noopStore) Get(string) packets.ControlPacket  { return nil }
func (noopStore) All() []string                     { return nil }
func (noopStore) Del(string)                        {}
func (noopStore) Close()                            {}
func (noopStore) Reset()                            {}
