package pipelineconfig

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadFileSubstitutesEnvironmentVariables(t *testing.T) {
	t.Setenv("CONFIG_TEST_SET", "4")
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte("\uFEFF\n  # a: b\r\na: ${CONFIG_TEST_SET}\nb: [${CONFIG_TEST_UNSET:x}, '${CONFIG_TEST_UNSET}', '${{KEPT}}']\n"), 0o600))
	text, err := ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "\n  # a: b\na: 4\nb: [x, '', '${KEPT}']\n", text)
}
