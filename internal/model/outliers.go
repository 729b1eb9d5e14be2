package model

import "math"

// extremeOutlierFactor is the multiple of the limit beyond which an outlier says nothing of the noise either.
const extremeOutlierFactor = 10

// OutlierWeight returns the weight that makes a residual of z standard deviations count as at most limit:
// (limit/z)². An extreme one falls with the fourth power, since z understates it where the prediction
// was uncertain. The result has single precision, as a Window stores it.
func OutlierWeight(z, limit float64) float64 {
	if math.Abs(z) <= limit {
		return 1
	}
	ratio := limit / z * (limit / z)
	return float64(float32(ratio * min(extremeOutlierFactor*extremeOutlierFactor*ratio, 1)))
}
