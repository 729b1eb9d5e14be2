package stateadmin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

func locationFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "config", Usage: "use this pipeline's state.path, or its state.topic and the connection of its redpanda input"},
		&cli.StringFlag{Name: "brokers", Usage: "connect to these brokers, without TLS or SASL"},
		&cli.StringFlag{Name: "topic", Usage: "use this state topic"},
	}
}

// Command returns the `state` command.
func Command() *cli.Command {
	return &cli.Command{
		Name:            "state",
		Usage:           "List, show, delete, export or import saved models",
		ArgsUsage:       "PATH [KEY]",
		HideHelpCommand: true,
		Description: `PATH is a processor's state.path. A running pipeline keeps it locked.

   connect-evidence state models.db
   connect-evidence state models.db turbine-7
   connect-evidence state --delete models.db turbine-7

For a state.topic, give flags instead of PATH. It can be read while pipelines run.

   connect-evidence state --brokers localhost:9092 --topic readings-state
   connect-evidence state --config pipeline.yaml turbine-7`,
		Flags: append(locationFlags(),
			&cli.BoolFlag{Name: "delete", Usage: "delete all records of KEY"},
			&cli.BoolFlag{Name: "delete-inactive", Usage: "delete the models that are kept for earlier configs, of KEY or of all keys"},
		),
		Action: runInspect,
		Subcommands: []*cli.Command{
			{
				Name: "export", ArgsUsage: "PATH BACKUP", Flags: locationFlags(), Action: runExport,
				Usage:       "Copy a store to a new file",
				Description: "BACKUP is itself a state file. For a topic, give flags instead of PATH.",
			},
			{
				Name: "import", ArgsUsage: "BACKUP PATH", Flags: locationFlags(), Action: runImport,
				Usage:       "Copy a state file into a store",
				Description: "It replaces the saved state of the processors and partitions in BACKUP. For a topic, give flags instead of PATH.",
			},
		},
	}
}

// parseLocation returns the store that the flags name, or else the argument at pathIndex, and the other arguments.
func parseLocation(c *cli.Context, pathIndex int) (location, []string, error) {
	args := c.Args().Slice()
	switch {
	case c.IsSet("config") && !c.IsSet("brokers"):
		found, err := findLocation(c.String("config"), c.String("topic"))
		return found, args, err
	case c.IsSet("brokers") && c.IsSet("topic") && !c.IsSet("config"):
		return location{topic: c.String("topic"), input: map[string]any{"seed_brokers": []string{c.String("brokers")}}}, args, nil
	case c.IsSet("brokers") || c.IsSet("topic"):
		return location{}, nil, errors.New("give either --config, or --brokers and --topic")
	case pathIndex >= len(args):
		return location{}, nil, newUsageError(c)
	}
	return location{path: args[pathIndex]}, slices.Concat(args[:pathIndex], args[pathIndex+1:]), nil
}

func newUsageError(c *cli.Context) error {
	return fmt.Errorf("usage: %s [flags] %s; --config FILE can replace PATH", c.Command.HelpName, c.Command.ArgsUsage)
}

// findLocation returns the one store of a pipeline, or else topic if that is set.
func findLocation(configPath, topic string) (location, error) {
	text, err := pipelineconfig.ReadFile(configPath)
	if err != nil {
		return location{}, err
	}
	var root map[string]any
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return location{}, fmt.Errorf("%s: %w", configPath, err)
	}
	found := location{topic: topic, input: findKafkaInput(root)}
	if topic != "" {
		return found, nil
	}
	paths := slices.Compact(pipelineconfig.Find(root, "evidence", "state", "path"))
	topics := slices.Compact(pipelineconfig.Find(root, "evidence", "state", "topic"))
	switch {
	case len(paths)+len(topics) != 1:
		return location{}, fmt.Errorf("%s names %d state stores, expected 1; give a PATH instead, or add --topic", configPath, len(paths)+len(topics))
	case len(paths) == 1:
		found.path = fmt.Sprint(paths[0])
	default:
		found.topic = fmt.Sprint(topics[0])
	}
	return found, nil
}

func runInspect(c *cli.Context) error {
	source, keys, err := parseLocation(c, 0)
	if err != nil {
		return err
	}
	deleteKey, deleteInactive := c.Bool("delete"), c.Bool("delete-inactive")
	if len(keys) > 1 || deleteKey && (len(keys) == 0 || deleteInactive) {
		return newUsageError(c)
	}
	var key *string
	if len(keys) == 1 {
		key = &keys[0]
	}
	mode := readOnly
	if deleteKey || deleteInactive {
		mode = readWrite
	}
	store, err := source.open(c.Context, mode)
	if err != nil {
		return err
	}
	defer store.Close()
	var deletedCount int
	switch {
	case deleteKey:
		deletedCount, err = state.DeleteKey(c.Context, store, *key)
	case deleteInactive:
		deletedCount, err = state.DeleteInactive(c.Context, store, key)
	case key == nil:
		return listModels(c.Context, c.App.Writer, store)
	default:
		return showModels(c.Context, c.App.Writer, store, *key)
	}
	if err == nil {
		_, err = fmt.Fprintf(c.App.Writer, "Records deleted: %d\n", deletedCount)
	}
	return err
}
