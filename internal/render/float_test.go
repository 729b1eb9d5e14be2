package render

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFloatsAreValidJSONAndAccurate(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	values := []float64{0, 1, -10, 0.1, 1e-5, 9.9999999996e-6, 99999999.96, 999999999.5, 1e9, 123456789, 5e-324, 1e300}
	for range 50_000 {
		values = append(values, math.Float64frombits(random.Uint64()), random.NormFloat64()*math.Pow10(random.IntN(20)-8))
	}
	for _, v := range values {
		rounded, exact := appendRounded(nil, v), appendExact(nil, v)
		require.True(t, json.Valid(rounded) && json.Valid(exact), "%s %s", rounded, exact)
		if math.Abs(v) <= maxFloat {
			got, _ := strconv.ParseFloat(string(rounded), 64)
			require.InDelta(t, v, got, 5.01e-9*math.Abs(v))
			got, _ = strconv.ParseFloat(string(exact), 64)
			require.Equal(t, v, got)
		}
	}
	assert.Equal(t, "-1e+308", string(appendRounded(nil, math.Inf(-1))))
	assert.Equal(t, "0.00012", string(appendRounded(nil, 1.2e-4)))
}
