package kafka

import (
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
)

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Reads Kafka topics, in order and at least once.").
		Description(`
Each partition has one batch in flight. Its offset is committed only after the output has acknowledged it and everything before it. `+checkpoint.InputDescription+`

Messages carry their headers as metadata, and `+"`kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_timestamp_ms`, `kafka_timestamp_unix`, `kafka_lag` and `kafka_tombstone_message`.").
		Fields(connectionFields()...).
		Fields(
			service.NewStringListField("topics").
				Description("Topics to read. Without a consumer group, `a:0` is one partition, `a:0-5` a range, and `a:0:100` starts at an offset.").
				Example([]string{"readings"}).Optional(),
			service.NewStringListField("regexp_topics_include").
				Description("Read every topic that one of these patterns matches, in place of `topics`.").Optional(),
			service.NewStringListField("regexp_topics_exclude").
				Description("Exclude the topics that one of these patterns matches.").Optional(),
			service.NewStringField("consumer_group").
				Description("Instances with the same group share the partitions, and resume where the group left off. Without one, every start is from `start_offset`.").
				Optional(),
			service.NewStringField("instance_id").
				Description("A static membership id, which lets this instance restart within `session_timeout` without a rebalance.").
				Default("").Advanced(),
			service.NewStringField("rack_id").
				Description("The rack of this instance, so that it can fetch from a nearby replica.").
				Default("").Advanced(),
			service.NewStringEnumField("start_offset", "earliest", "latest", "timestamp", "committed").
				Description("Where to start in a partition that has no committed offset. `committed` refuses to read it. With `latest`, a partition that is created while the input runs is read from its start.").
				Default("earliest").Advanced(),
			service.NewStringField("start_timestamp").
				Description("With `start_offset: timestamp`, reading starts at the first record at or after this time, given in RFC 3339 or as Unix milliseconds.").
				Example("2024-01-31T12:00:00Z").Optional().Advanced(),
			service.NewStringField("partition_assignment_strategy").
				Description("How the group assigns partitions: `cooperative-sticky`, `sticky`, `range` or `roundrobin`, or several in order of preference, separated by commas. Any but the first revokes every partition at each rebalance, and so restores all state again.").
				Default("cooperative-sticky").Advanced(),
			service.NewStringEnumField("transaction_isolation_level", "read_uncommitted", "read_committed").
				Description("`read_committed` omits the records of open and aborted transactions.").
				Default("read_uncommitted"),
			service.NewAutoRetryNacksToggleField(),
			newDurationField("commit_period", "5s", "How often offsets are committed. They are also committed on a rebalance and a stop."),
			newDurationField("session_timeout", "1m", "How long the group waits for a heartbeat from an instance before it moves its partitions."),
			newDurationField("rebalance_timeout", "45s", "How long the group waits for an instance to release partitions. A batch in flight gets half of it."),
			newDurationField("heartbeat_interval", "3s", "How often this instance sends a heartbeat to the group."),
			newDurationField("topic_lag_refresh_period", "5s", "How often `redpanda_lag` is measured, from the committed offset."),
			newDurationField("fetch_max_wait", "500ms", "How long a broker may wait for `fetch_min_bytes`. A partition that resumes after backpressure can be delayed by as much."),
			newByteSizeField("fetch_min_bytes", "1B", "How much a broker waits for before it answers a fetch."),
			newByteSizeField("fetch_max_bytes", "50MiB", "The most that a broker sends in one fetch. A larger record still arrives."),
			newByteSizeField("fetch_max_partition_bytes", "1MiB", "The most that one fetch holds of one partition. A larger record still arrives."),
			newByteSizeField("partition_buffer_bytes", "1MB", "A partition is not fetched while more than this waits in memory."),
			newByteSizeField("max_yield_batch_bytes", "128KB", "The largest batch that enters the pipeline. A batch never waits to fill."),
		).
		LintRule(`
let named = this.topics.or([]).length() > 0
root = [
  if $named == (this.regexp_topics_include.or([]).length() > 0) { "set either topics or regexp_topics_include" },
  if this.consumer_group.or("") != "" && this.topics.or([]).any(t -> t.string().contains(":") && !t.string().contains("${")) {
    "explicit partitions cannot be used with a consumer_group"
  },
]`)
}

func newDurationField(name, value, description string) *service.ConfigField {
	return service.NewDurationField(name).Description(description).Default(value).Advanced()
}

