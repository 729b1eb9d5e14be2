package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const deliveryRowCount = 40

// flakyReceiver rejects the first attempts of each request that holds one of the last two rows.
type flakyReceiver struct {
	url string

	mu             sync.Mutex
	rejectionCount int
	accepted       []string
}

func startFlakyReceiver(t *testing.T) *flakyReceiver {
	r := new(flakyReceiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.rejectionCount < 4 && regexp.MustCompile(`"n":3[89],`).Match(body) {
			r.rejectionCount++
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.accepted = append(r.accepted, strings.Split(string(body), "\n")...)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// requireLearnedOnce checks that every row arrived, and always with `n` equal to its index.
func (r *flakyReceiver) requireLearnedOnce(t *testing.T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	require.Equal(t, 4, r.rejectionCount)
	indexes := map[int]bool{}
	for _, row := range decodeLines[struct {
		annotated
		X json.Number
	}](t, strings.Join(r.accepted, "\n")) {
		require.Equal(t, row.X.String(), fmt.Sprint(row.Evidence.N))
		indexes[row.Evidence.N] = true
	}
	require.Len(t, indexes, deliveryRowCount)
}

// serveOnce returns the address of a TCP server that sends text to its first client.
func serveOnce(t *testing.T, text string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		if connection, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(connection, text)
			<-t.Context().Done()
			connection.Close()
		}
	}()
	return listener.Addr().String()
}

func TestRetriedMessageIsDeliveredWithFirstAnnotation(t *testing.T) {
	lines := generateNumberedLines(deliveryRowCount)
	jsonPath := writeFile(t, "in.jsonl", lines)
	csvPath := writeFile(t, "in.csv", "x,t\n"+strings.NewReplacer(`{"x":`, "", `"t":`, "", "}", "").Replace(lines))
	arrayPath := writeFile(t, "in.json", "["+strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",")+"]")
	const model, merge = "evidence: {}", "evidence: {}, split: {size: 10}, archive: {format: lines}"
	for name, c := range map[string]struct{ input, processors string }{
		"stdin":             {"stdin: {}", model},
		"stdin and archive": {"stdin: {scanner: {line_batches: {}}}", merge},
		"file":              {fmt.Sprintf("file: {paths: [%q]}", jsonPath), model},
		"file with codec":   {fmt.Sprintf("file: {paths: [%q], codec: lines}", jsonPath), model},
		"csv scanner":       {fmt.Sprintf("file: {paths: [%q], scanner: {csv: {}}}", csvPath), model},
		"line_batches":      {fmt.Sprintf("file: {paths: [%q], scanner: {line_batches: {max_batch_size: 7}}}", jsonPath), model},
		"unarchive":         {fmt.Sprintf("file: {paths: [%q]}", arrayPath), "unarchive: {format: json_array}, " + model},
		"batched":           {fmt.Sprintf("batched: {child: {file: {paths: [%q]}}, policy: {count: 20, period: 50ms}}", jsonPath), model},
		"csv":               {fmt.Sprintf("csv: {paths: [%q]}", csvPath), model},
		"generate":          {`generate: {count: 40, interval: "", mapping: 'root = {"x": counter() - 1, "t": 1}'}`, model},
		"subprocess":        {fmt.Sprintf("subprocess: {name: cat, args: [%q]}", jsonPath), model},
	} {
		t.Run(name, func(t *testing.T) {
			receiver := startFlakyReceiver(t)
			runCommand(t, newCommand(t, "run", writeDeliveryConfig(t, c.input, c.processors, receiver.url)), lines)
			receiver.requireLearnedOnce(t)
		})
	}
	t.Run("socket", func(t *testing.T) {
		receiver := startFlakyReceiver(t)
		input := fmt.Sprintf("socket: {network: tcp, address: %q}", serveOnce(t, lines))
		process := startProcess(t, newCommand(t, "run", writeDeliveryConfig(t, input, model, receiver.url)))
		waitUntil(t, func() bool {
			receiver.mu.Lock()
			defer receiver.mu.Unlock()
			return len(receiver.accepted) == deliveryRowCount
		})
		receiver.requireLearnedOnce(t)
		assert.NoError(t, process.interrupt())
	})
}

func writeDeliveryConfig(t *testing.T, input, processors, url string) string {
	return writeFile(t, "config.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {%s}
pipeline: {processors: [%s]}
output: {http_client: {url: %q, retries: 0}}`, input, processors, url))
}

func TestFallbackAndRejectStillWork(t *testing.T) {
	const prefix = "http: {enabled: false}\npipeline: {processors: [evidence: {}]}\n"
	fallback := writeFile(t, "config.yaml", prefix+"output: {fallback: [reject: refused, stdout: {}]}")
	assert.Equal(t, 5, strings.Count(runCommand(t, newCommand(t, "run", fallback), generateNumberedLines(5)), `"status"`))
	dropping := writeFile(t, "config.yaml", prefix+"input: {stdin: {auto_replay_nacks: false}}\noutput: {reject: refused}")
	assert.NotContains(t, runCommand(t, newCommand(t, "run", dropping), generateNumberedLines(5)), `"status"`)
}

func TestInterruptDuringRetriesExitsNonZeroAndKeepsFile(t *testing.T) {
	path := writeFile(t, "in.jsonl", generateNumberedLines(1))
	process := startProcess(t, newCommand(t, "run", writeFile(t, "config.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {file: {paths: [%q], delete_on_finish: true}}
output: {reject: refused, processors: [log: {message: attempt}]}`, path))))
	process.waitForOutput("msg=attempt", 2)
	assert.Error(t, process.interrupt())
	assert.Contains(t, process.output(), "closed before the output accepted")
	assert.FileExists(t, path)
}

func TestIncompleteReadExitsNonZero(t *testing.T) {
	for scanner, expected := range map[string]string{
		"line_batches: {max_buffer_size: 4}": "line 2 exceeds max_buffer_size",
		"lines: {max_buffer_size: 4}":        "not read to its end",
		"csv: {}":                            "not read to its end",
	} {
		invalid, valid := writeFile(t, "a", "a,b\n1,2,3,4\n"), writeFile(t, "b", "a,b\n8,9\n")
		output := runFailingCommand(t, newCommand(t, "run", writeFile(t, "config.yaml", fmt.Sprintf(`
http: {enabled: false}
input: {file: {paths: [%q, %q], delete_on_finish: true, scanner: {%s}}}`, invalid, valid, scanner))))
		assert.Contains(t, output, expected)
		assert.FileExists(t, invalid, scanner)
		_, err := os.Stat(valid)
		assert.ErrorIs(t, err, os.ErrNotExist, scanner)
	}
}
