package statestore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	fetchMaxBytes      = 16 << 20
	fetchMaxWaitMillis = 500
)

// The protocol's isolation levels.
const (
	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// version is one value of a key. A nil value is a tombstone.
type version struct {
	key    string
	value  []byte
	offset int64
}

// compactor keeps the latest committed version of each key that has a prefix.
type compactor struct {
	prefix  []byte
	latest  map[string]version
	pending map[int64][]version // the open transaction of each producer id
}

// newVersion copies the value, so that one old record does not retain its whole fetch response.
func newVersion(r *kgo.Record) version { return version{string(r.Key), bytes.Clone(r.Value), r.Offset} }

func (c *compactor) apply(v version) {
	if previous, ok := c.latest[v.key]; !ok || previous.offset < v.offset {
		c.latest[v.key] = v
	}
}

func (c *compactor) addCommitted(r *kgo.Record) {
	if !r.Attrs.IsControl() && bytes.HasPrefix(r.Key, c.prefix) {
		c.apply(newVersion(r))
	}
}

// addUncommitted holds back a transaction's records until its commit marker.
func (c *compactor) addUncommitted(r *kgo.Record) {
	switch {
	case r.Attrs.IsControl():
		var marker kmsg.ControlRecordKey
		if marker.ReadFrom(r.Key) == nil && marker.Type == kmsg.ControlRecordKeyTypeCommit {
			for _, v := range c.pending[r.ProducerID] {
				c.apply(v)
			}
		}
		delete(c.pending, r.ProducerID)
	case !r.Attrs.IsTransactional():
		c.addCommitted(r)
	case bytes.HasPrefix(r.Key, c.prefix):
		c.pending[r.ProducerID] = append(c.pending[r.ProducerID], newVersion(r))
	}
}

// readLatest returns the live records of a partition whose keys start with prefix, in offset order.
//
// A read_committed fetch ends at the first open transaction, which may belong to another group and
// last for minutes. So past that offset it reads uncommitted, and applies the markers itself.
func readLatest(ctx context.Context, client *kgo.Client, topic kadm.TopicDetail, number int32, prefix string) ([]version, error) {
	admin := kadm.NewClient(client)
	var offsets [3]int64 // the log start, the last stable offset and the high watermark
	for i, list := range []listFunc{admin.ListStartOffsets, admin.ListCommittedOffsets, admin.ListEndOffsets} {
		var err error
		offsets[i], err = listOffset(ctx, list, topic.Topic, number)
		if err != nil {
			return nil, err
		}
	}
	c := compactor{[]byte(prefix), map[string]version{}, map[int64][]version{}}
	reader := partitionReader{client.Broker(int(topic.Partitions[number].Leader)), topic, number, offsets[0]}
	if err := reader.readUntil(ctx, offsets[1], readCommitted, c.addCommitted); err != nil {
		return nil, err
	}
	if err := reader.readUntil(ctx, offsets[2], readUncommitted, c.addUncommitted); err != nil {
		return nil, err
	}
	maps.DeleteFunc(c.latest, func(_ string, v version) bool { return v.value == nil })
	return slices.SortedFunc(maps.Values(c.latest), func(a, b version) int { return cmp.Compare(a.offset, b.offset) }), nil
}

type listFunc func(context.Context, ...string) (kadm.ListedOffsets, error)

func listOffset(ctx context.Context, list listFunc, topic string, number int32) (int64, error) {
	offsets, err := list(ctx, topic)
	if listed, ok := offsets.Lookup(topic, number); ok { // another partition's failure is irrelevant
		return listed.Offset, listed.Err
	}
	return 0, errors.Join(err, fmt.Errorf("partition %d is not available", number))
}

// partitionReader sends its own fetch requests, because a consumer does not report passing an offset
// whose record was aborted or removed by compaction.
type partitionReader struct {
	leader *kgo.Broker
	topic  kadm.TopicDetail
	number int32
	offset int64
}

// readUntil visits the records below end, including transaction markers.
func (r *partitionReader) readUntil(ctx context.Context, end int64, isolation int8, visit func(*kgo.Record)) error {
	opts := kgo.ProcessFetchPartitionOpts{Topic: r.topic.Topic, Partition: r.number, KeepControlRecords: true}
	if isolation == readCommitted {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	for r.offset < end {
		response, err := r.newFetchRequest(isolation).RequestWith(ctx, r.leader)
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for i := range topic.Partitions {
				opts.Offset = r.offset
				fetched, next := kgo.ProcessFetchPartition(opts, &topic.Partitions[i], kgo.DefaultDecompressor(), nil)
				if fetched.Err != nil {
					return fetched.Err
				}
				// Records past end could be part of a transaction whose remainder is never read.
				for _, record := range fetched.Records {
					if record.Offset < end {
						visit(record)
					}
				}
				r.offset = min(next, end)
			}
		}
	}
	return nil
}

func (r *partitionReader) newFetchRequest(isolation int8) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = r.number, r.offset, fetchMaxBytes
	request := kmsg.NewPtrFetchRequest()
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, fetchMaxBytes, fetchMaxWaitMillis
	request.IsolationLevel, request.SessionEpoch = isolation, -1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: r.topic.Topic, TopicID: r.topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}