func newByteSizeField(name, value, description string) *service.ConfigField {
	return service.NewStringField(name).Description(description).Default(value).Advanced()
}

type inputConfig struct {
	connection   connection
	subscription subscription
	start        startOffset
	group        string
	consumerOpts []kgo.Opt

	commitPeriod, lagPeriod time.Duration
	drainTimeout            time.Duration // how long a revoked partition may take to finish
	bufferBytes, batchBytes int
	readCommitted           bool
	replayNacks             bool
}

func parseInputConfig(config *service.ParsedConfig) (inputConfig, error) {
	r := newConfigReader(config)
	c := inputConfig{
		connection:    parseConnection(r),
		subscription:  parseSubscription(r),
		start:         parseStartOffset(r),
		group:         r.String("consumer_group"),
		commitPeriod:  r.Duration("commit_period"),
		lagPeriod:     r.Duration("topic_lag_refresh_period"),
		drainTimeout:  r.Duration("rebalance_timeout") / 2,
		bufferBytes:   int(r.readByteSize("partition_buffer_bytes")),
		batchBytes:    int(r.readByteSize("max_yield_batch_bytes")),
		readCommitted: r.Enum("transaction_isolation_level", "read_uncommitted", "read_committed") == 1,
		replayNacks:   r.readBool(service.AutoRetryNacksToggleFieldName),
	}
	fetchMaxBytes := r.readByteSize("fetch_max_bytes")
	c.consumerOpts = []kgo.Opt{
		// An offset that retention has passed resumes at the oldest record, even with `latest`.
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.Rack(r.String("rack_id")),
		kgo.FetchMaxWait(r.Duration("fetch_max_wait")),
		kgo.FetchMinBytes(r.readByteSize("fetch_min_bytes")),
		kgo.FetchMaxBytes(fetchMaxBytes),
		kgo.FetchMaxPartitionBytes(r.readByteSize("fetch_max_partition_bytes")),
		kgo.BrokerMaxReadBytes(max(100<<20, min(fetchMaxBytes, maxByteSize/2)*2)),
		// Transaction markers occupy offsets. Without them, the lag would never reach zero.
		kgo.KeepControlRecords(),
	}
	if c.readCommitted {
		c.consumerOpts = append(c.consumerOpts, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	if c.start.mode == startCommitted {
		c.consumerOpts = append(c.consumerOpts, kgo.ConsumeStartOffset(kgo.NewOffset().AtCommitted()))
	}
	if c.group != "" {
		c.consumerOpts = append(c.consumerOpts, c.subscription.groupOpts()...)
		c.consumerOpts = append(c.consumerOpts, parseGroupOpts(r)...)
	}
	if err := r.Err(); err != nil {
		return c, err
	}
	return c, c.connection.validateOpts(c.consumerOpts...)
}

func parseGroupOpts(r configReader) []kgo.Opt {
	sessionTimeout, heartbeatInterval := r.Duration("session_timeout"), r.Duration("heartbeat_interval")
	r.Require(heartbeatInterval < sessionTimeout, "heartbeat_interval", "must be shorter than session_timeout")
	opts := []kgo.Opt{
		kgo.ConsumerGroup(r.String("consumer_group")),
		kgo.Balancers(parseBalancers(r)...),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(heartbeatInterval),
		kgo.RebalanceTimeout(r.Duration("rebalance_timeout")),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
	}
	if id := r.String("instance_id"); id != "" {
		opts = append(opts, kgo.InstanceID(id))
	}
	return opts
}

func parseBalancers(r configReader) []kgo.GroupBalancer {
	const path = "partition_assignment_strategy"
	byProtocol := map[string]kgo.GroupBalancer{}
	for _, balancer := range []kgo.GroupBalancer{kgo.CooperativeStickyBalancer(), kgo.StickyBalancer(), kgo.RangeBalancer(), kgo.RoundRobinBalancer()} {
		byProtocol[balancer.ProtocolName()] = balancer
	}
	var balancers []kgo.GroupBalancer
	for name := range strings.SplitSeq(r.String(path), ",") {
		balancer, ok := byProtocol[strings.TrimSpace(name)]
		r.Require(ok, path, "must be cooperative-sticky, sticky, range or roundrobin, not %q", name)
		balancers = append(balancers, balancer)
	}
	return balancers
}
