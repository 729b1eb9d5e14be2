package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

// processTimeout is how long any timed program may run.
const processTimeout = 2 * time.Minute

const scored = `"scored"`

// output is a program's lines so far.
type output struct {
	lines int
	last  []byte
}

// readLines counts lines, and calls each after every read until it returns false.
func (o *output) readLines(r io.Reader, each func() bool) error {
	chunks := bufio.NewScanner(r)
	chunks.Buffer(make([]byte, 1<<20), 1<<30)
	chunks.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
			return end + 1, data[:end], nil
		}
		return 0, nil, nil
	})
	for chunks.Scan() {
		chunk := chunks.Bytes()
		o.lines += bytes.Count(chunk, []byte("\n")) + 1
		o.last = append(o.last[:0], chunk[bytes.LastIndexByte(chunk, '\n')+1:]...)
		if !each() {
			break
		}
	}
	return chunks.Err()
}

// check rejects the output of a program that skipped the work.
func (o *output) check(lines int, expected string) error {
	if o.lines < lines {
		return fmt.Errorf("the output has %d lines, expected %d", o.lines, lines)
	}
	if !bytes.Contains(o.last, []byte(expected)) {
		return fmt.Errorf("no %s in the last line, %.300s", expected, o.last)
	}
	return nil
}

const roundCount = 3

// measureMedians measures n cases round-robin, so that a slow period of the machine affects all of
// them, and returns each one's median.
func measureMedians(n int, measure func(i int) (cost, error)) ([]cost, error) {
	all := make([][roundCount]cost, n)
	for round := range roundCount {
		for i := range all {
			var err error
			all[i][round], err = measure(i)
			if err != nil {
				return nil, err
			}
		}
	}
	medians := make([]cost, n)
	for i, costs := range all {
		slices.SortFunc(costs[:], func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
		medians[i] = costs[roundCount/2]
	}
	return medians, nil
}

// timePipeline is timeCommand for a pipeline.
func (b *bench) timePipeline(pipeline rig.Pipeline, messages int, expected string) (cost, error) {
	cmd, err := b.Command(pipeline)
	if err != nil {
		return cost{}, err
	}
	return b.timeCommand(cmd, messages, expected)
}

// timeCommand times a command from start to exit, with its output in a file.
func (b *bench) timeCommand(cmd *exec.Cmd, messages int, expected string) (cost, error) {
	file, err := os.Create(b.Path("output"))
	if err != nil {
		return cost{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	cmd.Stdout = file
	begin := time.Now()
	p, err := b.start(cmd, processTimeout, 0)
	if err != nil {
		return cost{}, err
	}
	if err := p.wait(); err != nil {
		return cost{}, err
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	c := p.cost(progress{at: begin}, progress{time.Now(), cpu.Seconds(), messages})

	var out output
	err = out.readLines(io.NewSectionReader(file, 0, 1<<62), func() bool { return true })
	return c, errors.Join(err, out.check(messages, expected))
}

// timeSteady times a pipeline from when its warm-up's messages are out, until its input or the duration ends.
func (b *bench) timeSteady(pipeline rig.Pipeline, warmUp int, duration time.Duration, expected string) (cost, error) {
	p, err := b.startPiped(pipeline, processTimeout, 0)
	if err != nil {
		return cost{}, err
	}
	var out output
	var from progress
	err = out.readLines(p.stdout, func() bool {
		if from.at.IsZero() && out.lines >= warmUp {
			from = p.progress(out.lines)
		}
		// A batch comes out at once, so the duration must hold several.
		return from.at.IsZero() || time.Since(from.at) < duration || out.lines < from.messages+4096
	})
	c := p.cost(from, p.progress(out.lines))
	p.stop()
	if err := errors.Join(err, out.check(max(warmUp, from.messages)+1, expected)); err != nil {
		return c, fmt.Errorf("%w; %.500s", err, &p.stderr)
	}
	return c, nil
}

// memoryCap is the resident bytes at which runOnStdin kills the binary.
const memoryCap = 1_000_000_000

// runResult is the result of a run under the memory cap.
type runResult struct {
	output
	duration time.Duration
	peak     float64
	resident []float64 // sampled as lines came out
	log      string
	exit     error
}

// runOnStdin pipes generated input through the binary.
func (b *bench) runOnStdin(settings string, write func(io.Writer) error) (o runResult, err error) {
	p, err := b.startPiped(stdinPipeline(evidenceProcessor(settings)), time.Hour, memoryCap)
	if err != nil {
		return o, err
	}
	begin := time.Now()
	go func() {
		_ = write(p.stdin) // a program that stops reading shows in its outcome
		p.stdin.Close()
	}()
	err = o.readLines(p.stdout, func() bool {
		if o.lines > 10_000*len(o.resident) {
			o.resident = append(o.resident, p.resident())
		}
		return true
	})
	o.exit = p.wait()
	o.duration, o.peak, o.log = time.Since(begin), float64(p.peak.Load()), p.stderr.String()
	return o, err
}
