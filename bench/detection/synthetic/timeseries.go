package synthetic

import (
	"fmt"
	"math"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
)

// level is the typical mean of every process. Scores do not depend on the unit.
const level = 100.0

// shape sets the means and the noise of a time series.
type shape struct {
	name      string
	intervals []float64
	dayCount  float64 // the least length, which shows the shape's periods several times
	apply     func(r random, p *process)
}

var (
	anyIntervals  = []float64{1, 15, 60, 300, 300, 300, 900, hour, hour}
	slowIntervals = []float64{300, 300, 600, 1800, hour}
)

var shapes = []shape{
	{"flat", anyIntervals, 0, func(r random, p *process) { p.setNoise(r, lightNoises...) }},
	{"flat", anyIntervals, 0, func(r random, p *process) { p.setNoise(r, irregularNoises...) }},
	{"flat", slowIntervals, 40, func(r random, p *process) { p.setNoise(r, irregularNoises...) }},
	{"flat", slowIntervals, 40, func(r random, p *process) { p.setNoise(r, irregularNoises...) }},
	{"sine", anyIntervals, 0, applySine},
	{"sine", anyIntervals, 0, applySine},
	{"cycle", slowIntervals, 20, func(r random, p *process) {
		p.applyCycle(r.drawLogUniform(2, 60))
		p.setNoise(r, proportionalNoise, countNoise)
	}},
	{"ratio", slowIntervals, 25, func(r random, p *process) {
		p.applyCycle(r.drawLogUniform(5, 300))
		p.sample = makeRatioSampler(r, level)
	}},
	{"office hours", slowIntervals, 24, applyOfficeHours},
	{"weekends", []float64{300, 1800, hour, day}, 40, applyWeekends},
	{"job", []float64{60, 300, 300, 900, hour}, 18, applyJob},
	{"trend", anyIntervals, 0, applyTrend},
	{"autoregressive", anyIntervals, 0, applyAutoregression},
	{"autoregressive", slowIntervals, 20, applyAutoregression},
	{"sawtooth", anyIntervals, 0, applySawtooth},
	{"noiseless", anyIntervals, 0, applyNoiseless},
	{"noise spells", anyIntervals, 0, applyNoiseSpells},
}

func generateTimeSeries(r random, index int) *process {
	s := shapes[index%len(shapes)]
	interval := drawItem(r, s.intervals...)
	rowCount := max(r.drawCount(2500, 6000), int(s.dayCount*day/interval))
	if interval >= hour {
		rowCount = r.drawCount(700, 2500)
	}
	p := &process{name: fmt.Sprintf("%s %gs", s.name, interval), interval: interval, means: make([]float64, rowCount), warmupRowCount: 20}
	p.setMeans(func(float64) float64 { return level })
	s.apply(r, p)
	return p
}

func (p *process) setMeans(computeMean func(seconds float64) float64) {
	for i := range p.means {
		p.means[i] = computeMean(float64(i) * p.interval)
	}
}

func (p *process) setNoise(r random, kinds ...noiseKind) {
	kind := drawItem(r, kinds...)
	p.name += " " + kind.name
	p.sample = kind.make(r, level)
}

func (p *process) countRows(seconds float64) int { return int(math.Ceil(seconds / p.interval)) }

func applySine(r random, p *process) {
	amplitude, phase := r.drawLogUniform(0.05, 0.6), r.drawUniform(0, 2*math.Pi)
	p.setMeans(func(seconds float64) float64 { return level * (1 + amplitude*math.Sin(2*math.Pi*seconds/day+phase)) })
	p.setNoise(r, lightNoises...)
	if r.drawBool(0.3) {
		sample, offset := p.sample, level*drawItem(r, -1, -1, 1e3, 1e6)
		p.sample = func(mean float64) float64 { return sample(mean) + offset }
	}
}

// applyCycle sets a daily cycle whose peak is ratio times its trough.
func (p *process) applyCycle(ratio float64) {
	p.setMeans(func(seconds float64) float64 { return level * math.Pow(ratio, -math.Cos(2*math.Pi*seconds/day)/2) })
	p.warmupRowCount = max(p.countRows(3*day), 60)
}

// applyOfficeHours has steps at fixed local times, which in half of the series move by an hour once.
func applyOfficeHours(r random, p *process) {
	opening, closing, low := hour*float64(6+r.IntN(4)), hour*float64(16+r.IntN(5)), level*r.drawUniform(0.15, 0.7)
	changeTime, change := day*float64(16+r.IntN(4)), drawItem(r, 0, 0, hour, -hour)
	p.setMeans(func(seconds float64) float64 {
		if seconds >= changeTime {
			seconds += change
		}
		if local := math.Mod(seconds, day); local >= opening && local < closing {
			return level
		}
		return low
	})
	if change != 0 {
		p.unjudged = append(p.unjudged, corpus.Event{First: p.countRows(changeTime), Last: p.countRows(changeTime + day)})
	}
	p.warmupRowCount = p.countRows(3 * day)
	p.setNoise(r, gaussianNoise, proportionalNoise)
}

