package render

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// ToObject returns what Benthos would decode from AppendJSON, with every digit as written.
func (s FieldSet) ToObject(a *detect.Annotation) map[string]any {
	type member struct {
		field *Field
		end   int
	}
	present, fields := computePresence(a), s.fieldsFor(a)
	buffer, members := make([]byte, 0, 256), make([]member, 0, 32)
	for i := range fields {
		if f := &fields[i]; present&f.requires != 0 {
			buffer = f.appendValue(buffer, a)
			members = append(members, member{f, len(buffer)})
		}
	}
	// The values share one string.
	text, start, object := string(buffer), 0, make(map[string]any, len(members))
	for _, m := range members {
		object[m.field.Name], start = m.field.Kind.decode(text[start:m.end]), m.end
	}
	return object
}

func (k Kind) decode(text string) any {
	switch {
	case k == Text:
		return text
	case k == Boolean:
		return text == "true"
	case k == Composite:
		return decodeComposite(gjson.Parse(text))
	case text == "null":
		return nil
	}
	return json.Number(text)
}

func decodeComposite(value gjson.Result) any {
	switch {
	case value.Type == gjson.Number:
		return json.Number(value.Raw)
	case value.IsObject():
		object := map[string]any{}
		value.ForEach(func(name, member gjson.Result) bool {
			object[name.Str] = decodeComposite(member)
			return true
		})
		return object
	case value.IsArray():
		items := []any{}
		value.ForEach(func(_, item gjson.Result) bool {
			items = append(items, decodeComposite(item))
			return true
		})
		return items
	}
	return value.Value()
}
