package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os/exec"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
)

// churnSettings keeps outliers because a row's discount depends on rows that left the window.
const churnSettings = regression + ", max_keys: 10000, model: {outliers: keep}"

// abuse feeds the binary input that is far beyond real use.
func (b *bench) abuse() (string, error) {
	messages, keys := max(b.scaleCount(15_000_000), 100_000), b.scaleCount(5_000_000)
	table := markdown.Table{{"Input", "Time", "Peak memory", "Result"}}
	for _, c := range []struct {
		name string
		run  func() (runResult, string, error)
	}{
		{"A line of 1 GB", func() (runResult, string, error) {
			return b.sendInvalidLine(`{"x":"`, strings.Repeat("a", 10_000), `"}`)
		}},
		{"100,000 levels of nesting", func() (runResult, string, error) {
			return b.sendInvalidLine(`{"key":"a","x":1,"t":1,"deep":`, "[", strings.Repeat("]", 100_000)+"}")
		}},
		{formatInt(keys) + " keys, each seen once", func() (runResult, string, error) { return b.sendUniqueKeys(keys) }},
		{formatInt(messages) + " messages with churning keys", func() (runResult, string, error) { return b.sendChurningKeys(messages) }},
	} {
		if !b.only.MatchString(c.name) {
			continue
		}
		o, result, err := c.run()
		if err := errors.Join(o.exit, err); err != nil {
			result = b.recordFailure(c.name, err)
		}
		table.Add(c.name, formatFigure(o.duration.Seconds())+" s", formatMegabytes(o.peak), result)
	}
	return table.String(), nil
}

// sendInvalidLine sends a line that repeats its middle 100,000 times, and then a good line.
func (b *bench) sendInvalidLine(head, middle, tail string) (runResult, string, error) {
	o, err := b.runOnStdin(regression, func(w io.Writer) error {
		parts := slices.Concat([]string{head}, slices.Repeat([]string{middle}, 100_000), []string{tail, "\n"})
		for _, part := range parts {
			if _, err := io.WriteString(w, part); err != nil {
				return err
			}
		}
		return stream{rows: 1, keys: 1}.write(w)
	})
	if exit, ok := errors.AsType[*exec.ExitError](o.exit); ok && exit.ExitCode() == 1 {
		o.exit = nil // the status for a truncated line
	}
	logMessage := gjson.Get(o.log, "msg")
	if !logMessage.Exists() {
		err = errors.Join(err, errors.New("nothing was logged"))
	}
	return o, "Logs “" + logMessage.String() + "”. The next line is annotated.", errors.Join(err, o.check(1, "warming"))
}

func (b *bench) sendUniqueKeys(keys int) (runResult, string, error) {
	o, err := b.runOnStdin(regression, stream{rows: keys, keys: keys}.write)
	lastStatus := gjson.GetBytes(o.last, "evidence.status").String()
	return o, "The last key is `" + lastStatus + "`. " + o.describeGrowth(), errors.Join(err, o.check(keys, `"status"`))
}

// describeGrowth compares the most memory in the run's second quarter with that in its last.
func (o *runResult) describeGrowth() string {
	quarter := len(o.resident) / 4
	if quarter == 0 {
		return ""
	}
	early, late := slices.Max(o.resident[quarter:2*quarter]), slices.Max(o.resident[3*quarter:])
	return fmt.Sprintf("Memory reaches %s in the second quarter and %s in the last.", formatMegabytes(early), formatMegabytes(late))
}

// generateChurningRows gives every tenth row, and the last, to key 0. Each other key lives for some 300 rows.
func generateChurningRows(messages int) iter.Seq[row] {
	const live, lifetime = 1001, 300
	return func(yield func(row) bool) {
		i := 0
		for r := range (stream{rows: messages, keys: live}).values() {
			i++
			if (messages-i)%10 == 0 {
				r.key = 0
			} else {
				r.key += 1 + live*((i+r.key*lifetime)/(live*lifetime))
			}
			if !yield(r) {
				return
			}
		}
	}
}

// sendChurningKeys compares the last annotation of the one long-lived key with that of a process which was
// given only its last window.
func (b *bench) sendChurningKeys(messages int) (runResult, string, error) {
	var lastWindow []row
	o, err := b.runOnStdin(churnSettings, func(w io.Writer) error {
		return writeRows(w, func(yield func(row) bool) {
			for r := range generateChurningRows(messages) {
				if r.key == 0 {
					r.x = slices.Clone(r.x)
					lastWindow = append(lastWindow[max(len(lastWindow)-windowSize, 0):], r)
				}
				if !yield(r) {
					return
				}
			}
		}, 0)
	})
	if err := errors.Join(err, o.check(messages, scored)); err != nil {
		return o, "", err
	}
	fresh, err := b.runOnStdin(churnSettings, func(w io.Writer) error { return writeRows(w, slices.Values(lastWindow), 0) })
	if err := errors.Join(err, fresh.exit, fresh.check(len(lastWindow), scored)); err != nil {
		return o, "", err
	}
	worst := 0.0
	for _, field := range []string{"n", "prediction", "order", "gamma", "beta", "log_evidence"} {
		long, short := gjson.GetBytes(o.last, "evidence."+field).Float(), gjson.GetBytes(fresh.last, "evidence."+field).Float()
		worst = max(worst, math.Abs(long-short)/max(math.Abs(short), 1))
	}
	if worst > 1e-6 {
		return o, "", fmt.Errorf("the last line is %s, but a fresh fit gives %s", o.last, fresh.last)
	}
	return o, fmt.Sprintf("%s The last fit differs from a fresh one by %.0e.", o.describeGrowth(), worst), nil
}
