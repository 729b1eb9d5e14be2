// Package synthetic generates labelled time series and regressions from a seed. They cover kinds of
// noise, season, sampling rate and fault that the public corpora lack.
package synthetic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
)

// Name is the generated corpus's name.
const Name = "generated"

const (
	hour = 3600.0
	day  = 24 * hour
	week = 7 * day
)

var startTime = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// process is a fault-free stream.
type process struct {
	name     string
	interval float64     // seconds between rows
	inputs   [][]float64 // nil in a time series
	means    []float64
	// sample draws a value about a mean.
	sample func(mean float64) float64
	// step and levelNoise are the standard deviations of the means that no model can predict, one row
	// and many rows ahead. relativeLevelNoise is the latter as a fraction of the mean.
	step, levelNoise, relativeLevelNoise float64
	// warmupRowCount rows pass before the stream has shown all of its normal behaviour.
	warmupRowCount int
	// unjudged are further rows on which an alert is neither right nor wrong.
	unjudged []corpus.Event
	// job lists the runs of a scheduled job, which adds jobSize to the means.
	job     []corpus.Event
	jobSize float64
}

// Generate returns seriesCount streams, of which a third are regressions.
func Generate(seed uint64, seriesCount int) corpus.Corpus {
	generated := corpus.Corpus{Name: Name}
	for i := range seriesCount {
		r := random{rand.New(rand.NewPCG(seed, uint64(i)))}
		var p *process
		if i%3 == 2 {
			p = generateRegression(r, i/3)
		} else {
			p = generateTimeSeries(r, i-i/3)
		}
		s := p.draw(r)
		s.Name = fmt.Sprintf("%d %s", i, s.Name)
		s.Group = s.Name
		generated.Series = append(generated.Series, s)
	}
	return generated
}

// draw samples the process and injects faults.
func (p *process) draw(r random) corpus.Series {
	s := corpus.Series{Name: p.name, Inputs: p.inputs, Unjudged: p.unjudged, Targets: []corpus.Event{}}
	s.Unjudged = append(s.Unjudged, corpus.Event{Last: p.warmupRowCount})
	for i, mean := range p.means {
		s.Times = append(s.Times, startTime.UnixNano()+int64(float64(i)*p.interval*1e9))
		s.Values = append(s.Values, p.sample(mean))
	}
	injectFaults(r, p, &s)
	return s
}

// noiseLimits describes the normal values of one row.
type noiseLimits struct {
	median    float64
	deviation float64    // a robust standard deviation, or the smallest step of a mostly constant value
	extremes  [2]float64 // the distances above and below the median that one value in 1,000 exceeds
}

func (p *process) measureNoise(index int) noiseLimits {
	const sampleCount = 2000
	values := make([]float64, sampleCount)
	for i := range values {
		values[i] = p.sample(p.means[index])
	}
	slices.Sort(values)
	median := values[sampleCount/2]
	high, low := values[sampleCount-3]-median, median-values[2]
	deviation := max((values[sampleCount*975/1000]-values[sampleCount*25/1000])/4, max(high, low)/8)
	if deviation == 0 {
		deviation = 0.01 * max(math.Abs(median), 100)
	}
	return noiseLimits{median, deviation, [2]float64{max(high, 3*deviation), max(low, 3*deviation)}}
}

// random adds distributions to a generator.
type random struct{ *rand.Rand }

func (r random) drawUniform(low, high float64) float64 { return low + (high-low)*r.Float64() }

func (r random) drawLogUniform(low, high float64) float64 {
	return low * math.Pow(high/low, r.Float64())
}

func (r random) drawCount(low, high int) int {
	return int(r.drawLogUniform(float64(low), float64(high+1)))
}

func (r random) drawBool(probability float64) bool { return r.Float64() < probability }

func drawItem[T any](r random, items ...T) T { return items[r.IntN(len(items))] }
