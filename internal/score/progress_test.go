package score

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgressRewritesOneLine(t *testing.T) {
	file, err := os.Open(writeFile(t, "rows.csv", "12345678"))
	require.NoError(t, err)
	defer file.Close()
	_, err = file.Seek(2, io.SeekStart)
	require.NoError(t, err)

	var terminal strings.Builder
	p := &progress{terminal: &terminal, file: file, size: 8}
	p.update(&summary{rowCount: 2048, alertCount: 3})
	p.clear()
	assert.Equal(t, clearLine+"Scoring 25%  rows: 2,048  alerts: 3"+clearLine, terminal.String())
}
