package exitstatus

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstFailureIsReported(t *testing.T) {
	Fail(nil)
	Fail(io.ErrShortWrite)
	Fail(io.ErrClosedPipe)
	assert.Equal(t, io.ErrShortWrite, TakeError())
	assert.NoError(t, TakeError())
}
