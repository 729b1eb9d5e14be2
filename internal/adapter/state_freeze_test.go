package adapter

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	freezeBinary    = flag.String("freeze-binary", "", "the release that writes the frozen stores")
	freezeDirectory = flag.String("freeze-directory", "", "the new directory for the frozen stores")
)

// frozenCase is one config of a frozen store. Its name is the state.name.
type frozenCase struct {
	Name, Settings string
	generate       func() (history, next []string)
}

// frozenRow is a line of next.jsonl.gz: a message that follows the saved ones, with the annotation
// that the frozen release gave it.
type frozenRow struct {
	Name     string          `json:"name"`
	Settings string          `json:"settings"`
	Message  json.RawMessage `json:"message"`
}

// frozenTopicRecord is a line of topic.jsonl.gz: a record of the state topic.
type frozenTopicRecord struct {
	Partition int32  `json:"partition"`
	Key       string `json:"key"`
	Value     []byte `json:"value"`
}

const (
	frozenGroup, frozenInputTopic, frozenStateTopic = "frozen", "readings", "readings-state"
	frozenKafkaCase                                 = "sliding"
)

var frozenCases = []frozenCase{
	{"sliding", "key: this.k, window: {size: 100}", generateRegressionRows},
	{"sliding-duration", "key: this.k, x: this.x, timestamp: this.time, window: {duration: 2h}", generateRegressionRows},
	{"tumbling", "key: this.k, window: {type: tumbling, size: 170}, model: {basis: gaussian}", generateRegressionRows},
	{"tumbling-duration", "key: this.k, x: this.x, timestamp: this.time, window: {type: tumbling, duration: 4h}", generateRegressionRows},
	{"decay", "key: this.k, x: [this.x, this.u], window: {half_life: 80}, model: {features: standardised, max_order: 4}", generateRegressionRows},
	{"decay-duration", "key: this.k, x: this.x, timestamp: this.time, window: {half_life: 2h}, model: {basis: fourier, max_order: 2}", generateRegressionRows},
	{"inputs", "key: this.k, x: [this.x, this.u, this.v], alerts: {cooldown: 500}", generateRegressionRows},
	{"series", "key: this.k, timestamp: this.time", generateSeriesRows},
	{"series-sliding", "key: this.k, timestamp: this.time, window: {duration: 48h}, model: {periods: [24h], timezone: Europe/Berlin}", generateSeriesRows},
	{"series-tumbling", "key: this.k, timestamp: this.time, window: {type: tumbling, size: 1000}, alerts: {cooldown: 3h}", generateSeriesRows},
}

// generateKeys returns the rows of four keys. `warming` has three saved rows. `steady` has uniform noise,
// which its calibration learns, and ends with a spike. `spiky` has a spike in every 25 rows, which its
// scorer learns. `episode` is saved in a fault that lasts for two more rows.
func generateKeys(historyCount, nextCount int, formatRow func(random *rand.Rand, key string, index int, deviation float64) string) (history, next []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for index := range historyCount + nextCount {
		for _, key := range []string{"steady", "spiky", "episode", "warming"} {
			deviation := random.NormFloat64()
			switch {
			case key == "warming" && (index < historyCount-3 || index > historyCount):
				continue
			case key == "steady" && index == historyCount+nextCount-1:
				deviation = 40
			case key == "steady":
				deviation = math.Sqrt(3) * (2*random.Float64() - 1)
			case key == "spiky" && index%25 == 10:
				deviation += 12
			case key == "episode" && index >= historyCount-2 && index < historyCount+2:
				deviation += 60
			}
			if row := formatRow(random, key, index, deviation); index < historyCount {
				history = append(history, row)
			} else {
				next = append(next, row)
			}
		}
	}
	return history, next
}

func generateRegressionRows() (history, next []string) {
	return generateKeys(3000, 40, func(random *rand.Rand, key string, index int, deviation float64) string {
		x, u, v := random.Float64(), random.Float64(), random.Float64()
		t := 5*math.Sin(2*math.Pi*x) + 0.2*u + 0.3*deviation
		return fmt.Sprintf(`{"k":%q,"time":%d,"x":%.4f,"u":%.4f,"v":%.4f,"t":%.3f}`, key, 1_700_000_000+60*index, x, u, v, t)
	})
}

// generateSeriesRows saves four weeks that end at noon on a Friday. Weekends are lower, and a job runs
// from 02:00 to 02:30.
func generateSeriesRows() (history, next []string) {
	const rowsPerDay = 96
	start := time.Date(2024, 1, 5, 12, 0, 0, 0, time.UTC)
	return generateKeys(28*rowsPerDay, 2*rowsPerDay, func(_ *rand.Rand, key string, index int, deviation float64) string {
		at := start.Add(time.Duration(index) * 24 * time.Hour / rowsPerDay)
		hour := float64(at.Hour()) + float64(at.Minute())/60
		t := 100 - 20*math.Cos(2*math.Pi*hour/24) + deviation
		if at.Weekday() == time.Saturday || at.Weekday() == time.Sunday {
			t -= 12
		}
		if hour >= 2 && hour < 2.5 {
			t += 30
		}
		return fmt.Sprintf(`{"k":%q,"time":%d,"t":%.2f}`, key, at.Unix(), t)
	})
}

