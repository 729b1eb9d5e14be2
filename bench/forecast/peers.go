package main

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/connect-evidence/connect-evidence/bench/internal/toolchain"
)

//go:embed forecasters/forecast.py forecasters/requirements.txt
var sources embed.FS

var peers = []struct{ title, argument string }{
	{"statsforecast MSTL", "mstl"}, {"statsforecast AutoETS", "ets"}, {"Prophet", "prophet"},
}

type peerRequest struct {
	Times   []int64   `json:"times"`
	History []float64 `json:"history"`
	Periods []int     `json:"periods"`
}

// runPeer returns a peer's forecasts. They are cached beside its virtual environment, unless refresh is set.
func runPeer(argument string, tasks []task, refresh bool) ([]forecast, error) {
	var requests []peerRequest
	for _, t := range tasks {
		for _, origin := range t.origins {
			requests = append(requests, peerRequest{t.times[:origin+t.horizon], t.values[:origin], t.periods})
		}
	}
	input, err := json.Marshal(requests)
	if err != nil {
		return nil, err
	}
	command, err := toolchain.NewPythonCommand(sources, "forecasters", "forecast.py", argument)
	if err != nil {
		return nil, err
	}
	cachePath := filepath.Join(command.Dir, fmt.Sprintf("%s-%.8x.json", argument, sha256.Sum256(input)))
	output, err := os.ReadFile(cachePath)
	if err != nil || refresh {
		command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
		output, err = command.Output()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", command, err)
		}
		if err := os.WriteFile(cachePath, output, 0o644); err != nil {
			return nil, err
		}
	}
	var forecasts []forecast
	err = json.Unmarshal(output, &forecasts)
	return forecasts, err
}
