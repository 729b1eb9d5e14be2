package state

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/ewma"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/timeseries"
	v1 "github.com/connect-evidence/connect-evidence/internal/state/v1"
)

const (
	oneDay  = 24 * time.Hour
	oneWeek = 7 * oneDay

	// The columns and levels of a format 1 fit.
	v1TrendColumn     = 1
	v1PhaseBinColumn  = 6
	v1LastValueLevel  = 1
	v1BaselineLevel   = 4
	v1HistorySlotSize = oneDay / v1.HistorySlotCount
)

// v1ShortMemories are those of the autoregression's EWMAs that shape neighbouring rows.
var v1ShortMemories = []float64{1, 3, 8}

// migrateTimeSeries adds the model section of a format 1 time series to sections, and returns its settings.
func migrateTimeSeries(key *v1.Key, sections detect.Sections) (*detect.ModelSettings, error) {
	saved := key.SeriesConfig
	settings := &timeseries.ConfigSnapshot{Window: migratePolicy(&saved.Window), Zone: saved.Zone, AutoTransform: true}
	var periods []time.Duration
	for _, period := range saved.Periods {
		periods = append(periods, time.Duration(period))
	}
	settings.AutoPeriods = slices.Equal(periods, []time.Duration{oneDay, oneWeek}) // format 1's default
	if !settings.AutoPeriods {
		settings.Periods = periods
	}
	config, err := settings.Restore()
	if err != nil {
		return nil, err
	}
	if key.Series != nil {
		m := timeseries.New(config)
		modelState, err := convertSeries(m, key.Series, periods)
		if err != nil {
			return nil, err
		}
		sections[detect.ModelSection] = m.Snapshot(modelState)
	}
	return &detect.ModelSettings{Series: settings}, nil
}

func convertSeries(m *timeseries.Model, series *v1.Series, periods []time.Duration) (model.State, error) {
	fit := series.Fit
	if fit == nil {
		modelState := m.NewState()
		for _, sample := range series.InitialRows {
			row := model.Row{T: sample.Value, Time: sample.Time}
			m.Predict(modelState, &row, new(model.Prediction))
			m.Learn(modelState, &row, model.Update{BaselineWeight: 1})
		}
		return modelState, nil
	}
	weights, recentWeights := fit.Seasonal.Weights, fit.Autoregressive.Weights
	width, interval := len(weights)+1, fit.IntervalSeconds[0]
	if len(weights) != locateV1Harmonics(len(periods)) || len(fit.Levels) != v1.LevelCount*width ||
		len(recentWeights) <= v1PhaseBinColumn || !(interval >= 0 && interval < math.MaxInt64) {
		return nil, errors.New("format 1 time series does not match its config")
	}
	level := fit.Levels[v1BaselineLevel*width:][:width]
	seed := &timeseries.Seed{
		RowCount: fit.RowCount, LastTime: fit.LastTime, Interval: interval, Age: fit.CoveredSeconds,
		Level: level[width-1] + weights[v1TrendColumn]*fit.TrendPosition, Trend: weights[v1TrendColumn],
		RecentWeights: map[float64]float64{8: recentWeights[1], 1: recentWeights[2], 64: recentWeights[3], 3: recentWeights[4]},
		LastValue:     fit.Levels[v1LastValueLevel*width+width-1],
		NoiseVariance: fit.NoiseVariance[0], BaselineVariance: fit.BaselineVariance[0],
	}
	for i, period := range periods {
		// A short window kept format 1 from fitting a period that its history still shows.
		if i < fit.SeenPeriodCount || series.History != nil && period <= oneWeek && 2*period.Seconds() <= fit.CoveredSeconds {
			seed.Periods = append(seed.Periods, period)
		}
	}
	for column, weight := range weights {
		seed.Level -= weight * level[column]
	}
	shape := &v1Shape{fit: fit, periods: periods}
	if len(periods) > 0 {
		shape.addPhaseBins(seed)
	}
	if series.History != nil {
		shape.addHistory(series.History, seed)
	}
	seed.Shape = shape.evaluate
	return m.NewSeededState(seed), nil
}

// locateV1Harmonics returns the column of the first harmonic of the period with this index.
func locateV1Harmonics(periodIndex int) int {
	if periodIndex == 0 {
		return v1TrendColumn + 1
	}
	return v1TrendColumn + 3 + 6*periodIndex
}

// v1Shape is the seasons of a format 1 time series: its harmonics and phase bins, corrected by what its
// half-hour history shows on most days and in both weeks.
type v1Shape struct {
	fit     *v1.SeriesFit
	periods []time.Duration
	fine    [v1.PhaseBinCount]float64 // of the first period
	daily   [v1.HistorySlotCount]float64
	weekly  [7 * v1.HistorySlotCount]float64
}

