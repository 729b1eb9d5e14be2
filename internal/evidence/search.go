package evidence

import "math"

// profile is one model's evidence as a function of the ratio s = β/α. A lower bidiagonal B with
// BBᵀ similar to ΦΦᵀ, and t along its first axis, makes each evaluation O(k) and free of
// cancellation.
type profile struct {
	bands          []band
	rss, explained float64
}

// band holds the squares of one row of B.
type band struct{ diagonal, below float64 }

// profilePoint is the profile at one ratio.
type profilePoint struct {
	misfit  float64 // ‖t − Φm‖² + mᵀm/s
	penalty float64 // mᵀm/s
	gamma   float64
	det     float64 // |I + sΦᵀΦ|, divided by rescale^scaled
	scaled  float64
}

const rescale = 0x1p300

// evaluate runs the determinant's recurrence from the last row up, with its derivative in ln s.
func (p *profile) evaluate(s float64) profilePoint {
	det, edge, dDet, dEdge, minor, dMinor, scaled := 1.0, 1.0, 0.0, 0.0, 1.0, 0.0, 0.0
	for i := len(p.bands) - 1; i >= 0; i-- {
		if det > rescale {
			det, edge, dDet, dEdge = det/rescale, edge/rescale, dDet/rescale, dEdge/rescale
			scaled++
		}
		a, b := s*p.bands[i].diagonal, s*p.bands[i].below
		minor, dMinor = det, dDet
		edge, dEdge = minor+a*edge, dMinor+a*(edge+dEdge)
		det, dDet = edge+b*minor, dEdge+b*(minor+dMinor)
	}
	inverse := 1 / det
	gamma, left := dDet*inverse, minor*inverse
	return profilePoint{
		misfit:  p.rss + p.explained*left,
		penalty: p.explained * (left*gamma - dMinor*inverse),
		gamma:   gamma, det: det, scaled: scaled,
	}
}

func (point profilePoint) logDet() float64 { return math.Log(point.det) + point.scaled*300*math.Ln2 }

// maximiseBySearch finds the global maximum. The fixed-point iteration of equations 3.92 and 3.95
// often ends in a worse local one.
func (fit *Fit) maximiseBySearch(m *Model) {
	trace := fit.computeProfile(m)
	alpha, beta := fit.settings.Alpha, fit.settings.Beta
	m.LogEvidence = math.Inf(-1)
	switch {
	case math.IsNaN(trace) || math.IsInf(trace, 0):
	case m.activeCount == 0:
		noise := fit.estimateNoise(m.rss, fit.dof)
		ratio := 0.0
		if alpha > 0 {
			ratio = 1 / (alpha * noise)
		}
		fit.recordMaximum(m, ratio, noise, m.rss, 0, 0)
	case alpha > 0 && beta > 0:
		fit.updateMaximum(m, beta/alpha)
	case alpha > 0:
		limit := 1 / (alpha * fit.noiseFloor)
		fit.updateMaximum(m, limit)
		fit.scanRatios(m, min(0.01/trace, 0.01/(alpha*(m.rss+m.explained))), limit)
	default:
		fit.recordInfiniteAlpha(m)
		fit.scanRatios(m, 0.1/trace, math.MaxFloat64)
	}
}

func (fit *Fit) computeNoiseAt(s float64, point profilePoint) float64 {
	if fit.settings.Alpha > 0 {
		return 1 / (fit.settings.Alpha * s)
	}
	return fit.estimateNoise(point.misfit, fit.dof)
}

// updateMaximum moves m to the ratio s if the evidence is greater there.
func (fit *Fit) updateMaximum(m *Model, s float64) {
	point := fit.profile.evaluate(s)
	noise, logDet := fit.computeNoiseAt(s, point), point.logDet()
	if fit.computeLogEvidence(noise, point.misfit, logDet) > m.LogEvidence {
		fit.recordMaximum(m, s, noise, point.misfit, point.gamma, logDet)
	}
}

// computeStationarity returns a positive number that is below 1 where the evidence rises with s and
// above 1 where it falls, and whether it falls at every greater s too.
func (fit *Fit) computeStationarity(s float64) (computeStationarity float64, isFinal bool) {
	point := fit.profile.evaluate(s)
	noise := fit.computeNoiseAt(s, point)
	if fit.settings.Alpha > 0 {
		return (point.misfit + noise*point.gamma) / (point.penalty + noise*fit.dof), fit.profile.rss > noise*fit.dof
	}
	return noise * point.gamma / point.penalty, !(point.misfit-fit.profile.rss >= noise*point.gamma)
}

// scanRatios visits every local maximum up to limit. The stationarity is nearly linear below start,
// and its logarithm has a slope of at most 2 in ln s, so a long step from far off skips no root.
func (fit *Fit) scanRatios(m *Model, start, limit float64) {
	s := 1e-8 * start
	stationarity, isFinal := fit.computeStationarity(s)
	for !isFinal && s < limit && stationarity > 0 {
		// The usual step does not depend on the stationarity, so the CPU overlaps evaluations.
		next, previous := 4*s, stationarity
		if stationarity < 1.0/16 || stationarity > 16 || next < start || next > limit {
			next = min(max(s*math.Sqrt(max(stationarity, 1/stationarity, 16)), start), limit)
		}
		stationarity, isFinal = fit.computeStationarity(next)
		if previous < 1 && stationarity >= 1 {
			fit.updateMaximum(m, fit.findRoot(s, previous-1, next, stationarity-1))
		}
		s = next
	}
}

// findRoot finds where the stationarity is 1 between a and b, by the Anderson–Björck false position.
func (fit *Fit) findRoot(a, fa, b, fb float64) float64 {
	for range 50 {
		s := (a*fb - b*fa) / (fb - fa)
		if math.Abs(s-b) <= 2e-6*s {
			return s
		}
		fs, _ := fit.computeStationarity(s)
		fs--
		switch shrink := 1 - fs/fb; {
		case (fs < 0) != (fb < 0):
			a, fa = b, fb
		case shrink > 0:
			fa *= shrink
		default:
			fa /= 2
		}
		b, fb = s, fs
	}
	return b
}
