package configcheck

import (
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// setStreamsThreadDefault does for streams mode what SetFieldDefault does for run. Benthos has no
// option for it, but every copy of its pipeline spec points at one default value.
// TestStreamsDefaultToOneThread fails if a release of Benthos changes that.
func setStreamsThreadDefault() {
	specs := reflect.ValueOf(service.GlobalEnvironment().CoreConfigSchema("", "")).Elem().FieldByName("fields")
	var spec reflect.Value
	for _, name := range []string{"pipeline", "threads"} {
		if specs.Kind() != reflect.Slice {
			return
		}
		for i := range specs.Len() {
			if specs.Index(i).FieldByName("Name").String() == name {
				spec = specs.Index(i)
			}
		}
		if !spec.IsValid() {
			return
		}
		specs = spec.FieldByName("Children")
	}
	value := spec.FieldByName("Default")
	if value.IsValid() && value.Type() == reflect.TypeFor[*any]() && !value.IsNil() {
		*(*any)(value.UnsafePointer()) = 1
	}
}
