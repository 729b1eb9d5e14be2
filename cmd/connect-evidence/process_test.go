package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// backgroundProcess is a running binary whose standard output and error go to one file.
type backgroundProcess struct {
	t          *testing.T
	cmd        *exec.Cmd
	outputPath string
}

// startProcess starts a command, which is killed when the test ends.
func startProcess(t *testing.T, cmd *exec.Cmd) *backgroundProcess {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &backgroundProcess{t, cmd, file.Name()}
}

func (p *backgroundProcess) output() string { return readIfPresent(p.outputPath) }

// waitForOutput waits until text has been printed at least count times.
func (p *backgroundProcess) waitForOutput(text string, count int) {
	p.t.Helper()
	waitUntil(p.t, func() bool { return strings.Count(p.output(), text) >= count })
}

// interrupt sends SIGINT, and returns an error unless the exit status is 0.
func (p *backgroundProcess) interrupt() error {
	require.NoError(p.t, p.cmd.Process.Signal(os.Interrupt))
	return p.cmd.Wait()
}

func waitUntil(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 20*time.Millisecond)
}
