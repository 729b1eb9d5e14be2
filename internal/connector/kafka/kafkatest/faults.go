package kafkatest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
)

// DeleteTopic deletes a topic.
func (c *Cluster) DeleteTopic(name string) {
	_, err := c.Admin.DeleteTopic(c.t.Context(), name)
	require.NoError(c.t, err)
	c.connect() // a client never adopts the id of a recreated topic
}

// RecreateTopic deletes a topic and creates an empty one with its name.
func (c *Cluster) RecreateTopic(name string, partitionCount int32) {
	c.DeleteTopic(name)
	require.Eventually(c.t, func() bool {
		topics, err := c.Admin.ListTopics(c.t.Context(), name)
		return err == nil && errors.Is(topics[name].Err, kerr.UnknownTopicOrPartition)
	}, DefaultTimeout, 20*time.Millisecond)
	c.CreateTopic(name, partitionCount)
}

// TruncateLog does what an unclean leader election does: it removes the record batches that start at
// or after offset, and begins a new leader epoch. The log must have one segment. It restarts the
// broker, so a test that calls it must not be parallel on the real one.
func (c *Cluster) TruncateLog(topic string, partition int32, offset int64) {
	name := fmt.Sprintf("%s-%d", topic, partition)
	segmentPattern := filepath.Join(c.dataDirectory, "partitions", name, "*.dat")
	if IsReal() {
		segmentPattern = filepath.Join(c.dataDirectory, name, "*.log")
	}
	c.Stop()
	segments, _ := filepath.Glob(segmentPattern)
	require.Len(c.t, segments, 1)
	data, err := os.ReadFile(segments[0])
	require.NoError(c.t, err)
	// A record batch starts with its base offset in 8 bytes, and the length of the rest in 4.
	size := 0
	for size < len(data) && int64(binary.BigEndian.Uint64(data[size:])) < offset {
		size += 12 + int(binary.BigEndian.Uint32(data[size+8:]))
	}
	require.NoError(c.t, os.Truncate(segments[0], int64(size)))
	for _, pattern := range []string{"*index", "*snapshot*"} { // the broker rebuilds them
		derived, _ := filepath.Glob(filepath.Join(filepath.Dir(segments[0]), pattern))
		for _, path := range derived {
			require.NoError(c.t, os.Remove(path))
		}
	}
	c.Start()
	if !IsReal() {
		c.Fake.ShufflePartitionLeaders()
	}
	c.connect() // the broker has lost this producer's last sequence numbers
}
