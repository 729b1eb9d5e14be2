package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/bench/internal/rig"
	"github.com/connect-evidence/connect-evidence/bench/peers"
	"github.com/connect-evidence/connect-evidence/internal/adapter"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// model times the product's step for one message, without any JSON, beside the peers' steps.
func (b *bench) model() (string, error) {
	points := func(rows int, series bool) stream {
		return stream{rows: 2*windowSize + b.scaleCount(rows), keys: 1, series: series}
	}
	ours := func(settings string, series bool) func() (float64, error) {
		return func() (float64, error) { return timeStep(settings, points(100_000, series)) }
	}
	const orthonormal, standardised, series, sklearn, river, forest = 0, 1, 2, 3, 4, 5
	steps := []func() (float64, error){
		orthonormal:  ours(regression, false),
		standardised: ours(regression+", model: {features: standardised}", false),
		series:       ours(timeSeries, true),
		sklearn: func() (float64, error) {
			return stream{rows: windowSize + max(b.scaleCount(60), 10), keys: 1}.timePeer(peers.Python("regression.py", "sklearn"))
		},
		river:  func() (float64, error) { return points(30_000, false).timePeer(peers.Python("regression.py", "river")) },
		forest: func() (float64, error) { return points(40_000, true).timePeer(peers.Forest("time")) },
	}
	costs, err := measureMedians(len(steps), func(i int) (cost, error) {
		seconds, err := steps[i]()
		return cost{wall: seconds, cpu: seconds}, err
	})
	if err != nil {
		return "", err
	}
	table := markdown.Table{{"Work for one point", "`evidence`", "Peer", "Its time", "Ratio"}}
	add := func(work string, own int, name string, peer int) {
		ratio := costs[peer].cpu / costs[own].cpu
		table.Add(work, formatMicros(costs[own].cpu), name, formatMicros(costs[peer].cpu), formatRatio(ratio))
	}
	add("Refit orders 0–9 on 256 rows", orthonormal, "scikit-learn's `BayesianRidge`", sklearn)
	add("The same, `standardised`", standardised, "The same", sklearn)
	add("Score and learn, regression", orthonormal, "River's `BayesianLinearRegression`, order 3", river)
	add("Score and learn, time series", series, "`ThresholdedRandomCutForest`", forest)
	return table.String(), nil
}

// timePeer gives the stream to a peer, which prints its own seconds for a row.
func (s stream) timePeer(cmd *exec.Cmd, err error) (float64, error) {
	if err != nil {
		return 0, err
	}
	var input bytes.Buffer
	if err := s.write(&input); err != nil {
		return 0, err
	}
	cmd.Stdin = &input
	out, err := rig.Output(cmd)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(string(bytes.TrimSpace(out)), 64)
}

// newShard returns an empty key store, configured as the processor would configure it.
func newShard(settings string) (*keystore.Shard, error) {
	conf, err := adapter.EvidenceSpec().ParseYAML("{"+settings+"}", nil)
	if err != nil {
		return nil, err
	}
	e, err := adapter.NewEvidence(conf, service.MockResources())
	if err != nil {
		return nil, err
	}
	return keystore.New(e.Config(), false).Shard(""), nil
}

func (r row) observation() detect.Observation {
	return detect.Observation{
		Key: "device-" + strconv.Itoa(r.key), X: slices.Clone(r.x), T: r.t, Time: r.time * int64(time.Second),
		HasT: true, Learn: true,
	}
}

// timeStep returns the seconds of CPU for a row of the stream's second half.
func timeStep(settings string, s stream) (float64, error) {
	shard, err := newShard(settings)
	if err != nil {
		return 0, err
	}
	observations := make([]detect.Observation, 0, s.rows)
	for r := range s.values() {
		observations = append(observations, r.observation())
	}
	runtime.GC()
	var state detect.State
	var annotation detect.Annotation
	var elapsed time.Duration
	for half := range slices.Chunk(observations[s.rows%2:], s.rows/2) {
		begin := cpuTime()
		for i := range half {
			if err := shard.Detector().Step(&state, &half[i], &annotation); err != nil {
				return 0, err
			}
		}
		elapsed = cpuTime() - begin
	}
	if annotation.Status != detect.Scored {
		return 0, fmt.Errorf("with %s, the last row was not scored", settings)
	}
	return elapsed.Seconds() / float64(s.rows/2), nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
