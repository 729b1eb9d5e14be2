package v1

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// encodeFields writes an int as a varint, a float at its own precision, and a string as its bytes.
func encodeFields(fields ...any) (body []byte) {
	for _, field := range fields {
		switch value := field.(type) {
		case int:
			body = binary.AppendVarint(body, int64(value))
		case float64:
			body = binary.LittleEndian.AppendUint64(body, math.Float64bits(value))
		case float32:
			body = binary.LittleEndian.AppendUint32(body, math.Float32bits(value))
		case string:
			body = append(body, value...)
		}
	}
	return body
}

// encodeWarmingKey returns the body of a regression that claims rowCount rows, and has one.
func encodeWarmingKey(rowCount int) []byte {
	return encodeFields(
		4, "t: t",
		1, 256, 20, 60, 0.0, 2, 1, 9, 0, 360.0, 0.5, 0.25, 1, 0, // window, basis, orders, features, period, α, β, flags
		0, 70, 80, 0, // no time-series config, times, no time series
		2, 1, rowCount, 1.5, 2.5, float32(1), 70, // rows
		70, 1, 3, 0, 4, 5, 6.5, 0, // watermark, no statistics, mismatches, exemption, no outliers
		2.5, 0.125, 0.0, 1.0, 7, 8, 0, // resolution, no scoring
	)
}

func TestKeyFieldsAreReadInTheirStoredOrder(t *testing.T) {
	key, err := DecodeKey(encodeWarmingKey(1))
	require.NoError(t, err)
	assert.Equal(t, &Key{
		Inputs: "t: t",
		RegressionConfig: RegressionConfig{
			Window: WindowPolicy{Kind: 1, Size: 256, MinSize: 20, Duration: 60},
			Basis:  2, MinOrder: 1, MaxOrder: 9, Period: 360, Alpha: 0.5, Beta: 0.25, Plugin: true,
		},
		LastEventTime: 70, LastUsedTime: 80,
		Regression: &Regression{
			Rows:                   Rows{Width: 2, Values: []float64{1.5, 2.5}, Weights: []float32{1}, Times: []int64{70}},
			Watermark:              Watermark{Now: 70, Started: true, LateRowCount: 3},
			DimensionMismatchCount: 4, ExemptRowCount: 5, ExemptResidual: 6.5, OutlierCandidates: []OutlierCandidate{},
		},
		Resolution: Resolution{LastValue: 2.5, MinChange: 0.125, ChangeRate: Mean{0, 1}, RepeatCount: 7, MaxRepeatCount: 8},
	}, key)
}

func TestTruncatedExtendedOrOversizedKeyIsAnError(t *testing.T) {
	body := encodeWarmingKey(1)
	bodies := [][]byte{append(encodeWarmingKey(1), 0), encodeWarmingKey(1 << 50), encodeWarmingKey(-1)}
	for length := range body {
		bodies = append(bodies, body[:length])
	}
	for _, body := range bodies {
		_, err := DecodeKey(body)
		assert.ErrorContains(t, err, "format 1: invalid", "%x", body)
	}
}

func TestCheckpointIsATopicIDAndAnOffset(t *testing.T) {
	checkpoint, err := DecodeCheckpoint(encodeFields("0123456789abcdef", 300))
	require.NoError(t, err)
	assert.Equal(t, Checkpoint{TopicID: [16]byte([]byte("0123456789abcdef")), Offset: 300}, checkpoint)

	_, err = DecodeCheckpoint(encodeFields("0123456789abcdef"))
	assert.Error(t, err)
}
