package packed

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSliceIsLittleEndian(t *testing.T) {
	data, err := Slice[float32]{1, float32(math.Inf(-1))}.MarshalBinary()
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 0, 0x80, 0x3f, 0, 0, 0x80, 0xff}, data)

	var integers Slice[int16]
	require.NoError(t, integers.UnmarshalBinary([]byte{1, 2, 0xff, 0xff}))
	assert.Equal(t, Slice[int16]{0x201, -1}, integers)
}

func TestPartialElementIsAnError(t *testing.T) {
	var values Slice[float64]
	assert.ErrorContains(t, values.UnmarshalBinary(make([]byte, 12)), "multiple of 8")
}
