// Command connect-evidence is Redpanda Connect's open core with the evidence processors.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/connect-evidence/connect-evidence/internal/configcheck"
	"github.com/connect-evidence/connect-evidence/internal/connector/coreinput"
	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
	"github.com/connect-evidence/connect-evidence/internal/score"
	"github.com/connect-evidence/connect-evidence/internal/stateadmin"
	_ "github.com/connect-evidence/connect-evidence/processor"
)

// version is set when a release is linked.
var version = "dev"

func main() {
	configureGC()
	exitCode, err := runCLI()
	err = errors.Join(err, exitstatus.TakeError())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		exitCode = max(exitCode, 1)
	}
	os.Exit(exitCode)
}

func runCLI() (exitCode int, err error) {
	env, err := coreinput.NewEnvironment()
	if err != nil {
		return 1, err
	}
	// Benthos's example names an input that this binary lacks, and has no option to change it.
	printHelp := cli.HelpPrinter
	cli.HelpPrinter = func(w io.Writer, template string, data any) {
		if app, ok := data.(*cli.App); ok {
			app.Description = strings.ReplaceAll(app.Description, "create kafka//file", "create redpanda/evidence/file")
		}
		printHelp(w, template, data)
	}
	return service.RunCLIToCode(context.Background(), append(configcheck.CLIOptions(env),
		service.CLIOptSetEnvironment(env),
		service.CLIOptSetBinaryName("connect-evidence"),
		service.CLIOptSetProductName("connect-evidence"),
		service.CLIOptSetVersion(version, ""),
		service.CLIOptAddCommand(score.Command()),
		service.CLIOptAddCommand(stateadmin.Command()),
	)...)
}
