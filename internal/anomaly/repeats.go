package anomaly

import "math"

// repeatHistory holds the runs of equal values, and the smallest step between them.
type repeatHistory struct {
	resolution float64    // the smallest change
	runCount   float64    // of completed runs, which is the number of changes
	meanLength float64    // of completed runs
	longest    [2]float64 // the two longest completed runs, which decay
}

// addRun records a run of this length, which a change of this size has ended.
func (h *repeatHistory) addRun(length, change float64) {
	if h.resolution == 0 || change < h.resolution {
		h.resolution = change
	}
	h.runCount = min(h.runCount+1, longBlockCount*blockRowCount)
	h.meanLength += (length - h.meanLength) / h.runCount
	if length > h.longest[1] {
		h.longest = [2]float64{max(length, h.longest[0]), min(length, h.longest[0])}
	}
}

// decay halves the longest runs in about dayCount days.
func (h *repeatHistory) decay() {
	for i := range h.longest {
		h.longest[i] = max(h.longest[i]*(1-math.Ln2/dayCount), 1)
	}
}

// isMostlyConstant reports whether most rows repeat the last one, as sparse counts and clipped values do.
func (h *repeatHistory) isMostlyConstant() bool { return h.meanLength >= fastRowCount-1 }

// computeFloor returns the least standard deviation that values near expected can be held to.
func (h *repeatHistory) computeFloor(expected float64) float64 {
	// One excursion from a constant is two changes, and says nothing of the resolution.
	if h.runCount <= 2 {
		return max(constantTolerance*math.Abs(expected), minMagnitude)
	}
	const roundingDeviation = 0.28867513459481287 // 1/√12
	return max(roundingDeviation*h.resolution, relativePrecision*math.Abs(expected), minMagnitude)
}

// computeStuckScore returns the multiple by which the run of equal values in filters is too long. It must
// be improbable, and also far longer than all but one earlier run, since a key may pause every night.
func (h *repeatHistory) computeStuckScore(filters *filterState, isRegression bool) float64 {
	length := filters.runLength
	// 0 is what an idle machine gives, and a regression's reference model says if it should be idle.
	if length < fastRowCount || h.runCount == 0 || isRegression && filters.value == 0 {
		return 0
	}
	// −ln P(a run is this long), for exponential lengths whose rate is known only from the earlier runs.
	surprise := h.runCount * math.Log1p((length-1)/(h.runCount*h.meanLength))
	return min(surprise/spikeSurprise, length/(fastRowCount*max(h.longest[1], 1)))
}
