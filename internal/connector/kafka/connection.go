package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

const (
	// requestTimeout bounds a request that is retried later if it fails.
	requestTimeout = 10 * time.Second
	// metadataMinAge is how soon a new leader or topic is found. franz-go's default is 5 s.
	metadataMinAge = 250 * time.Millisecond
)

func connectionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField("seed_brokers").
			Description("Bootstrap brokers. An item may hold several, separated by commas.").
			Example([]string{"localhost:9092"}),
		service.NewStringField("client_id").
			Description("The name that brokers log and apply quotas to.").
			Default("connect-evidence").Advanced(),
		service.NewTLSToggledField("tls"),
		service.NewObjectListField("sasl",
			service.NewStringEnumField("mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "none").
				Description("How to authenticate."),
			service.NewStringField("username").Description("For PLAIN and SCRAM.").Default(""),
			service.NewStringField("password").Description("For PLAIN and SCRAM.").Default("").Secret(),
			service.NewStringField("token").Description("For OAUTHBEARER.").Default("").Secret(),
			service.NewStringMapField("extensions").Description("Extra pairs to send with an OAUTHBEARER token.").Optional(),
		).Description("SASL mechanisms. The first that the broker supports is used.").Optional().Advanced(),
		service.NewDurationField("metadata_max_age").
			Description("How often metadata is refreshed to discover new topics and partitions.").
			Default("1m").Advanced(),
		service.NewDurationField("request_timeout_overhead").
			Description("How long to wait for a response, beyond the request's own timeout. An operation that is pending for longer is reported as stalled.").
			Default("10s").Advanced(),
		service.NewDurationField("conn_idle_timeout").
			Description("How long an unused connection stays open.").
			Default("20s").Advanced(),
	}
}

// connection holds the settings that reach a cluster.
type connection struct {
	seeds []string
	opts  []kgo.Opt

	metadataMaxAge time.Duration
	stallTimeout   time.Duration // after which a pending operation counts as stalled
}

func parseConnection(r configReader) connection {
	c := connection{
		seeds:          r.readCommaList("seed_brokers"),
		metadataMaxAge: r.Duration("metadata_max_age"),
		stallTimeout:   r.Duration("request_timeout_overhead"),
	}
	r.Require(len(c.seeds) > 0, "seed_brokers", "must name at least one broker")
	c.opts = []kgo.Opt{
		kgo.SeedBrokers(c.seeds...),
		kgo.ClientID(r.String("client_id")),
		kgo.SASL(parseSASL(r)...),
		kgo.MetadataMaxAge(c.metadataMaxAge),
		kgo.MetadataMinAge(min(metadataMinAge, c.metadataMaxAge)),
		kgo.RequestTimeoutOverhead(c.stallTimeout),
		kgo.ConnIdleTimeout(r.Duration("conn_idle_timeout")),
		kgo.DisableClientMetrics(),
	}
	tlsConfig, enabled, err := r.Config.FieldTLSToggled("tls")
	r.Require(err == nil, "tls", "%v", err)
	if enabled {
		if tlsConfig == nil { // Benthos returns nil if every setting is the default
			tlsConfig = &tls.Config{MinVersion: tls.VersionTLS12}
		}
		c.opts = append(c.opts, kgo.DialTLSConfig(tlsConfig))
	}
	return c
}

func parseSASL(parent configReader) []sasl.Mechanism {
	var mechanisms []sasl.Mechanism
	for _, config := range pipelineconfig.Read(parent.Reader, parent.Config.FieldObjectList, "sasl", nil) {
		r := newConfigReader(config)
		name := r.String("mechanism")
		readRequired := func(path string) string {
			r.Require(r.String(path) != "", path, "is required by %s", name)
			return r.String(path)
		}
		switch name {
		case "PLAIN":
			mechanisms = append(mechanisms, plain.Auth{User: readRequired("username"), Pass: readRequired("password")}.AsMechanism())
		case "SCRAM-SHA-256":
			mechanisms = append(mechanisms, scram.Auth{User: readRequired("username"), Pass: readRequired("password")}.AsSha256Mechanism())
		case "SCRAM-SHA-512":
			mechanisms = append(mechanisms, scram.Auth{User: readRequired("username"), Pass: readRequired("password")}.AsSha512Mechanism())
		case "OAUTHBEARER":
			extensions := pipelineconfig.Read(r.Reader, config.FieldStringMap, "extensions", nil)
			mechanisms = append(mechanisms, oauth.Auth{Token: readRequired("token"), Extensions: extensions}.AsMechanism())
		default:
			r.Require(name == "none", "mechanism", "%q is not supported", name)
		}
		parent.Require(r.Err() == nil, "sasl", "%v", r.Err())
	}
	return mechanisms
}

// newClient returns a client that has not connected yet.
func (c connection) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.opts, opts)...)
}

// validateOpts returns the error that newClient would, so that it fails the start.
func (c connection) validateOpts(opts ...kgo.Opt) error {
	return kgo.ValidateOpts(slices.Concat(c.opts, opts)...)
}

// withClient calls use with a connected, temporary client.
func (c connection) withClient(ctx context.Context, use func(context.Context, *kgo.Client) error) error {
	client, err := c.newClient()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(c.seeds, ","), addErrorHint(err))
	}
	return use(ctx, client)
}

// ping returns an error unless a broker accepts a connection.
func (c connection) ping(ctx context.Context) error {
	return c.withClient(ctx, func(context.Context, *kgo.Client) error { return nil })
}

// addErrorHint prefixes a connection error with the setting that most likely caused it.
func addErrorHint(err error) error {
	var hint string
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		hint = "the broker rejected the credentials; check the username, password or token under sasl"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		hint = "the broker does not offer this sasl mechanism on this port"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		hint = "the broker's certificate is not trusted; check its host name and tls.root_cas_file"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET):
		hint = "the broker closed the connection; check tls.enabled, and the mechanism and credentials under sasl"
	default:
		return err
	}
	return fmt.Errorf("%s (%w)", hint, err)
}
