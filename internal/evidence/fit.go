package evidence

import (
	"math"
	"slices"
)

// Features says how the prior w ~ N(0, I/α) applies to a factor's columns.
type Features uint8

// The values of Features are stored.
const (
	// Orthonormal orthogonalises the columns over the rows. The intercept has a flat prior.
	Orthonormal Features = iota
	// Standardised centres the columns and gives them unit variance. The intercept has a flat prior.
	Standardised
	// Raw applies the prior to the columns as they are, the intercept included.
	Raw
	// ARD is Standardised with a separate α for each column, given by Problem.Ratios.
	ARD
	// prescaled applies the prior to centred columns as they are. The intercept has a flat prior.
	prescaled
)

// Settings are the choices that do not depend on the rows.
type Settings struct {
	Features    Features
	Plugin      bool    // predict with the chosen order's Gaussian instead of averaging
	Alpha, Beta float64 // fixed precisions of the weights and the noise; 0 maximises the evidence over it
}

// Candidate is a model made of the intercept and the next Columns columns of a factor. Its prior
// probability is proportional to 2^−Order, since every order contains α = ∞ and would otherwise
// be chosen on pure noise.
type Candidate struct{ Order, Columns int }

// Model is a candidate at the maximum of its evidence.
type Model struct {
	Candidate
	Gamma       float64 // effective number of parameters, intercept included
	Noise       float64 // 1/β
	Ratio       float64 // β/α; 0 when α is infinite. With ARD, the greatest over the columns.
	LogEvidence float64
	Probability float64 // posterior, among the candidates

	activeCount int     // how many of Fit.activeColumns it uses
	rss         float64 // residual sum of squares of least squares
	explained   float64 // the sum of squares that least squares explains
	misfit      float64 // ‖t − Φm‖² + mᵀm/Ratio
	isSkipped   bool    // not maximised: LogEvidence is an upper bound and Probability is 0
}

// Alpha returns the precision of the weights, which may be infinite.
func (m *Model) Alpha() float64 { return 1 / (m.Noise * m.Ratio) }

func (m *Model) computeLogPrior() float64 { return -math.Ln2 * float64(m.Order) }

// Problem is what one Solve reads.
type Problem struct {
	Factor     *Factor
	Candidates []Candidate // by increasing Columns
	Offset     float64     // what was subtracted from t in the factor's rows
	// Transform, if set, gives the model's columns in terms of the factor's.
	Transform *BasisTransform
	// Ratios has β/α for each of the factor's columns, with ARD features. 0 excludes a column.
	Ratios []float64
}

// Fit is the solution for every candidate, and the workspace that the next one reuses.
// It refers to the factor, so it is valid until that changes.
type Fit struct {
	// Models has only a bound on the evidence of a large, improbable model until SolveSkipped is called.
	Models []Model
	Best   *Model

	settings             Settings
	factor               *Factor
	offset               float64
	dof                  float64 // rows, less one for a flat intercept
	noiseFloor           float64 // least noise variance
	targetVariance       float64
	interceptLogEvidence float64 // the part of every log evidence that comes from a flat intercept
	hasSkipped           bool

	activeColumns    []int     // the columns under the prior
	explainedSquares []float64 // of t along each of them, after the earlier ones
	priorScales      []float64 // their prior standard deviations, in units of 1/√α

	pruned    Factor
	gram      triangle // of the first gram.width − 1 active columns, centred, and t
	posterior triangle
	profile   profile
	scratch   struct{ block, row, means, leverages, vectors []float64 }
}

