// Package drift detects slow degradation: a lasting bias of t against its expected value that is too
// small to make any one row anomalous. It is a set of EWMA control charts whose limits come from the
// key's own history. docs/method.md gives the formulas.
package drift

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/ewma"
)

// The directions in which a bias is estimated.
const (
	gain   = iota // t is a multiple of its expected value
	offset        // t is above or below it
	directionCount
)

const (
	scaleCount = 3
	// blockRows is the number of rows between updates of the charts.
	blockRows = 16
	// clipZ is the most deviations that one row counts as.
	clipZ = 3
	// maxRegressor is the most that a row's regressor may be, as a multiple of its RMS.
	maxRegressor = 3
	// maxSignal bounds expected/scale, so that its square fits in single precision.
	maxSignal = 1e15
	// historyRows is the memory of each chart's mean square and of the regressor's.
	historyRows = 65536
	// quietRatio is the fraction of its limit below which a chart shows no sign of drift.
	quietRatio = 0.5
	// excursionRatio is the fraction of its limit beyond which a chart's blocks are not yet history.
	excursionRatio = 0.25
	// maxRatio bounds a chart's level as a multiple of its limit, so that it falls soon after a repair.
	maxRatio = 1.5
)

// scales lists the charts of one direction, from the fastest. A limit is the greater of minLimit and
// limitPerRMS times the RMS of the chart's past levels, all in deviations of one row.
var scales = [scaleCount]struct{ memoryRows, minLimit, limitPerRMS float64 }{
	{128, 1.6, 6},
	{512, 0.85, 5},
	{2048, 0.4, 3.75},
}

// chart is the estimate of the bias in one direction at one time scale.
type chart struct {
	level float32
	// meanSquare is that of the level over historyCount blocks. The blocks of an excursion beyond
	// excursionRatio are pending until it ends, so that a drift does not raise its own limit.
	meanSquare, historyCount     float32
	pendingSquares, pendingCount float32
}

// Detector is the state of one key. The zero value has seen no rows.
type Detector struct {
	charts [directionCount][scaleCount]chart
	// Sums over the current block of regressor·z and of regressor².
	products, squares [directionCount]float32
	// signalSquare is the mean of (expected/scale)².
	signalSquare float32
	rowCount     int32   // at most historyRows + blockRows
	ratio        float32 // the greatest |level|/limit

	// While a drift is open, openSign is the sign of the bias in openDirection. Otherwise it is 0.
	openSign, openDirection int8
}

// IsOpen reports whether a drift has been detected and has not ended.
func (d *Detector) IsOpen() bool { return d.openSign != 0 }

// BaselineWeight returns the weight with which the baseline may learn the next row. It falls to 0
// as the evidence of a drift builds up, so that the baseline does not absorb the drift.
func (d *Detector) BaselineWeight() float64 {
	switch ratio := float64(d.ratio); {
	case d.IsOpen() || ratio >= 1:
		return 0
	case ratio > quietRatio:
		return (1 - ratio) / (1 - quietRatio)
	}
	return 1
}

// Update adds a row whose t has this expected value and standard deviation. weight, from 0 to 1, is
// low for a row of an abrupt fault.
func (d *Detector) Update(t, expected, scale, weight float64) {
	z, signal := (t-expected)/scale, ewma.Clamp(expected/scale, maxSignal)
	if math.IsNaN(z) || math.IsNaN(signal) {
		return
	}
	d.rowCount++
	signalSquare := float64(d.signalSquare)
	signalSquare += (signal*signal - signalSquare) / float64(d.rowCount)
	d.signalSquare = float32(signalSquare)
	for direction, regressor := range d.computeRegressors(signal) {
		d.products[direction] += float32(weight * regressor * ewma.Clamp(z, clipZ))
		d.squares[direction] += float32(weight * regressor * regressor)
	}
	if d.rowCount%blockRows == 0 {
		d.rowCount = min(d.rowCount, historyRows)
		d.closeBlock()
	}
}

