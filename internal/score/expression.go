package score

import (
	"regexp"
	"strconv"
	"strings"
)

const pathSegment = `\.(\w+|"(?:[^"\\]|\\.)*")`

var (
	segmentPattern    = regexp.MustCompile(pathSegment)
	rootFieldPattern  = regexp.MustCompile(`\bthis` + pathSegment + `\(?`)
	fieldPathPattern  = regexp.MustCompile(`^this(` + pathSegment + `)+$`)
	identifierPattern = regexp.MustCompile(`^\w+$`)
	metadataPattern   = regexp.MustCompile(`^(@|meta\(|metadata\()`)
)

// formatFieldPath returns the Bloblang expression that reads a path.
func formatFieldPath(path ...string) string {
	expression := "this"
	for _, name := range path {
		if !identifierPattern.MatchString(name) {
			// In a config, ${NAME} would be expanded as an environment variable.
			name = strings.ReplaceAll(strconv.Quote(name), "${", `\u0024{`)
		}
		expression += "." + name
	}
	return expression
}

// parseFieldPath returns the dotted path that an expression reads. It reports false for any other expression.
func parseFieldPath(expression string) (name string, ok bool) {
	if !fieldPathPattern.MatchString(expression) {
		return "", false
	}
	var path []string
	for _, match := range segmentPattern.FindAllStringSubmatch(expression, -1) {
		segment := match[1]
		if unquoted, err := strconv.Unquote(segment); err == nil {
			segment = unquoted
		}
		path = append(path, segment)
	}
	return strings.Join(path, "."), true
}
