// Package v1 decodes the bodies of format 1 records into plain structs. The format is frozen: it has
// no tags, and the fields of each struct here are in their stored order.
package v1

// Key is the body of a key's record.
type Key struct {
	Inputs           string
	RegressionConfig RegressionConfig // of a time series too, which used only Plugin
	SeriesConfig     *SeriesConfig
	LastEventTime    int64
	LastUsedTime     int64
	Series           *Series
	Regression       *Regression // if Series is nil
	Resolution       Resolution
	Scoring          *Scoring // nil before the first scored row
}

// DecodeKey decodes the body of a key's record.
func DecodeKey(body []byte) (*Key, error) {
	r := &reader{data: body, size: len(body)}
	key := &Key{
		Inputs: r.readString(), RegressionConfig: r.readRegressionConfig(), SeriesConfig: readOptional(r, r.readSeriesConfig),
		LastEventTime: r.readInt64(), LastUsedTime: r.readInt64(), Series: readOptional(r, r.readSeries),
	}
	if key.Series == nil {
		key.Regression = r.readRegression()
	}
	key.Resolution = r.readResolution()
	key.Scoring = readOptional(r, r.readScoring)
	r.require((key.Series == nil) == (key.SeriesConfig == nil), "model type")
	r.require(len(r.data) == 0, "end")
	return key, r.err
}

// Checkpoint is the body of a partition's checkpoint.
type Checkpoint struct {
	TopicID [16]byte
	Offset  int64
}

// DecodeCheckpoint decodes the body of a checkpoint.
func DecodeCheckpoint(body []byte) (Checkpoint, error) {
	r := &reader{data: body, size: len(body)}
	checkpoint := Checkpoint{[16]byte(r.readBytes(16)), r.readInt64()}
	r.require(len(r.data) == 0, "end")
	return checkpoint, r.err
}

// Mean is an exponentially weighted mean: its value, then its effective number of rows.
type Mean = [2]float64

// WindowPolicy is a window's config.
type WindowPolicy struct {
	Kind          int // sliding, tumbling or decay
	Size, MinSize int
	Duration      int64
	HalfLife      float64
}

func (r *reader) readWindowPolicy() WindowPolicy {
	policy := WindowPolicy{r.readInt(), r.readInt(), r.readInt(), r.readInt64(), r.readFloat()}
	r.require(policy.Kind >= 0 && policy.Kind <= 2, "window type")
	return policy
}

// Rows is a window's rows, oldest first.
type Rows struct {
	Width   int
	Values  []float64
	Weights []float32
	Times   []int64 // nil unless the window has a duration
}

func (r *reader) readRows() Rows {
	width, timed := r.readInt(), r.readBool()
	r.require(width > 0 && width < 1<<16, "row width")
	if r.err != nil {
		return Rows{}
	}
	count := r.readCount(8*width + 4)
	rows := Rows{Width: width, Values: readItems(count*width, r.readFloat), Weights: readItems(count, r.readFloat32)}
	if timed {
		rows.Times = readItems(count, r.readInt64)
	}
	return rows
}

// Watermark is a key's maximum event time.
type Watermark struct {
	Now          int64
	Started      bool
	LateRowCount int
}

func (r *reader) readWatermark() Watermark {
	return Watermark{r.readInt64(), r.readBool(), r.readInt()}
}

// Factor is a packed triangular factor of weighted rows.
type Factor struct {
	Width int
	Rows  float64
	Data  []float64
}

func (r *reader) readFactor() Factor {
	f := Factor{r.readInt(), r.readFloat(), r.readFloats()}
	r.require(f.Width >= 0 && f.Width <= len(f.Data) && len(f.Data) == f.Width*(f.Width+1)/2, "factor")
	return f
}
