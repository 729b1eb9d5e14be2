package main

import (
	"fmt"
	"os/exec"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
)

func unbatchedPipeline(path, processors string) rig.Pipeline {
	return rig.Pipeline{Input: fmt.Sprintf(`{file: {paths: [%q]}}`, path), Processors: processors, Output: rig.Stdout}
}

func batchedPipeline(path, processors string) rig.Pipeline {
	return rig.Pipeline{Input: rig.Batches(path), Processors: processors, Output: rig.Lines}
}

// files times complete runs from a JSON Lines file to standard output.
func (b *bench) files() (string, error) {
	s := stream{rows: max(b.scaleCount(300*defaultKeyCount), 30*defaultKeyCount), keys: defaultKeyCount}
	path, err := b.file(s)
	if err != nil {
		return "", err
	}
	stock := &rig.Rig{Dir: b.Dir, Binary: b.Path("stock")}
	if _, err := rig.Output(exec.Command("go", "build", "-ldflags=-s -w", "-o", stock.Binary, "./bench/speed/stock")); err != nil {
		return "", err
	}
	const noop, mutation = `{noop: {}}`, `{mutation: "root.residual = this.t - this.x"}`
	const stockIndex, mutationIndex = 0, 5
	cases := []struct {
		name          string
		binary        *rig.Rig
		pipeline      rig.Pipeline
		expected      string
		baselineIndex int
	}{
		{"Stock Benthos, unbatched `noop`", stock, unbatchedPipeline(path, noop), "device", stockIndex},
		{"Unbatched `noop`", b.Rig, unbatchedPipeline(path, noop), "device", stockIndex},
		{"Batched `noop`", b.Rig, batchedPipeline(path, noop), "device", stockIndex},
		{"**Batched `evidence`**", b.Rig, batchedPipeline(path, evidenceProcessor(regression)), scored, stockIndex},
		{"**Batched `evidence`, four `fields`**", b.Rig, batchedPipeline(path, evidenceProcessor(regression+fourFields)), scored, stockIndex},
		{"Unbatched one-line `mutation`", b.Rig, unbatchedPipeline(path, mutation), "residual", mutationIndex},
		{"**Unbatched `evidence`**", b.Rig, unbatchedPipeline(path, evidenceProcessor(regression)), scored, mutationIndex},
	}
	costs, err := measureMedians(len(cases), func(i int) (cost, error) {
		cmd, err := cases[i].binary.Command(cases[i].pipeline)
		if err != nil {
			return cost{}, err
		}
		return b.timeCommand(cmd, s.rows, cases[i].expected)
	})
	if err != nil {
		return "", err
	}
	table := markdown.Table{{"Pipeline", "Messages a second", "CPU a message", "Throughput"}}
	for i, c := range cases {
		comparison := ""
		if c.baselineIndex != i {
			comparison = formatRatio(costs[c.baselineIndex].wall/costs[i].wall) + []string{stockIndex: " stock", mutationIndex: " `mutation`"}[c.baselineIndex]
		}
		table.Add(c.name, formatFigure(1/costs[i].wall), formatMicros(costs[i].cpu), comparison)
	}
	startUp, err := b.timeStartUp()
	return fmt.Sprintf("%s\nA pipeline starts, annotates one message and exits in %s ms.\n", table, formatFigure(startUp*1e3)), err
}

// timeStartUp returns the seconds that a run of one message takes.
func (b *bench) timeStartUp() (float64, error) {
	path, err := b.file(stream{rows: 1, keys: 1})
	if err != nil {
		return 0, err
	}
	costs, err := measureMedians(1, func(int) (cost, error) {
		return b.timePipeline(batchedPipeline(path, evidenceProcessor(regression)), 1, "warming")
	})
	if err != nil {
		return 0, err
	}
	return costs[0].wall, nil
}
