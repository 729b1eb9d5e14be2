package render

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// AppendDetail appends the detail as a JSON object.
func AppendDetail(b []byte, d *model.Detail) []byte {
	b = AppendString(append(b, `{"basis":{"type":`...), d.Basis.Type)
	if len(d.Basis.Centre) > 0 {
		b = appendList(append(b, `,"centre":`...), d.Basis.Centre, appendExact)
		b = appendList(append(b, `,"scale":`...), d.Basis.Scale, appendExact)
	}
	if d.Basis.Transform != "" {
		b = AppendString(append(b, `,"transform":`...), d.Basis.Transform)
		b = appendExact(append(b, `,"offset":`...), d.Basis.Offset)
	}
	b = appendList(append(b, `,"terms":`...), d.Basis.Terms, AppendString)
	b = appendList(append(b, `},"weights":`...), d.Weights, appendExact)
	b = appendList(append(b, `,"determined":`...), d.Determined, appendRounded)
	b = appendList(append(b, `,"orders":`...), d.Orders, appendOrder)
	if len(d.Inputs) > 0 {
		b = appendList(append(b, `,"inputs":`...), d.Inputs, appendInput)
	}
	return append(b, '}')
}

func appendOrder(b []byte, o model.OrderDetail) []byte {
	b = strconv.AppendInt(append(b, `{"order":`...), int64(o.Order), 10)
	b = appendRounded(append(b, `,"log_evidence":`...), o.LogEvidence)
	b = appendRounded(append(b, `,"fit":`...), o.Fit)
	b = appendRounded(append(b, `,"occam":`...), o.Occam)
	b = appendRounded(append(b, `,"probability":`...), o.Probability)
	return append(b, '}')
}

func appendInput(b []byte, input model.InputDetail) []byte {
	b = AppendString(append(b, `{"name":`...), input.Name)
	b = appendRounded(append(b, `,"gamma":`...), input.Gamma)
	b = appendRounded(append(b, `,"contribution":`...), input.Contribution)
	return append(b, '}')
}

func appendForecastStep(b []byte, step detect.ForecastStep) []byte {
	b = time.Unix(0, step.Time).UTC().AppendFormat(append(b, `{"timestamp":"`...), time.RFC3339Nano)
	b = appendExact(append(b, `","prediction":`...), step.Prediction)
	b = appendExact(append(b, `,"lower":`...), step.Lower)
	b = appendExact(append(b, `,"upper":`...), step.Upper)
	return append(b, '}')
}

func appendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = append(b, '[')
	for i, item := range items {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendItem(b, item)
	}
	return append(b, ']')
}

// AppendString appends s as a JSON string.
func AppendString(b []byte, s string) []byte {
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // a string cannot fail
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
