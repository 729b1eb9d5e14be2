// Command score measures the CPU time of `connect-evidence score` on an input and on one ten times its
// size. Run it from the top of the repository.
package main

import (
	"flag"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"strings"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

const (
	rowsPerKey    = 1000
	smallKeyCount = 40
	largeKeyCount = 10 * smallKeyCount
)

// benchmarkCase is one row of the table.
type benchmarkCase struct {
	name   string
	format format
	flags  string
}

// The first case is the baseline of the ratios.
var cases = []benchmarkCase{
	{"Regression, CSV", plainCSV, "--x wind"},
	{"Gzipped", gzippedCSV, "--x wind"},
	{"Quotes, decimal commas and `31.01.2024`", germanCSV, "--x wind"},
	{"JSON Lines", jsonLines, "--x wind"},
	{"`--fields prediction`", plainCSV, "--x wind --fields prediction"},
	{"`--report`", plainCSV, "--x wind --report report.html"},
	{"Time series, CSV", plainCSV, ""},
	{"`--forecast`, 100 steps a key", plainCSV, "--forecast 100h"},
	{"`--forecast`, 1,000 steps a key", plainCSV, "--forecast 1000h"},
}

func main() {
	binary := flag.String("binary", "", "the absolute `path` of the binary to measure (default: build it)")
	runCount := flag.Int("runs", 3, "the number of runs, of which the median is reported")
	write := flag.Bool("write", false, "write the table to docs/score.md")
	flag.Parse()
	table, err := measureCases(*binary, *runCount)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(table)
	if *write {
		if err := markdown.Replace("docs/score.md", "score-speed", table.String()); err != nil {
			log.Fatal(err)
		}
	}
}

func measureCases(binary string, runCount int) (markdown.Table, error) {
	r, err := rig.New(binary)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	formatSize := func(keyCount int) string { return fmt.Sprintf("%d,000 rows", keyCount*rowsPerKey/1000) }
	table := markdown.Table{{"Run", formatSize(smallKeyCount), formatSize(largeKeyCount), "Growth", "Over the first row"}}
	var baseline float64
	for i, c := range cases {
		small, err := measureCPU(r, c, smallKeyCount, runCount)
		if err != nil {
			return nil, err
		}
		large, err := measureCPU(r, c, largeKeyCount, runCount)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			baseline = large
		}
		table.Add(c.name, fmt.Sprintf("%.2f s", small), fmt.Sprintf("%.2f s", large), fmt.Sprintf("%.1f×", large/small), fmt.Sprintf("%.2f×", large/baseline))
	}
	return table, nil
}

// measureCPU returns the median of user plus system time, in seconds.
func measureCPU(r *rig.Rig, c benchmarkCase, keyCount, runCount int) (float64, error) {
	path := r.Path(c.format.fileName)
	if err := writeInput(path, c.format, keyCount); err != nil {
		return 0, err
	}
	var seconds []float64
	for range runCount {
		cmd := exec.Command(r.Binary, strings.Fields("score --key site --t power --timestamp time "+c.flags+" "+c.format.fileName)...)
		var summary strings.Builder
		cmd.Dir, cmd.Stderr = r.Dir, &summary
		if err := cmd.Run(); err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", c.name, err, &summary)
		}
		if strings.Contains(summary.String(), "Rejected rows") {
			return 0, fmt.Errorf("%s: rows were rejected\n%s", c.name, &summary)
		}
		seconds = append(seconds, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	}
	slices.Sort(seconds)
	return seconds[len(seconds)/2], nil
}
