package markdown

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestReplaceRewritesOnlyTheNamedPart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	require.NoError(t, os.WriteFile(path, []byte("a\n<!-- x -->\nold\n<!-- /x -->\n<!-- y -->\nb\n"), 0o644))

	require.NoError(t, Replace(path, "x", Table{{"h", "i"}, {"1", "2"}}.String()))
	require.ErrorContains(t, Replace(path, "y", "never closed"), "<!-- /y -->")
	require.ErrorContains(t, Replace(path, "z", "absent"), "<!-- z -->")

	page, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "a\n<!-- x -->\n\n| h | i |\n|---|---|\n| 1 | 2 |\n\n<!-- /x -->\n<!-- y -->\nb\n", string(page))
}
