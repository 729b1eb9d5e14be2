package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readPages returns the text of the README and the manual, by path from the top of the repository.
func readPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	require.NoError(t, err)
	texts := map[string]string{"README.md": readFile(t, repository, "README.md")}
	for _, path := range paths {
		texts["docs/"+filepath.Base(path)] = readFile(t, path)
	}
	return texts
}

func findCodeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// completeConfig puts a fragment where it belongs.
func completeConfig(fragment string) string {
	indented := strings.ReplaceAll(fragment, "\n", "\n      ")
	switch field, _, _ := strings.Cut(fragment, ":"); field {
	case "evidence", "evidence_batch":
		return "pipeline:\n  processors:\n    - " + indented
	case "seed_brokers":
		return "output:\n  redpanda:\n      topic: readings\n      " + indented
	}
	return fragment
}

func TestEveryConfigInTheDocsLints(t *testing.T) {
	args := []string{"lint", "--skip-env-var-check"}
	for path, page := range readPages(t) {
		for i, block := range findCodeBlocks(page, "yaml") {
			args = append(args, writeFile(t, fmt.Sprintf("%s-%d.yaml", filepath.Base(path), i), completeConfig(block)))
		}
	}
	require.Greater(t, len(args), 10)
	runCommand(t, newCommand(t, args...), "")
}

// The commands that need a broker, a clone or minutes of time have tests of their own.
func TestDocumentedCommandsRun(t *testing.T) {
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("no bash")
	}
	config, err := filepath.Abs(filepath.Join(repository, "config"))
	require.NoError(t, err)
	ours, needsMore := regexp.MustCompile(`(?m)^connect-evidence `), regexp.MustCompile(`git |docker |--brokers|scripts/`)
	for path, page := range readPages(t) {
		page = strings.ReplaceAll(page, "go run ./cmd/connect-evidence", "connect-evidence")
		blocks := slices.DeleteFunc(findCodeBlocks(page, "sh"), func(block string) bool {
			return !ours.MatchString(block) || needsMore.MatchString(block)
		})
		if len(blocks) == 0 {
			continue
		}
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			cmd := newCommand(t)
			script := fmt.Sprintf("set -eo pipefail\nconnect-evidence() { %q \"$@\"; }\n%s", cmd.Path, strings.Join(blocks, ""))
			cmd.Path, cmd.Args, cmd.Dir = shell, []string{shell, "-c", script}, t.TempDir()
			require.NoError(t, os.Symlink(config, filepath.Join(cmd.Dir, "config")))
			runCommand(t, cmd, "")
		})
	}
}

func TestDocumentationLinksResolve(t *testing.T) {
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\n #-]`)
	for path, page := range readPages(t) {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target := filepath.Join(repository, path)
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(target), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, path) && match[2] != "" {
				headings := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(readFile(t, target)), ""), " ", "-")
				assert.True(t, strings.Contains(headings, "#-"+match[2]+"\n"), "%s links to %s", path, match[0])
			}
		}
	}
}
