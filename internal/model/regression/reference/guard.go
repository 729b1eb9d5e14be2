package reference

import "math"

const (
	// faultRate and faultRecoveryRate are the steps of guard.fault on a row that the model can judge,
	// and on one that it cannot.
	faultRate, faultRecoveryRate = 1.0 / 4, 1.0 / 256
	// unsupportedFaultFactor is how much more guard.fault counts where the model has no rows.
	unsupportedFaultFactor = 3
	// minRejectedRows is the fewest rejected rows that discard a model.
	minRejectedRows = 1024
	// firstAuditAge and lastAuditAge bound the ages at which the model is compared with the fallback.
	// Each audit is at twice the age of the one before.
	firstAuditAge, lastAuditAge = 256, 4096
	// auditErrorRatio is how many times the fallback's error a model may have at an audit.
	auditErrorRatio = 8
)

// guard keeps a fault out of a model, and detects a model that was fitted to one.
type guard struct {
	fault        float64 // EWMA of 1 − weight: near 1 during a fault
	rejectedRows float64 // CUSUM of the rows beyond rejectedZ against those within it
	age          float64 // the weight of the judged rows; it survives a restart

	// Weighted sums since the last audit.
	ownError, fallbackError float64
}

// adjustWeight lowers a row's weight while the rows before it were faulty. That covers the faulty
// rows that look normal: where the fault's effect is small, and where the model has no rows.
func (g *guard) adjustWeight(weight float64, isSupported bool) float64 {
	health := 1 - g.fault
	if isSupported {
		g.fault += faultRate * (1 - weight - g.fault)
	} else {
		// Nothing else would keep a fault out here, and its first rows would decide what is normal.
		health = max(1-unsupportedFaultFactor*g.fault, 0)
		g.fault -= faultRecoveryRate * g.fault
	}
	if g.fault < 1e-9 {
		g.fault = 0
	}
	return weight * health * health
}

// observe records a row that the model has judged, and reports whether the model should start again.
// That is when it has rejected more rows than it has ever learned, or when a young model is far worse
// than the fallback on the rows that it accepts. Either means that its first rows were faulty.
func (g *guard) observe(row *Row, estimate Estimate, weight, learnedWeight float64) (shouldRestart bool) {
	if estimate.rejects(row.T) {
		g.rejectedRows++
		return g.rejectedRows > max(learnedWeight, minRejectedRows)
	}
	if g.rejectedRows > 0 {
		g.rejectedRows -= 0.25
	}
	if g.age >= lastAuditAge {
		return false
	}
	g.ownError += weight * math.Abs(row.T-estimate.Mean)
	// The fallback is exact on a plateau, which says nothing against the model.
	g.fallbackError += weight * max(math.Abs(row.T-row.FallbackMean), 0.02*estimate.Scale)
	_, exponent := math.Frexp(max(g.age, firstAuditAge/2))
	g.age += weight
	if g.age < math.Ldexp(1, exponent) {
		return false
	}
	shouldRestart = g.ownError > auditErrorRatio*g.fallbackError
	g.ownError, g.fallbackError = 0, 0
	return shouldRestart
}
