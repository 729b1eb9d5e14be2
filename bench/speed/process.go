package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"

	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

// process is a running program whose resident memory is watched.
type process struct {
	cmd    *exec.Cmd
	proc   procfs.Proc
	stderr bytes.Buffer
	peak   atomic.Uint64 // from /proc, since a child's rusage starts at its parent's size
	done   chan struct{}

	stdin  io.WriteCloser // these two are set by startPiped
	stdout io.Reader
}

// start starts a program. It is killed when it exceeds the time limit, when it exceeds a memory cap
// above 0, and when the benchmark is interrupted.
func (b *bench) start(cmd *exec.Cmd, limit time.Duration, memoryCap uint64) (*process, error) {
	p := &process{cmd: cmd, done: make(chan struct{})}
	cmd.Stderr = &p.stderr
	err := b.ctx.Err()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p.proc, err = procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		_ = cmd.Process.Kill()
		return nil, err
	}
	go func() {
		deadline := time.Now().Add(limit)
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-p.done:
				return
			case now := <-tick:
				p.resident()
				if now.After(deadline) || b.ctx.Err() != nil || memoryCap > 0 && p.peak.Load() > memoryCap {
					_ = cmd.Process.Kill()
				}
			}
		}
	}()
	return p, nil
}

// startPiped starts a pipeline whose standard input and output are pipes.
func (b *bench) startPiped(pipeline rig.Pipeline, limit time.Duration, memoryCap uint64) (*process, error) {
	cmd, errConfig := b.Command(pipeline)
	stdin, errIn := cmd.StdinPipe()
	stdout, errOut := cmd.StdoutPipe()
	if err := errors.Join(errConfig, errIn, errOut); err != nil {
		return nil, err
	}
	p, err := b.start(cmd, limit, memoryCap)
	if err == nil {
		p.stdin, p.stdout = stdin, stdout
	}
	return p, err
}

func (p *process) exited() bool {
	stat, err := p.proc.Stat()
	return err != nil || stat.State == "Z"
}

// resident returns the bytes in memory now, and updates the peak.
func (p *process) resident() float64 {
	status, err := p.proc.NewStatus()
	if err == nil && status.VmHWM > 0 { // an exited process has none
		p.peak.Store(status.VmHWM)
	}
	return float64(status.VmRSS)
}

// wait waits for the program to exit by itself.
func (p *process) wait() error {
	defer close(p.done)
	if err := p.cmd.Wait(); err != nil {
		return fmt.Errorf("%w: %.500s", err, &p.stderr)
	}
	return nil
}

// stop ends the program, if it still runs.
func (p *process) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.wait()
}

// progress is how far a process had come at some moment.
type progress struct {
	at       time.Time
	cpu      float64 // seconds
	messages int
}

func (p *process) progress(messages int) progress {
	stat, _ := p.proc.Stat() // readable until wait is called
	return progress{time.Now(), stat.CPUTime(), messages}
}

// cost is what one message takes, in seconds, and the process's peak of resident bytes.
type cost struct{ wall, cpu, peak float64 }

func (p *process) cost(from, to progress) cost {
	p.resident()
	n := float64(to.messages - from.messages)
	return cost{to.at.Sub(from.at).Seconds() / n, (to.cpu - from.cpu) / n, float64(p.peak.Load())}
}
