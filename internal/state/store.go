package state

import (
	"context"
	"strconv"
	"strings"
)

// Store holds named records in partitions. It is safe for concurrent use on different partitions.
type Store interface {
	// Partitions returns the names of the partitions that have records.
	Partitions(ctx context.Context) ([]string, error)
	// Load visits the live records of a partition whose names start with prefix, once each and in
	// any order. A record's Value is valid only during its visit.
	Load(ctx context.Context, partition, prefix string, visit func(Record)) error
	// Write applies all of the records to a partition, or none. It may reorder records, whose names
	// must be distinct.
	Write(ctx context.Context, partition string, records []Record) error
	// Close releases the store.
	Close() error
}

// Unpartitioned is the partition of the keys of inputs other than Kafka, and of a warm start.
const Unpartitioned = ""

// FormatPartition returns the name of the partition that holds a consumer group's state for one
// partition of an input topic.
func FormatPartition(group, topic string, number int32) string {
	return group + ":" + topic + "/" + strconv.Itoa(int(number))
}

// ParsePartition is the inverse of FormatPartition. It reports false for any other name.
func ParsePartition(partition string) (group, topic string, number int32, ok bool) {
	// A group may contain any character, but a topic contains neither a colon nor a slash.
	colon := strings.LastIndexByte(partition, ':')
	topic, digits, _ := strings.Cut(partition[colon+1:], "/")
	parsed, err := strconv.ParseUint(digits, 10, 31)
	if colon < 0 || err != nil {
		return "", "", 0, false
	}
	return partition[:colon], topic, int32(parsed), true
}

// Walk visits every record of a store.
func Walk(ctx context.Context, store Store, visit func(partition string, record Record)) error {
	return forEachPartition(ctx, store, func(partition string) error {
		return store.Load(ctx, partition, "", func(record Record) { visit(partition, record) })
	})
}

func forEachPartition(ctx context.Context, store Store, visit func(partition string) error) error {
	partitions, err := store.Partitions(ctx)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		if err := visit(partition); err != nil {
			return err
		}
	}
	return nil
}
