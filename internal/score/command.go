// Package score implements the score command, which runs the evidence processor over a file.
package score

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
)

const (
	formatCSV   = "csv"
	formatJSONL = "jsonl"
)

// options are the command's arguments.
type options struct {
	inputPath                string
	key, t, timestamp, label string
	x, fields, overrides     repeatedFlag
	format, reportPath       string
	configPath, processor    string
	dateFormat, decimal      string
	forecast, forecastStep   string
	printConfig, saveState   bool
}

// repeatedFlag collects every value of a flag. Unlike cli.StringSlice, it does not split at commas.
type repeatedFlag []string

func (f *repeatedFlag) Set(value string) error {
	*f = append(*f, value)
	return nil
}

func (f *repeatedFlag) String() string { return strings.Join(*f, ", ") }

// singleFlag refuses a second, different value, which the cli package would let override the first.
type singleFlag struct {
	name  string
	value *string
	err   *error // reported by validate, since the cli package prints the whole usage after an error from Set
}

func (f singleFlag) Set(value string) error {
	if *f.value != "" && *f.value != value {
		*f.err = errors.Join(*f.err, fmt.Errorf("--%s takes one value, but got %q and %q", f.name, *f.value, value))
	}
	*f.value = value
	return nil
}

func (f singleFlag) String() string { return "" }

// Command returns the score subcommand.
func Command() *cli.Command {
	var o options
	var repeatErr error
	newSingleFlag := func(name string, destination *string, usage string) cli.Flag {
		return &cli.GenericFlag{Name: name, Value: singleFlag{name, destination, &repeatErr}, Usage: usage}
	}
	return &cli.Command{
		Name:            "score",
		Usage:           "Score a CSV, TSV or JSON Lines file, and optionally draw a report",
		ArgsUsage:       "[FILE]",
		HideHelpCommand: true,
		Description: `Runs the evidence processor over FILE, or standard input; either may be gzipped.
The rows go to standard output with their annotations, and a summary goes to
standard error. A file with only a time and a value needs no flags.

  connect-evidence score --forecast 24h --report report.html load.csv > scored.csv
  connect-evidence score --key site --x wind --t power turbines.csv > scored.csv`,
		Flags: []cli.Flag{
			newSingleFlag("key", &o.key, "keep one model for each value of `COLUMN`"),
			&cli.GenericFlag{Name: "x", Value: &o.x, Usage: "predict from `COLUMN`; repeat it for several inputs"},
			newSingleFlag("t", &o.t, "the `COLUMN` to predict"),
			newSingleFlag("timestamp", &o.timestamp, "the `COLUMN` with the time; without --x the file is a time series"),
			newSingleFlag("label", &o.label, "count detected events and false alerts against `COLUMN`, which marks known anomalies"),
			newSingleFlag("format", &o.format, "write `FORMAT`: csv or jsonl (default: jsonl for JSON Lines, otherwise csv)"),
			&cli.GenericFlag{Name: "fields", Value: &o.fields, Usage: "write only these annotation fields: a comma-separated `LIST`"},
			newSingleFlag("report", &o.reportPath, "write an HTML report to `FILE`"),
			newSingleFlag("forecast", &o.forecast, "append each time series' forecast for `DURATION`, such as 24h or 7d"),
			newSingleFlag("forecast-step", &o.forecastStep, "the `DURATION` between forecast rows (default: the key's sampling interval)"),
			&cli.GenericFlag{Name: "set", Value: &o.overrides, Usage: "set a field of the processor, as `PATH=VALUE`, such as model.features=ard; repeat it for several"},
			newSingleFlag("config", &o.configPath, "take the evidence processor's settings from the pipeline in `FILE`; other flags override them"),
			newSingleFlag("processor", &o.processor, "the `LABEL` of the processor to use, when the pipeline has several"),
			&cli.BoolFlag{Name: "save-state", Destination: &o.saveState, DisableDefaultText: true,
				Usage: "save the models in the store of the --config pipeline, which then starts from them"},
			&cli.BoolFlag{Name: "print-config", Destination: &o.printConfig, DisableDefaultText: true,
				Usage: "print an equivalent pipeline, and score nothing"},
			newSingleFlag("dates", &o.dateFormat, "parse ambiguous times as `FORMAT`: "+strings.Join(dateFormats, ", ")),
			newSingleFlag("decimal", &o.decimal, "parse ambiguous numbers such as 1,234 with this decimal `SEPARATOR`: point or comma"),
		},
		Action: func(c *cli.Context) error {
			if err := o.parseArguments(c); err != nil {
				return err
			}
			if err := errors.Join(repeatErr, o.validate()); err != nil {
				return err
			}
			return run(c.Context, &o, streams{os.Stdin, os.Stdout, os.Stderr})
		},
	}
}

// parseArguments takes FILE and any flags after it, which the cli package leaves unparsed.
func (o *options) parseArguments(c *cli.Context) error {
	o.inputPath = c.Args().First()
	trailing := flag.NewFlagSet("score", flag.ContinueOnError)
	trailing.SetOutput(io.Discard)
	for _, f := range c.Command.Flags {
		name, define := f.Names()[0], trailing.Func
		if _, isBool := f.(*cli.BoolFlag); isBool {
			define = trailing.BoolFunc
		}
		define(name, "", func(value string) error { return c.Set(name, value) })
	}
	if err := trailing.Parse(c.Args().Tail()); err != nil {
		return err
	}
	if trailing.NArg() > 0 {
		return fmt.Errorf("score reads one file, but got %q and %q", o.inputPath, trailing.Arg(0))
	}
	return nil
}

var dateFormats = []string{
	string(tabular.DayFirst), string(tabular.MonthFirst), string(tabular.Compact), string(tabular.Serial), string(tabular.Epoch),
}

func (o *options) validate() error {
	switch {
	case o.processor != "" && o.configPath == "":
		return errors.New("--processor needs --config")
	case o.saveState && o.configPath == "":
		return errors.New("--save-state needs --config, with the pipeline whose store gets the models")
	case o.saveState && o.overrides != nil:
		return errors.New("--save-state cannot be combined with --set, because the models must have the pipeline's settings")
	case o.printConfig && (o.forecast != "" || o.saveState):
		return errors.New("--print-config scores nothing, so it cannot be combined with --forecast or --save-state")
	case o.forecastStep != "" && o.forecast == "":
		return errors.New("--forecast-step needs --forecast")
	}
	return errors.Join(
		validateChoice("format", o.format, formatCSV, formatJSONL),
		validateChoice("dates", o.dateFormat, dateFormats...),
		validateChoice("decimal", o.decimal, "point", "comma"),
	)
}

func validateChoice(name, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("--%s is %q, but must be one of: %s", name, value, strings.Join(choices, ", "))
}
