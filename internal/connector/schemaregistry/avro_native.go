package schemaregistry

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"
)

// convertToBloblang replaces, in place, the library's Go values with ones that Bloblang supports.
func convertToBloblang(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = convertToBloblang(member)
		}
	case []any:
		for i, item := range v {
			v[i] = convertToBloblang(item)
		}
	case int32:
		return int64(v)
	case float32:
		// Through the shortest text, so that 0.1 does not become 0.10000000149.
		widened, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
		return convertToBloblang(widened)
	case float64:
		// Benthos serialises a message with a non-finite number as an empty one.
		switch {
		case math.IsNaN(v):
			return "NaN"
		case math.IsInf(v, 1):
			return "Infinity"
		case math.IsInf(v, -1):
			return "-Infinity"
		}
	case *big.Rat:
		digitCount, _ := v.FloatPrec()
		return json.Number(v.FloatString(digitCount))
	case time.Duration:
		return time.Unix(0, 0).UTC().Add(v)
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
	case avro.Duration:
		encoded := v.Bytes()
		return encoded[:]
	}
	return value
}

// newStringConversion returns the rules for strings in a structured message. It matches every Avro
// type, because naming one would disable the library's encoding of its logical types.
func newStringConversion(encoding inputEncoding) avro.CustomType {
	return avro.CustomType{GoType: reflect.TypeFor[string](), Encode: func(value any, node *avro.SchemaNode) (any, error) {
		text := value.(string)
		switch node.Type {
		case atype.Float, atype.Double:
			if text == "NaN" || text == "Infinity" || text == "-Infinity" {
				return strconv.ParseFloat(text, 64)
			}
		case atype.Bytes, atype.Fixed:
			if encoding == encodingAuto && isAmbiguous(text, node) {
				return nil, fmt.Errorf("string %.40q is ambiguous as Avro %s; set avro.input_encoding to avro_json or native", text, node.Type)
			}
		}
		return nil, avro.ErrSkipCustomType
	}}
}

// isAmbiguous reports whether text means different bytes in Avro JSON and in UTF-8 or decimal
// notation. After a mapping, nothing says which of them it is.
func isAmbiguous(text string, node *avro.SchemaNode) bool {
	isDecimal := node.LogicalType == atype.Decimal || node.LogicalType == atype.BigDecimal
	return isDecimal || utf8.RuneCountInString(text) != len(text)
}

func containsBytes(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return containsBytes(slices.Collect(maps.Values(v)))
	case []any:
		return slices.ContainsFunc(v, containsBytes)
	case []byte:
		return true
	}
	return false
}
