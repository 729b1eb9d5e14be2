package schemaregistry

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"
)

// maxTypedNodeCount bounds the size of a derived type, which the runtime never frees.
const maxTypedNodeCount = 2000

var (
	anyType        = reflect.TypeFor[any]()
	primitiveTypes = map[string]reflect.Type{
		atype.Boolean: reflect.TypeFor[bool](),
		atype.Int:     reflect.TypeFor[int32](),
		atype.Long:    reflect.TypeFor[int64](),
		atype.Float:   reflect.TypeFor[float32](),
		atype.Double:  reflect.TypeFor[float64](),
		atype.String:  reflect.TypeFor[string](),
	}
)

// deriveGoType returns a Go type that holds any value of schema. The library converts a struct about
// twice as fast as a map[string]any. Whatever has no exact static type is `any`.
func deriveGoType(schema *avro.Schema) reflect.Type {
	var deriver typeDeriver
	return deriver.deriveType(schema.Root().ExpandReferences())
}

type typeDeriver struct{ nodeCount int }

func (d *typeDeriver) deriveType(node *avro.SchemaNode) reflect.Type {
	d.nodeCount += 1 + len(node.Fields)
	if d.nodeCount > maxTypedNodeCount {
		return anyType
	}
	if primitive, ok := primitiveTypes[node.Type]; ok {
		return primitive
	}
	switch node.Type {
	case atype.Record:
		return d.deriveStruct(node.Fields)
	case atype.Array:
		return reflect.SliceOf(d.deriveType(node.Items))
	case atype.Union:
		return d.deriveNullable(node.Branches)
	}
	return anyType
}

func (d *typeDeriver) deriveStruct(fields []avro.SchemaField) reflect.Type {
	// These names have a special meaning in a struct tag.
	if slices.ContainsFunc(fields, func(f avro.SchemaField) bool { return f.Name == "-" || strings.Contains(f.Name, ",") }) {
		return anyType
	}
	members := make([]reflect.StructField, len(fields))
	for i := range fields {
		members[i] = reflect.StructField{
			Name: fmt.Sprintf("F%d", i),
			Type: d.deriveType(&fields[i].Type),
			Tag:  reflect.StructTag(fmt.Sprintf("avro:%q", fields[i].Name)),
		}
	}
	return reflect.StructOf(members)
}

// deriveNullable returns a pointer type for a union of null and one other type.
func (d *typeDeriver) deriveNullable(branches []avro.SchemaNode) reflect.Type {
	nullIndex := slices.IndexFunc(branches, func(branch avro.SchemaNode) bool { return branch.Type == atype.Null })
	if len(branches) != 2 || nullIndex < 0 {
		return anyType
	}
	element := d.deriveType(&branches[1-nullIndex])
	// The library would encode an empty array, which is a nil slice, as null.
	if element == anyType || element.Kind() == reflect.Slice {
		return anyType
	}
	return reflect.PointerTo(element)
}
