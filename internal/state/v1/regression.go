package v1

// RegressionConfig is the settings of a regression.
type RegressionConfig struct {
	Window               WindowPolicy
	Basis                int // polynomial, fourier or gaussian
	MinOrder, MaxOrder   int
	Features             int // orthonormal, standardised or raw
	Period, Alpha, Beta  float64
	Plugin, KeepOutliers bool
}

func (r *reader) readRegressionConfig() RegressionConfig {
	c := RegressionConfig{
		r.readWindowPolicy(), r.readInt(), r.readInt(), r.readInt(), r.readInt(),
		r.readFloat(), r.readFloat(), r.readFloat(), r.readBool(), r.readBool(),
	}
	r.require(c.Basis >= 0 && c.Basis <= 2 && c.Features >= 0 && c.Features <= 2, "basis or features")
	return c
}

// Regression is a windowed regression.
type Regression struct {
	Rows                   Rows // each is x, then t
	Watermark              Watermark
	Stats                  *Stats // nil while the key is warming
	DimensionMismatchCount int
	ExemptRowCount         int
	ExemptResidual         float64
	OutlierCandidates      []OutlierCandidate
}

func (r *reader) readRegression() *Regression {
	return &Regression{
		r.readRows(), r.readWatermark(), r.readStats(), r.readInt(), r.readInt(), r.readFloat(),
		readItems(r.readCount(40), r.readOutlierCandidate),
	}
}

// Stats is the sufficient statistics of a window.
type Stats struct {
	Scalers                      []Scaler
	Factor                       Factor
	DiagonalPeaks                []float64
	Offset, MinTarget, MaxTarget float64
	RowCount, RemovalCount       int
	RangeIsStale                 bool
}

func (r *reader) readStats() *Stats {
	scalers := readItems(r.readCount(50), r.readScaler)
	if len(scalers) == 0 {
		return nil
	}
	return &Stats{scalers, r.readFactor(), r.readFloats(), r.readFloat(), r.readFloat(), r.readFloat(), r.readInt(), r.readInt(), r.readBool()}
}

// Scaler is the affine scaling of one input.
type Scaler struct {
	Centre, Scale, Limit, Sum, SumSquares, CellWidth float64
	LowCellCount, HighCellCount                      int
}

func (r *reader) readScaler() Scaler {
	return Scaler{r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readInt(), r.readInt()}
}

// OutlierCandidate is a down-weighted row that may yet get its weight back.
type OutlierCandidate struct {
	Row                                []float64
	Weight, ZScore, Residual, Distance float64
	Novel                              bool
}

func (r *reader) readOutlierCandidate() OutlierCandidate {
	return OutlierCandidate{r.readFloats(), r.readFloat(), r.readFloat(), r.readFloat(), r.readFloat(), r.readBool()}
}
