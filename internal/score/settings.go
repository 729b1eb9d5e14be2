package score

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

type object = map[string]any

// settings are the evidence processor's fields, as decoded YAML.
type settings map[string]any

// applyFlags overrides the settings with the flags. It fails if two flags set one field.
func (s settings) applyFlags(o *options) error {
	values := object{}
	for field, name := range map[string]string{"key": o.key, "t": o.t, "timestamp": o.timestamp} {
		if name != "" {
			values[field] = formatFieldPath(name)
		}
	}
	var inputs []any
	for i, name := range o.x {
		if slices.Contains(o.x[:i], name) {
			return fmt.Errorf("--x names the column %q twice", name)
		}
		inputs = append(inputs, formatFieldPath(name))
	}
	if len(inputs) == 1 {
		values["x"] = inputs[0]
	} else if len(inputs) > 1 {
		values["x"] = inputs
	}
	if o.fields != nil {
		values["fields"] = strings.FieldsFunc(o.fields.String(), func(r rune) bool { return r == ',' || r == ' ' })
	}
	for _, override := range o.overrides {
		if err := addOverride(values, override); err != nil {
			return err
		}
	}
	for path, value := range values {
		setPath(s, strings.Split(path, "."), value)
	}
	return nil
}

// addOverride parses a --set argument into values, which is keyed by dotted path.
func addOverride(values object, override string) error {
	path, text, _ := strings.Cut(override, "=")
	if path == "" || text == "" {
		return fmt.Errorf("--set is %q, but must be PATH=VALUE, such as model.features=ard", override)
	}
	for other := range values {
		if strings.HasPrefix(path+".", other+".") || strings.HasPrefix(other, path+".") {
			return fmt.Errorf("--set %s: another flag already sets %s", override, other)
		}
	}
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return fmt.Errorf("--set %s: the value is not valid YAML: %w", override, err)
	}
	values[path] = value
	return nil
}

func setPath(parent object, path []string, value any) {
	for _, name := range path[:len(path)-1] {
		child, isObject := parent[name].(object)
		if !isObject {
			child = object{}
			parent[name] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}

// setDefaultColumns sets the columns that a pipeline reads when its config names none.
func (s settings) setDefaultColumns() {
	if s["t"] == nil {
		s["t"] = formatFieldPath("t")
	}
	if s["x"] == nil && s["timestamp"] == nil {
		s["x"] = formatFieldPath("x")
	}
}

// listColumnNames returns the column of each expression in the fields, or else the expression's text.
func (s settings) listColumnNames(fields ...string) (names []string) {
	for _, field := range fields {
		s.rewriteExpressions(field, func(expression string) string {
			name, _ := parseFieldPath(expression)
			names = append(names, cmp.Or(name, expression))
			return expression
		})
	}
	return names
}

// describeField returns the columns that a field reads, or "" if it is not set.
func (s settings) describeField(field string) string {
	return strings.Join(s.listColumnNames(field), ", ")
}

// listInputNames returns the name of each input: its key if x is a map, and otherwise its column.
func (s settings) listInputNames() []string {
	if inputs, isMap := s["x"].(object); isMap {
		return slices.Sorted(maps.Keys(inputs))
	}
	return s.listColumnNames("x")
}

// rewriteExpressions replaces each Bloblang expression in a field, which may hold one, a list or a map.
func (s settings) rewriteExpressions(field string, rewrite func(expression string) string) {
	rewriteValue := func(value any) any {
		if expression, ok := value.(string); ok {
			return rewrite(strings.TrimSpace(expression))
		}
		return value
	}
	switch value := s[field].(type) {
	case string:
		s[field] = rewriteValue(value)
	case []any:
		for i := range value {
			value[i] = rewriteValue(value[i])
		}
	case object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			value[name] = rewriteValue(value[name])
		}
	}
}

// MarshalYAML puts the columns first.
func (s settings) MarshalYAML() (any, error) {
	leadingReversed := []string{"timestamp", "t", "x", "key"}
	names := slices.Sorted(maps.Keys(s))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(leadingReversed, b) - slices.Index(leadingReversed, a) })
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range names {
		var value yaml.Node
		if err := value.Encode(s[name]); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: name}, &value)
	}
	return mapping, nil
}

func encodeYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(value)
	return text.String(), err
}
