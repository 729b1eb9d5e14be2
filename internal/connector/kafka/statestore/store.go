// Package statestore keeps state records in a compacted Kafka topic. The state of partition n of any
// input topic is in partition n of the state topic, under keys of the form group\0topic/n\0name.
package statestore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/state"
)

const keySeparator = "\x00"

// location is where the records of one state partition are.
type location struct {
	group, source string // source is topic/number; both are empty for state.Unpartitioned
	number        int32  // of the state topic's partition
}

func locate(partition string) (location, error) {
	if partition == state.Unpartitioned {
		return location{}, nil
	}
	group, _, number, ok := state.ParsePartition(partition)
	if !ok {
		return location{}, fmt.Errorf("partition %q is not of the form group:topic/number", partition)
	}
	return location{group, partition[len(group)+1:], number}, nil
}

func (l location) keyPrefix() string { return l.group + keySeparator + l.source + keySeparator }

// Cluster creates the stores and writers of one Kafka cluster.
type Cluster struct {
	// NewClient returns a client with the cluster's connection settings, and opts.
	NewClient func(opts ...kgo.Opt) (*kgo.Client, error)

	batchLimits sync.Map // max.message.bytes of each prepared topic
}

// Store is a state.Store in one topic, for all consumer groups.
type Store struct {
	cluster *Cluster
	client  *kgo.Client
	topic   string
}

var _ state.Store = (*Store)(nil)

// NewStore returns a store that reads through client. Its Close closes client.
func (c *Cluster) NewStore(client *kgo.Client, topic string) *Store { return &Store{c, client, topic} }

// Close implements state.Store.
func (s *Store) Close() error {
	s.client.Close()
	return nil
}

// Partitions implements state.Store.
func (s *Store) Partitions(ctx context.Context) ([]string, error) {
	topic, err := s.Describe(ctx)
	if err != nil {
		return nil, s.wrapReadError(err)
	}
	partitions := map[string]bool{}
	for number := range topic.Partitions {
		records, err := readLatest(ctx, s.client, topic, number, "")
		if err != nil {
			return nil, s.wrapReadError(err)
		}
		for _, record := range records {
			switch parts := strings.SplitN(record.key, keySeparator, 3); {
			case len(parts) < 3: // written by another program
			case parts[1] == "":
				partitions[state.Unpartitioned] = true
			default:
				partitions[parts[0]+":"+parts[1]] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(partitions)), nil
}

// Load implements state.Store. It reads committed transactions only, and visits no record if it fails.
func (s *Store) Load(ctx context.Context, partition, prefix string, visit func(state.Record)) error {
	at, err := locate(partition)
	if err != nil {
		return err
	}
	topic, err := s.Describe(ctx)
	if err != nil {
		return s.wrapReadError(err)
	}
	keyPrefix := at.keyPrefix()
	records, err := readLatest(ctx, s.client, topic, at.number, keyPrefix+prefix)
	if err != nil {
		return s.wrapReadError(err)
	}
	for _, record := range records {
		visit(state.Record{Name: record.key[len(keyPrefix):], Value: record.value})
	}
	return nil
}

func (s *Store) wrapReadError(err error) error {
	return fmt.Errorf("cannot read the state in topic %q: %w", s.topic, err)
}

// Write implements state.Store. It fences the partition's owner, which then restores from the topic.
func (s *Store) Write(ctx context.Context, partition string, records []state.Record) error {
	if len(records) == 0 {
		return nil
	}
	writer, err := s.cluster.OpenWriter(ctx, partition)
	if err == nil {
		defer writer.Close()
		err = writer.Write(ctx, map[string][]state.Record{s.topic: records})
	}
	if err != nil {
		return fmt.Errorf("cannot save the state in topic %q: %w", s.topic, err)
	}
	return nil
}

// CheckNoOwner returns an error if the consumer group has members.
func (s *Store) CheckNoOwner(ctx context.Context, group string) error {
	groups, err := kadm.NewClient(s.client).DescribeGroups(ctx, group)
	err = errors.Join(err, groups[group].Err)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("describe consumer group %q: %w", group, err)
	}
	if memberCount := len(groups[group].Members); memberCount > 0 {
		return fmt.Errorf("consumer group %q has %d running members, which own the state in topic %q; stop them first", group, memberCount, s.topic)
	}
	return nil
}
