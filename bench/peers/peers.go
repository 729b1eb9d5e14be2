// Package peers installs and starts the programs that the product is compared with.
// They need Python 3.11 or later, and Java 17 with Maven.
package peers

import (
	"embed"
	"os/exec"

	"github.com/connect-evidence/connect-evidence/bench/internal/toolchain"
)

//go:embed python/*.py python/requirements.txt java/pom.xml java/src
var sources embed.FS

// Python returns the command that runs one of the scripts in python/.
func Python(script string, args ...string) (*exec.Cmd, error) {
	return toolchain.NewPythonCommand(sources, "python", script, args...)
}

// Forest returns the command that runs the Random Cut Forest in one of Forest.java's modes.
func Forest(mode string) (*exec.Cmd, error) {
	path, err := toolchain.Install(sources, "java", ".", []string{"mvn", "--batch-mode", "--quiet", "compile", "dependency:copy-dependencies"})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("java", "-cp", "target/classes:target/dependency/*", "peers.Forest", mode)
	cmd.Dir = path
	return cmd, nil
}
