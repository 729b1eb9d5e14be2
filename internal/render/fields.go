// Package render formats annotations. One table of fields serves JSON, metadata, the `fields`
// setting and CSV columns.
package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// Kind is a field's JSON type.
type Kind uint8

// The kinds.
const (
	Number    Kind = iota // may be null
	Boolean               // true or false
	Text                  // an identifier, which needs no escaping in JSON or CSV
	Composite             // an object or an array
)

// Field is one member of an annotation.
type Field struct {
	Name string
	Kind Kind

	requires    presence
	appendValue func([]byte, *detect.Annotation) []byte // without the quotes of a Text
	key         string                                  // `,"name":`
}

// presence is a set of conditions under which fields are written.
type presence uint16

const (
	always presence = 1 << iota
	hasRowCount
	hasPrediction
	hasScore
	hasEpisode
	hasResolution
	hasExpected
	hasCumulativeResidual
	hasForecast
	hasDetail
)

func computePresence(a *detect.Annotation) presence {
	return always |
		hasRowCount.when(a.Status.HasRowCount()) |
		hasPrediction.when(a.Status == detect.Predicted || a.Status == detect.Scored) |
		hasScore.when(a.Status == detect.Scored) |
		hasEpisode.when(a.Episode != "") |
		hasResolution.when(a.Resolution != "") |
		hasExpected.when(a.HasExpected) |
		hasCumulativeResidual.when(a.HasCumulativeResidual) |
		hasForecast.when(len(a.Forecast) > 0) |
		hasDetail.when(a.Detail != nil)
}

func (p presence) when(condition bool) presence {
	if condition {
		return p
	}
	return 0
}

type annotation = detect.Annotation

// allFields is in output order. New fields go after `resolved`, so that CSV columns keep their indexes.
var allFields = []Field{
	newField("status", Text, always, func(b []byte, a *annotation) []byte { return append(b, a.Status.String()...) }),
	newField("n", Number, hasRowCount, func(b []byte, a *annotation) []byte { return appendInt(b, a.N) }),
	newField("prediction", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendExact(b, a.Prediction) }),
	newField("variance", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendRounded(b, a.Variance) }),
	newField("lower", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendExact(b, a.Lower) }),
	newField("upper", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendExact(b, a.Upper) }),
	newField("order", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendInt(b, a.Order) }),
	newField("gamma", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendRounded(b, a.Gamma) }),
	newField("alpha", Number, hasPrediction, appendAlpha),
	newField("beta", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendRounded(b, a.Beta) }),
	newField("log_evidence", Number, hasPrediction, func(b []byte, a *annotation) []byte { return appendRounded(b, a.LogEvidence) }),
	newField("residual", Number, hasScore, func(b []byte, a *annotation) []byte { return appendRounded(b, a.Residual) }),
	newField("z_score", Number, hasScore, func(b []byte, a *annotation) []byte { return appendRounded(b, a.ZScore) }),
	newField("p_value", Number, hasScore, func(b []byte, a *annotation) []byte { return appendRounded(b, a.PValue) }),
	newField("score", Number, hasScore, func(b []byte, a *annotation) []byte { return appendRounded(b, a.Score) }),
	newField("anomaly", Boolean, always, func(b []byte, a *annotation) []byte { return strconv.AppendBool(b, a.Anomaly) }),
	newField("alert", Boolean, always, func(b []byte, a *annotation) []byte { return strconv.AppendBool(b, a.Alert) }),
	newField("episode", Text, hasEpisode, func(b []byte, a *annotation) []byte { return append(b, a.Episode...) }),
	newField("reason", Text, hasEpisode, func(b []byte, a *annotation) []byte { return append(b, a.Reason...) }),
	newField("resolved", Boolean, hasEpisode, func(b []byte, a *annotation) []byte { return strconv.AppendBool(b, a.Resolved) }),
	newField("resolution", Text, hasResolution, func(b []byte, a *annotation) []byte { return append(b, a.Resolution...) }),
	newField("expected", Number, hasExpected, func(b []byte, a *annotation) []byte { return appendExact(b, a.Expected) }),
	newField("cumulative_residual", Number, hasCumulativeResidual, func(b []byte, a *annotation) []byte { return appendRounded(b, a.CumulativeResidual) }),
	newField("forecast", Composite, hasForecast, func(b []byte, a *annotation) []byte { return appendList(b, a.Forecast, appendForecastStep) }),
	newField("detail", Composite, hasDetail, func(b []byte, a *annotation) []byte { return AppendDetail(b, a.Detail) }),
}

func newField(name string, kind Kind, requires presence, appendValue func([]byte, *annotation) []byte) Field {
	return Field{Name: name, Kind: kind, requires: requires, appendValue: appendValue, key: `,"` + name + `":`}
}

func appendInt(b []byte, value int) []byte { return strconv.AppendInt(b, int64(value), 10) }

// appendAlpha writes null for an infinite prior precision.
func appendAlpha(b []byte, a *annotation) []byte {
	if a.Alpha > maxFloat {
		return append(b, "null"...)
	}
	return appendRounded(b, a.Alpha)
}

// IsSet reports whether the annotation has the field.
func (f *Field) IsSet(a *detect.Annotation) bool { return computePresence(a)&f.requires != 0 }

// AppendText appends the value with the same digits as in JSON, and a Text without quotes. It
// appends nothing if the field is absent or null. A Composite is appended as JSON.
func (f *Field) AppendText(b []byte, a *detect.Annotation) []byte {
	if !f.IsSet(a) {
		return b
	}
	extended := f.appendValue(b, a)
	if f.Kind == Number && extended[len(b)] == 'n' {
		return b
	}
	return extended
}

// FieldSet is a selection of fields. The zero value selects all.
type FieldSet struct{ selected []Field }

// SelectFields returns the named fields together with status, anomaly and alert.
func SelectFields(names []string) (FieldSet, error) {
	validNames := FieldSet{}.Names()
	for _, name := range names {
		if !slices.Contains(validNames, name) {
			return FieldSet{}, fmt.Errorf("%q is not an annotation field; expected any of %s", name, strings.Join(validNames, ", "))
		}
	}
	return FieldSet{slices.DeleteFunc(slices.Clone(allFields), func(f Field) bool {
		return f.requires != always && !slices.Contains(names, f.Name)
	})}, nil
}

// Fields returns the selected fields in output order. The caller must not modify them.
func (s FieldSet) Fields() []Field {
	if s.selected == nil {
		return allFields
	}
	return s.selected
}

// Names returns the names of the selected fields in output order.
func (s FieldSet) Names() (names []string) {
	for _, f := range s.Fields() {
		names = append(names, f.Name)
	}
	return names
}

// fieldsFor returns all fields for an event, which means nothing without its episode.
func (s FieldSet) fieldsFor(a *detect.Annotation) []Field {
	if a.Status == detect.Event {
		return allFields
	}
	return s.Fields()
}

// AppendJSON appends the selected fields that the annotation has, as a JSON object.
func (s FieldSet) AppendJSON(b []byte, a *detect.Annotation) []byte {
	start, present, fields := len(b), computePresence(a), s.fieldsFor(a)
	for i := range fields {
		switch f := &fields[i]; {
		case present&f.requires == 0:
		case f.Kind == Text:
			b = append(f.appendValue(append(append(b, f.key...), '"'), a), '"')
		default:
			b = f.appendValue(append(b, f.key...), a)
		}
	}
	b[start] = '{' // replaces the comma before status
	return append(b, '}')
}
