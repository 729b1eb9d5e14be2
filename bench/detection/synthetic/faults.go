package synthetic

import (
	"math"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
)

// injector changes the values of a series, and labels what it changes.
type injector struct {
	random
	process *process
	series  *corpus.Series
}

// fault injects one fault at a row, where the noise is as given. It returns the number of rows that
// it changed, which is 0 if it does not apply there. At least maxFaultRowCount rows follow start.
type fault func(j *injector, start int, noise noiseLimits) (rowCount int)

const maxFaultRowCount = 300

var faults = []struct {
	name   string
	inject fault
}{
	{"spike", (*injector).injectSpike},
	{"spike", (*injector).injectSpike},
	{"plateau", (*injector).injectPlateau},
	{"shift", (*injector).injectShift},
	{"outage", (*injector).injectOutage},
	{"outage", (*injector).injectOutage},
	{"sentinel", (*injector).injectSentinel},
	{"noise", (*injector).injectNoise},
	{"stuck", (*injector).injectStuckValue},
	{"spike", (*injector).injectSpike},
	{"leak", (*injector).injectLeak},
	{"job", (*injector).injectJobFault},
	{"job", (*injector).injectJobFault},
}

// injectFaults leaves a quarter of the series as they are. In another quarter one kind of fault repeats.
func injectFaults(r random, p *process, s *corpus.Series) {
	mode := drawItem(r, 0, 1, 1, 2)
	if mode == 0 {
		return
	}
	j := injector{r, p, s}
	kind := drawItem(r, faults...)
	rowsPerDay := min(max(p.countRows(day), 24), 1440)
	start := max(p.warmupRowCount, r.drawCount(120, max(len(s.Values)/2, 120)))
	for len(s.Events) < 8 && start < len(s.Values)-maxFaultRowCount {
		rowCount := 0
		if !s.IsUnjudged(start) {
			rowCount = kind.inject(&j, start, p.measureNoise(start))
		}
		if rowCount == 0 || mode == 1 {
			if rowCount > 0 {
				s.Name += " " + kind.name
			}
			kind = drawItem(r, faults...)
		} else if len(s.Events) == 1 {
			s.Name += " repeated " + kind.name
		}
		switch {
		case rowCount == 0:
			start += 10
		case mode == 1:
			start += rowCount + r.drawCount(100, 1500)
		default:
			start += rowCount + r.drawCount(3*rowsPerDay, 8*rowsPerDay)
		}
	}
}

// label records an event, which must alert within its first targetRowCount rows.
func (j *injector) label(start, rowCount, targetRowCount int) int {
	j.series.Events = append(j.series.Events, corpus.Event{First: start, Last: start + rowCount - 1})
	j.series.Targets = append(j.series.Targets, corpus.Event{First: start, Last: start + min(targetRowCount, rowCount) - 1})
	return rowCount
}

// drawDirection returns a sign, and the distance in that direction that normal rows rarely exceed.
// A value that is never negative and near 0 can only rise.
func (j *injector) drawDirection(noise noiseLimits) (sign, extreme float64) {
	step := 3 * j.process.step
	if j.drawBool(0.6) || math.Abs(noise.median) < 3*noise.extremes[1] {
		return 1, math.Hypot(noise.extremes[0], step)
	}
	return -1, math.Hypot(noise.extremes[1], step)
}

// drawSize returns a distance that is clearly abnormal. Heavy tails need a larger multiple of their extreme.
func (j *injector) drawSize(noise noiseLimits, highestRatio float64) float64 {
	sign, extreme := j.drawDirection(noise)
	extreme = math.Hypot(extreme, 3*j.process.relativeLevelNoise*noise.median)
	heaviness := math.Sqrt(min(max(extreme/(3.3*math.Hypot(noise.deviation, j.process.step)), 1), 4))
	if len(j.process.job) > 0 && j.drawBool(0.5) {
		return j.process.jobSize
	}
	return sign * extreme * heaviness * heaviness * j.drawLogUniform(2.6, highestRatio)
}

func (j *injector) add(start, rowCount int, size float64) {
	for i := range rowCount {
		j.series.Values[start+i] += size
	}
}

// isNearJob reports whether a fault at this row could pass for the scheduled job.
func (j *injector) isNearJob(start int) bool {
	for _, run := range j.process.job {
		if math.Abs(math.Remainder(float64(start-run.First)*j.process.interval, day)) < 2.5*hour {
			return true
		}
	}
	return false
}

func (j *injector) injectSpike(start int, noise noiseLimits) int {
	if j.isNearJob(start) {
		return 0
	}
	rowCount := j.drawCount(1, 2)
	j.add(start, rowCount, j.drawSize(noise, 7))
	return j.label(start, rowCount, 1)
}

func (j *injector) injectPlateau(start int, noise noiseLimits) int {
	if j.isNearJob(start) {
		return 0
	}
	rowCount := j.drawDuration(4)
	j.add(start, rowCount, j.drawSize(noise, 200))
	return j.label(start, rowCount, 1)
}

