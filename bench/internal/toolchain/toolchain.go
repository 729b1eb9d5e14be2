// Package toolchain installs the benchmarks' Python and Java programs in the user's cache.
package toolchain

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// NewPythonCommand returns the command that runs a script of a directory of sources, in a virtual
// environment with the packages in that directory's requirements.txt.
func NewPythonCommand(sources fs.FS, directory, script string, args ...string) (*exec.Cmd, error) {
	path, err := Install(sources, directory, "requirements.txt",
		[]string{"python3", "-m", "venv", "env"},
		[]string{"env/bin/pip", "install", "--quiet", "--requirement", "requirements.txt"})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(filepath.Join(path, "env/bin/python"), append([]string{script}, args...)...)
	cmd.Dir = path
	// On matrices this small, more BLAS threads only add CPU time.
	cmd.Env = append(os.Environ(), "OPENBLAS_NUM_THREADS=1")
	return cmd, nil
}

// Install copies a directory of sources to the user's cache, and returns the copy's path. It runs the
// steps there once for each content of the files under dependencyPath, which is relative to directory.
func Install(sources fs.FS, directory, dependencyPath string, steps ...[]string) (string, error) {
	files, err := fs.Sub(sources, directory)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	err = visitFiles(files, dependencyPath, func(_ string, content []byte) error {
		_, err := hash.Write(content)
		return err
	})
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "connect-evidence", fmt.Sprintf("%s-%.6x", directory, hash.Sum(nil)))
	if err := copyFiles(files, path); err != nil {
		return "", err
	}
	marker := filepath.Join(path, "installed")
	if _, err := os.Stat(marker); err == nil {
		return path, nil
	}
	log.Printf("installing %s in %s", directory, path)
	for _, step := range steps {
		cmd := exec.Command(step[0], step[1:]...)
		cmd.Dir = path
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return path, os.WriteFile(marker, nil, 0o644)
}

// copyFiles overwrites existing files, which os.CopyFS refuses to do.
func copyFiles(files fs.FS, destination string) error {
	return visitFiles(files, ".", func(name string, content []byte) error {
		path := filepath.Join(destination, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, content, 0o644)
	})
}

func visitFiles(files fs.FS, root string, visit func(name string, content []byte) error) error {
	return fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return visit(name, content)
	})
}
