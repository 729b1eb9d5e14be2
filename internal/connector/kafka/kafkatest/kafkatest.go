// Package kafkatest gives tests a Kafka cluster: franz-go's in-process fake, or the real broker
// that `eval "$(scripts/kafka env)"` names.
package kafkatest

import (
	"context"
	"crypto/rand"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// DefaultTimeout is bounds each wait of a test, allowing for a loaded machine.
const DefaultTimeout = 90 * time.Second

// Cluster is a running cluster. Tests share the real one, so they take names from UniqueName.
type Cluster struct {
	Address string
	Client  *kgo.Client // writes to the partition that a record names
	Admin   *kadm.Client
	Fake    *kfake.Cluster // nil for the real one

	t             testing.TB
	dataDirectory string
	fakeOpts      []kfake.Opt
}

// IsReal says whether tests run against a real broker.
func IsReal() bool { return os.Getenv("KAFKA_BROKER") != "" }

// UniqueName returns a name for a topic or group that no other test has.
func UniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

// New returns a cluster that lasts until the test ends: the real one if there is one, or else a fake.
func New(t testing.TB) *Cluster {
	if !IsReal() {
		return NewFake(t)
	}
	return (&Cluster{t: t, Address: os.Getenv("KAFKA_BROKER"), dataDirectory: filepath.Join(os.Getenv("KAFKA_DIR"), "data")}).connect()
}

// NewFake returns a fake cluster that lasts until the test ends. It skips a test that runs against the real one.
func NewFake(t testing.TB, opts ...kfake.Opt) *Cluster {
	if IsReal() {
		t.Skip("needs the fake cluster")
	}
	c := &Cluster{t: t, dataDirectory: t.TempDir()}
	c.fakeOpts = append([]kfake.Opt{
		kfake.NumBrokers(1), kfake.DataDir(c.dataDirectory), kfake.GroupMinSessionTimeout(time.Second),
		kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(3),
	}, opts...)
	c.Start()
	t.Cleanup(func() { c.Fake.Close() })
	return c.connect()
}

func (c *Cluster) connect() *Cluster {
	c.Client = c.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1), kgo.ProducerBatchMaxBytes(16<<20))
	c.Admin = kadm.NewClient(c.Client)
	return c
}

// NewClient returns a client that lasts until the test ends.
func (c *Cluster) NewClient(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(c.Address), kgo.MetadataMinAge(50*time.Millisecond))...)
	require.NoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// Start brings a stopped cluster back, at the same address and with the same data.
func (c *Cluster) Start() {
	if IsReal() {
		c.runScript("start")
		return
	}
	var err error
	c.Fake, err = kfake.NewCluster(c.fakeOpts...)
	require.NoError(c.t, err)
	c.Address = c.Fake.ListenAddrs()[0]
	_, port, _ := net.SplitHostPort(c.Address)
	number, _ := strconv.Atoi(port)
	c.fakeOpts = append(c.fakeOpts, kfake.Ports(number))
}

// Stop shuts the cluster down. A test that calls it must not be parallel.
func (c *Cluster) Stop() {
	if IsReal() {
		c.t.Cleanup(c.Start)
		c.runScript("stop")
		return
	}
	c.Fake.Close()
}

// Crash kills the real broker, or stops the fake, and starts it again.
func (c *Cluster) Crash() {
	if IsReal() {
		c.runScript("restart")
		return
	}
	c.Stop()
	c.Start()
}

func (c *Cluster) runScript(command string) {
	_, here, _, _ := runtime.Caller(0)
	out, err := exec.Command(filepath.Join(filepath.Dir(here), "../../../../scripts/kafka"), command).CombinedOutput()
	require.NoError(c.t, err, "%s", out)
}

// NewTopic creates a topic with a unique name. Each setting is name=value.
func (c *Cluster) NewTopic(partitions int32, settings ...string) string {
	name := UniqueName("topic")
	c.CreateTopic(name, partitions, settings...)
	return name
}

// CreateTopic creates a topic, and deletes it when the test ends.
func (c *Cluster) CreateTopic(name string, partitions int32, settings ...string) {
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	_, err := c.Admin.CreateTopic(c.t.Context(), partitions, 1, configs, name)
	require.NoError(c.t, err)
	if IsReal() {
		c.t.Cleanup(func() { _, _ = c.Admin.DeleteTopic(context.Background(), name) })
	}
	require.Eventually(c.t, func() bool {
		ends, err := c.Admin.ListEndOffsets(c.t.Context(), name)
		return err == nil && ends.Error() == nil && len(ends[name]) == int(partitions)
	}, DefaultTimeout, 20*time.Millisecond)
}

// Produce writes records to a topic.
func (c *Cluster) Produce(topic string, records ...*kgo.Record) {
	for _, r := range records {
		r.Topic = topic
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), DefaultTimeout)
	defer cancel()
	require.NoError(c.t, c.Client.ProduceSync(ctx, records...).FirstErr())
}

// Consume reads a topic from its start until it has at least n records.
func (c *Cluster) Consume(topic string, n int) []*kgo.Record {
	client := c.NewClient(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(200*time.Millisecond), kgo.MetadataMaxAge(time.Second))
	defer client.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), DefaultTimeout)
	defer cancel()
	var records []*kgo.Record
	for len(records) < n {
		records = append(records, client.PollFetches(ctx).Records()...)
		require.NoError(c.t, ctx.Err(), "%s has %d of %d records", topic, len(records), n)
	}
	return records
}

// CountRecords returns the sum of a topic's end offsets.
func (c *Cluster) CountRecords(topic string) (n int) {
	ends, err := c.Admin.ListEndOffsets(c.t.Context(), topic)
	require.NoError(c.t, err)
	require.NoError(c.t, ends.Error())
	ends.Each(func(end kadm.ListedOffset) { n += int(end.Offset) })
	return n
}

// SumCommitted returns the sum of a group's offsets, or -1 if the request fails.
func (c *Cluster) SumCommitted(group string) (n int) {
	offsets, err := c.Admin.FetchOffsets(c.t.Context(), group)
	if err != nil {
		return -1
	}
	offsets.Each(func(offset kadm.OffsetResponse) { n += int(max(0, offset.At)) })
	return n
}

// WaitForCommitted waits until a group's offsets add up to n.
func (c *Cluster) WaitForCommitted(group string, n int) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { return c.SumCommitted(group) == n }, DefaultTimeout, 50*time.Millisecond, "%s did not commit %d", group, n)
}

// SecureListener is a listener that needs TLS and SASL.
type SecureListener struct {
	Address, CAFile, User, Password string
}

// NewSecureListener returns a listener of a cluster that creates topics when asked to.
func NewSecureListener(t testing.TB) SecureListener {
	if IsReal() {
		return SecureListener{os.Getenv("KAFKA_SECURE_BROKER"), os.Getenv("KAFKA_CA_FILE"), os.Getenv("KAFKA_USER"), os.Getenv("KAFKA_PASSWORD")}
	}
	s := SecureListener{CAFile: filepath.Join(t.TempDir(), "ca.pem"), User: "evidence", Password: "local-test-password"}
	tlsServer := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	tlsServer.Close()
	require.NoError(t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsServer.Certificate().Raw}), 0o600))
	opts := []kfake.Opt{kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.TLS(tlsServer.TLS), kfake.EnableSASL()}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		opts = append(opts, kfake.Superuser(mechanism, s.User, s.Password))
	}
	fake, err := kfake.NewCluster(opts...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	s.Address = fake.ListenAddrs()[0]
	return s
}
