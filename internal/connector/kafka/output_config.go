package kafka

import (
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
)

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Writes messages to Kafka, and acknowledges them once the brokers have.").
		Description("Behind the `redpanda` input, a key's messages stay in order. Behind an input that has several batches in flight, that takes `max_in_flight: 1`.").
		Fields(connectionFields()...).
		Fields(
			service.NewInterpolatedStringField("topic").Description("The topic to write."),
			service.NewInterpolatedStringField("key").
				Description("The record's key. Without it, or if it interpolates to `null` or to nothing, the key is null.").
				Example("${! @kafka_key }").Optional(),
			service.NewInterpolatedStringField("partition").
				Description("The partition to write, when `partitioner` is `manual`.").
				Example("${! @kafka_partition }").Optional(),
			service.NewStringEnumField("partitioner", "murmur2_hash", "round_robin", "least_backup", "manual").
				Description("How a record's partition is chosen. `murmur2_hash` hashes keys as Java clients do.").
				Default("murmur2_hash").Advanced(),
			service.NewMetadataFilterField("metadata").Description("Which metadata to write as headers.").Optional(),
			service.NewInterpolatedStringField("timestamp_ms").
				Description("The record's time, in Unix milliseconds, or -1 for none. Without it, the time of writing.").
				Example("${! @kafka_timestamp_ms }").Optional().Advanced(),
			service.NewInterpolatedStringField("tombstone").
				Description("If this is `true`, the record's value is null, which deletes its key from a compacted topic. Without it, only a tombstone from the `redpanda` input is written as one.").
				Example("${! this.deleted }").Optional().Advanced(),
			service.NewStringEnumField("compression", "snappy", "lz4", "zstd", "gzip", "none").
				Description("How batches of records are compressed.").
				Default("snappy").Advanced(),
			service.NewBoolField("idempotent_write").
				Description("Lets brokers discard the duplicates that a retried request would make.").
				Default(true).Advanced(),
			service.NewStringEnumField("acks", "all", "leader", "none").
				Description("Which replicas must have a record before it counts as written. Anything but `all` can lose records, and needs `idempotent_write: false`.").
				Default("all").Advanced(),
			service.NewBoolField("allow_auto_topic_creation").
				Description("Asks the brokers to create a missing topic.").
				Default(true).Advanced(),
			newByteSizeField("max_message_bytes", "1MiB", "The largest record, and batch of records, before compression."),
			newByteSizeField("broker_write_max_bytes", "100MiB", "The largest request, as the brokers' `socket.request.max.bytes`."),
			newDurationField("timeout", "10s", "How long a broker may take for a write before it is retried. Retries continue until one succeeds."),
			service.NewIntField("max_in_flight").Description("How many batches may be written at once.").Default(256),
			service.NewBatchPolicyField("batching"),
		).
		LintRule(`root = if (this.partitioner.or("") == "manual") != (this.partition.or("") != "") { "` + manualPartitionRule + `" }`)
}

const manualPartitionRule = "set partition and partitioner: manual together"

func parseProducerOpts(r configReader) []kgo.Opt {
	r.Require((r.String("partitioner") == "manual") == (r.String("partition") != ""), "partition", manualPartitionRule)
	opts := []kgo.Opt{
		kgo.RecordPartitioner(readOption(r, "partitioner", map[string]kgo.Partitioner{
			"murmur2_hash": kgo.StickyKeyPartitioner(nil),
			"round_robin":  kgo.RoundRobinPartitioner(),
			"least_backup": kgo.LeastBackupPartitioner(),
			"manual":       kgo.ManualPartitioner(),
		})),
		kgo.ProducerBatchCompression(readOption(r, "compression", map[string]kgo.CompressionCodec{
			"snappy": kgo.SnappyCompression(),
			"lz4":    kgo.Lz4Compression(),
			"zstd":   kgo.ZstdCompression(),
			"gzip":   kgo.GzipCompression(),
			"none":   kgo.NoCompression(),
		})),
		kgo.RequiredAcks(readOption(r, "acks", map[string]kgo.Acks{
			"all":    kgo.AllISRAcks(),
			"leader": kgo.LeaderAck(),
			"none":   kgo.NoAck(),
		})),
		kgo.ProducerBatchMaxBytes(r.readByteSize("max_message_bytes")),
		kgo.BrokerMaxWriteBytes(r.readByteSize("broker_write_max_bytes")),
		kgo.ProduceRequestTimeout(r.Duration("timeout")),
	}
	if r.readBool("idempotent_write") {
		// Without this, a stop would wait indefinitely for a write to an unavailable broker.
		opts = append(opts, kgo.AllowIdempotentProduceCancellation())
	} else {
		opts = append(opts, kgo.DisableIdempotentWrite())
	}
	if r.readBool("allow_auto_topic_creation") {
		opts = append(opts, kgo.AllowAutoTopicCreation())
	}
	return opts
}
