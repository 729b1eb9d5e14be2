package rowlog

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// goldenRow has flags, input count, wall time, event time, t and one input.
const goldenRow = "05" + "0100" + "0700000000000000" + "feffffffffffffff" + "000000000000f03f" + "0000000000000040"

func TestGoldenRow(t *testing.T) {
	expected := detect.Observation{Key: "a", X: []float64{2}, T: 1, Time: -2, HasT: true, Reset: true}
	assert.Equal(t, goldenRow, hex.EncodeToString(Append(nil, &expected, 7)))

	rows, err := hex.DecodeString(goldenRow + goldenRow)
	require.NoError(t, err)
	actual := detect.Observation{Key: "a", X: []float64{8, 9}, Learn: true}
	wallTime, remaining, err := Decode(rows, &actual)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)
	assert.EqualValues(t, 7, wallTime)
	assert.Equal(t, goldenRow, hex.EncodeToString(remaining))
}

func TestTruncatedRowIsRefused(t *testing.T) {
	rows := Append(nil, &detect.Observation{X: []float64{1, 2}}, 0)
	for length := range rows {
		_, _, err := Decode(rows[:length], new(detect.Observation))
		assert.Error(t, err, length)
	}
}
