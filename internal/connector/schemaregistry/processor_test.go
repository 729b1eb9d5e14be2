package schemaregistry

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/connect-evidence/connect-evidence/internal/delivery"
)

const testTimeout = time.Minute

func TestMixedBatchKeepsOrderContextAndMetadata(t *testing.T) {
	registry := startRegistry(t)
	registerSchema(t, registry, "0", sr.TypeAvro, `{"type":"record","name":"R","fields":[{"name":"n","type":"int"}]}`)
	registerSchema(t, registry, "1", sr.TypeProtobuf, `syntax = "proto3"; message R { int32 n = 1; }`)
	registerSchema(t, registry, "2", sr.TypeJSON, `{"required":["n"]}`)
	const messageCount = 1000 // enough for several workers
	var batch service.MessageBatch
	for i := range messageCount {
		batch = append(batch, service.NewMessage(fmt.Appendf(nil, `{"n":%d}`, i)))
		batch[i].MetaSetMut("subject", strconv.Itoa(i/2%3))
	}
	contexts := delivery.Attach(batch, nil)

	batch = processBatch(t, buildEncoder(t, registry.URL(), `subject: "${! @subject }"`), batch)
	batch = processBatch(t, buildDecoder(t, registry.URL(), ""), batch)
	for i, msg := range batch {
		require.NoError(t, msg.GetError())
		require.Equal(t, fmt.Sprintf(`{"n":%d}`, i), readBody(msg))
		require.Same(t, &contexts[i], delivery.FromContext(msg.Context()))
		require.False(t, msg.HasStructured(), "evidence is fastest on text")
		id, _ := msg.MetaGetMut("schema_id")
		require.EqualValues(t, i/2%3+1, id)
	}
}

func TestInvalidRecordsFailAloneAndTombstonesPass(t *testing.T) {
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeAvro, `"int"`)
	decoder, encoder := buildDecoder(t, registry.URL(), ""), buildEncoder(t, registry.URL(), "subject: s")
	for body, expected := range map[string]string{
		`{"t":1}`:                 "expected Confluent's wire format",
		"\x00\x00":                "expected Confluent's wire format",
		addHeader(99, "\x02"):     "schema ID 99",
		addHeader(id, ""):         "schema ID 1",
		addHeader(id, "\x02\x02"): "1 bytes follow",
		addHeader(id, strings.Repeat("a", maxMessageBytes)): "over the limit",
	} {
		requireRejected(t, decoder, body, expected)
		batch := processBatch(t, decoder, newBatch(addHeader(id, "\x02"), body, addHeader(id, "\x04")))
		assert.Equal(t, "12", readBody(batch[0])+readBody(batch[2]))
		assert.NoError(t, batch[2].GetError())
	}
	requireRejected(t, encoder, `"text"`, "schema ID 1")
	requireRejected(t, encoder, strings.Repeat(" ", maxMessageBytes)+"1", "over the limit")
	requireRejected(t, buildEncoder(t, registry.URL(), "subject: other"), "1", `subject "other"`)
	requireRejected(t, buildEncoder(t, registry.URL(), "subject: .."), "1", `must not be "." or ".."`)
	requireRejected(t, buildEncoder(t, registry.URL(), "subject: 's/versions/1?'"), "1", "40401")
	assert.Empty(t, convertBody(t, decoder, ""))
	assert.Empty(t, convertBody(t, encoder, ""))
}

func TestEncoderKeepsTheDecoderError(t *testing.T) {
	registry := startRegistry(t)
	registerSchema(t, registry, "s", sr.TypeAvro, `"int"`)
	batch := processBatch(t, buildDecoder(t, registry.URL(), ""), newBatch("not Avro"))
	batch = processBatch(t, buildEncoder(t, registry.URL(), "subject: s"), batch)
	assert.ErrorContains(t, batch[0].GetError(), "wire format")
}

func TestDefaultSchemaIDDecodesRecordsWithoutHeader(t *testing.T) {
	registry := startRegistry(t)
	registerSchema(t, registry, "a", sr.TypeAvro, `"int"`)
	registerSchema(t, registry, "p", sr.TypeProtobuf, `syntax = "proto3"; message R { int32 n = 1; }`)
	assert.Equal(t, "3", convertBody(t, buildDecoder(t, registry.URL(), "default_schema_id: 1"), "\x06"))
	assert.Equal(t, `{"n":3}`, convertBody(t, buildDecoder(t, registry.URL(), "default_schema_id: 2"), "\x08\x03"))
}

func TestOutageDelaysMessages(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"server error":   func(w http.ResponseWriter) { http.Error(w, `{"error_code":50001}`, http.StatusInternalServerError) },
		"unauthorized":   func(w http.ResponseWriter) { http.Error(w, `{"error_code":40101}`, http.StatusUnauthorized) },
		"404 from proxy": func(w http.ResponseWriter) { http.Error(w, "no route", http.StatusNotFound) },
		"HTML page":      func(w http.ResponseWriter) { fmt.Fprint(w, "<html>") },
		"empty object":   func(w http.ResponseWriter) { fmt.Fprint(w, "{}") },
		"disconnect":     func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registry := startRegistry(t)
			id := registerSchema(t, registry, "s", sr.TypeAvro, `"int"`)
			var requestCount atomic.Int64
			registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				count := requestCount.Add(1)
				if count%4 == 0 {
					return false
				}
				fail(w)
				return true
			})
			assert.Equal(t, "1", convertBody(t, buildDecoder(t, registry.URL(), ""), addHeader(id, "\x02")))
			assert.Equal(t, addHeader(id, "\x02"), convertBody(t, buildEncoder(t, registry.URL(), "subject: s"), "1"))
		})
	}
}