// Solve maximises the evidence of every candidate. It reports false if none can be fitted: a
// flat intercept needs three rows, and keeps at most N − 3 columns.
func (fit *Fit) Solve(p Problem, s Settings) bool {
	f := p.Factor
	if f.Rows < 1 || s.Features != Raw && f.Rows < 3 {
		return false
	}
	fit.settings, fit.factor, fit.offset = s, f, p.Offset
	fit.gram.width, fit.hasSkipped = 0, false
	if s.Features == ARD {
		return fit.solveWithRatios(p)
	}
	if s.Features == Raw || p.Transform != nil || !f.isFullRank() {
		fit.pruned.CopyFrom(f)
		fit.pruned.prune()
		fit.factor = &fit.pruned
		if p.Transform != nil {
			p.Transform.apply(fit.factor)
		}
	}
	rss := fit.selectColumns()
	fit.listModels(p.Candidates)
	fit.sumSquares(rss)
	if s.Features == Orthonormal && s.Alpha == 0 {
		for i := range fit.Models {
			fit.maximiseInClosedForm(&fit.Models[i])
		}
	} else {
		fit.searchModels()
	}
	return fit.computeProbabilities()
}

// selectColumns fills activeColumns, explainedSquares and priorScales, and returns the sum of squares
// that those columns leave unexplained.
func (fit *Fit) selectColumns() (rss float64) {
	f, last := fit.factor, fit.factor.Width-1
	isRaw := fit.settings.Features == Raw
	weight, mean := f.Data[0], f.Mean(last)+fit.offset
	active, squares := fit.activeColumns[:0], fit.explainedSquares[:0]
	maxColumnCount := int(f.Rows) - 3
	if isRaw {
		f.Data[last] = mean // the prior is on the intercept of t without its offset
		fit.offset, fit.dof, fit.interceptLogEvidence, maxColumnCount = 0, f.Rows, 0, f.Width
		active, squares = append(active, 0), append(squares, weight*mean*mean)
	} else {
		fit.dof, fit.interceptLogEvidence = f.Rows-1, -0.5*math.Log(weight)
	}
	rss = f.Data[len(f.Data)-1]
	total := rss
	for i, rowStart := 1, f.Width; i < last; i++ {
		d, u := f.Data[rowStart], f.Data[rowStart+last-i]
		rowStart += f.Width - i
		square := d * u * u
		total += square
		if len(active) < maxColumnCount && (isRaw || d > 0) {
			active, squares = append(active, i), append(squares, square)
		} else {
			rss += square
		}
	}
	fit.activeColumns, fit.explainedSquares, fit.priorScales = active, squares, fit.priorScales[:0]
	fit.targetVariance = total / weight
	fit.noiseFloor = NoiseFloor(mean, fit.targetVariance)
	if fit.settings.Features != Orthonormal {
		for _, column := range active {
			scale := 1.0
			if fit.settings.Features == Standardised {
				scale = math.Sqrt(weight / f.CenteredSumSquares(column))
			}
			fit.priorScales = append(fit.priorScales, scale)
		}
	}
	return rss
}

// IsExact reports whether the best model leaves no more noise than rounding would.
func (fit *Fit) IsExact() bool { return fit.Best.Noise <= fit.noiseFloor && fit.settings.Beta == 0 }

// NoiseFloor is the least noise variance for a target of this mean and variance: what rounding
// alone could leave. It keeps an exact fit's evidence finite.
func NoiseFloor(mean, variance float64) float64 {
	return max(1e-12*variance, 1e-28*mean*mean, 1e-200)
}

// listModels keeps the first candidate and each that adds an active column.
func (fit *Fit) listModels(candidates []Candidate) {
	fit.Models = slices.Grow(fit.Models[:0], len(candidates))
	activeCount := 0
	for i, candidate := range candidates {
		previousCount := activeCount
		for activeCount < len(fit.activeColumns) && fit.activeColumns[activeCount] <= candidate.Columns {
			activeCount++
		}
		if i == 0 || activeCount > previousCount {
			fit.Models = fit.Models[:len(fit.Models)+1]
			m := &fit.Models[len(fit.Models)-1]
			m.Candidate, m.activeCount, m.isSkipped = candidate, activeCount, false
		}
	}
}

