package score

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
)

// expressionFields are the settings that read a row, and the kind of column that each needs.
var expressionFields = []struct {
	name string
	use  tabular.Kind
}{
	{"key", tabular.Text}, {"x", tabular.Number}, {"t", tabular.Number}, {"timestamp", tabular.Time},
	{"learn_when", tabular.Empty}, {"reset_when", tabular.Empty},
}

// bindColumns rewrites the settings with the file's spelling of each column, and marks those columns as in use.
func (s settings) bindColumns(r *tabular.Reader) (err error) {
	for _, field := range expressionFields {
		s.rewriteExpressions(field.name, func(expression string) string {
			name, isPath := parseFieldPath(expression)
			c := r.Find(name)
			switch {
			case field.use != tabular.Empty && metadataPattern.MatchString(expression):
				err = cmp.Or(err, fmt.Errorf("%s reads the metadata %s, which a file lacks; name a column with --%s", field.name, expression, field.name))
			case !isPath || field.use == tabular.Empty:
				return normalizeFieldNames(expression, r)
			case c == nil && r.IsJSON && isInsideColumn(name, r):
				return formatFieldPath(strings.Split(name, ".")...)
			case c == nil:
				err = cmp.Or(err, fmt.Errorf("there is no column %q for --%s", name, field.name))
			case c.Kind == tabular.Time && field.use == tabular.Number:
				err = cmp.Or(err, fmt.Errorf("column %q holds dates, but --%s needs numbers; pass it as --timestamp", c.Name, field.name))
			default:
				c.Use = field.use
				return formatFieldPath(c.Path...)
			}
			return expression
		})
	}
	return err
}

// normalizeFieldNames gives the fields in a compound expression the file's spelling.
func normalizeFieldNames(expression string, r *tabular.Reader) string {
	return rootFieldPattern.ReplaceAllStringFunc(expression, func(match string) string {
		name, _ := parseFieldPath(match) // empty for a method call
		if c := r.Find(name); c != nil && len(c.Path) == 1 {
			return formatFieldPath(c.Path...)
		}
		return match
	})
}

// isInsideColumn reports whether a path leads into a column's value, such as an array's element.
func isInsideColumn(name string, r *tabular.Reader) bool {
	return slices.ContainsFunc(r.Columns, func(c *tabular.Column) bool { return strings.HasPrefix(name, c.Name+".") })
}

// inferColumns sets t, and x or the timestamp, where the unused columns allow only one choice.
func (s settings) inferColumns(r *tabular.Reader, label *tabular.Column) error {
	listUnused := func() []*tabular.Column {
		return slices.DeleteFunc(slices.Clone(r.Columns), func(c *tabular.Column) bool {
			return c.Use != tabular.Empty || c.Kind == tabular.Empty || c == label
		})
	}
	assignColumn := func(field string, c *tabular.Column, use tabular.Kind) {
		if slices.Contains(listUnused(), c) {
			s[field], c.Use = formatFieldPath(c.Path...), use
		}
	}

	if s["x"] == nil && s["timestamp"] == nil {
		if x := r.Find("x"); x != nil && x.Kind != tabular.Time && (s["t"] != nil || r.Find("t") != nil) {
			assignColumn("x", x, tabular.Number)
		} else {
			assignColumn("timestamp", inferTimestampColumn(listUnused()), tabular.Time)
		}
	}
	hasInput := s["x"] != nil || s["timestamp"] != nil
	if s["t"] == nil && hasInput {
		if unused := listUnused(); len(unused) == 1 && unused[0].Kind == tabular.Number {
			assignColumn("t", unused[0], tabular.Number)
		} else if s["x"] != nil {
			assignColumn("t", r.Find("t"), tabular.Number)
		}
	}

	switch {
	case s["t"] == nil && !hasInput:
		return errors.New("name the column to predict with --t, and its input with --x or its time with --timestamp")
	case s["t"] == nil:
		return errors.New("name the column to predict with --t, and if the file has several series, the one that identifies them with --key")
	case !hasInput:
		return errors.New("name the input column with --x, or the time column with --timestamp")
	}
	return nil
}

// inferTimestampColumn returns the column with the highest TimestampConfidence, or nil on a tie.
func inferTimestampColumn(columns []*tabular.Column) (best *tabular.Column) {
	bestConfidence := 0
	for _, c := range columns {
		if confidence := c.TimestampConfidence(); confidence > bestConfidence {
			best, bestConfidence = c, confidence
		} else if confidence == bestConfidence {
			best = nil
		}
	}
	return best
}