func applyWeekends(r random, p *process) {
	amplitude, factor := r.drawUniform(0, 0.5), r.drawUniform(0.3, 0.8)
	p.setMeans(func(seconds float64) float64 {
		mean := level * (1 + amplitude*math.Sin(2*math.Pi*seconds/day))
		if math.Mod(seconds, week) >= 5*day {
			return factor * mean
		}
		return mean
	})
	p.warmupRowCount = max(p.countRows(2*week), 40)
	p.setNoise(r, gaussianNoise, proportionalNoise)
}

// applyJob adds a daily or weekly job, whose start may vary.
func applyJob(r random, p *process) {
	applySine(r, p)
	p.setNoise(r, gaussianNoise)
	period, jitter := day, drawItem(r, 0, 0, 0, 600.0)
	p.warmupRowCount = p.countRows(week)
	if p.interval >= 300 && r.drawBool(0.3) {
		period, p.warmupRowCount = week, p.countRows(2*week)
		p.means = append(p.means, p.means[len(p.means)%p.countRows(day):][:len(p.means)/2]...)
	}
	rowCount := p.countRows(r.drawLogUniform(60, hour))
	p.jobSize = p.measureNoise(0).deviation * r.drawLogUniform(15, 1500)
	for start := r.drawUniform(0, period); ; start += period {
		first := p.countRows(start + r.drawUniform(0, jitter))
		if first+rowCount > len(p.means) {
			return
		}
		p.job = append(p.job, corpus.Event{First: first, Last: first + rowCount - 1})
		for i := range rowCount {
			p.means[first+i] += p.jobSize
		}
	}
}

// applyTrend is linear or exponential growth, from the first row on.
func applyTrend(r random, p *process) {
	growth, rowCount := r.drawLogUniform(1.5, 100), float64(len(p.means))
	if r.drawBool(0.5) {
		p.setMeans(func(seconds float64) float64 { return level * (1 + (growth-1)*seconds/p.interval/rowCount) })
		p.setNoise(r, gaussianNoise)
		return
	}
	p.applyCycle(r.drawUniform(1, 5))
	p.warmupRowCount = min(p.warmupRowCount, len(p.means)/3)
	for i := range p.means {
		p.means[i] *= math.Pow(min(growth, 4), float64(i)/rowCount)
	}
	p.setNoise(r, proportionalNoise)
}

func applyAutoregression(r random, p *process) {
	coefficient, step := drawItem(r, 0.5, 0.8, 0.9, 0.9, 0.95, 0.99, 0.9999), level*r.drawLogUniform(0.001, 0.01)
	state := 0.0
	p.setMeans(func(float64) float64 {
		state = coefficient*state + step*r.NormFloat64()
		return level + state
	})
	p.levelNoise = step / math.Sqrt(1-coefficient*coefficient)
	deviation := step * r.drawLogUniform(0.1, 1)
	p.sample = func(mean float64) float64 { return mean + deviation*r.NormFloat64() }
	p.step = step
	p.name += fmt.Sprint(" ", coefficient)
}

// applySawtooth is a heap that grows at a random rate and is collected when it is full.
func applySawtooth(r random, p *process) {
	rowCount, variation, size := r.drawLogUniform(10, 150), r.drawUniform(0, 0.8), level
	p.setMeans(func(float64) float64 {
		size += 3 * level / rowCount * (1 + variation*r.drawUniform(-1, 1))
		if size > 4*level {
			size = level * (1 + 0.05*r.NormFloat64())
		}
		return size
	})
	p.sample = func(mean float64) float64 { return mean }
	p.levelNoise, p.step, p.warmupRowCount = level, level, 4*int(rowCount)
}

// applyNoiseless is a constant, a counter, a short cycle or a smooth wave.
func applyNoiseless(r random, p *process) {
	period, slope := float64(r.drawCount(2, 30)), drawItem(r, 0, 1.0)
	p.sample = func(mean float64) float64 { return mean }
	switch r.IntN(3) {
	case 0:
		p.setMeans(func(seconds float64) float64 { return level + slope*seconds/p.interval })
		p.step = slope
	case 1:
		p.setMeans(func(seconds float64) float64 { return math.Mod(seconds/p.interval, period) })
		p.levelNoise, p.step = period/3, period/3
	default:
		p.setMeans(func(seconds float64) float64 { return level * (1 + 0.2*math.Sin(2*math.Pi*seconds/day)) })
	}
}

// applyNoiseSpells alternates between two levels of noise. A mean's fraction holds its level.
func applyNoiseSpells(r random, p *process) {
	ratio, period := r.drawUniform(2, 5), r.drawLogUniform(50, 400)
	p.setMeans(func(seconds float64) float64 { return level + math.Mod(math.Floor(seconds/p.interval/period), 2) })
	p.sample = func(mean float64) float64 { return level + (1+(ratio-1)*(mean-level))*r.NormFloat64() }
	p.step, p.warmupRowCount = ratio, min(4*int(period), len(p.means)/2)
}
