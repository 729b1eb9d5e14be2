package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	effectSteps     = 48
	maxEffectCharts = 3
	// minCurrentRows is the least number of sampled rows from which effects are computed.
	minCurrentRows = 20
)

// inputEffect is how the expected t depends on one input, in the last model. It is an accumulated
// local effect: each step varies the input in a real row, so that correlated inputs never take the
// model far from its data.
type inputEffect struct {
	index     int
	domain    interval                 // the input's range in the rows that the model has learned
	effect    [effectSteps + 1]float64 // at equal steps over domain; 0 on average over the rows
	relevance float64                  // the standard deviation of effect over the rows

	// The most relevant input is plotted against t, and the next ones against partial residuals.
	scatter *scatter
}

// evaluate interpolates the effect, and is constant outside the domain.
func (e *inputEffect) evaluate(row []float64) float64 {
	step := max(0, min((row[e.index]-e.domain.low)/e.domain.width()*effectSteps, effectSteps))
	i := min(int(step), effectSteps-1)
	return e.effect[i] + (step-float64(i))*(e.effect[i+1]-e.effect[i])
}

// findInput returns the input's value at a step.
func (e *inputEffect) findInput(step int) float64 {
	return e.domain.interpolate(float64(step) / effectSteps)
}

func (e *inputEffect) listPoints() (points []xy) {
	for step, effect := range e.effect {
		points = append(points, xy{e.findInput(step), effect})
	}
	return points
}

// computeEffects sets d.effects, unless the key has no inputs or its model is warming.
func (d *keyData) computeEffects(run *Run) {
	if len(d.inputSample) == 0 || run.Model.Explain(d.name) == nil {
		return
	}
	predict := func(x []float64) float64 {
		a, _ := run.Model.Predict(d.name, x, int64(d.positions.high*1e9))
		return clampMagnitude(selectExpected(&a))
	}
	current := d.inputSample
	if !run.IsTimeSeries { // a regression's reference model restarts at an accepted change
		current = current[max(0, min(d.restartIndex, len(current)-minCurrentRows)):]
	}
	for i := range d.inputRanges {
		e := computeEffect(i, current, predict)
		d.centreEffect(e)
		d.effects = append(d.effects, e)
	}
	slices.SortStableFunc(d.effects, func(a, b *inputEffect) int { return cmp.Compare(b.relevance, a.relevance) })
	for rank, e := range d.chartedEffects() {
		values := selectAxisRange(d.normalValues, d.values).pad(0.05)
		if rank > 0 { // scaled to the normal rows, beside which a small effect is still visible
			values = findCentralRange(mapRows(d.inputSample, func(row sampleRow) float64 { return row.residual + e.evaluate(row.x) }), 0.005).pad(0.3)
		}
		e.scatter = &scatter{x: findInputRange(d.inputSample, e.index, d.inputRanges[e.index]).pad(0.02), y: values}
	}
}

func (d *keyData) chartedEffects() []*inputEffect {
	return d.effects[:min(len(d.effects), maxEffectCharts)]
}

func mapRows(rows []sampleRow, selectValue func(sampleRow) float64) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = selectValue(row)
	}
	return values
}

// findInputRange returns the range of an input in rows, extended toward limits but not to outliers.
func findInputRange(rows []sampleRow, index int, limits interval) interval {
	values := mapRows(rows, func(row sampleRow) float64 { return row.x[index] })
	all := findCentralRange(values, 0).union(limits)
	if typical := findCentralRange(values, 0.005); typical.width() > 0 { // not a flag that is rarely set
		return typical.extendRange(all, 0.4)
	}
	return all
}

func computeEffect(index int, rows []sampleRow, predict func([]float64) float64) *inputEffect {
	e := &inputEffect{index: index, domain: findInputRange(rows, index, interval{}).pad(0)}
	const stepsPerRow = 6                                    // consecutive steps of one row share a prediction
	var representatives [effectSteps / stepsPerRow][]float64 // the latest row in each bin
	for _, row := range rows {
		representatives[e.domain.findBin(row.x[index], len(representatives))] = row.x
	}
	x := slices.Clone(rows[len(rows)-1].x)
	for bin, representative := range representatives {
		copy(x, representative) // an empty bin keeps the previous row
		first := bin * stepsPerRow
		x[index] = e.findInput(first)
		offset := e.effect[first] - predict(x)
		for step := first + 1; step <= first+stepsPerRow; step++ {
			x[index] = e.findInput(step)
			e.effect[step] = offset + predict(x)
		}
	}
	return e
}

// centreEffect subtracts the effect's mean over the sampled rows, and sets its relevance.
func (d *keyData) centreEffect(e *inputEffect) {
	average, deviation := stat.PopMeanStdDev(mapRows(d.inputSample, func(row sampleRow) float64 { return e.evaluate(row.x) }), nil)
	for step := range e.effect {
		e.effect[step] -= average
	}
	if !math.IsNaN(deviation) {
		e.relevance = clampMagnitude(deviation)
	}
}

func (d *keyData) addToScatters(p *point) {
	if !p.has(hasValue) || len(p.x) != len(d.effects) {
		return
	}
	for rank, e := range d.chartedEffects() {
		x := p.x[e.index]
		switch {
		case rank == 0:
			e.scatter.addPoint(xy{x, p.t}, p.has(isAnomaly))
			d.addToReferenceCurve(x, p)
		case p.has(isScored):
			e.scatter.addPoint(xy{x, p.t - p.expected + e.evaluate(p.x)}, p.has(isAnomaly))
		}
	}
}

// addToReferenceCurve averages each row's own expected value. The last model would be wrong where it
// has no rows, as for the early values of a clock.
func (d *keyData) addToReferenceCurve(x float64, p *point) {
	if inputs := d.effects[0].scatter.x; p.has(isScored) && inputs.contains(x) {
		bin := &d.referenceBins[inputs.findBin(x, len(d.referenceBins))]
		bin.x.add(x)
		bin.expected.add(p.expected)
	}
}

// listReferenceCurve merges sparse bins until they have minRowCount rows.
func (d *keyData) listReferenceCurve() (curve []xy) {
	minRowCount := float64(min(20, d.scoredCount/100))
	var x, expected mean
	for _, bin := range d.referenceBins {
		x, expected = x.merge(bin.x), expected.merge(bin.expected)
		if x.count > minRowCount {
			curve = append(curve, xy{x.value(), expected.value()})
			x, expected = mean{}, mean{}
		}
	}
	return curve
}
