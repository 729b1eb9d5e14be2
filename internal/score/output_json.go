package score

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/literal"
	"github.com/connect-evidence/connect-evidence/internal/render"
)

// jsonEncoder writes each message as a pipeline does: annotated, or unchanged if it was rejected.
type jsonEncoder struct {
	*job
	forecastFields render.FieldSet
	resultPath     []string
}

func newJSONEncoder(j *job) *jsonEncoder {
	result, _ := j.settings["result"].(string)
	result = strings.TrimPrefix(strings.TrimPrefix(cmp.Or(result, "evidence"), "root."), "this.")
	return &jsonEncoder{j, selectForecastFields(j.scorer.Fields()), strings.Split(result, ".")}
}

func (*jsonEncoder) appendHeader(dst []byte) []byte { return dst }

func (e *jsonEncoder) appendBatch(dst []byte, b *batch) []byte {
	e.scorer.Write(b.messages, b.results)
	for _, message := range b.messages {
		body, _ := message.AsBytes() // fails only for a structured message
		dst = append(append(dst, body...), '\n')
	}
	return dst
}

func (e *jsonEncoder) appendForecastRow(dst []byte, row *forecastRow) []byte {
	message := object{}
	if e.forecaster.keyColumn >= 0 {
		setPath(message, e.reader.Columns[e.forecaster.keyColumn].Path, json.RawMessage(row.keyJSON))
	}
	var timestamp any = row.timestamp
	if literal.IsJSONNumber(row.timestamp) {
		timestamp = json.Number(row.timestamp)
	}
	setPath(message, e.reader.Columns[e.forecaster.timeColumn].Path, timestamp)
	setPath(message, e.resultPath, json.RawMessage(e.forecastFields.AppendJSON(nil, &row.annotation)))
	text, _ := json.Marshal(message) // the raw values are valid JSON
	return append(append(dst, text...), '\n')
}
