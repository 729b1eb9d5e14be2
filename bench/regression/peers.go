package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
	"github.com/connect-evidence/connect-evidence/bench/peers"
)

const peerScript = "online_regression.py"

// predictWithPeer returns a peer's prediction of each row from the rows before it.
func predictWithPeer(peer string, rows []row) ([]float64, error) {
	var input bytes.Buffer
	for _, r := range rows {
		if err := json.NewEncoder(&input).Encode(append(slices.Clone(r.x), r.t)); err != nil {
			return nil, err
		}
	}
	output, err := runPeer(peer, input.Bytes())
	if err != nil {
		return nil, err
	}
	var predictions []float64
	for text := range strings.FieldsSeq(string(output)) {
		prediction, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, err
		}
		predictions = append(predictions, prediction)
	}
	if len(predictions) != len(rows) {
		return nil, fmt.Errorf("peer %s made %d predictions, expected %d", peer, len(predictions), len(rows))
	}
	return predictions, nil
}

// runPeer returns the script's output. It is cached in the peers' environment, by script and input.
func runPeer(peer string, input []byte) ([]byte, error) {
	cmd, err := peers.Python(peerScript, peer)
	if err != nil {
		return nil, err
	}
	script, err := os.ReadFile(filepath.Join(cmd.Dir, peerScript))
	if err != nil {
		return nil, err
	}
	cachePath := filepath.Join(cmd.Dir, fmt.Sprintf("%s-%.12x.txt", peer, sha256.Sum256(append(script, input...))))
	if output, err := os.ReadFile(cachePath); err == nil {
		return output, nil
	}
	cmd.Stdin = bytes.NewReader(input)
	output, err := rig.Output(cmd)
	if err != nil {
		return nil, err
	}
	return output, os.WriteFile(cachePath, output, 0o644)
}
