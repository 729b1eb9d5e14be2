// Speed times the product and its peers side by side, and prints the tables of docs/performance.md.
// It runs on Linux, from the repository's root.
//
//	go run ./bench/speed [-scale 0.1] [-only REGEXP] [-write] [SECTION...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

const page = "docs/performance.md"

type section struct {
	name string
	run  func(*bench) (string, error)
}

// sections run in this order. Abuse runs only when named.
var sections = []section{
	{"files", (*bench).files},
	{"kafka", (*bench).kafka},
	{"model", (*bench).model},
	{"memory", (*bench).memory},
	{"sweep", (*bench).sweep},
	{"scaling", (*bench).scaling},
	{"abuse", (*bench).abuse},
}

// registerSection adds a section whose table goes between the page's markers of that name.
func registerSection(name string, run func(*bench) (string, error)) {
	sections = slices.Insert(sections, len(sections)-1, section{name, run})
}

type bench struct {
	*rig.Rig
	ctx      context.Context // ends on an interrupt
	scale    float64
	only     *regexp.Regexp
	failures []error
}

func main() {
	scale := flag.Float64("scale", 1, "multiply message counts and timed durations by this")
	only := flag.String("only", "", "run only the cases of kafka, sweep, scaling and abuse that match this `regexp`")
	binary := flag.String("binary", "", "time this binary instead of building one")
	write := flag.Bool("write", false, "also put the tables in "+page)
	flag.Parse()
	if err := run(flag.Args(), *scale, *only, *binary, *write); err != nil {
		log.Fatal(err)
	}
}

func run(names []string, scale float64, only, binary string, write bool) error {
	chosen, err := selectSections(names)
	if err != nil {
		return err
	}
	if scale <= 0 {
		return errors.New("-scale must be positive")
	}
	if write && only != "" {
		return errors.New("-write needs complete tables, so it cannot be combined with -only")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{ctx: ctx, scale: scale}
	b.only, err = regexp.Compile(only)
	if err != nil {
		return err
	}
	b.Rig, err = rig.New(binary)
	if err != nil {
		return err
	}
	defer b.Close()

	for _, s := range chosen {
		start := time.Now()
		text, err := s.run(b)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		log.Printf("%s took %.0f s", s.name, time.Since(start).Seconds())
		if err == nil {
			text += "\n" + b.describeMachine() + "\n"
			fmt.Printf("## %s\n\n%s\n", s.name, text)
			if write {
				err = markdown.Replace(page, s.name, text)
			}
		}
		if err != nil {
			b.recordFailure(s.name, err)
		}
	}
	return errors.Join(b.failures...)
}

// recordFailure records an error for the end of the run, and returns its mark in a table.
func (b *bench) recordFailure(name string, err error) string {
	b.failures = append(b.failures, fmt.Errorf("%s: %w", name, err))
	return "**failed**"
}

func selectSections(names []string) (chosen []section, err error) {
	if len(names) == 0 {
		return sections[:len(sections)-1], nil
	}
	var known []string
	for _, s := range sections {
		known = append(known, s.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no section %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, sections[i])
	}
	return chosen, nil
}

func (b *bench) scaleCount(n int) int { return max(int(float64(n)*b.scale), 1) }

func (b *bench) scaleDuration(d time.Duration) time.Duration {
	return time.Duration(float64(d) * b.scale)
}

func (b *bench) describeMachine() string {
	model := "an unknown CPU"
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			model = cpus[0].ModelName
		}
	}
	text := fmt.Sprintf("%d cores of %s, %s/%s, %s", runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version())
	if b.scale != 1 {
		text += fmt.Sprintf(", at `-scale %g`", b.scale)
	}
	return "*" + text + ".*"
}