func TestShutdownEndsTheWaitAndRedirectsAreNotFollowed(t *testing.T) {
	target := startRegistry(t)
	id := registerSchema(t, target, "s", sr.TypeAvro, `"int"`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var requestCount atomic.Int64
	redirector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count := requestCount.Add(1)
		if count == 2 {
			cancel()
		}
		http.Redirect(w, r, target.URL()+r.URL.Path, http.StatusFound)
	}))
	defer redirector.Close()
	batches, err := buildDecoder(t, redirector.URL, "").ProcessBatch(ctx, newBatch(addHeader(id, "\x02")))
	require.NoError(t, err)
	assert.ErrorIs(t, batches[0][0].GetError(), context.Canceled)
}

func TestSchemasAndErrorsAreCached(t *testing.T) {
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeAvro, `"int"`)
	var knownCount, unknownCount atomic.Int64
	registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/99") {
			unknownCount.Add(1)
		} else {
			knownCount.Add(1)
		}
		return false
	})
	decoder := buildDecoder(t, registry.URL(), "")
	for range 100 {
		processBatch(t, decoder, newBatch(addHeader(id, "\x02"), addHeader(99, "\x02")))
	}
	assert.EqualValues(t, 1, knownCount.Load())
	assert.Less(t, unknownCount.Load(), int64(50))
}

func TestRefreshFindsNewVersionAndSurvivesOutage(t *testing.T) {
	registry := startRegistry(t)
	firstID := registerSchema(t, registry, "s", sr.TypeAvro, `"int"`)
	encoder := buildEncoder(t, registry.URL(), "subject: s, refresh_period: 1ms")
	require.Equal(t, addHeader(firstID, "\x02"), convertBody(t, encoder, "1"))

	var failureCount atomic.Int64
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		failureCount.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	require.Eventually(t, func() bool {
		assert.Equal(t, addHeader(firstID, "\x02"), convertBody(t, encoder, "1"))
		return failureCount.Load() >= 3
	}, testTimeout, time.Millisecond)

	registry.ClearInterceptors()
	secondID := registerSchema(t, registry, "s", sr.TypeAvro, `"long"`)
	require.Eventually(t, func() bool { return convertBody(t, encoder, "1") == addHeader(secondID, "\x02") }, testTimeout, time.Millisecond)
}

func TestBasicAuthOverTLS(t *testing.T) {
	registry := startRegistry(t, srfake.WithAuth("Basic dXNlcjpzZWNyZXQ=")) // user:secret
	id := registerSchema(t, registry, "s", sr.TypeAvro, `"int"`)
	server := httptest.NewTLSServer(registry.Handler())
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	fields := fmt.Sprintf("basic_auth: {enabled: true, username: user, password: secret}, tls: {root_cas: %q}", certificate)
	assert.Equal(t, "1", convertBody(t, buildDecoder(t, server.URL, fields), addHeader(id, "\x02")))
}

func TestSchemaLimits(t *testing.T) {
	registry := startRegistry(t)
	decoder := buildDecoder(t, registry.URL(), "")
	largeID := registerSchema(t, registry, "large", sr.TypeJSON, `{"title":"`+strings.Repeat("a", maxSchemaBytes)+`"}`)
	requireRejected(t, decoder, addHeader(largeID, "1"), "exceed the limit of 4194304 bytes")

	registerSchema(t, registry, "leaf", sr.TypeJSON, `{}`)
	var references []sr.SchemaReference
	for i := range maxReferenceCount + 1 {
		references = append(references, sr.SchemaReference{Name: strconv.Itoa(i), Subject: "leaf", Version: 1})
	}
	atLimitID := registerSchema(t, registry, "at", sr.TypeJSON, `{}`, references[1:]...)
	overLimitID := registerSchema(t, registry, "over", sr.TypeJSON, `{}`, references...)
	assert.Equal(t, "1", convertBody(t, decoder, addHeader(atLimitID, "1")))
	requireRejected(t, decoder, addHeader(overLimitID, "1"), "limit of 256 references")
}

func TestInvalidConfigIsRejected(t *testing.T) {
	for config, expected := range map[string]string{
		"url: localhost:8081":                              "url: must be an http",
		"{url: 'http://127.0.0.1', cache_duration: 0s}":    "cache_duration",
		"{url: 'http://127.0.0.1', default_schema_id: -1}": "default_schema_id",
	} {
		conf, err := newDecoderSpec().ParseYAML(config, nil)
		require.NoError(t, err)
		_, err = newDecoder(conf, service.MockResources())
		assert.ErrorContains(t, err, expected)
	}
}
