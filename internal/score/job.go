package score

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/score/report"
	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
	"github.com/connect-evidence/connect-evidence/internal/stateadmin"
)

type streams struct {
	in       io.Reader
	out, err io.Writer
}

// job is one run of the command.
type job struct {
	*options
	settings      settings
	forecastRange detect.ForecastRange
	warnings      []string
	reader        *tabular.Reader
	labelColumn   int // −1 without --label

	scorer     *scorer
	summary    *summary
	forecaster *forecaster           // nil without --forecast
	warmStart  *stateadmin.WarmStart // nil without --save-state
	collector  *report.Collector     // nil without --report
}

func run(ctx context.Context, o *options, s streams) (err error) {
	j := &job{options: o, settings: settings{}, labelColumn: -1}
	j.forecastRange, err = o.parseForecastRange()
	if err != nil {
		return err
	}
	if err := j.loadSettings(); err != nil {
		return err
	}
	// A pipeline can be printed without a file if the columns are named.
	hasColumns := j.settings["t"] != nil && (j.settings["x"] != nil || j.settings["timestamp"] != nil)
	needsInput := !o.printConfig || o.inputPath != "" || !hasColumns

	switch {
	case needsInput && o.inputPath == "" && isTerminal(s.in):
		return errors.New("name a file to score, or pipe one in; see score --help")
	case o.inputPath != "" && o.inputPath != "-":
		file, err := os.Open(o.inputPath)
		if err != nil {
			return err
		}
		defer file.Close()
		s.in = file
	}
	if needsInput {
		if err := j.openReader(s.in); err != nil {
			return fmt.Errorf("%s: %w", j.inputName(), err)
		}
	}

	j.scorer, err = newScorer(ctx, j.settings)
	if err != nil {
		return err
	}
	if o.printConfig {
		return j.printPipeline(s.out)
	}
	return j.scoreInput(ctx, s)
}

// loadSettings combines --config with the other flags.
func (j *job) loadSettings() error {
	if j.configPath != "" {
		config, err := loadProcessorConfig(j.configPath, j.processor)
		if err != nil {
			return fmt.Errorf("--config %s: %w", j.configPath, err)
		}
		j.settings = config.settings
		if config.hasPredecessor {
			j.warnings = append(j.warnings, "Other processors run before evidence in the pipeline. They are not run here.")
		}
	}
	if err := j.settings.applyFlags(j.options); err != nil {
		return err
	}
	if j.configPath != "" {
		j.settings.setDefaultColumns()
	}
	if result, _ := j.settings["result"].(string); strings.HasPrefix(result, "@") {
		delete(j.settings, "result") // a file has no metadata
	}
	if j.settings["state"] != nil && !j.saveState {
		j.warnings = append(j.warnings, "The pipeline's saved state is not used: every model starts empty.")
	}
	delete(j.settings, "state") // only a warm start opens the store
	return nil
}

// hasExpressions reports whether the settings may contain arbitrary Bloblang, rather than only column names.
func (j *job) hasExpressions() bool { return j.configPath != "" || j.overrides != nil }

func (j *job) inputName() string {
	if j.inputPath == "" || j.inputPath == "-" {
		return "standard input"
	}
	return j.inputPath
}

// openReader reads the start of the input and selects the columns.
func (j *job) openReader(in io.Reader) (err error) {
	j.reader, err = tabular.Open(in, tabular.Options{
		ExpectedColumns:  append(j.settings.listColumnNames("key", "x", "t", "timestamp"), j.label),
		DecimalSeparator: map[string]byte{"point": '.', "comma": ','}[j.decimal],
		DateFormat:       tabular.DateFormat(j.dateFormat),
	})
	if err != nil {
		return err
	}
	if err := j.selectColumns(); err != nil {
		return j.addColumnList(err)
	}
	if j.format == "" && j.reader.IsJSON {
		j.format = formatJSONL
	}
	return j.reader.Start()
}

func (j *job) selectColumns() error {
	if err := j.settings.bindColumns(j.reader); err != nil {
		return err
	}
	label := j.reader.Find(j.label)
	if j.label != "" && label == nil {
		return fmt.Errorf("there is no column %q for --label", j.label)
	}
	j.labelColumn = j.reader.Index(label)
	return j.settings.inferColumns(j.reader, label)
}

// findColumn returns the column that a field reads, or nil if the field is unset or another expression.
func (j *job) findColumn(field string) *tabular.Column {
	expression, _ := j.settings[field].(string)
	name, _ := parseFieldPath(expression)
	return j.reader.Find(name)
}

func (j *job) addColumnList(err error) error {
	return fmt.Errorf("%w\nThe columns found are %s", err, j.reader.ListColumns())
}

// scoreInput validates and opens every destination before it scores a row.
func (j *job) scoreInput(ctx context.Context, s streams) (err error) {
	if j.forecastRange.Horizon > 0 {
		j.forecaster, err = j.newForecaster()
		if err != nil {
			return err
		}
	}
	if j.reportPath != "" {
		if err := j.validateReportPath(s.in); err != nil {
			return fmt.Errorf("--report: %w", err)
		}
		j.collector, err = report.NewCollector(j.settings["timestamp"] != nil)
		if err != nil {
			return err
		}
		defer j.collector.Close()
	}
	if j.saveState {
		j.warmStart, err = j.openWarmStart(ctx)
		if err != nil {
			return fmt.Errorf("--save-state: %w", err)
		}
		defer j.warmStart.Close()
	}
	j.summary = newSummary(j.scorer.Config().Coverage, j.label != "", j.warnings)
	if err := j.writeRows(ctx, s); err != nil {
		return err
	}
	return j.writeResults(ctx, s.err)
}

func (j *job) writeRows(ctx context.Context, s streams) error {
	progress, encoder := newProgress(s), j.newRowEncoder()
	defer progress.clear()
	if err := j.scoreRows(ctx, s.out, encoder, progress); err != nil || j.forecaster == nil {
		return err
	}
	return j.writeForecasts(s.out, encoder)
}

// writeResults prints the summary, and then saves the state and the report.
func (j *job) writeResults(ctx context.Context, log io.Writer) error {
	if err := j.scorer.Close(ctx); err != nil { // logs the remaining warnings
		return err
	}
	j.summary.addFinalWarnings(j.scorer.log.messages)
	j.summary.print(log, j.describeModel())
	if j.summary.rejectedCount == j.summary.rowCount {
		return j.addColumnList(fmt.Errorf("%s: no row could be used", j.inputName()))
	}
	if j.warmStart != nil {
		message, err := j.warmStart.Save(ctx, j.scorer.Evidence)
		if err != nil {
			return fmt.Errorf("--save-state: %w", err)
		}
		fmt.Fprintln(log, message)
	}
	if j.collector != nil {
		if err := j.writeReport(); err != nil {
			return fmt.Errorf("--report: %w", err)
		}
		fmt.Fprintln(log, "Report:", j.reportPath)
	}
	return nil
}

// describeModel names the columns in use, because some may have been inferred.
func (j *job) describeModel() string {
	text := j.inputName() + ": " + j.settings.describeField("t")
	if j.isTimeSeries() {
		text += " as a time series over " + j.settings.describeField("timestamp")
	}
	if inputs := j.settings.describeField("x"); inputs != "" {
		text += " from " + inputs
	}
	if key := j.settings.describeField("key"); key != "" {
		text += ", for each " + key
	}
	return text
}

func (j *job) isTimeSeries() bool { return j.scorer.Config().Series != nil }
