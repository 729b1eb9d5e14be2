package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

func TestWarmStartExample(t *testing.T) {
	environment := "STATE=" + filepath.Join(t.TempDir(), "turbines.db")
	newCommand := func(args ...string) *exec.Cmd {
		cmd := newCommand(t, args...)
		cmd.Env = append(cmd.Env, environment)
		return cmd
	}
	const config = "config/examples/warm_start.yaml"
	for _, expected := range []string{"turbines.db: 3.", "saved before: 3."} {
		_, stderr, err := captureOutput(newCommand("score", "--config", config, "--save-state", "config/examples/turbines.csv"), "")
		require.NoError(t, err, stderr)
		assert.Contains(t, stderr, expected)
	}
	assert.Contains(t, runCommand(t, newCommand("run", config), `{"site":"north","wind":7,"power":600}`), `"status":"scored"`)
}

// kafkaPipeline is config/examples/kafka_state.yaml on a topic of three partitions.
type kafkaPipeline struct {
	*kafkatest.Cluster
	t             *testing.T
	topic, config string
}

func newKafkaPipeline(t *testing.T) *kafkaPipeline {
	cluster := kafkatest.New(t)
	p := &kafkaPipeline{Cluster: cluster, t: t, topic: cluster.NewTopic(3), config: "config/examples/kafka_state.yaml"}
	p.CreateTopic(p.topic+"-scored", 1)
	return p
}

// useFile returns the pipeline with a state.path in place of its state.topic.
func (p kafkaPipeline) useFile() *kafkaPipeline {
	text := readFile(p.t, repository, "config/examples/kafka_state.yaml")
	path := fmt.Sprintf("path: %q", filepath.Join(p.t.TempDir(), "state.db"))
	p.config = writeFile(p.t, "config.yaml", strings.Replace(text, "topic: ${TOPIC:readings}-state\n", path+"\n", 1))
	return &p
}

func (p *kafkaPipeline) newCommand(args ...string) *exec.Cmd {
	cmd := newCommand(p.t, args...)
	cmd.Env = append(cmd.Env, "KAFKA_BROKER="+p.Address, "TOPIC="+p.topic)
	return cmd
}

// produceRows sends each key to a partition that no standard partitioner would choose.
func (p *kafkaPipeline) produceRows(rows []string) {
	var records []*kgo.Record
	for _, row := range rows {
		sensor := gjson.Get(row, "sensor").Str
		records = append(records, &kgo.Record{Key: []byte(sensor), Partition: int32(sensor[0] % 3), Value: []byte(row)})
	}
	p.Produce(p.topic, records...)
}

// readOutput waits for count annotated messages, and returns them.
func (p *kafkaPipeline) readOutput(count int) (messages []string) {
	for _, record := range p.Consume(p.topic+"-scored", count) {
		messages = append(messages, string(record.Value))
	}
	return messages
}

// generateSensorRows returns rows of four sensors, and the annotated rows of an uninterrupted run.
func generateSensorRows(t *testing.T, count int) (rows, annotatedRows []string) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range count {
		x := random.Float64()
		rows = append(rows, fmt.Sprintf(`{"sensor":"%c","x":%.4f,"t":%.4f}`, 'a'+i%4, x, math.Sin(5*x)+0.1*random.NormFloat64()))
	}
	config := writeFile(t, "config.yaml", "http: {enabled: false}\nlogger: {level: none}\npipeline: {processors: [evidence: {key: this.sensor}]}")
	return rows, strings.Fields(runCommand(t, newCommand(t, "run", config), strings.Join(rows, "\n")))
}

func TestKafkaPipelineContinuesFromAWarmStart(t *testing.T) {
	rows, expected := generateSensorRows(t, 440)
	history := writeFile(t, "history.jsonl", strings.Join(rows[:400], "\n"))
	for store, refusal := range map[string]string{"topic": "running members", "file": "another process is using it"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			p := newKafkaPipeline(t)
			if store == "file" {
				p = p.useFile()
			}
			newWarmStart := func() *exec.Cmd {
				return p.newCommand("score", "--config", p.config, "--key", "sensor", "--save-state", history)
			}
			for _, end := range []int{420, 440} { // the second warm start must not undo the first run
				runCommand(t, newWarmStart(), "")
				process := startProcess(t, p.newCommand("run", p.config))
				p.produceRows(rows[end-20 : end])
				assert.ElementsMatch(t, expected[400:end], p.readOutput(end-400))
				assert.Contains(t, runFailingCommand(t, newWarmStart()), refusal)
				require.NoError(t, process.interrupt())
				assert.NotContains(t, process.output(), "level=error")
			}
		})
	}
}

func TestStateMovesBetweenAFileAndATopic(t *testing.T) {
	rows, expected := generateSensorRows(t, 420)
	inTopic := newKafkaPipeline(t)
	inFile := inTopic.useFile()
	start := 0
	for i, p := range []*kafkaPipeline{inFile, inTopic, inTopic.useFile()} {
		end := 400 + 10*i
		backup := filepath.Join(filepath.Dir(inFile.config), "backup.db")
		if i > 0 {
			runCommand(t, p.newCommand("state", "import", "--config", p.config, fmt.Sprint(backup, i-1)), "")
		}
		process := startProcess(t, p.newCommand("run", p.config))
		p.produceRows(rows[start:end])
		require.ElementsMatch(t, expected[:end], p.readOutput(end))
		if p == inTopic {
			assert.Contains(t, runFailingCommand(t, p.newCommand("state", "import", "--config", p.config, fmt.Sprint(backup, 0))), "running members")
		}
		require.NoError(t, process.interrupt())
		runCommand(t, p.newCommand("state", "export", "--config", p.config, fmt.Sprint(backup, i)), "")
		start = end
	}
}
