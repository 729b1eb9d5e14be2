// Package install_test follows docs/install.md, outside the checkout and on its last commit.
// Building for four platforms takes minutes, so these tests run only when TEST_INSTALL is set.
package install_test

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// readCodeBlocks returns the code blocks under one of the page's headings.
func readCodeBlocks(t *testing.T, heading string) (code []string) {
	if os.Getenv("TEST_INSTALL") == "" {
		t.Skip("set TEST_INSTALL=1 to run the installation tests")
	}
	page, err := os.ReadFile("../../docs/install.md")
	require.NoError(t, err)
	_, section, found := strings.Cut(string(page), "\n## "+heading+"\n")
	require.True(t, found, "no heading %q", heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1) {
		code = append(code, match[1])
	}
	return code
}

// runShell runs a script in a directory, and returns its standard output.
func runShell(t *testing.T, dir, script string) string {
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	bin := filepath.Join(dir, "bin")
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "bash", "-euc", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "REPOSITORY=file://"+root, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"))
	out, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", script, &stderr)
	return string(out)
}

// createClone returns a new directory that holds a clone named connect-evidence.
func createClone(t *testing.T) string {
	dir := t.TempDir()
	runShell(t, dir, `git clone "$REPOSITORY" connect-evidence`)
	return dir
}

func requireQuickStart(t *testing.T, output string) {
	lines := regexp.MustCompile(`(?m)^\{.*$`).FindAllString(output, -1)
	require.Len(t, lines, 300)
	require.Equal(t, "scored", gjson.Get(lines[299], "evidence.status").String())
	require.True(t, gjson.Get(lines[295], "evidence.anomaly").Bool(), "the point off the curve: %s", lines[295])
}

func TestClone(t *testing.T) {
	requireQuickStart(t, runShell(t, t.TempDir(), readCodeBlocks(t, "From a clone")[0]))
}

func TestOwnBuild(t *testing.T) {
	code := readCodeBlocks(t, "In your own Connect build")
	dir := filepath.Join(createClone(t), "my-connect")
	require.NoError(t, os.Mkdir(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(code[0]), 0o644))
	requireQuickStart(t, runShell(t, dir, code[1]))
}

func TestReleaseArchives(t *testing.T) {
	code := readCodeBlocks(t, "From a release archive")
	dir := createClone(t)
	runShell(t, dir, "cd connect-evidence\n"+code[0]+"mv dist/* ..; cd ..; rm -rf connect-evidence")
	checked := runShell(t, dir, "shasum -a 256 --check connect-evidence_v0.1.0_checksums.txt")

	output := runShell(t, dir, strings.ReplaceAll(code[1], "linux_amd64", runtime.GOOS+"_"+runtime.GOARCH))
	require.Contains(t, output, "Version: v0.1.0")
	requireQuickStart(t, output)

	platforms := os.Getenv("PLATFORMS")
	if platforms == "" {
		platforms = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64"
	}
	for platform := range strings.FieldsSeq(platforms) {
		system, arch, _ := strings.Cut(platform, "/")
		name := "connect-evidence_v0.1.0_" + system + "_" + arch
		require.Contains(t, checked, name+".tar.gz: OK")
		runShell(t, dir, "tar -xzf "+name+".tar.gz")
		requireStatic(t, filepath.Join(dir, name, "connect-evidence"), system, arch)
		require.FileExists(t, filepath.Join(dir, name, "docs/install.md"))
		licences, err := os.ReadFile(filepath.Join(dir, name, "THIRD_PARTY_LICENSES"))
		require.NoError(t, err)
		require.Regexp(t, `(?s)==== gonum.org/v1/gonum ====\s+Copyright`, string(licences))
	}
}

func requireStatic(t *testing.T, path, system, arch string) {
	info, err := buildinfo.ReadFile(path)
	require.NoError(t, err)
	for _, setting := range []string{"GOOS=" + system, "GOARCH=" + arch, "CGO_ENABLED=0"} {
		require.Contains(t, info.String(), setting)
	}
	if system == "darwin" { // where every program links the system's library
		file, err := macho.Open(path)
		require.NoError(t, err)
		require.NoError(t, file.Close())
		return
	}
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	require.Nil(t, file.Section(".interp"), "it needs a dynamic loader")
}