// drawDuration returns a number of rows that ends before the default alerts.accept_after of a time series.
func (j *injector) drawDuration(least int) int {
	if j.process.inputs != nil {
		return j.drawCount(least, maxFaultRowCount)
	}
	return j.drawCount(least, min(max(j.process.countRows(day/2), least), maxFaultRowCount))
}

// injectShift is too small for any one row to show it.
func (j *injector) injectShift(start int, noise noiseLimits) int {
	sign, extreme := j.drawDirection(noise)
	if extreme > 5*noise.deviation || j.process.interval > hour || j.isNearJob(start) {
		return 0
	}
	levelNoise := j.process.levelNoise + j.process.relativeLevelNoise*noise.median
	rowCount := j.drawDuration(20)
	j.add(start, rowCount, sign*(noise.deviation+2*levelNoise)*j.drawUniform(3.5, 7))
	return j.label(start, rowCount, 20)
}

// injectOutage scales the values down. Each stretch in which that is visible must alert.
func (j *injector) injectOutage(start int, noise noiseLimits) int {
	p, factor := j.process, drawItem(j.random, 0, 0, 0, 0.3, 0.5, 0.8)
	isVisible := func(noise noiseLimits) bool {
		return (1-factor)*noise.median > 4.5*math.Hypot(noise.deviation, p.step+p.relativeLevelNoise*noise.median)
	}
	if !isVisible(noise) {
		return 0
	}
	rowCount := j.drawDuration(6)
	for i := range rowCount {
		j.series.Values[start+i] *= factor
	}
	targetRowCount := 1
	if (1-factor)*noise.median < 9*math.Hypot(noise.deviation, p.step) {
		targetRowCount = 6
	}
	j.label(start, rowCount, targetRowCount)
	if p.inputs == nil {
		return rowCount
	}
	const stride = 12
	for i, wasVisible := start+stride, true; i+stride < start+rowCount; i += stride {
		visible := isVisible(p.measureNoise(i))
		if visible && !wasVisible {
			j.series.Targets = append(j.series.Targets, corpus.Event{First: i - stride, Last: i})
		}
		wasVisible = visible
	}
	return rowCount
}

func (j *injector) injectSentinel(start int, noise noiseLimits) int {
	rowCount := j.drawCount(1, 5)
	value := (math.Abs(noise.median) + noise.extremes[0] + 10*j.process.step + j.process.jobSize) * j.drawLogUniform(100, 1e8)
	if j.drawBool(0.2) {
		value = -value
	}
	for i := range rowCount {
		j.series.Values[start+i] = value
	}
	return j.label(start, rowCount, 1)
}

func (j *injector) injectNoise(start int, noise noiseLimits) int {
	if noise.extremes[0] > 4*noise.deviation || j.process.interval >= hour {
		return 0
	}
	rowCount, deviation := j.drawDuration(40), math.Hypot(noise.deviation, j.process.step)*j.drawLogUniform(4, 20)
	for i := range rowCount {
		j.series.Values[start+i] += deviation * j.NormFloat64()
	}
	return j.label(start, rowCount, 25)
}

// injectStuckValue applies only where consecutive values have always differed.
func (j *injector) injectStuckValue(start int, _ noiseLimits) int {
	values := j.series.Values
	for i := max(start-1500, 1); i < start; i++ {
		if values[i] == values[i-1] && !j.series.IsLabelled(i) {
			return 0
		}
	}
	rowCount := j.drawDuration(40)
	for i := range rowCount {
		values[start+i] = values[start-1]
	}
	// The run-length test detects it, so the classifier has no target.
	j.series.Events = append(j.series.Events, corpus.Event{First: start, Last: start + rowCount - 1})
	return rowCount
}

// injectLeak grows until the series ends, and must alert before it is 20 deviations.
func (j *injector) injectLeak(start int, noise noiseLimits) int {
	p := j.process
	if p.inputs != nil || noise.extremes[0] > 4*noise.deviation || p.levelNoise > 8*p.step || start < len(p.means)/2 {
		return 0
	}
	targetRowCount, rowCount := j.drawCount(40, min(max(p.countRows(2*day), 40), 600)), len(p.means)-start
	if targetRowCount > rowCount {
		return 0
	}
	slope := 20 * math.Hypot(noise.deviation, p.levelNoise) / float64(targetRowCount)
	for i := range rowCount {
		j.series.Values[start+i] += slope * float64(i)
	}
	return j.label(start, rowCount, targetRowCount)
}

// injectJobFault skips the next run of a job that has run at least seven times.
func (j *injector) injectJobFault(start int, _ noiseLimits) int {
	for i, run := range j.process.job {
		if i >= 7 && run.First >= start {
			rowCount := run.Last - run.First + 1
			j.add(run.First, rowCount, -j.process.jobSize)
			j.label(run.First, rowCount+j.process.countRows(600), rowCount+j.process.countRows(600))
			return run.Last - start + 1
		}
	}
	return 0
}
