package v1

import "math"

// The sizes that the format fixes.
const (
	maxPeriodCount = 4
	// PhaseBinCount bins divide the shortest period.
	PhaseBinCount = 288
	// LevelCount is the number of moving averages: over 8 rows, 1, 64, 3, and the baseline.
	LevelCount = 5
	// HistoryDayCount is the number of days in a History.
	HistoryDayCount = 16
	// HistorySlotCount is the number of half hours in each.
	HistorySlotCount = 48
)

// SeriesConfig is the settings of a time series.
type SeriesConfig struct {
	Window  WindowPolicy
	Zone    string
	Periods []int64 // nanoseconds, ascending
}

func (r *reader) readSeriesConfig() SeriesConfig {
	c := SeriesConfig{r.readWindowPolicy(), r.readString(), readItems(r.readCount(1), r.readInt64)}
	r.require(len(c.Periods) <= maxPeriodCount, "period count")
	for _, period := range c.Periods {
		r.require(period > 0, "period")
	}
	return c
}

// Series is a time series.
type Series struct {
	InitialRows []Sample   // until there are enough to fit
	Fit         *SeriesFit // after that
	// BaselineResetCount is that of Fit as of the last scored row.
	BaselineResetCount int
	History            *History
}

// Sample is one row of a time series.
type Sample struct {
	Time  int64
	Value float64
}

func (r *reader) readSeries() Series {
	readSample := func() Sample { return Sample{r.readInt64(), r.readFloat()} }
	return Series{readItems(r.readCount(9), readSample), readOptional(r, r.readSeriesFit), r.readInt(), readOptional(r, r.readHistory)}
}

// SeriesFit is a seasonal and an autoregressive regression. The seasonal columns are a zero, the trend
// in seconds, and then a cosine and a sine for each harmonic: four of the first period and three of
// each other.
type SeriesFit struct {
	PhaseBins                                    []PhaseBin
	Watermark                                    Watermark
	Seasonal, UnfilteredSeasonal, Autoregressive Stage
	RowCount, LastTime, LastWallTime             int64
	SeenPeriodCount, OutlierRunLength            int
	ReversalRunLength, BaselineResetCount        int
	UsedParts                                    int
	Levels                                       []float64 // LevelCount means of the seasonal columns followed by t
	LevelWeights                                 []float64
	TrendPosition, CoveredSeconds                float64
	MaxError, LastError, SecondLastError         float64
	OutlierExcess, AcceptedShift, EvidenceOffset float64
	UsesUnfiltered                               bool
	IntervalSeconds                              Mean
	NoiseVariance, BaselineVariance              Mean
}

func (r *reader) readSeriesFit() SeriesFit {
	return SeriesFit{
		readItems(PhaseBinCount, r.readPhaseBin), r.readWatermark(), r.readStage(), r.readStage(), r.readStage(),
		r.readInt64(), r.readInt64(), r.readInt64(), r.readInt(), r.readInt(), r.readInt(), r.readInt(), r.readInt(),
		r.readFloats(), readItems(LevelCount, r.readFloat),
		r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(),
		r.readBool(), r.readMean(), r.readMean(), r.readMean(),
	}
}

// PhaseBin is the mean and the last residual at one phase of the shortest period.
type PhaseBin struct {
	Weight     int
	Mean, Last float64
}

func (r *reader) readPhaseBin() PhaseBin {
	weight := r.readInt()
	if weight == 0 {
		return PhaseBin{}
	}
	readUpperHalf := func() float64 { return math.Float64frombits(uint64(r.readInt64()) << 32) }
	return PhaseBin{weight, readUpperHalf(), readUpperHalf()}
}

// Stage is one windowed regression of a time series.
type Stage struct {
	Factor, FittedFactor      Factor
	Rows                      Rows
	DiagonalPeaks, Weights    []float64
	Order                     int
	Gamma, Alpha, LogEvidence float64
}

func (r *reader) readStage() Stage {
	return Stage{r.readFactor(), r.readFactor(), r.readRows(), r.readFloats(), r.readFloats(), r.readInt(), r.readFloat(), r.readFloat(), r.readFloat()}
}

// History is the mean of t in each half hour of the last days.
type History struct {
	Days           []HistoryDay
	LastSlot       int64
	ReferenceCount int
	LastSlotRows   float64
	References     []float64
}

func (r *reader) readHistory() History {
	return History{readItems(HistoryDayCount, r.readHistoryDay), r.readInt64(), r.readInt(), r.readFloat(), readItems(2, r.readFloat)}
}

// HistoryDay is one day of a History. Its slots start 30 seconds before each half hour of the wall clock.
type HistoryDay struct {
	Index      int64  // days since 1970, plus 2²⁰; 0 if the day is unused, and then the rest is empty
	FilledMask uint64 // a bit for each slot that has a value
	Values     []float64
	PeakScores []float32
}

func (r *reader) readHistoryDay() HistoryDay {
	index := r.readInt64()
	if index == 0 {
		return HistoryDay{}
	}
	return HistoryDay{index, uint64(r.readInt64()), readItems(HistorySlotCount, r.readFloat), readItems(HistorySlotCount, r.readFloat32)}
}
