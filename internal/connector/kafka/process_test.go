package kafka_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/kafkatest"
)

var binaryDir string

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(binaryDir)
}

var buildBinary = sync.OnceValues(func() (path string, err error) {
	binaryDir, err = os.MkdirTemp("", "connect-evidence")
	if err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "connect-evidence")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "../../../cmd/connect-evidence").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

func newCommand(t testing.TB, args ...string) *exec.Cmd {
	binary, err := buildBinary()
	require.NoError(t, err)
	return exec.Command(binary, args...)
}

func writeTempFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// process is the binary, running a config.
type process struct {
	t       testing.TB
	cmd     *exec.Cmd
	logFile string
	exited  chan struct{}
}

// startProcess runs a config file without the HTTP server, unless args turn it on. An argument that
// starts with a capital is an environment variable.
func startProcess(t testing.TB, configFile string, args ...string) *process {
	cmd := newCommand(t, "run", "--set", "http.enabled=false")
	for _, arg := range args {
		if 'A' <= arg[0] && arg[0] <= 'Z' {
			cmd.Env = append(cmd.Environ(), arg)
		} else {
			cmd.Args = append(cmd.Args, "--set", arg)
		}
	}
	cmd.Args = append(cmd.Args, configFile)
	return startCommand(t, cmd)
}

func startCommand(t testing.TB, cmd *exec.Cmd) *process {
	p := &process{t: t, cmd: cmd, logFile: writeTempFile(t, ""), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Log(p.log())
		}
	})
	return p
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

func (p *process) waitForLog(text string) {
	p.t.Helper()
	require.Eventually(p.t, func() bool { return strings.Contains(p.log(), text) }, kafkatest.DefaultTimeout, 20*time.Millisecond, text)
}

func (p *process) signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.signal(os.Kill)
	<-p.exited
}

func (p *process) waitForExit() int {
	select {
	case <-p.exited:
	case <-time.After(kafkatest.DefaultTimeout):
		require.Fail(p.t, "the process is still running")
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) stop() {
	p.signal(syscall.SIGTERM)
	require.Zero(p.t, p.waitForExit())
}

// generateReadings returns noisy points of one curve per key, with a few spikes. Each has an id.
func generateReadings(n, keys, partitions int) []*kgo.Record {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]*kgo.Record, n)
	for id := range records {
		key, x := random.IntN(keys), random.Float64()
		y := math.Sin(6*x+float64(key)) + 0.1*random.NormFloat64()
		if id%997 == 996 {
			y += 30
		}
		records[id] = &kgo.Record{
			Partition: int32(key % partitions),
			Key:       fmt.Append(nil, "key", key),
			Value:     fmt.Appendf(nil, `{"id":%d,"key":"key%d","time":%d,"x":%.5f,"t":%.5f}`, id, key, 1_700_000_000+id, x, y),
		}
	}
	return records
}

// annotateFile returns what one uninterrupted run over a file makes of each record, by id.
func annotateFile(t testing.TB, processors string, records []*kgo.Record) []string {
	lines := writeTempFile(t, strings.Join(valuesOf(records), "\n"))
	config := fmt.Sprintf("http: {enabled: false}\nlogger: {level: none}\ninput: {file: {paths: [%q], scanner: {line_batches: {}}}}\npipeline: {processors: [%s]}", lines, processors)
	out, err := newCommand(t, "run", writeTempFile(t, config)).Output()
	require.NoError(t, err)
	annotated := strings.Split(strings.TrimSpace(string(out)), "\n")
	require.Len(t, annotated, len(records))
	return annotated
}

func idOf(message string) int { return int(gjson.Get(message, "id").Int()) }

// requireExactlyOnceDelivery checks that actual is expected in any order, with nothing repeated.
func requireExactlyOnceDelivery(t testing.TB, expected, actual []string) {
	t.Helper()
	require.Equal(t, len(expected), len(actual), "messages")
	slices.SortFunc(actual, func(a, b string) int { return idOf(a) - idOf(b) })
	for id := range expected {
		require.Equal(t, expected[id], actual[id])
	}
}
