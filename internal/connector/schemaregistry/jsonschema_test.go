package schemaregistry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
)

func TestJSONSchemaValidatesThroughReferences(t *testing.T) {
	for _, c := range []struct{ id, name string }{
		{"", "power.json"},
		{"", "../types/power.json"},
		{"", "https://plant.example/power.json"},
		{`"$id":"https://plant.example/v1/reading.json",`, "power.json"},
		{`"$schema":"https://json-schema.org/draft/2020-12/schema",`, "power.json"},
	} {
		registry := startRegistry(t)
		registerSchema(t, registry, "other", sr.TypeJSON, `{"type":"string"}`)
		registerSchema(t, registry, "power", sr.TypeJSON, `{"type":"number","minimum":0}`)
		id := registerSchema(t, registry, "s", sr.TypeJSON, fmt.Sprintf(`{%s"properties":{"t":{"$ref":%q}}}`, c.id, c.name),
			sr.SchemaReference{Name: "other/power.json", Subject: "other", Version: 1},
			sr.SchemaReference{Name: c.name, Subject: "power", Version: 1})
		decoder, encoder := buildDecoder(t, registry.URL(), ""), buildEncoder(t, registry.URL(), "subject: s")
		assert.Equal(t, `{"t": 1.50}`, convertBody(t, decoder, addHeader(id, `{"t": 1.50}`)))
		assert.Equal(t, addHeader(id, `{"t": 1.50}`), convertBody(t, encoder, `{"t": 1.50}`))
		requireRejected(t, decoder, addHeader(id, `{"t":-1}`), "/t")
		requireRejected(t, encoder, `{"t":"high"}`, "/t")
	}
}

func TestJSONSchemaRejectsInvalidJSON(t *testing.T) {
	registry := startRegistry(t)
	id := registerSchema(t, registry, "s", sr.TypeJSON, `{"minimum":0}`)
	decoder := buildDecoder(t, registry.URL(), "")
	for _, payload := range []string{"", "{", "1 2", "-1e999999999", strings.Repeat("[", 1001) + strings.Repeat("]", 1001)} {
		requireRejected(t, decoder, addHeader(id, payload), "invalid JSON")
	}
}

func TestJSONSchemaDoesNotLoadURLsOrFiles(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request for %s", r.URL)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "local.json")
	require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
	registry := startRegistry(t)
	for i, member := range [][2]string{{"$ref", server.URL}, {"$schema", server.URL}, {"$ref", "file://" + filepath.ToSlash(path)}, {"$ref", path}} {
		id := registerSchema(t, registry, fmt.Sprint(i), sr.TypeJSON, fmt.Sprintf("{%q:%q}", member[0], member[1]))
		requireRejected(t, buildDecoder(t, registry.URL(), ""), addHeader(id, "1"), "not among the schema's references")
	}
}
