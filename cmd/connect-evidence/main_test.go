package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// asBinary makes the test program act as connect-evidence, which saves building it again.
const asBinary = "CONNECT_EVIDENCE_TEST_MAIN"

var repository = filepath.Join("..", "..")

func TestMain(m *testing.M) {
	if os.Getenv(asBinary) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// newCommand prepares the binary to run from the top of the repository.
func newCommand(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = repository, append(os.Environ(), asBinary+"=1")
	return cmd
}

func captureOutput(cmd *exec.Cmd, stdin string) (stdout, stderr string, err error) {
	var out, log bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &log
	err = cmd.Run()
	return out.String(), log.String(), err
}

// runCommand returns the standard output of a command that must succeed.
func runCommand(t *testing.T, cmd *exec.Cmd, stdin string) string {
	t.Helper()
	stdout, stderr, err := captureOutput(cmd, stdin)
	require.NoError(t, err, stderr+stdout[:min(len(stdout), 2000)])
	return stdout
}

// runFailingCommand returns all that a command which must fail has printed.
func runFailingCommand(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	stdout, stderr, err := captureOutput(cmd, "")
	require.Error(t, err, stderr)
	return stdout + stderr
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readFile(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// decodeLines reads JSON Lines.
func decodeLines[T any](t *testing.T, text string) (rows []T) {
	for line := range strings.Lines(text) {
		var row T
		require.NoError(t, json.Unmarshal([]byte(line), &row), line)
		rows = append(rows, row)
	}
	return rows
}

// annotated is the part of an output message that these tests look at.
type annotated struct {
	Evidence struct {
		Status                   string
		N                        int
		Prediction, Lower, Upper float64
		Anomaly, Alert           bool
	}
}

func readIfPresent(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
