package score

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
)

// encodeProcessorYAML returns the part of a config that holds the processor.
func encodeProcessorYAML(s settings) (string, error) {
	return encodeYAML(object{"pipeline": object{"processors": []any{object{"evidence": s}}}})
}

// printPipeline writes a whole config. It reads the file itself if a built-in scanner yields the rows that
// score reads, and otherwise JSON Lines from standard input.
func (j *job) printPipeline(w io.Writer) error {
	comment := "# Reads JSON Lines. `connect-evidence score --format jsonl` writes a file's rows in that form.\n"
	input := object{"stdin": object{"scanner": object{"line_batches": object{}}}}
	if scanner := j.selectBuiltinScanner(); scanner != nil {
		comment, input = "", object{"file": object{"paths": []string{j.inputPath}, "scanner": scanner}}
	}
	inputYAML, inputErr := encodeYAML(object{"input": input})
	processorYAML, processorErr := encodeProcessorYAML(j.settings)
	if err := errors.Join(inputErr, processorErr); err != nil {
		return err
	}
	_, err := io.WriteString(w, comment+inputYAML+"\n"+processorYAML+"\noutput:\n  stdout: {}\n")
	return err
}

// selectBuiltinScanner returns the config of a scanner that reads the file as score does, or nil.
func (j *job) selectBuiltinScanner() object {
	// A config reads these characters in a path as patterns and variables.
	if info, err := os.Stat(j.inputPath); err != nil || !info.Mode().IsRegular() || strings.ContainsAny(j.inputPath, `*?[\$`) {
		return nil
	}
	file, err := os.Open(j.inputPath)
	if err != nil {
		return nil
	}
	defer file.Close()

	switch {
	case j.reader.IsJSON && hasSameLines(j.reader, file):
		return object{"line_batches": object{}}
	case j.reader.IsJSON, j.hasExpressions(), !hasSameCells(j.reader, file): // expressions may need typed values
		return nil
	case j.reader.Separator != ',':
		return object{"csv": object{"custom_delimiter": string(j.reader.Separator)}}
	}
	return object{"csv": object{}}
}

func hasSameLines(r *tabular.Reader, file io.Reader) bool {
	builtin := bufio.NewReader(file)
	for {
		row, err := r.ReadRow()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		line, _ := builtin.ReadString('\n')
		if row.Err != nil || strings.TrimRight(line, "\r\n") != string(r.AppendMessage(nil, &row, true)) {
			return false
		}
	}
}

func hasSameCells(r *tabular.Reader, file io.Reader) bool {
	builtin := csv.NewReader(file)
	builtin.Comma = r.Separator
	header, err := builtin.Read()
	if err != nil || !slices.EqualFunc(header, r.Columns, func(name string, c *tabular.Column) bool { return name == c.Name }) {
		return false
	}
	for {
		row, err := r.ReadRow()
		cells, builtinErr := builtin.Read()
		if err != nil || builtinErr != nil || row.Err != nil {
			return errors.Is(err, io.EOF) && errors.Is(builtinErr, io.EOF)
		}
		for i, c := range r.Columns {
			if c.Use != tabular.Empty && (cells[i] != r.Cell(&row, i) || cells[i] == "") {
				return false
			}
		}
	}
}
