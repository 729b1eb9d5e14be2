package regression

import (
	"math"
	"math/rand/v2"

	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression/reference"
)

const (
	// maxSeedRows bounds the rows of a window that seed a reference model.
	maxSeedRows = 1024
	// seedZScore is the |z-score| beyond which a seed row is down-weighted.
	seedZScore = 3
)

// predictBaseline returns the reference model's estimate at x, or the window's where it has none.
func (e *Engine) predictBaseline(s *State, x []float64) model.Baseline {
	estimate := reference.Estimate{Mean: e.prediction.Mean, Scale: e.prediction.Scale}
	if s.reference != nil {
		estimate = e.referenceFitter.Predict(s.reference, e.reduceByPeriod(x), estimate)
	}
	return model.Baseline(estimate)
}

// learnBaseline follows predictBaseline. windowWeight is the row's weight in the window.
func (e *Engine) learnBaseline(s *State, x []float64, t, weight, windowWeight float64) {
	if s.reference == nil {
		return
	}
	e.referenceFitter.Learn(s.reference, &reference.Row{
		X: e.reduceByPeriod(x), T: t, Weight: weight, FallbackWeight: windowWeight, FallbackMean: e.prediction.Mean,
	})
}

// reduceByPeriod returns x with each periodic input in [0, period].
func (e *Engine) reduceByPeriod(x []float64) []float64 {
	l := e.selectLayout(len(x))
	if !l.hasPeriod {
		return x
	}
	e.reducedX = append(e.reducedX[:0], x...)
	for input, basis := range l.bases {
		if period := basis.Period; period > 0 {
			e.reducedX[input] = period/2 + math.Remainder(x[input]-period/2, period)
		}
	}
	return e.reducedX
}

// AcceptChange implements model.Model. The window has learned the change already, and judges alone
// until the reference model has rows again.
func (e *Engine) AcceptChange(state model.State) {
	if s := state.(*State); s.reference != nil {
		*s.reference = reference.Model{}
	}
}

// seedReference starts a key's reference model, if it has none, from the window's fit. hasRows says
// whether the window still holds the rows of that fit.
func (e *Engine) seedReference(s *State, hasRows bool) {
	if s.reference != nil || !s.stats.isBuilt() || !e.solve(&s.stats) {
		return
	}
	s.reference = new(reference.Model)
	if !hasRows {
		e.seedFromFit(s)
		return
	}
	rows := &s.window.Rows
	for i := max(rows.Len()-maxSeedRows, 0); i < rows.Len(); i++ {
		x, t := splitRow(rows.Row(i))
		e.prediction = e.predict(&s.stats, rows, x)
		baseline := e.predictBaseline(s, x)
		weight := min(rows.Weight(i), model.OutlierWeight((t-baseline.Mean)/baseline.Scale, seedZScore))
		e.learnBaseline(s, x, t, weight*weight, 1)
	}
}

// seedFromFit stands in for the rows that a restored decay or tumbling window no longer has. It makes
// rows with each input's mean and variance, on the fitted curve with its noise.
func (e *Engine) seedFromFit(s *State) {
	stats := &s.stats
	x := make([]float64, len(stats.scalers))
	random := rand.New(rand.NewPCG(1, 1)) // a fixed seed, so that every instance restores the same state
	for range min(int(stats.factor.Rows), maxSeedRows/4) {
		for i := range x {
			scaler := &stats.scalers[i]
			mean, deviation := scaler.computeMoments(stats.totalWeight())
			u := mean + deviation*math.Sqrt(3)*(2*random.Float64()-1)
			x[i] = scaler.centre + scaler.scale*min(max(u, -scaler.limit), scaler.limit)
		}
		e.prediction = e.predict(stats, &s.window.Rows, x)
		if e.prediction.Leverage < 1 {
			e.predictBaseline(s, x)
			e.learnBaseline(s, x, e.prediction.Mean+e.prediction.Scale*random.NormFloat64(), 1, 1)
		}
	}
}
