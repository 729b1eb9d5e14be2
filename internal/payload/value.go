package payload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// MaxMagnitude is the greatest size of x or t, whose squares must be summed without overflow.
const MaxMagnitude = 1e100

// Error says why a message cannot be used.
type Error struct {
	Field string // with its expression
	Cause string // one of a few words, for metrics
	Err   error
}

func (e *Error) Error() string { return e.Field + " " + e.Err.Error() }

// Unwrap returns what is wrong with the field.
func (e *Error) Unwrap() error { return e.Err }

// The causes.
const (
	CauseJSON       = "invalid_json"
	CauseNotObject  = "not_an_object"
	CauseMissing    = "missing"
	CauseNumber     = "not_a_number"
	CauseTimestamp  = "bad_timestamp"
	CauseKey        = "bad_key"
	CauseInputs     = "wrong_inputs"
	CauseExpression = "expression"
)

var errMissing = errors.New("is missing or null")

// value is what an expression yielded: undecoded JSON, or else a Go value. The zero value is null.
type value struct {
	raw     []byte
	decoded any
}

func (v value) isNull() bool { return v.raw == nil && v.decoded == nil }

// toText returns a string, or a number as it was written.
func (v value) toText() (string, bool) {
	if v.raw != nil {
		if c := v.raw[0]; c != '"' {
			return unsafeString(v.raw), c <= '9'
		}
		return unquote(v.raw, bytes.IndexByte(v.raw, '\\') >= 0), true
	}
	switch d := v.decoded.(type) {
	case string:
		return d, true
	case json.Number:
		return string(d), true
	case []byte:
		return string(d), true
	case float64:
		return strconv.FormatFloat(d, 'f', -1, 64), true
	case int64:
		return strconv.FormatInt(d, 10), true
	case int, int32, uint32, uint64, float32:
		return fmt.Sprint(d), true
	}
	return "", false
}

// toTree returns the value in Go's types.
func (v value) toTree() any {
	if v.raw == nil {
		return v.decoded
	}
	if text, ok := v.toText(); ok && v.raw[0] == '"' {
		return text
	} else if ok {
		return json.Number(text)
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(v.raw))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // the scan has validated it
	return tree
}

// String shows the start of the value, for an error.
func (v value) String() string {
	text, ok := v.toText()
	if !ok {
		encoded, _ := json.Marshal(v.toTree())
		return fmt.Sprintf("%.40s", encoded)
	}
	return fmt.Sprintf("%.40q", text)
}

func (v value) toNumber() (float64, error) {
	number, ok := v.decoded.(float64)
	if !ok {
		if v.isNull() {
			return 0, errMissing
		}
		text, _ := v.toText()
		var err error
		number, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			if _, err := v.toTimestamp(time.UTC); err == nil {
				return 0, fmt.Errorf("is %v, which is a time and not a number; times belong in `timestamp`", v)
			}
			return 0, fmt.Errorf("is %v, which is not a number", v)
		}
	}
	switch {
	case math.Abs(number) <= MaxMagnitude:
		return number, nil
	case math.IsNaN(number) || math.IsInf(number, 0):
		return 0, fmt.Errorf("is %v, which is not a finite number", v)
	}
	return 0, fmt.Errorf("is %g, and the limit is ±%g", number, MaxMagnitude)
}

// appendNumbers appends a number, or each number of an array.
func (v value) appendNumbers(to []float64) ([]float64, error) {
	if v.raw != nil && v.raw[0] == '[' {
		s := scanner{data: v.raw}
		for i, index := s.skipSpace(1), 0; !s.hasByte(i, ']'); index++ {
			end := s.scanValue(i, nil, 0)
			var err error
			to, err = rawValue(v.raw[i:end]).appendItem(to, index)
			if err != nil {
				return to, err
			}
			i = s.skipSpace(end)
			if s.hasByte(i, ',') {
				i = s.skipSpace(i + 1)
			}
		}
		return to, nil
	}
	if items, ok := v.decoded.([]any); ok {
		for index, item := range items {
			var err error
			to, err = (value{decoded: item}).appendItem(to, index)
			if err != nil {
				return to, err
			}
		}
		return to, nil
	}
	number, err := v.toNumber()
	return append(to, number), err
}

func (v value) appendItem(to []float64, index int) ([]float64, error) {
	number, err := v.toNumber()
	if err != nil {
		err = fmt.Errorf("item %d %w", index, err)
	}
	return append(to, number), err
}

func rawValue(raw []byte) value {
	if len(raw) == 0 || raw[0] == 'n' {
		return value{}
	}
	return value{raw: raw}
}

func (v value) toKey() (string, error) {
	if v.isNull() {
		return "", errMissing
	}
	key, ok := v.toText()
	if !ok {
		encoded, err := json.Marshal(v.toTree())
		if err != nil {
			return "", fmt.Errorf("cannot be written as text: %w", err)
		}
		key = string(encoded)
	}
	if len(key) > detect.MaxKeyLength {
		return "", fmt.Errorf("is %d bytes long, and the limit is %d", len(key), detect.MaxKeyLength)
	}
	return key, nil
}

func (v value) toTimestamp(zone *time.Location) (int64, error) {
	if v.isNull() {
		return 0, errMissing
	}
	var nanos int64
	var ok bool
	if t, isTime := v.decoded.(time.Time); isTime {
		nanos, ok = literal.UnixNanos(t)
	} else if text, isText := v.toText(); isText {
		nanos, ok = literal.ParseTimestamp(text, zone)
	}
	if !ok {
		return 0, fmt.Errorf("is %v, which is not an RFC 3339 time or an epoch number between the years 1678 and 2261", v)
	}
	return nanos, nil
}

// toBool returns a condition's value. Null is false.
func (v value) toBool() (bool, error) {
	if v.isNull() {
		return false, nil
	}
	text, ok := v.toText()
	if !ok && v.raw != nil {
		text = unsafeString(v.raw)
	} else if !ok {
		if flag, err := bloblang.ValueAsBool(v.decoded); err == nil {
			return flag, nil
		}
	}
	flag, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("is %v, which is not true or false", v)
	}
	return flag, nil
}
