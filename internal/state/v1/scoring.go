package v1

// The sizes that the format fixes.
const (
	binCount     = 12
	knotCount    = 4
	signalCount  = 4
	peakDayCount = 14
)

// Resolution describes the steps and repeats of a key's values.
type Resolution struct {
	LastValue, MinChange        float64
	ChangeRate                  Mean
	RepeatCount, MaxRepeatCount int
}

func (r *reader) readResolution() Resolution {
	return Resolution{r.readFloat(), r.readFloat(), r.readMean(), r.readInt(), r.readInt()}
}

// Scoring is what a key has learned from its scored rows.
type Scoring struct {
	Calibration  Calibration
	Scorer       Scorer
	Episodes     Episodes
	Binner       Binner       // of a regression
	Standardizer Standardizer // of a regression
}

func (r *reader) readScoring() Scoring {
	return Scoring{
		r.readCalibration(), r.readScorer(), r.readEpisodes(),
		Binner{r.readMean(), r.readMean(), r.readFloat(), r.readInt()},
		Standardizer{readItems(binCount, r.readMean), r.readFloat(), r.readInt()},
	}
}

// Calibration is the calibration of p-values.
type Calibration struct {
	BinSizes                                          []Mean
	Size, Square                                      Mean
	RecentExcess, Product, RecentSquare, ExcessSquare Mean
	RowWeight, VolatilitySlope                        float64
	Stretch                                           []float64
	RowCount                                          int64
}

func (r *reader) readCalibration() Calibration {
	return Calibration{
		readItems(binCount, r.readMean), r.readMean(), r.readMean(), r.readMean(), r.readMean(), r.readMean(), r.readMean(),
		r.readFloat(), r.readFloat(), readItems(knotCount, r.readFloat), r.readInt64(),
	}
}

// Scorer is the anomaly scorer. Its residuals are in units of t in a time series, and are z-scores in a regression.
type Scorer struct {
	// Signals are the local residual, the mean baseline residual, the excess of the recent absolute
	// difference between rows over the usual one, and the logarithm of their ratio.
	Signals                                 []Signal
	UsualDifference                         Mean
	RowCount, BaselineResetRow              int64
	DayCount, ShiftCount, ShiftCountTTLDays int
	DayAgeSeconds                           float64
	Shift, ShiftWithoutSpikes               Mean
	Difference, DifferenceWithoutSpikes     Mean
	SlowDifference                          Mean
	LastResidual                            float64
	LastWasSpike, Stuck                     bool
	HysteresisRowsLeft, AnomalyCount        int
	SameSignRunLength, ShiftRunLength       int
	HighNoiseRunLength                      int
}

func (r *reader) readScorer() Scorer {
	s := Scorer{
		readItems(signalCount, r.readSignal), r.readMean(), r.readInt64(), r.readInt64(), r.readInt(), r.readInt(), r.readInt(), r.readFloat(),
		r.readMean(), r.readMean(), r.readMean(), r.readMean(), r.readMean(), r.readFloat(), r.readBool(), r.readBool(),
		r.readInt(), r.readInt(), r.readInt(), r.readInt(), r.readInt(),
	}
	r.require(s.DayCount >= 0, "day count")
	return s
}

// Signal is the statistics of one signal.
type Signal struct {
	MeanSquare, ShortTermMeanSquare Mean
	RMS, PreAnomalyMeanSquare       float64
	Positive, Negative              Tail
}

func (r *reader) readSignal() Signal {
	return Signal{r.readMean(), r.readMean(), r.readFloat(), r.readFloat(), r.readTail(), r.readTail()}
}

// Tail is the peaks of one sign of a signal.
type Tail struct {
	TodayPeak, MedianPeak, Threshold float64
	LogDailyPeaks                    []float32 // day d, counted from 0, is at index d modulo the length
}

func (r *reader) readTail() Tail {
	return Tail{r.readFloat(), r.readFloat(), r.readFloat(), readItems(peakDayCount, r.readFloat32)}
}

// Episodes is the open episode and the last alert.
type Episodes struct {
	ID                            string // empty if none is open
	Reason                        int    // spike, shift, noise or stuck
	ReasonLead, NormalRunLength   int
	RowCount, AlertRow, AlertTime int64
}

func (r *reader) readEpisodes() Episodes {
	e := Episodes{r.readString(), r.readInt(), r.readInt(), r.readInt(), r.readInt64(), r.readInt64(), r.readInt64()}
	r.require(e.Reason >= 0 && e.Reason <= 3, "reason")
	return e
}

// Binner assigns a regression's rows to noise bins.
type Binner struct {
	Centre, Deviation Mean
	Last              float64
	RepeatCount       int
}

// Standardizer converts a regression's residuals to z-scores.
type Standardizer struct {
	BinSizes         []Mean // absolute residual, in units of t
	LastZScore       float64
	UnscoredRowsLeft int
}