// evaluate returns the sum of the seasons up to maxPeriod.
func (s *v1Shape) evaluate(wallTime int64, maxPeriod time.Duration) float64 {
	sum := 0.0
	for i, period := range s.periods {
		if period > maxPeriod {
			break
		}
		phase := computePhase(wallTime, period)
		harmonics := s.fit.Seasonal.Weights[locateV1Harmonics(i):locateV1Harmonics(i+1)]
		for k := 0; k < len(harmonics); k += 2 {
			sin, cos := math.Sincos(math.Pi * phase * float64(k+2))
			sum += harmonics[k]*cos + harmonics[k+1]*sin
		}
		if i == 0 {
			sum += s.fine[locatePhaseBin(phase)]
		}
	}
	slot := locateWeekSlot(wallTime)
	if maxPeriod >= oneDay {
		sum += s.daily[slot%v1.HistorySlotCount]
	}
	if maxPeriod >= oneWeek {
		sum += s.weekly[slot]
	}
	return sum
}

func locatePhaseBin(phase float64) int { return int(phase*v1.PhaseBinCount+0.5) % v1.PhaseBinCount }

// addPhaseBins recovers the shape behind the phase bins. They hold what the autoregression missed, so
// it runs the autoregression over them.
func (s *v1Shape) addPhaseBins(seed *timeseries.Seed) {
	const cycleCount = 2
	weight := ewma.Clamp(s.fit.Autoregressive.Weights[v1PhaseBinColumn], 2)
	rowCount := int(min(max(math.Round(s.periods[0].Seconds()/seed.Interval), 1), v1.PhaseBinCount))
	lastPhase := computePhase(s.fit.LastWallTime, s.periods[0])
	means := map[float64]float64{}
	for i := range cycleCount * rowCount {
		bin := locatePhaseBin(lastPhase + float64(i)/float64(rowCount))
		value := weight * s.fit.PhaseBins[bin].Mean
		for _, rows := range v1ShortMemories {
			value += ewma.Clamp(seed.RecentWeights[rows], 1) * means[rows]
		}
		value = ewma.Clamp(value, 1e100)
		for _, rows := range v1ShortMemories {
			means[rows] += (value - means[rows]) / rows
		}
		s.fine[bin] = value
	}
}

func (s *v1Shape) addHistory(history *v1.History, seed *timeseries.Seed) {
	const dayIndexOffset = 1 << 20
	var byDay [len(s.daily)][]float64
	var byWeek [len(s.weekly)][]float64
	for _, day := range history.Days {
		for slot, value := range day.Values {
			if day.FilledMask>>slot&1 == 0 {
				continue
			}
			start := (day.Index-dayIndexOffset)*int64(oneDay) + int64(slot)*int64(v1HistorySlotSize)
			value -= seed.Level + seed.Trend*float64(start-s.fit.LastWallTime)/1e9
			byDay[slot] = append(byDay[slot], value-s.average(start, oneDay, seed.Interval))
			weekSlot := locateWeekSlot(start)
			byWeek[weekSlot] = append(byWeek[weekSlot], value-s.average(start, oneWeek, seed.Interval))
		}
	}
	for slot, residuals := range byDay {
		if len(residuals) >= 3 {
			slices.Sort(residuals)
			s.daily[slot] = residuals[len(residuals)/2]
		}
	}
	var differences []float64 // between the weeks
	for slot, residuals := range byWeek {
		if len(residuals) >= 2 {
			differences = append(differences, math.Abs(residuals[1]-residuals[0]))
			// A fault is in one week only.
			daily := s.daily[slot%len(s.daily)]
			s.weekly[slot] = ewma.MinMod(slices.Min(residuals)-daily, slices.Max(residuals)-daily)
		}
	}
	limitVariances(seed, differences)
}

// limitVariances removes from the seed's variances the patterns that format 1 could not fit. differences
// are absolute, between the half-hour means of two weeks.
func limitVariances(seed *timeseries.Seed, differences []float64) {
	const heavyTailFactor = 2
	slices.Sort(differences)
	if len(differences) == 0 || differences[len(differences)/2] == 0 {
		return
	}
	// The median absolute difference of two Gaussian values is about their standard deviation.
	median := differences[len(differences)/2]
	variance := heavyTailFactor * median * median
	seed.NoiseVariance = min(seed.NoiseVariance, variance*max(v1HistorySlotSize.Seconds()/seed.Interval, 1))
	seed.BaselineVariance = min(seed.BaselineVariance, seed.NoiseVariance+variance)
}

// average returns the mean of evaluate over rows interval seconds apart in the half hour from start.
func (s *v1Shape) average(start int64, maxPeriod time.Duration, interval float64) float64 {
	sampleCount := int(min(max(math.Round(v1HistorySlotSize.Seconds()/interval), 1), 6))
	sum := 0.0
	for i := range sampleCount {
		sum += s.evaluate(start+int64(v1HistorySlotSize)*int64(i)/int64(sampleCount), maxPeriod)
	}
	return sum / float64(sampleCount)
}

// locateWeekSlot returns the half hour of the week. Format 1 starts each 30 seconds early.
func locateWeekSlot(wallTime int64) int {
	const slotCount = 7 * v1.HistorySlotCount
	return int(computePhase(wallTime+int64(30*time.Second), oneWeek)*slotCount) % slotCount
}

func computePhase(wallTime int64, period time.Duration) float64 {
	phase := float64(wallTime%int64(period)) / float64(period)
	return phase - math.Floor(phase)
}
