package statestore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	// batchOverhead bounds the framing of a batch with one record, and its key's prefix.
	batchOverhead     = 1024
	defaultBatchLimit = 1_000_000
	maxCreatedLimit   = 8 << 20  // hosted clusters allow about this much
	maxBatchLimit     = 64 << 20 // a request holds 100 MiB, and a segment must hold a batch

	creationPollInterval = 100 * time.Millisecond
)

// ConfigError is an invalid setting of a state topic or a pipeline. A retry does not resolve it.
type ConfigError string

func (e ConfigError) Error() string { return string(e) }

// IsConfigError reports whether err wraps a ConfigError.
func IsConfigError(err error) bool { return errors.As(err, new(ConfigError)) }

func (c *Cluster) batchLimit(topic string) int32 {
	if limit, ok := c.batchLimits.Load(topic); ok {
		return limit.(int32)
	}
	return defaultBatchLimit
}

// Describe returns the topic's metadata. The error is kerr.UnknownTopicOrPartition if it does not exist.
func (s *Store) Describe(ctx context.Context) (kadm.TopicDetail, error) {
	topics, err := kadm.NewClient(s.client).ListTopics(ctx, s.topic)
	return topics[s.topic], errors.Join(err, topics[s.topic].Err)
}

// Prepare creates the topic or adds partitions until it has partitionCount, and validates that it
// retains records indefinitely and accepts those of maxRecordBytes.
func (s *Store) Prepare(ctx context.Context, partitionCount, maxRecordBytes int) error {
	admin, batchBytes := kadm.NewClient(s.client), maxRecordBytes+batchOverhead
	topic, err := s.Describe(ctx)
	switch {
	case errors.Is(err, kerr.InvalidTopicException):
		return ConfigError("Kafka does not allow that name")
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		topic, err = s.create(ctx, admin, partitionCount, batchBytes)
	}
	if err != nil {
		return err
	}
	if err := s.validateSettings(ctx, admin, batchBytes); err != nil {
		return err
	}
	if len(topic.Partitions) >= partitionCount {
		return nil
	}
	updated, err := admin.UpdatePartitions(ctx, partitionCount, s.topic)
	if err := errors.Join(err, updated.Error()); err != nil {
		return fmt.Errorf("it needs %d partitions, like the input, and adding them failed: %w", partitionCount, err)
	}
	return nil
}

// create returns when the topic is in the cluster's metadata.
func (s *Store) create(ctx context.Context, admin *kadm.Client, partitionCount, batchBytes int) (kadm.TopicDetail, error) {
	// Only closed segments are compacted, and a load reads the whole log, so segments close early.
	settings := map[string]*string{
		"cleanup.policy": new("compact"),
		"segment.bytes":  new(strconv.Itoa(maxBatchLimit)),
		"segment.ms":     new(strconv.Itoa(10 * 60 * 1000)),
	}
	if batchBytes > defaultBatchLimit {
		settings["max.message.bytes"] = new(strconv.Itoa(min(batchBytes, maxCreatedLimit)))
	}
	const defaultReplicationFactor = -1
	_, err := admin.CreateTopic(ctx, int32(partitionCount), defaultReplicationFactor, settings, s.topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return kadm.TopicDetail{}, fmt.Errorf("it does not exist, and creating it failed: %w", err)
	}
	for {
		topic, err := s.Describe(ctx)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || ctx.Err() != nil {
			return topic, err
		}
		time.Sleep(creationPollInterval)
	}
}

func (s *Store) validateSettings(ctx context.Context, admin *kadm.Client, batchBytes int) error {
	settings, err := readSettings(ctx, admin, s.topic)
	if err != nil {
		return fmt.Errorf("read its settings: %w", err)
	}
	if policy := settings["cleanup.policy"]; policy != "compact" {
		return ConfigError(fmt.Sprintf("it must be compacted and nothing else, but its cleanup.policy is %q, which would delete models", policy))
	}
	limit, err := strconv.Atoi(settings["max.message.bytes"])
	if err != nil {
		limit = defaultBatchLimit
	}
	limit = min(limit, maxBatchLimit)
	if batchBytes > limit {
		return ConfigError(fmt.Sprintf(
			"a key's state cannot fit in a record: it may take %d bytes, and the limit is %d; set a smaller window.size, or raise the topic's max.message.bytes (up to %d)",
			batchBytes, limit, maxBatchLimit))
	}
	s.cluster.batchLimits.Store(s.topic, int32(limit))
	return nil
}

func readSettings(ctx context.Context, admin *kadm.Client, topic string) (map[string]string, error) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return nil, err
	}
	config, err := described.On(topic, nil)
	settings := map[string]string{}
	for _, setting := range config.Configs {
		settings[setting.Key] = setting.MaybeValue()
	}
	return settings, errors.Join(err, config.Err)
}
