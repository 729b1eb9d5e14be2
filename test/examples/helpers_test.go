// Package examples tests the examples and deployment files that involve other programs. Tests that
// need a real server run only when TEST_SERVERS is set; .ci/steps/45-examples installs the servers.
package examples

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

const (
	testTimeout  = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
)

var (
	repository     = filepath.Join("..", "..")
	buildDirectory string
)

func TestMain(m *testing.M) {
	var err error
	buildDirectory, err = os.MkdirTemp("", "connect-evidence-examples-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDirectory)
	m.Run()
}

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(buildDirectory, "connect-evidence")
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, filepath.Join(repository, "cmd", "connect-evidence")).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

func newBinaryCommand(t *testing.T, args ...string) *exec.Cmd {
	path, err := buildBinary()
	require.NoError(t, err)
	return exec.Command(path, args...)
}

func skipWithoutServers(t *testing.T) {
	if os.Getenv("TEST_SERVERS") == "" {
		t.Skip("needs real servers; run .ci/steps/45-examples")
	}
}

// lockedBuffer is written by a process while a test reads it.
type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	exited         chan struct{}
	url            string // of its HTTP server
}

func startProcess(t *testing.T, cmd *exec.Cmd) *process {
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // stop returns the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("%s:\n%.4000s", cmd, p.readLog())
		}
	})
	return p
}

func (p *process) stop(signal os.Signal) (exitCode int) {
	_ = p.cmd.Process.Signal(signal) // fails if it has exited
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// readLog returns both streams, because Benthos logs to standard output unless its output uses that.
func (p *process) readLog() string { return p.stderr.String() + p.stdout.String() }

// waitUntil polls condition, and fails early if the process exits.
func (p *process) waitUntil(description string, condition func() bool) {
	p.t.Helper()
	deadline := time.After(testTimeout)
	for !condition() {
		select {
		case <-p.exited:
			require.FailNow(p.t, "the process exited", "waiting until %s", description)
		case <-deadline:
			require.FailNow(p.t, "timeout", "waiting until %s", description)
		case <-time.After(pollInterval):
		}
	}
}

func (p *process) waitForStatus(path string, expected int) {
	p.t.Helper()
	p.waitUntil(fmt.Sprintf("%s answers %d", path, expected), func() bool {
		status, _ := fetchURL(p.url + path)
		return status == expected
	})
}

// waitForLines returns the JSON lines on standard output, once there are at least count.
func (p *process) waitForLines(count int) (lines []gjson.Result) {
	p.t.Helper()
	p.waitUntil(fmt.Sprintf("there are %d lines", count), func() bool { return strings.Count(p.stdout.String(), "\n") >= count })
	for line := range strings.Lines(p.stdout.String()) {
		lines = append(lines, gjson.Parse(line))
	}
	return lines
}

// launchPipeline runs a config with its HTTP server on a free port.
func launchPipeline(t *testing.T, path string, env ...string) *process {
	address := findFreeAddress(t)
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	cmd := newBinaryCommand(t, "run", path)
	cmd.Dir = t.TempDir()
	cmd.Env = append(append(os.Environ(), "HTTP_ADDRESS="+address), env...)
	p := startProcess(t, cmd)
	p.url = "http://" + address
	return p
}

func startPipeline(t *testing.T, path string, env ...string) *process {
	p := launchPipeline(t, path, env...)
	p.waitForStatus("/ready", http.StatusOK)
	return p
}

func getExamplePath(name string) string { return filepath.Join(repository, "config", "examples", name) }

func getDeployPath(name string) string { return filepath.Join(repository, "config", "deploy", name) }

func findFreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func writeTempFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// replaceText applies pairs of old and new text, and fails if an old one is absent.
func replaceText(t *testing.T, text string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, text, pairs[i])
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	return text
}

func runCommand(t *testing.T, cmd *exec.Cmd, stdin string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s\n%s", cmd, stdout, &stderr)
	return string(stdout)
}

var httpClient = &http.Client{Timeout: testTimeout}

// fetchURL returns the status 0 if the request fails.
func fetchURL(url string) (status int, body string) {
	response, err := httpClient.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

// postBody returns the response's status. headers holds pairs of name and value.
func postBody(t *testing.T, url, body string, headers ...string) int {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := httpClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
