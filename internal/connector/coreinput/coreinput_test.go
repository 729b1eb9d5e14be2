package coreinput

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var getEnvironment = sync.OnceValues(NewEnvironment)

type testStream struct {
	*service.Stream
	messages chan *service.Message
	mux      *http.ServeMux
}

func startStream(t *testing.T, env *service.Environment, input, resources string) *testStream {
	s := &testStream{messages: make(chan *service.Message, 100), mux: http.NewServeMux()}
	builder := env.NewStreamBuilder()
	builder.SetHTTPMux(s.mux)
	require.NoError(t, builder.SetLoggerYAML("level: off"))
	require.NoError(t, builder.AddInputYAML(input))
	require.NoError(t, builder.AddResourcesYAML(resources))
	builder.SetThreads(1)
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, msg *service.Message) error {
		s.messages <- msg
		return nil
	}))
	var err error
	s.Stream, err = builder.Build()
	require.NoError(t, err)
	go func() {
		defer close(s.messages)
		assert.NoError(t, s.Run(context.Background()))
	}()
	return s
}

func startReplacedStream(t *testing.T, input, resources string) *testStream {
	env, err := getEnvironment()
	require.NoError(t, err)
	return startStream(t, env, input, resources)
}

func (s *testStream) readBody() string {
	body, _ := (<-s.messages).AsBytes()
	return string(body)
}

// readAll returns each message's body and metadata.
func (s *testStream) readAll() (descriptions []string) {
	for msg := range s.messages {
		body, _ := msg.AsBytes()
		metadata := map[string]any{}
		_ = msg.MetaWalkMut(func(name string, value any) error {
			metadata[name] = value
			return nil
		})
		descriptions = append(descriptions, fmt.Sprintf("%s %#v", body, metadata))
	}
	return descriptions
}

func (s *testStream) waitForReadiness(t *testing.T, status int) {
	t.Helper()
	require.Eventually(t, func() bool {
		response := httptest.NewRecorder()
		s.mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/ready", nil))
		return response.Code == status
	}, time.Minute, 5*time.Millisecond)
}

func TestMessagesEqualThoseOfOriginalInputs(t *testing.T) {
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "1.csv"), []byte("a,b\n1,2\n\n3,4\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "2.csv"), []byte("a,b\n5,6"), 0o600))
	paths := fmt.Sprintf("paths: [%q]", filepath.Join(directory, "*.csv"))
	for _, input := range []string{
		"file: {" + paths + "}",
		"file: {" + paths + ", scanner: {csv: {}}}",
		"file: {" + paths + ", codec: all-bytes}",
		"file: {" + paths + ", scanner: {switch: [{re_match_name: 2.csv$, scanner: {to_the_end: {}}}, scanner: {lines: {}}]}}",
		"csv: {" + paths + ", batch_count: 2}",
		`generate: {count: 3, batch_size: 2, interval: "", mapping: 'root = "${{NOT_A_VARIABLE}} \\$"'}`,
	} {
		actual := startReplacedStream(t, input, "{}").readAll()
		assert.NotEmpty(t, actual, input)
		assert.Equal(t, startStream(t, service.GlobalEnvironment(), input, "{}").readAll(), actual, input)
	}
}

func TestReadinessFollowsWrappedConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	stream := startReplacedStream(t, fmt.Sprintf("socket: {network: tcp, address: %q}", listener.Addr()), "{}")
	connection, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	stream.waitForReadiness(t, http.StatusOK)

	_, err = io.WriteString(connection, "last line\n")
	require.NoError(t, err)
	require.NoError(t, connection.Close())
	assert.Equal(t, "last line", stream.readBody())
	stream.waitForReadiness(t, http.StatusServiceUnavailable)
	require.NoError(t, stream.StopWithin(time.Minute))
}

func TestWrappedInputWritesToPipelineCache(t *testing.T) {
	stream := startReplacedStream(t, `socket_server: {network: tcp, address: "127.0.0.1:0", address_cache: addresses}`,
		"cache_resources: [{label: addresses, memory: {}}]")
	// Benthos constructs a resource at its first access, which must not be concurrent with another.
	stream.waitForReadiness(t, http.StatusOK)
	var address []byte
	require.NoError(t, stream.Resources().AccessCache(t.Context(), "addresses", func(cache service.Cache) {
		address, _ = cache.Get(t.Context(), "socket_server_address")
	}))
	connection, err := net.Dial("tcp", string(address))
	require.NoError(t, err)
	_, err = io.WriteString(connection, "line\n")
	require.NoError(t, err)
	require.NoError(t, connection.Close())
	assert.Equal(t, "line", stream.readBody())
	require.NoError(t, stream.StopWithin(time.Minute))
}

func TestWrappedInputUsesPipelineRateLimit(t *testing.T) {
	var requestCount atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, requestCount.Add(1)) }))
	defer server.Close()
	stream := startReplacedStream(t, fmt.Sprintf("http_client: {url: %q, rate_limit: hourly}", server.URL),
		"rate_limit_resources: [{label: hourly, local: {count: 2, interval: 1h}}]")
	assert.Equal(t, []string{"1", "2"}, []string{stream.readBody(), stream.readBody()})
	require.NoError(t, stream.Resources().AccessRateLimit(t.Context(), "hourly", func(limit service.RateLimit) {
		wait, err := limit.Access(t.Context())
		assert.NoError(t, err)
		assert.Positive(t, wait)
	}))
	require.NoError(t, stream.StopWithin(time.Minute))
}
