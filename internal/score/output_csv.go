package score

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/literal"
	"github.com/connect-evidence/connect-evidence/internal/render"
	"github.com/connect-evidence/connect-evidence/internal/score/tabular"
)

const (
	columnPrefix = "evidence_"
	errorColumn  = columnPrefix + "error"
)

// csvEncoder writes a file's own columns, then the annotation's fields, then the error.
type csvEncoder struct {
	*job
	inputColumns []int // without the annotation columns of an earlier run
	addedNames   []string
	fields       []render.Field
	isInForecast []bool // for each of fields
	scratch      []byte
}

func newCSVEncoder(j *job) *csvEncoder {
	e, config := &csvEncoder{job: j}, j.scorer.Config()
	forecastNames := selectForecastFields(j.scorer.Fields()).Names()
	for _, field := range j.scorer.Fields().Fields() {
		if field.Name == "detail" && !config.Detail || field.Name == "forecast" && config.Forecast.Horizon == 0 {
			continue
		}
		e.fields = append(e.fields, field)
		e.addedNames = append(e.addedNames, columnPrefix+field.Name)
		e.isInForecast = append(e.isInForecast, slices.Contains(forecastNames, field.Name))
	}
	e.addedNames = append(e.addedNames, errorColumn)
	for i, c := range j.reader.Columns {
		if !slices.Contains(e.addedNames, c.Name) {
			e.inputColumns = append(e.inputColumns, i)
		}
	}
	return e
}

func (e *csvEncoder) appendHeader(dst []byte) []byte {
	for _, i := range e.inputColumns {
		dst = append(appendCell(dst, e.reader.Columns[i].Name), ',')
	}
	return append(append(dst, strings.Join(e.addedNames, ",")...), '\n')
}

func (e *csvEncoder) appendBatch(dst []byte, b *batch) []byte {
	for i := range b.rows {
		row := &b.rows[i]
		dst = e.appendInputCells(dst, row)
		if row.Err != nil {
			dst = append(dst, "rejected"...) // status is the first field
			dst = append(dst, strings.Repeat(",", len(e.fields))...)
			dst = append(appendCell(dst, row.Err.Error()), '\n')
			continue
		}
		for f := range e.fields {
			dst = append(e.appendField(dst, &e.fields[f], &b.results[i].Annotation), ',')
		}
		dst = append(dst, '\n')
	}
	return dst
}

func (e *csvEncoder) appendForecastRow(dst []byte, row *forecastRow) []byte {
	for _, i := range e.inputColumns {
		switch i {
		case e.forecaster.keyColumn:
			dst = appendCell(dst, row.key)
		case e.forecaster.timeColumn:
			dst = appendCell(dst, row.timestamp)
		}
		dst = append(dst, ',')
	}
	for f := range e.fields {
		if e.isInForecast[f] {
			dst = e.fields[f].AppendText(dst, &row.annotation)
		}
		dst = append(dst, ',')
	}
	return append(dst, '\n')
}

func (e *csvEncoder) appendInputCells(dst []byte, row *tabular.Row) []byte {
	cells := e.reader.Cells(row)
	for _, i := range e.inputColumns {
		dst = append(appendCell(dst, cells[i]), ',')
	}
	return dst
}

func (e *csvEncoder) appendField(dst []byte, field *render.Field, a *detect.Annotation) []byte {
	if field.Kind != render.Composite {
		return field.AppendText(dst, a)
	}
	e.scratch = field.AppendText(e.scratch[:0], a)
	return appendCell(dst, string(e.scratch))
}

// appendCell prefixes an apostrophe to text that a spreadsheet would evaluate as a formula. Unlike
// encoding/csv it also quotes semicolons and tabs, at which some spreadsheets split.
func appendCell(dst []byte, cell string) []byte {
	if cell == "" || literal.IsJSONNumber(cell) {
		return append(dst, cell...)
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(cell))
	if cell[0] == '\t' || cell[0] == '\r' || strings.ContainsRune("=+-@＝＋－＠", first) {
		cell = "'" + cell
	}
	if strings.ContainsAny(cell, ",\";\t\r\n") {
		cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return append(dst, cell...)
}
