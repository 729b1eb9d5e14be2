package pipelineconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Reader reads a parsed config by dotted paths, and collects what is wrong with it.
type Reader struct {
	Config   *service.ParsedConfig
	problems []string
}

// Has reports whether the field is present.
func (r *Reader) Has(path string) bool { return r.Config.Contains(strings.Split(path, ".")...) }

// Require records a problem with a field unless ok.
func (r *Reader) Require(ok bool, path, format string, args ...any) {
	if !ok {
		r.problems = append(r.problems, path+": "+fmt.Sprintf(format, args...))
	}
}

// Read returns a field through one of ParsedConfig's getters, or unset if it is absent.
func Read[T any](r *Reader, get func(...string) (T, error), path string, unset T) T {
	if !r.Has(path) {
		return unset
	}
	value, err := get(strings.Split(path, ".")...)
	r.Require(err == nil, path, "%v", err)
	if err != nil {
		return unset
	}
	return value
}

// String returns "" for a field that is absent.
func (r *Reader) String(path string) string { return Read(r, r.Config.FieldString, path, "") }

// Int returns unset for a field that is absent, and requires a value from minimum to maximum.
func (r *Reader) Int(path string, unset, minimum, maximum int) int {
	value := Read(r, r.Config.FieldInt, path, unset)
	r.Require(minimum <= value && value <= maximum, path, "must be from %d to %d, not %d", minimum, maximum, value)
	return value
}

// PositiveFloat returns 0 for a field that is absent.
func (r *Reader) PositiveFloat(path string) float64 {
	value := Read(r, r.Config.FieldFloat, path, 0)
	r.Require(!r.Has(path) || value >= 1e-100 && value <= 1e100, path, "must be a positive number from 1e-100 to 1e100, not %g", value)
	return value
}

// Duration returns 0 for a field that is absent.
func (r *Reader) Duration(path string) time.Duration {
	if !r.Has(path) {
		return 0
	}
	value, err := time.ParseDuration(r.String(path))
	r.Require(err == nil && value > 0, path, "must be a positive duration such as 90s or 168h, not %q", r.String(path))
	return value
}

// Enum returns the index of a field's value among the options, or 0 if it is absent.
func (r *Reader) Enum(path string, options ...string) int {
	index := slices.Index(options, r.String(path))
	r.Require(index >= 0 || !r.Has(path), path, "must be one of %s, not %q", strings.Join(options, ", "), r.String(path))
	return max(index, 0)
}

// NewReader returns a reader of config.
func NewReader(config *service.ParsedConfig) *Reader { return &Reader{Config: config} }

// Err returns every problem so far as one error, or nil.
func (r *Reader) Err() error {
	if len(r.problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.problems, "; "))
}
