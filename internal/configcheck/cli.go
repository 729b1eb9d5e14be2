package configcheck

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// Under `run --watcher`, linting is the only step before Benthos stops the old pipeline, and a lint
// rule sees only its own field. So a rule validates the watched files, which it reads again.
const (
	// ReloadRule is the lint rule that does so. It passes when nothing is watched.
	ReloadRule   = "root = this." + reloadMethod + "()"
	reloadMethod = "lint_watched_configs"
	// reloadField has that rule, and is added to the main config by an override.
	reloadField = "validate_on_reload"
)

var (
	watchedFiles  atomic.Pointer[fileSet]
	isTestCommand atomic.Bool
)

// IsTestCommand reports whether the process runs Benthos's `test` command.
func IsTestCommand() bool { return isTestCommand.Load() }

func init() {
	spec := bloblang.NewPluginSpec().Description("Lists the problems with the config files that `run --watcher` watches.")
	bloblang.MustRegisterMethodV2(reloadMethod, spec, func(*bloblang.ParsedParams) (bloblang.Method, error) {
		return func(any) (any, error) {
			if err := ValidateWatchedFiles(); err != nil {
				return err.Error(), nil //nolint:nilerr // the problem is the method's result
			}
			return "", nil
		}, nil
	})
}

// ValidateWatchedFiles validates the files of `run --watcher`. It returns nil under any other command.
func ValidateWatchedFiles() error {
	if files := watchedFiles.Load(); files != nil {
		return files.validate()
	}
	return nil
}

// CLIOptions returns the options that apply the checks, with one thread and an HTTP server on
// loopback as defaults. env has the components that configs may use.
func CLIOptions(env *service.Environment) []service.CLIOptFunc {
	setStreamsThreadDefault()
	return []service.CLIOptFunc{
		service.CLIOptSetMainSchemaFrom(func() *service.ConfigSchema {
			schema := env.FullConfigSchema("", "")
			schema.SetFieldDefault(1, "pipeline", "threads")
			schema.SetFieldDefault("127.0.0.1:4195", "http", "address")
			if watchedFiles.Load() != nil {
				schema.Field(service.NewBoolField(reloadField).Optional().LintRule(ReloadRule))
			}
			return schema
		}),
		service.CLIOptCustomRunFlags(nil, func(c *cli.Context) error { return validateCommand(env, c) }),
		// This also covers a config at a default path, and a build that replaces the option above.
		service.CLIOptOnConfigParse(func(conf *service.ParsedConfig) error {
			tree, err := conf.FieldAny()
			root, _ := pipelineconfig.Decode(tree).(object)
			return errors.Join(err, newStream(root, nil).validate())
		}),
	}
}

// validateCommand runs before a command reads its configs.
func validateCommand(env *service.Environment, c *cli.Context) error {
	files := &fileSet{env: env, resourcePatterns: getListFlag(c, "resources")}
	switch c.Command.Name {
	case "lint":
		files.streamPatterns, files.checksTypes = c.Args().Slice(), true
		return files.validate()
	case "test":
		isTestCommand.Store(true)
	case "streams":
		for _, path := range c.Args().Slice() {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, "...")
			}
			files.streamPatterns = append(files.streamPatterns, path)
		}
		return files.validate()
	case "run", c.App.Name:
		files.streamPatterns = []string{cmp.Or(c.Args().First(), c.String("config"))}
		files.overrides = getListFlag(c, "set")
		if err := files.validate(); err != nil {
			return err
		}
		return watchIfRequested(c, files)
	}
	return nil
}

func watchIfRequested(c *cli.Context, files *fileSet) error {
	root := getRootContext(c)
	if !c.Bool("watcher") && !root.Bool("watcher") {
		return nil
	}
	files.checksTypes = true
	watchedFiles.Store(files)
	overrides := []string{reloadField + "=true"}
	if len(c.StringSlice("set")) == 0 {
		overrides = append(overrides, files.overrides...) // the subcommand's now hide the root's
	}
	for _, override := range overrides {
		if err := c.Set("set", override); err != nil {
			return err
		}
	}
	return nil
}

// getListFlag reads a flag that may come before or after the subcommand, as Benthos does.
func getListFlag(c *cli.Context, name string) []string {
	if values := c.StringSlice(name); len(values) > 0 {
		return values
	}
	return getRootContext(c).StringSlice(name)
}

func getRootContext(c *cli.Context) *cli.Context {
	for _, ancestor := range c.Lineage() {
		if ancestor.Command != nil && ancestor.Command.Name == c.App.Name {
			return ancestor
		}
	}
	return c
}