func newFreezeCommand(t *testing.T, input, store string, c frozenCase) *exec.Cmd {
	config := filepath.Join(t.TempDir(), "config.yaml")
	text := fmt.Sprintf("http: {enabled: false}\nlogger: {level: none}\ninput: %s\npipeline: {processors: [{evidence: {state: {%s, name: %s}, %s}}]}", input, store, c.Name, c.Settings)
	require.NoError(t, os.WriteFile(config, []byte(text), 0o600))
	return exec.CommandContext(t.Context(), *freezeBinary, "run", config)
}

func runFreezeBinary(t *testing.T, path string, c frozenCase, rows []string) string {
	cmd := newFreezeCommand(t, "{stdin: {scanner: {line_batches: {}}}}", fmt.Sprintf("path: %q", path), c)
	cmd.Stdin = strings.NewReader(strings.Join(rows, "\n"))
	output, err := cmd.Output()
	require.NoError(t, err)
	return string(output)
}

func writeGzippedLines[T any](t *testing.T, name string, rows []T) {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	for _, row := range rows {
		require.NoError(t, json.NewEncoder(writer).Encode(row))
	}
	require.NoError(t, writer.Close())
	require.NoError(t, os.WriteFile(filepath.Join(*freezeDirectory, name), buffer.Bytes(), 0o644))
}

// TestFreezeStores writes the fixtures of a release. docs/state-format.md gives the command.
func TestFreezeStores(t *testing.T) {
	if *freezeBinary == "" {
		t.Skip("-freeze-binary is not set")
	}
	require.NoError(t, os.Mkdir(*freezeDirectory, 0o755), "frozen stores are never replaced")
	var rows []frozenRow
	for _, c := range frozenCases {
		history, next := c.generate()
		scratchPath := filepath.Join(t.TempDir(), "state.db")
		for _, path := range []string{filepath.Join(*freezeDirectory, "state.db"), scratchPath} {
			const loggedCount = 8 // a short last run leaves log records
			runFreezeBinary(t, path, c, history[:len(history)-loggedCount])
			runFreezeBinary(t, path, c, history[len(history)-loggedCount:])
		}
		for line := range strings.Lines(runFreezeBinary(t, scratchPath, c, next)) {
			if strings.HasPrefix(line, "{") {
				rows = append(rows, frozenRow{c.Name, c.Settings, json.RawMessage(line)})
			}
		}
		if c.Name == frozenKafkaCase {
			freezeKafkaStores(t, c, history)
		}
	}
	writeGzippedLines(t, "next.jsonl.gz", rows)
}

// selectFrozenPartition puts the key `steady` in partition 0, and the others in partition 1.
func selectFrozenPartition(row string) int32 {
	if strings.Contains(row, `"steady"`) {
		return 0
	}
	return 1
}

func freezeKafkaStores(t *testing.T, c frozenCase, history []string) {
	for _, store := range []string{fmt.Sprintf("path: %q", filepath.Join(*freezeDirectory, "kafka.db")), "topic: " + frozenStateTopic} {
		cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, frozenInputTopic))
		require.NoError(t, err)
		t.Cleanup(cluster.Close)
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		require.NoError(t, err)
		t.Cleanup(client.Close)
		var records []*kgo.Record
		for _, row := range history {
			records = append(records, &kgo.Record{Topic: frozenInputTopic, Partition: selectFrozenPartition(row), Value: []byte(row)})
		}
		require.NoError(t, client.ProduceSync(t.Context(), records...).FirstErr())

		input := fmt.Sprintf("{redpanda: {seed_brokers: [%q], topics: [%s], consumer_group: %s}}", cluster.ListenAddrs()[0], frozenInputTopic, frozenGroup)
		cmd := newFreezeCommand(t, input, store, c)
		require.NoError(t, cmd.Start())
		require.Eventually(t, func() bool {
			committedCount := 0
			offsets, _ := kadm.NewClient(client).FetchOffsets(t.Context(), frozenGroup)
			offsets.Each(func(offset kadm.OffsetResponse) { committedCount += int(offset.At) })
			return committedCount == len(history)
		}, time.Minute, 100*time.Millisecond)
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		require.NoError(t, cmd.Wait())
		if strings.HasPrefix(store, "topic") {
			writeGzippedLines(t, "topic.jsonl.gz", readStateTopic(t, client))
		}
	}
}

func readStateTopic(t *testing.T, client *kgo.Client) (records []frozenTopicRecord) {
	client.AddConsumeTopics(frozenStateTopic)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	for ctx.Err() == nil {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
			records = append(records, frozenTopicRecord{r.Partition, string(r.Key), r.Value})
		})
	}
	require.NotEmpty(t, records)
	return records
}