// sumSquares sets each model's rss and explained, given the rss of all active columns. Each is summed
// from its own end, which avoids the cancellation in total − explained.
func (fit *Fit) sumSquares(rss float64) {
	count := len(fit.activeColumns)
	for i := len(fit.Models) - 1; i >= 0; i-- {
		for ; count > fit.Models[i].activeCount; count-- {
			rss += fit.explainedSquares[count-1]
		}
		fit.Models[i].rss = rss
	}
	explained, count := 0.0, 0
	for i := range fit.Models {
		for ; count < fit.Models[i].activeCount; count++ {
			explained += fit.explainedSquares[count]
		}
		fit.Models[i].explained = explained
	}
}

// maximiseInClosedForm uses the equal eigenvalues of k orthonormal columns. With
// F = (explained/k) / noise, the maximum has β/α = (F − 1)/N if F > 1, and α = ∞ otherwise.
func (fit *Fit) maximiseInClosedForm(m *Model) {
	k := float64(m.activeCount)
	noise := fit.estimateNoise(m.rss, fit.dof-k)
	if k == 0 || m.explained <= k*noise {
		fit.recordInfiniteAlpha(m)
		return
	}
	f := m.explained / (k * noise)
	fit.recordMaximum(m, (f-1)/fit.factor.Data[0], noise, m.rss+k*noise, k-k/f, k*math.Log(f))
}

// estimateNoise returns 1/β for a sum of squares with these degrees of freedom.
func (fit *Fit) estimateNoise(sumSquares, dof float64) float64 {
	if fit.settings.Beta > 0 {
		return 1 / fit.settings.Beta
	}
	if noise := sumSquares / dof; noise > fit.noiseFloor {
		return noise
	}
	return fit.noiseFloor
}

// recordInfiniteAlpha sets m to the model whose weights are all 0.
func (fit *Fit) recordInfiniteAlpha(m *Model) {
	total := m.rss + m.explained
	fit.recordMaximum(m, 0, fit.estimateNoise(total, fit.dof), total, 0, 0)
}

// recordMaximum sets m's results. misfit is ‖t − Φm‖² + mᵀm/ratio, and logDet is ln(|A|/α^M).
func (fit *Fit) recordMaximum(m *Model, ratio, noise, misfit, gamma, logDet float64) {
	m.Ratio, m.Noise, m.Gamma, m.misfit = ratio, noise, gamma+fit.factor.Rows-fit.dof, misfit
	m.LogEvidence = fit.computeLogEvidence(noise, misfit, logDet)
}

// computeLogEvidence is equation 3.86.
func (fit *Fit) computeLogEvidence(noise, misfit, logDet float64) float64 {
	return fit.interceptLogEvidence - 0.5*(fit.dof*math.Log(2*math.Pi*noise)+misfit/noise+logDet)
}

// negligibleLogOdds is the log odds below which a model cannot affect any digit of a result.
const negligibleLogOdds = -60

// computeProbabilities sets Best and each model's Probability. It reports false if no model is finite.
func (fit *Fit) computeProbabilities() bool {
	fit.Best = nil
	best := math.Inf(-1)
	for i := range fit.Models {
		m := &fit.Models[i]
		// Raw powers of a large x can overflow.
		if m.LogEvidence-m.LogEvidence != 0 {
			fit.Models = fit.Models[:i]
			break
		}
		m.Probability = m.LogEvidence + m.computeLogPrior()
		if m.Probability > best {
			fit.Best, best = m, m.Probability
		}
	}
	total := 0.0
	for i := range fit.Models {
		m := &fit.Models[i]
		logOdds := m.Probability - best
		m.Probability = 0
		if logOdds > negligibleLogOdds && !m.isSkipped {
			m.Probability = math.Exp(logOdds)
		}
		total += m.Probability
	}
	inverseTotal := 1 / total
	for i := range fit.Models {
		fit.Models[i].Probability *= inverseTotal
	}
	return fit.Best != nil
}

// resize returns a workspace of length numbers with unspecified contents.
func resize(buffer *[]float64, length int) []float64 {
	if cap(*buffer) < length {
		*buffer = make([]float64, length)
	}
	return (*buffer)[:length]
}
