// Package anomaly scores a row against its key's history. A few signals are computed from the row's
// residuals, each becomes log ratios to its own past, and one fitted monotone classifier combines them.
package anomaly

// The hand-set values. All others come from the fit in bench/detection.
const (
	// blockRowCount rows share one update of the scales, which keeps logarithms out of most rows. Scales
	// lag by one block, so that the start of a fault does not hide it. It is also the slow means' memory.
	blockRowCount = 16
	// fastRowCount is the memory of the fast mean, and the fewest rows that are a run rather than a spike.
	fastRowCount = 4
	// recentRowCount is the memory of the recent mean, and stands for a day in a regression, which need
	// have no clock. It is a regression's default window.
	recentRowCount = 256
	// longBlockCount is the memory of the long mean and of the quantile: several days of rows.
	longBlockCount = 200
	// dayCount daily peaks are kept: two weeks have every day of the week twice.
	dayCount = 14
	// maxDayRowCount ends a day of fast rows early, so that such a key learns its peaks in bounded rows.
	maxDayRowCount = 1440
	// peakQuantile is the quantile of block peaks that is tracked: high, yet reached every few blocks.
	peakQuantile = 0.9
	// slotSeconds is the resolution of the time of day. A job may start one slot early or late.
	slotSeconds = 1800
	// NormalLimit is the z-score within which a row is at its expected value: 99.7% of Gaussian rows are.
	NormalLimit = 3
	// spikeThreshold is the z-score that is an anomaly wherever the noise is light-tailed. Gaussian noise
	// never reaches it, even with a scale that is a quarter too small.
	spikeThreshold = 7
	// constantTolerance is the noise assumed of a value that has been constant, as a fraction of it, so
	// that it must move by about 1%.
	constantTolerance = 0.002
	// RecoveryRowCount consecutive rows at the expected value end a fault. Fewer would split one fault
	// into several, and more would delay its resolution.
	RecoveryRowCount = 10
	// maxPeakRatio is the most that a peak counts for, as a multiple of the third-highest daily peak, so
	// that a run of sentinel values or an outage does not hide the next fault.
	maxPeakRatio = 4
	// rangeMargin is the multiple of a range's half-width within which a value is routine, since a job's
	// size varies from run to run.
	rangeMargin = 1.25
	// DistinctRatio is the factor at which one magnitude is unlike another: a new fault and the open one,
	// or a deviation and its precedent. Noise rarely doubles its own recent maximum.
	DistinctRatio = 2
)

const (
	daySeconds  = 86400
	weekDays    = 7
	slotsPerDay = daySeconds / slotSeconds

	// spikeSurprise is about −ln of the Gaussian probability of spikeThreshold.
	spikeSurprise = spikeThreshold * spikeThreshold / 2.0

	// minMagnitude and maxMagnitude keep every ratio and logarithm finite.
	minMagnitude = 1e-150
	maxMagnitude = 1e150
	// relativePrecision is the rounding error that a model's arithmetic leaves in a residual.
	relativePrecision = 1e-12
)
