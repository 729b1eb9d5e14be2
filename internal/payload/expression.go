package payload

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// Expression is one Bloblang field of the config.
type Expression struct {
	Field, Source string
	Mapping       *bloblang.Executor

	// A plain path or metadata name is read without running the mapping.
	path   []string
	slot   int
	meta   string
	negate bool
	// A formula runs on just the fields that it names, so the rest is never decoded.
	operands []*node
}

const segment = `(?:[A-Za-z_]\w*|"[^"\\]*[^"\\\d][^"\\]*")`

var (
	pathPattern    = regexp.MustCompile(`^(!?)this((?:\.` + segment + `)+)$`)
	segmentPattern = regexp.MustCompile(segment)
	metaPattern    = regexp.MustCompile(`^@([A-Za-z_]\w*)$`)
	// formulaToken is a field of this, a deeper field or a method, a literal or an operator.
	formulaToken = regexp.MustCompile(`^(?:this\.(` + segment + `)(\(?)|\.(\w+)|\d+|"[^"\\]*"|(?:true|false|null)\b|[-+*/%<>=!&|()\[\], ])`)
	// These methods read more than their receiver.
	nonLocalMethod = regexp.MustCompile(`^(from|from_all|apply|bloblang)$`)
)

func (e *Expression) String() string { return fmt.Sprintf("%s (%s)", e.Field, e.Source) }

// Plain reports whether the expression only names a field or a metadata value.
func (e *Expression) Plain() bool { return e.path != nil || e.meta != "" }

// compile finds the cheapest way to evaluate the expression, and adds the fields that this needs
// to the ones that a scan looks for.
func (e *Expression) compile(condition bool, root *node, slots *int) {
	e.Source = strings.TrimSpace(e.Source)
	if match := metaPattern.FindStringSubmatch(e.Source); match != nil {
		e.meta = match[1]
	} else if match := pathPattern.FindStringSubmatch(e.Source); match != nil && (condition || match[1] == "") {
		for _, name := range segmentPattern.FindAllString(match[2], -1) {
			e.path = append(e.path, strings.Trim(name, `"`))
		}
		e.negate, e.slot = match[1] != "", root.add(e.path, slots)[len(e.path)].slot
	} else if names := formulaFields(e.Source); names != nil {
		for _, name := range names {
			e.operands = append(e.operands, root.add([]string{name}, slots)[1])
		}
	} else if mapping, err := bloblang.Parse("root = null\nroot = " + e.Source); err == nil {
		// Otherwise an `if` that yields nothing would yield the whole message.
		e.Mapping = mapping
	}
}

// formulaFields returns the top-level fields that an expression reads, or nil if it may read anything else.
func formulaFields(source string) (names []string) {
	for source != "" {
		token := formulaToken.FindStringSubmatch(source)
		if token == nil || token[2] != "" || nonLocalMethod.MatchString(token[3]) {
			return nil
		}
		if token[1] != "" {
			names = append(names, strings.Trim(token[1], `"`))
		}
		source = source[len(token[0]):]
	}
	return names
}
