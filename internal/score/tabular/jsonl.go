package tabular

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxFieldDepth is the depth to which objects are flattened into columns. A deeper object is one column of JSON.
const maxFieldDepth = 8

var (
	errJSONArray      = errors.New("this is one JSON array, not JSON Lines; convert it with jq -c '.[]'")
	arrayStartPattern = regexp.MustCompile(`^\s*\[\s*($|[{\[\]])`)
)

// isJSONLines tests the first lines, because a comment or an invalid line may come first.
func isJSONLines(sample []string) bool {
	return slices.ContainsFunc(sample[:min(len(sample), 10)], func(line string) bool {
		line = strings.TrimSpace(line)
		return strings.HasPrefix(line, "{") && json.Valid([]byte(line))
	})
}

// walkFields visits each leaf field of an object. query is its gjson path.
func walkFields(object gjson.Result, parent []string, prefix string, visit func(path []string, query string, value gjson.Result)) {
	if !object.IsObject() {
		return
	}
	object.ForEach(func(key, value gjson.Result) bool {
		path, query := append(parent, key.Str), prefix+gjson.Escape(key.Str) //nolint:gocritic // siblings share the array
		if value.IsObject() && len(path) < maxFieldDepth {
			walkFields(value, path, query+".", visit)
		} else {
			visit(path, query, value)
		}
		return true
	})
}

// findFields makes a column of each field in the sample, up to MaxColumns.
func (r *Reader) findFields(sample []string) {
	r.columnByQuery = map[string]int{}
	for _, line := range slices.DeleteFunc(sample, func(line string) bool { return !json.Valid([]byte(line)) }) {
		walkFields(gjson.Parse(line), nil, "", func(path []string, query string, value gjson.Result) {
			i, known := r.columnByQuery[query]
			if !known {
				i = len(r.Columns)
				if i == MaxColumns {
					return
				}
				r.columnByQuery[query] = i
				r.Columns = append(r.Columns, &Column{Name: strings.Join(path, "."), Path: slices.Clone(path), query: query})
			}
			if cell := formatCell(value); cell != "" {
				r.Columns[i].sample = append(r.Columns[i].sample, cell)
			}
		})
	}
}

// Cells returns a row's text in every column.
func (r *Reader) Cells(row *Row) []string {
	if !r.IsJSON {
		return row.cells
	}
	cells := make([]string, len(r.Columns))
	walkFields(gjson.Parse(row.object), make([]string, 0, maxFieldDepth), "", func(_ []string, query string, value gjson.Result) {
		if i, known := r.columnByQuery[query]; known {
			cells[i] = formatCell(value)
		}
	})
	return cells
}

func formatCell(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// readObject returns the next non-blank line. The processor validates it.
func readObject(lines *lineReader) (Row, error) {
	for {
		line, err := lines.readLine()
		if err != nil || strings.TrimSpace(line) != "" {
			return Row{Line: lines.lineNumber, object: line}, err
		}
	}
}

// normalizeObject normalizes the timestamp. All other bytes are unchanged, as in a pipeline.
func (r *Reader) normalizeObject(row *Row) {
	for _, c := range r.Columns {
		if c.Use != Time {
			continue
		}
		value := gjson.Get(row.object, c.query)
		cell := formatCell(value)
		normalized, err := c.dates.normalize(cell)
		if err != nil {
			row.Err = c.wrapError(err)
		} else if normalized != cell {
			row.object = row.object[:value.Index] + `"` + normalized + `"` + row.object[value.Index+len(value.Raw):]
		}
	}
}
