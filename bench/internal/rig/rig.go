// Package rig builds and configures the product's binary for the benchmarks.
package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Rig is a temporary directory and the binary under test.
type Rig struct{ Dir, Binary string }

// New builds the binary as a release is built, unless one is given.
func New(binary string) (*Rig, error) {
	dir, err := os.MkdirTemp("", "connect-evidence-bench-")
	if err != nil {
		return nil, err
	}
	r := &Rig{dir, binary}
	if binary != "" {
		return r, nil
	}
	r.Binary = r.Path("connect-evidence")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", r.Binary, "./cmd/connect-evidence")
	if _, err := Output(build); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close removes the temporary directory.
func (r *Rig) Close() { os.RemoveAll(r.Dir) }

// Path returns the path of a temporary file.
func (r *Rig) Path(name string) string { return filepath.Join(r.Dir, name) }

// Pipeline holds the parts of a config, each in YAML's flow style.
type Pipeline struct {
	Input, Processors, Output string
	Env                       string // NAME=value for its process, or empty
}

// The outputs. Lines writes a batch at once, where Stdout makes a system call for each message.
const (
	Stdout = `{stdout: {}}`
	Lines  = `{stdout: {}, processors: [{archive: {format: lines}}]}`
)

// Batches is the input that reads a file of lines in batches.
func Batches(path string) string {
	return fmt.Sprintf(`{file: {paths: [%q], scanner: {line_batches: {}}}}`, path)
}

// Command returns the command that runs a pipeline.
func (r *Rig) Command(p Pipeline) (*exec.Cmd, error) {
	config := fmt.Sprintf("http: {enabled: false}\nlogger: {level: warn, format: json}\ninput: %s\npipeline: {processors: [%s]}\noutput: %s\n",
		p.Input, p.Processors, p.Output)
	path := r.Path("pipeline.yaml")
	cmd := exec.Command(r.Binary, "run", path)
	if p.Env != "" {
		cmd.Env = append(os.Environ(), p.Env)
	}
	return cmd, os.WriteFile(path, []byte(config), 0o644)
}

// Output runs a command and returns what it printed. An error includes its standard error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}