// computeRegressors returns the z-score that a bias of 1 in each direction gives a row whose expected
// value is signal deviations. Rows count by their signal, so a night neither shows a loss nor hides one.
func (d *Detector) computeRegressors(signal float64) [directionCount]float64 {
	inverseRMS := 1 / math.Sqrt(1+float64(d.signalSquare))
	return [directionCount]float64{
		gain:   ewma.Clamp(signal*inverseRMS, maxRegressor),
		offset: ewma.Clamp(math.Sqrt(1+signal*signal)*inverseRMS, maxRegressor),
	}
}

// EstimateBias returns the recent mean of t − expected, in an open drift, for a row with this expected
// value and standard deviation.
func (d *Detector) EstimateBias(expected, scale float64) float64 {
	level := float64(d.charts[d.openDirection][0].level)
	if level*float64(d.openSign) <= 0 {
		return 0
	}
	return level * scale * d.computeRegressors(ewma.Clamp(expected/scale, maxSignal))[d.openDirection]
}

// closeBlock updates the charts, and opens or ends a drift.
func (d *Detector) closeBlock() {
	d.ratio = 0
	for direction := range d.charts {
		limit := math.Inf(1)
		for scale := range d.charts[direction] {
			// A slower chart varies less than a faster one, so it can use that one's limit until it has its own.
			c := &d.charts[direction][scale]
			limit = min(limit, c.computeLimit(scale))
			ratio := c.update(scale, limit, float64(d.products[direction]), float64(d.squares[direction]))
			if !d.IsOpen() {
				c.recordLevel(ratio)
			}
			d.ratio = max(d.ratio, float32(ratio))
			if ratio >= 1 && !d.IsOpen() {
				d.openSign, d.openDirection = int8(math.Copysign(1, float64(c.level))), int8(direction)
			}
		}
	}
	d.products, d.squares = [directionCount]float32{}, [directionCount]float32{}
	if d.IsOpen() && d.hasRecovered() {
		d.Reset()
	}
}

// hasRecovered reports whether the two faster charts of an open drift are back near 0. The slowest
// would take thousands of rows more.
func (d *Detector) hasRecovered() bool {
	charts := &d.charts[d.openDirection]
	limit := float32(excursionRatio * min(charts[0].computeLimit(0), charts[1].computeLimit(1), charts[2].computeLimit(2)))
	sign := float32(d.openSign)
	return sign*charts[0].level < limit && sign*charts[1].level < limit
}

// Reset ends any drift and restarts the charts at 0, as after the baseline has changed. It keeps their history.
func (d *Detector) Reset() {
	for direction := range d.charts {
		for scale := range d.charts[direction] {
			c := &d.charts[direction][scale]
			c.level = 0
			c.commitHistory()
		}
	}
	d.products, d.squares = [directionCount]float32{}, [directionCount]float32{}
	d.ratio, d.openSign, d.openDirection = 0, 0, 0
}

// update adds a block's sums, and returns |level|/limit.
func (c *chart) update(scale int, limit, product, square float64) (ratio float64) {
	level := float64(c.level)
	level += (product - level*square) / (scales[scale].memoryRows + square/2)
	level = ewma.Clamp(level, maxRatio*limit)
	if math.Abs(level) < 1e-9 {
		level = 0 // subnormal numbers are slow
	}
	c.level = float32(level)
	return math.Abs(level) / limit
}

// recordLevel adds the level, which is at ratio of its limit, to the history.
func (c *chart) recordLevel(ratio float64) {
	c.pendingSquares += c.level * c.level
	c.pendingCount++
	if ratio < excursionRatio {
		c.commitHistory()
	}
}

// computeLimit returns the level at which a drift opens. It is infinite until the chart has a history
// twice as long as its memory, and wider while that history is short.
func (c *chart) computeLimit(scale int) float64 {
	s := &scales[scale]
	spanCount := float64(c.historyCount) * blockRows / s.memoryRows
	if spanCount < 2 {
		return math.Inf(1)
	}
	return max(s.minLimit, s.limitPerRMS*math.Sqrt(float64(c.meanSquare)*(1+2/spanCount)))
}

func (c *chart) commitHistory() {
	if c.pendingCount == 0 {
		return
	}
	c.historyCount += c.pendingCount
	c.meanSquare += (c.pendingSquares - c.pendingCount*c.meanSquare) / c.historyCount
	c.historyCount = min(c.historyCount, historyRows/blockRows)
	c.pendingSquares, c.pendingCount = 0, 0
}
