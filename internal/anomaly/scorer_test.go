package anomaly

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const level = 100

// newInput is a five-minute row of a series that is predicted to be level, with unit noise.
func newInput(index int, residual float64) Input {
	return Input{
		Value: level + residual, Expected: level, Residual: residual, Scale: 1, BaselineResidual: residual, BaselineScale: 1,
		Slope: 1, WallTime: int64(index) * int64(5*time.Minute), Interval: 300,
	}
}

func stepRow(s *Scorer, in Input) {
	var result Result
	s.Score(&in, DefaultClassifier(), &result)
	s.Learn(&in, &result)
	s.Advance(&result)
}

func scoreRow(s *Scorer, in Input) float64 {
	var result Result
	s.Score(&in, DefaultClassifier(), &result)
	return result.Score
}

// newTrainedScorer learns rowCount rows of Gaussian noise, plus the faults at their rows.
func newTrainedScorer(rowCount int, faults map[int]float64) *Scorer {
	r, s := rand.New(rand.NewPCG(1, 1)), new(Scorer)
	for i := range rowCount {
		stepRow(s, newInput(i, r.NormFloat64()+faults[i]))
	}
	return s
}

// drawHistory draws runs of noise about different offsets.
func drawHistory(t *rapid.T) (residuals []float64) {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	for range rapid.IntRange(0, 6).Draw(t, "runCount") {
		offset := rapid.SampledFrom([]float64{0, 0, 2, -5, 40, -1e9, 1e99}).Draw(t, "offset")
		noise := rapid.SampledFrom([]float64{0, 1, 1, 10}).Draw(t, "noise")
		for range rapid.SampledFrom([]int{1, 3, 20, 400}).Draw(t, "rowCount") {
			residuals = append(residuals, offset+noise*r.NormFloat64())
		}
	}
	return residuals
}

func TestLargerDeviationNeverScoresLower(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, residuals := new(Scorer), drawHistory(t)
		for i, residual := range residuals {
			stepRow(s, newInput(i, residual))
		}
		before := *s
		sign, last := rapid.SampledFrom([]float64{1, -1}).Draw(t, "sign"), 0.0
		for deviation := 0.01; deviation < 1e100; deviation *= 1.1 + deviation/1000 {
			score := scoreRow(s, newInput(len(residuals), sign*deviation))
			require.GreaterOrEqual(t, score, last*(1-1e-5), "deviation %v", deviation)
			require.False(t, math.IsInf(score, 0))
			last = score
		}
		require.Equal(t, before, *s, "Score changes nothing")
	})
}

func TestScoreIsTheMultipleOfTheThreshold(t *testing.T) {
	s := newTrainedScorer(5000, nil)
	threshold := 10 / scoreRow(s, newInput(5000, 10))
	assert.InDelta(t, spikeThreshold, threshold, 2, "a batch has about the same threshold")
	for _, multiple := range []float64{1, 2, 10, 1e6} {
		assert.InEpsilon(t, multiple, scoreRow(s, newInput(5000, multiple*threshold)), 0.25)
	}
}

func TestSentinelsAndOutagesDoNotMaskALaterSpike(t *testing.T) {
	for _, rowCount := range []int{1, 3, 200} {
		faults := map[int]float64{}
		for i := range rowCount {
			faults[3000+i] = math.MaxInt32
		}
		assert.Greater(t, scoreRow(newTrainedScorer(3300, faults), newInput(3300, 20)), 1.0, rowCount)
	}
}

func TestRestoredScorerIsEqual(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s, restored Scorer
		for i, residual := range drawHistory(t) {
			stepRow(&s, newInput(i, residual))
		}
		data, err := cbor.Marshal(s.Snapshot())
		require.NoError(t, err)
		var snapshot Snapshot
		require.NoError(t, cbor.Unmarshal(data, &snapshot))
		require.NoError(t, restored.Restore(&snapshot))
		require.Equal(t, s, restored)
	})
}

func TestRestoreRefusesACorruptSnapshot(t *testing.T) {
	for name, corrupt := range map[string]func(*Snapshot){
		"filters": func(s *Snapshot) { s.Filters = s.Filters[1:] },
		"signals": func(s *Snapshot) { s.Signals = s.Signals[1:] },
		"peaks":   func(s *Snapshot) { s.Signals[0].Peaks[above] = make([]float32, 100) },
		"slots":   func(s *Snapshot) { s.SlotLevels = s.SlotLevels[1:] },
		"NaN":     func(s *Snapshot) { s.Signals[1].Magnitudes[0] = math.NaN() },
	} {
		snapshot := newTrainedScorer(100, nil).Snapshot()
		corrupt(snapshot)
		assert.Error(t, new(Scorer).Restore(snapshot), name)
	}
}

func TestSeedSetsTheFirstThreshold(t *testing.T) {
	scoreFirstRow := func(dailyPeak, residual float64) float64 {
		peaks := slices.Repeat([]float32{float32(math.Log(dailyPeak))}, dayCount)
		var s Scorer
		require.NoError(t, s.Restore(&Snapshot{Seed: &Seed{RowCount: 5000, RMS: 1, LogPeaks: [sideCount][]float32{peaks, peaks}}}))
		return scoreRow(&s, newInput(0, residual))
	}
	assert.Less(t, scoreFirstRow(3, 4), 1.0)
	assert.Greater(t, scoreFirstRow(3, 12), 1.0)
	assert.Less(t, scoreFirstRow(15, 12), 1.0, "such peaks were usual")
}

func TestBatchScorerWidensForFewRowsAndCoarseValues(t *testing.T) {
	var fine, coarse BatchScorer
	for i := range 10 {
		fine.AddValue(level + 1e-3*float64(i))
		coarse.AddValue(level + 10*float64(i%2))
	}
	assert.InDelta(t, 2, fine.Score(-2*spikeThreshold, level, 1, 100), 1e-12)
	assert.Less(t, fine.Score(2*spikeThreshold, level, 1, 4), 1.0)
	assert.Less(t, coarse.Score(10, level, 0.1, 100), 1.0)
}

func TestFeatureNamesMatchTheLayout(t *testing.T) {
	names := FeatureNames()
	require.Len(t, names, FeatureCount)
	assert.Equal(t, []string{"value/recent_peak", "age"}, []string{names[rangeFeatures], names[ageFeature]})
}

func TestScorerFitsItsMemoryBudget(t *testing.T) {
	assert.LessOrEqual(t, unsafe.Sizeof(Scorer{}), uintptr(2560))
	assert.LessOrEqual(t, unsafe.Sizeof(Scorer{})+unsafe.Sizeof(slotHistory{}), uintptr(4096))
}

func BenchmarkScoreAndLearn(b *testing.B) {
	r, s := rand.New(rand.NewPCG(1, 2)), newTrainedScorer(5000, nil)
	b.ReportAllocs()
	for i := 5000; b.Loop(); i++ {
		stepRow(s, newInput(i, r.NormFloat64()))
	}
}
