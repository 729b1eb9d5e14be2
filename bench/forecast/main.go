// Command forecast measures the time-series model's forecasts on public data, beside those of its peers.
//
//	go run ./bench/forecast [-data DIRECTORY] [-write] [-refresh] [accuracy] [inputs] [peers]
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"strconv"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const pagePath = "docs/forecasting.md"

var (
	dataDirectory = flag.String("data", "../shared/data", "the `directory` of the public data")
	shouldWrite   = flag.Bool("write", false, "replace the tables in "+pagePath)
	shouldRefresh = flag.Bool("refresh", false, "run the peers again even if their results are cached")
	stride        = flag.Int("stride", 8, "the peers get every `n`th series")
)

var tableBuilders = map[string]func() (markdown.Table, error){
	"accuracy": buildAccuracyTable, "inputs": buildInputsTable, "peers": buildPeersTable,
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = []string{"accuracy", "inputs", "peers"}
	}
	for _, name := range names {
		if err := publishTable(name); err != nil {
			log.Fatal(err)
		}
	}
}

func publishTable(name string) error {
	build, ok := tableBuilders[name]
	if !ok || *stride < 1 {
		return fmt.Errorf("table %q with stride %d: expected accuracy, inputs or peers, and a positive stride", name, *stride)
	}
	table, err := build()
	if err != nil {
		return err
	}
	fmt.Println(table)
	if !*shouldWrite {
		return nil
	}
	return markdown.Replace(pagePath, name, table.String())
}

// formatErrors returns the cells for sMAPE, MASE and the ratio to the seasonal naive forecast.
func formatErrors(set *dataSet, a *accuracy) []string {
	if set.isDayAhead {
		return []string{"", "", fmt.Sprintf("%.2f, %.2f", a.meanRatio, a.maxRatio)}
	}
	return []string{fmt.Sprintf("%.2f", a.sMAPE), fmt.Sprintf("%.3f", a.mase), ""}
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

func buildAccuracyTable() (markdown.Table, error) {
	table := markdown.Table{{"Data", "Series", "sMAPE", "MASE", "MAE ÷ naive: mean, worst", "Coverage", "By third of the horizon"}}
	sets, err := loadDataSets(*dataDirectory)
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		forecasts, err := runProduct(set.tasks)
		if err != nil {
			return nil, err
		}
		a := measureAccuracy(set.tasks, forecasts)
		thirds := fmt.Sprintf("%.0f%%, %.0f%%, %.0f%%", 100*a.thirdCoverages[0], 100*a.thirdCoverages[1], 100*a.thirdCoverages[2])
		cells := append([]string{set.name, strconv.Itoa(len(set.tasks))}, formatErrors(&set, &a)...)
		table.Add(append(cells, formatPercent(a.coverage), thirds)...)
	}
	return table, nil
}

func buildPeersTable() (markdown.Table, error) {
	table := markdown.Table{{"Data", "Model", "sMAPE", "MASE", "MAE ÷ naive: mean, worst", "Coverage", "CPU ms per forecast"}}
	sets, err := loadDataSets(*dataDirectory)
	if err != nil {
		return nil, err
	}
	for _, set := range sets {
		set = set.sample(*stride)
		addRow := func(setTitle, modelTitle string, forecasts []forecast) {
			a := measureAccuracy(set.tasks, forecasts)
			cells := append([]string{setTitle, modelTitle}, formatErrors(&set, &a)...)
			table.Add(append(cells, formatPercent(a.coverage), fmt.Sprintf("%.1f", 1e3*a.seconds))...)
		}
		forecasts, err := runProduct(set.tasks)
		if err != nil {
			return nil, err
		}
		addRow(fmt.Sprintf("%s, %d forecasts", set.name, len(forecasts)), "connect-evidence", forecasts)
		for _, peer := range peers {
			forecasts, err := runPeer(peer.argument, set.tasks, *shouldRefresh)
			if err != nil {
				return nil, err
			}
			addRow("", peer.title, forecasts)
		}
	}
	return table, nil
}

func buildInputsTable() (markdown.Table, error) {
	table := markdown.Table{{"Data", "Inputs", "`regression`", "`time_series`"}}
	for _, source := range []struct {
		name       string
		inputCount int // of the first columns
	}{{"bike_sharing", 6}, {"gas_turbine", 10}, {"wind_R80711", 1}, {"wind_R80711", 5}, {"wind_R80736", 1}, {"wind_R80736", 5}} {
		data, err := readSeries(filepath.Join(*dataDirectory, "regression", source.name+".csv.gz"))
		if err != nil {
			return nil, err
		}
		for i := range data.inputs {
			data.inputs[i] = data.inputs[i][:source.inputCount]
		}
		cells := []string{"`" + source.name + "`", strconv.Itoa(source.inputCount)}
		for _, config := range []*detect.Config{newRegressionConfig(), newTimeSeriesConfig()} {
			ratio, err := measureOneStep(config, &data)
			if err != nil {
				return nil, err
			}
			cells = append(cells, fmt.Sprintf("%.3f", ratio))
		}
		table.Add(cells...)
	}
	return table, nil
}
