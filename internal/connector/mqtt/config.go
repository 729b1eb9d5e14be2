// Package mqtt implements the `mqtt` input, with Redpanda Connect's field names.
package mqtt

import (
	"log/slog"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	gonanoid "github.com/matoous/go-nanoid/v2"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/connector/configlint"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// Register adds the input to env.
func Register(env *service.Environment) error {
	return env.RegisterBatchInput("mqtt", configlint.AddRule("mqtt", newSpec, parseConfig), newInput)
}

func newSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Subscribes to topics on an MQTT 3.1.1 broker.").
		Description("At QoS 1 and 2, a message is acknowledged only after the output has acknowledged it and every earlier message. "+
			"Messages have the metadata `mqtt_topic`, `mqtt_qos`, `mqtt_retained`, `mqtt_duplicate` and `mqtt_message_id`.").
		Fields(
			service.NewStringListField("urls").
				Description("Broker URLs, tried in order, with the scheme `tcp`, `ssl`, `ws`, `wss` or `unix`. An item may hold several, separated by commas.").
				Example([]string{"tcp://localhost:1883"}),
			service.NewStringField("client_id").
				Description("Identifies the session in which the broker keeps messages while this input is disconnected. Each instance needs its own.").Default(""),
			service.NewStringEnumField("dynamic_client_id_suffix", "nanoid").
				Description("Appends 21 random characters to `client_id` at each start.").Optional().Advanced(),
			service.NewDurationField("connect_timeout").Description("The timeout for connecting and for subscribing.").Default("30s"),
			service.NewObjectField("will",
				service.NewBoolField("enabled").Description("Whether to set a will.").Default(false),
				service.NewIntField("qos").Description("The will's QoS: 0, 1 or 2.").Default(0),
				service.NewBoolField("retained").Description("Whether the broker retains the will.").Default(false),
				service.NewStringField("topic").Description("The will's topic.").Default(""),
				service.NewStringField("payload").Description("The will's payload.").Default(""),
			).Description("The message that the broker publishes if the connection ends unexpectedly.").Advanced(),
			service.NewStringField("user").Description("The username.").Default("").Advanced(),
			service.NewStringField("password").Description("The password.").Default("").Secret().Advanced(),
			service.NewIntField("keepalive").Description("The seconds of inactivity after which a ping is sent.").Default(30).Advanced(),
			service.NewTLSToggledField("tls"),
			service.NewStringListField("topics").Description("Topic filters, which may contain `+` and `#`.").Example([]string{"sensors/#"}),
			service.NewIntField("qos").Description("The subscription's QoS: 0, 1 or 2.").Default(1).Advanced(),
			service.NewBoolField("clean_session").
				Description("Whether the broker discards the session, with its unacknowledged messages, when the connection ends. "+
					"The default is false with a fixed `client_id`, and true otherwise. Redpanda Connect's is always true.").
				Optional().Advanced(),
			service.NewAutoRetryNacksToggleField(),
		)
}

type inputConfig struct {
	options     *paho.ClientOptions
	filters     map[string]byte // QoS by topic filter
	qos         byte
	replayNacks bool
}

// parseConfig reads everything except the TLS settings, whose files need not exist at `lint`.
func parseConfig(conf *service.ParsedConfig) (inputConfig, error) {
	config := pipelineconfig.NewReader(conf)
	readBool := func(path string, unset bool) bool { return pipelineconfig.Read(config, conf.FieldBool, path, unset) }
	timeout := config.Duration("connect_timeout")
	options := paho.NewClientOptions().
		SetClientID(config.String("client_id")).
		SetUsername(config.String("user")).
		SetPassword(config.String("password")).
		SetKeepAlive(time.Duration(config.Int("keepalive", 0, 0, math.MaxUint16)) * time.Second).
		SetConnectTimeout(timeout).
		SetProtocolVersion(4). // 3.1.1. The fallback to 3.1 has no session-present flag.
		SetAutoAckDisabled(true).
		SetStore(noopStore{}).
		SetLogger(slog.New(slog.DiscardHandler)). // the default one formats debug lines for every packet
		SetAutoReconnect(false)                   // Benthos reconnects, and so reports the state in /ready and its metrics

	hasFixedID := options.ClientID != "" && !config.Has("dynamic_client_id_suffix")
	if config.Has("dynamic_client_id_suffix") {
		options.ClientID += gonanoid.Must()
	}
	options.CleanSession = readBool("clean_session", !hasFixedID)
	config.Require(options.CleanSession || options.ClientID != "", "clean_session", "false requires a client_id")

	options.Servers = parseURLs(config, readBool("tls.enabled", false))

	if readBool("will.enabled", false) {
		topic := config.String("will.topic")
		config.Require(topic != "" && !strings.ContainsAny(topic, "+#"), "will.topic", "must be a topic without wildcards, not %q", topic)
		options.SetWill(topic, config.String("will.payload"), byte(config.Int("will.qos", 0, 0, 2)), readBool("will.retained", false))
	}

	parsed := inputConfig{
		options:     options,
		filters:     map[string]byte{},
		qos:         byte(config.Int("qos", 1, 0, 2)),
		replayNacks: readBool(service.AutoRetryNacksToggleFieldName, true),
	}
	for _, filter := range pipelineconfig.Read(config, conf.FieldStringList, "topics", nil) {
		config.Require(isValidFilter(filter), "topics", "%q is not a topic filter: + must be a whole level, and # the whole last level", filter)
		parsed.filters[filter] = parsed.qos
	}
	config.Require(len(parsed.filters) > 0, "topics", "must not be empty")
	return parsed, config.Err()
}

var (
	plaintextSchemes = []string{"tcp", "mqtt", "ws", "unix"}
	tlsSchemes       = []string{"ssl", "tls", "mqtts", "mqtt+ssl", "tcps", "wss"}
)

func parseURLs(config *pipelineconfig.Reader, tlsEnabled bool) (servers []*url.URL) {
	items := pipelineconfig.Read(config, config.Config.FieldStringList, "urls", nil)
	for item := range strings.SplitSeq(strings.Join(items, ","), ",") {
		server, err := url.Parse(strings.TrimSpace(item))
		if err != nil || !slices.Contains(slices.Concat(plaintextSchemes, tlsSchemes), server.Scheme) {
			// The item is not quoted, because it may hold a password.
			config.Require(false, "urls", "URL %d must start with tcp://, ssl://, ws://, wss:// or unix://", len(servers)+1)
			return nil
		}
		// As in Connect, the scheme alone selects TLS, so the credentials would be sent in plain text.
		config.Require(!tlsEnabled || slices.Contains(tlsSchemes, server.Scheme), "urls", "tls.enabled requires ssl:// or wss://, not %s://", server.Scheme)
		hasDefaultPort := server.Scheme == "unix" || server.Scheme == "ws" || server.Scheme == "wss"
		config.Require(hasDefaultPort || server.Port() != "", "urls", "%s has no port; MQTT uses 1883, or 8883 with TLS", server.Redacted())
		servers = append(servers, server)
	}
	return servers
}

func isValidFilter(filter string) bool {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		isWildcard := level == "+" || level == "#" && i == len(levels)-1
		if !isWildcard && strings.ContainsAny(level, "+#\x00") {
			return false
		}
	}
	return filter != "" && len(filter) <= math.MaxUint16
}
