package schemaregistry

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const rootSchemaURL = "registry:///root-schema"

// jsonSchemaFormat validates JSON. The payload is the JSON text itself.
type jsonSchemaFormat struct{ schema *jsonschema.Schema }

func compileJSONSchema(source *resolvedSchema) (*jsonSchemaFormat, error) {
	root, err := jsonschema.UnmarshalJSON(strings.NewReader(source.text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7) // as in Confluent's registry
	compiler.UseLoader(referenceLoader(source.references))
	if err := compiler.AddResource(rootSchemaURL, root); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(rootSchemaURL)
	return &jsonSchemaFormat{schema}, err
}

// referenceLoader resolves a $ref among the schema's references. It replaces the library's loader,
// which reads files.
type referenceLoader []reference

// Load receives the $ref resolved against the enclosing $id, while a reference's name is the $ref
// as written. It selects the longest name that resolves to the same URL from some base.
func (references referenceLoader) Load(location string) (any, error) {
	var match reference
	for _, ref := range references {
		if len(ref.name) > len(match.name) && canResolveTo(ref.name, location) {
			match = ref
		}
	}
	if match.name == "" {
		return nil, errors.New("$ref is not among the schema's references")
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(match.text))
}

func canResolveTo(name, location string) bool {
	parsed, err := url.Parse(name)
	if err != nil {
		return false
	}
	parsed.Fragment = ""
	if parsed.IsAbs() {
		return parsed.String() == location
	}
	// Resolving against the root removes leading ./ and ../ segments.
	suffix := (&url.URL{Path: "/"}).ResolveReference(parsed).String()
	return strings.HasSuffix(location, suffix)
}

func (f *jsonSchemaFormat) validate(text []byte) error {
	document, err := parseDocument(text)
	if err != nil {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	return f.schema.Validate(document)
}

func (f *jsonSchemaFormat) decode(msg *service.Message, payload []byte, _ *outputBuffer) error {
	if err := f.validate(payload); err != nil {
		return err
	}
	msg.SetBytes(payload)
	return nil
}

func (f *jsonSchemaFormat) appendEncoded(dst []byte, msg *service.Message) ([]byte, error) {
	text, err := readJSONText(msg)
	if err != nil {
		return nil, err
	}
	return append(dst, text...), f.validate(text)
}
