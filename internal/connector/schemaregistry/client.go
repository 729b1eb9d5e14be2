package schemaregistry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

const (
	requestTimeout = 10 * time.Second
	// maxSchemaBytes limits each response, and the total text of a schema and its references.
	maxSchemaBytes = 4 << 20
	// maxReferenceCount limits the direct and indirect references of a schema.
	maxReferenceCount = 256
)

// errUnavailable marks a failure that says nothing about the schema, so the request is retried.
var errUnavailable = errors.New("schema registry is unavailable")

func newURLField() *service.ConfigField {
	return service.NewURLField("url").Description("The base URL of the schema registry.").Example("http://localhost:8081")
}

func newSecurityFields() []*service.ConfigField {
	return append(service.NewHTTPRequestAuthSignerFields(), service.NewTLSField("tls"))
}

// registryClient fetches schemas. It sends requests only to the configured host.
type registryClient struct {
	api       *sr.Client
	transport *http.Transport
}

func readURL(config *pipelineconfig.Reader) string {
	text := config.String("url")
	parsed, err := url.Parse(text)
	isHTTP := err == nil && (parsed.Scheme == "http" || parsed.Scheme == "https") && parsed.Host != ""
	config.Require(isHTTP, "url", "must be an http:// or https:// URL with a host")
	return text
}

func newRegistryClient(baseURL string, conf *service.ParsedConfig, resources *service.Resources) (*registryClient, error) {
	signRequest, err := conf.HTTPRequestAuthSignerFromParsed()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, err = conf.FieldTLS("tls")
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	api, err := sr.NewClient(
		sr.URLs(baseURL),
		sr.UserAgent("connect-evidence"),
		sr.PreReq(func(request *http.Request) error { return signRequest(resources.FS(), request) }),
		sr.HTTPClient(&http.Client{Transport: limitedTransport{transport}, Timeout: requestTimeout, CheckRedirect: rejectRedirect}),
	)
	return &registryClient{api, transport}, err
}

func rejectRedirect(*http.Request, []*http.Request) error {
	return errors.New("redirects are not followed; set url to the registry's final address")
}

// limitedTransport fails the read of a response body that exceeds maxSchemaBytes.
type limitedTransport struct{ http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxSchemaBytes)
	}
	return response, err
}

var errSchemaTooLarge = fmt.Errorf("schema and references exceed the limit of %d bytes", maxSchemaBytes)

// checkResponse wraps errUnavailable around every failure except a definite answer about the schema.
// Wrong credentials and a 404 from a proxy therefore delay messages instead of failing them.
func checkResponse(schema sr.Schema, err error) error {
	if err == nil && schema.Schema == "" {
		return fmt.Errorf("%w: the response has no schema", errUnavailable)
	}
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errSchemaTooLarge
	}
	response, ok := errors.AsType[*sr.ResponseError](err)
	if !ok {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	// The registry's own error codes are the HTTP status followed by two digits.
	if status := response.ErrorCode / 100; status == http.StatusNotFound || status == http.StatusUnprocessableEntity {
		return fmt.Errorf("%.200s (error code %d)", response.Error(), response.ErrorCode)
	}
	return fmt.Errorf("%w: GET %s: HTTP %d: %.200s", errUnavailable, response.URL, response.StatusCode, response.Error())
}

// resolvedSchema is a schema with the text of all its references.
type resolvedSchema struct {
	id         int
	schemaType sr.SchemaType
	text       string
	references []reference // each one follows those that it refers to
}

type reference struct{ name, text string }

func (c *registryClient) fetchByID(ctx context.Context, id int) (*resolvedSchema, error) {
	schema, err := c.api.SchemaByID(ctx, id)
	if err := checkResponse(schema, err); err != nil {
		return nil, err
	}
	return c.resolveReferences(ctx, id, schema)
}

func (c *registryClient) fetchLatest(ctx context.Context, subject string) (*resolvedSchema, error) {
	latest, err := c.fetchVersion(ctx, subject, -1)
	if err != nil {
		return nil, err
	}
	return c.resolveReferences(ctx, latest.ID, latest.Schema)
}

func (c *registryClient) fetchVersion(ctx context.Context, subject string, version int) (sr.SubjectSchema, error) {
	if subject == "" || subject == "." || subject == ".." || len(subject) > maxSubjectBytes {
		return sr.SubjectSchema{}, fmt.Errorf(`a subject must not be "." or "..", and must have 1 to %d bytes`, maxSubjectBytes)
	}
	schema, err := c.api.SchemaByVersion(ctx, subject, version)
	return schema, checkResponse(schema.Schema, err)
}

const maxSubjectBytes = 1024

func (c *registryClient) resolveReferences(ctx context.Context, id int, root sr.Schema) (*resolvedSchema, error) {
	// Old records can refer to a version that has since been soft-deleted.
	ctx = sr.WithParams(ctx, sr.ShowDeleted)
	resolved := &resolvedSchema{id: id, schemaType: root.Type, text: root.Schema}
	visited := map[string]bool{}
	byteCount := len(root.Schema)
	var visit func([]sr.SchemaReference) error
	visit = func(references []sr.SchemaReference) error {
		for _, ref := range references {
			if visited[ref.Name] {
				continue
			}
			if len(visited) == maxReferenceCount {
				return fmt.Errorf("schema exceeds the limit of %d references", maxReferenceCount)
			}
			visited[ref.Name] = true
			target, err := c.fetchVersion(ctx, ref.Subject, ref.Version)
			if err != nil {
				return fmt.Errorf("reference %.200q: %w", ref.Name, err)
			}
			byteCount += len(target.Schema.Schema)
			if byteCount > maxSchemaBytes {
				return errSchemaTooLarge
			}
			if err := visit(target.References); err != nil {
				return err
			}
			resolved.references = append(resolved.references, reference{ref.Name, target.Schema.Schema})
		}
		return nil
	}
	return resolved, visit(root.References)
}

func (c *registryClient) close() { c.transport.CloseIdleConnections() }
