package score

import (
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/render"
)

// rowEncoder formats annotated rows in one output format.
type rowEncoder interface {
	appendHeader(dst []byte) []byte
	appendBatch(dst []byte, b *batch) []byte
	appendForecastRow(dst []byte, row *forecastRow) []byte
}

// forecastFields are the fields that a forecast step has, besides status, anomaly and alert.
var forecastFields = []string{"prediction", "lower", "upper"}

func selectForecastFields(selected render.FieldSet) render.FieldSet {
	names := slices.DeleteFunc(selected.Names(), func(name string) bool { return !slices.Contains(forecastFields, name) })
	fields, _ := render.SelectFields(names) // the names are valid
	return fields
}

func (j *job) newRowEncoder() rowEncoder {
	if j.format == formatJSONL {
		return newJSONEncoder(j)
	}
	return newCSVEncoder(j)
}
