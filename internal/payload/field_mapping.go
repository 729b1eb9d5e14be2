package payload

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/render"
)

// FieldMapping says where a message's inputs are and where its annotation goes. An expression that is
// not configured is nil.
type FieldMapping struct {
	Key, T, Timestamp    *Expression
	X                    []*Expression
	LearnWhen, ResetWhen *Expression
	Zone                 *time.Location  // of timestamps that name none
	Result               string          // a dotted path, or @ and a metadata name
	Fields               render.FieldSet // the annotation fields to write

	root           *node
	slots          int
	needsBody      bool
	needsMessage   bool  // some expression needs the whole message
	unusedX        *node // where a time series would have an x that it does not use
	resultMeta     string
	resultPath     []string
	resultNodes    []*node  // the root, then each step of resultPath
	resultPrefixes [][]byte // for each step, the JSON from its name to the annotation
}

// Prepare checks the mapping and must be called before it is used.
func (m *FieldMapping) Prepare() error {
	if m.Zone == nil {
		m.Zone = time.UTC
	}
	if name, ok := strings.CutPrefix(m.Result, "@"); ok && name != "" {
		m.resultMeta = name
	} else {
		m.resultPath = strings.Split(strings.TrimPrefix(strings.TrimPrefix(name, "root."), "this."), ".")
	}
	if slices.Contains(m.resultPath, "") {
		return fmt.Errorf("result: %q must be a field such as `evidence` or `a.b`, or metadata such as `@evidence`", m.Result)
	}
	m.root, m.slots, m.needsBody = &node{}, 1, m.resultPath != nil
	for _, e := range slices.Concat([]*Expression{m.Key, m.Timestamp}, m.X, []*Expression{m.T, m.LearnWhen, m.ResetWhen}) {
		if e == nil {
			continue
		}
		e.compile(e == m.LearnWhen || e == m.ResetWhen, m.root, &m.slots)
		if m.overwrites(e) {
			return fmt.Errorf("result: %q would overwrite the input %v", m.Result, e)
		}
		scanned := e.path != nil || e.operands != nil
		m.needsBody, m.needsMessage = m.needsBody || scanned, m.needsMessage || !scanned && e.meta == ""
	}
	if len(m.X) == 0 && m.root.child("x", new(int)) == nil && !strings.Contains(m.T.Source, "this.x") {
		m.unusedX = m.root.add([]string{"x"}, &m.slots)[1]
	}
	m.resultNodes = m.root.add(m.resultPath, &m.slots)
	for i := range m.resultPath {
		var prefix []byte
		for _, name := range m.resultPath[i:] {
			prefix = append(render.AppendString(prefix, name), ":{"...)
		}
		m.resultPrefixes = append(m.resultPrefixes, prefix[:len(prefix)-1])
	}
	return nil
}

func (m *FieldMapping) overwrites(e *Expression) bool {
	switch {
	case m.resultMeta != "":
		name := regexp.QuoteMeta(m.resultMeta)
		return regexp.MustCompile(`@` + name + `\b|meta(data)?\("` + name + `"\)`).MatchString(e.Source)
	case e.path != nil:
		shared := min(len(e.path), len(m.resultPath))
		return slices.Equal(e.path[:shared], m.resultPath[:shared])
	default:
		return regexp.MustCompile(`(^|this\.)` + regexp.QuoteMeta(strings.Join(m.resultPath, ".")) + `($|[^\w(])`).MatchString(e.Source)
	}
}

// HasUnstableTimestamp reports whether a retry of a message may get another timestamp, as with now().
func (m *FieldMapping) HasUnstableTimestamp() bool { return m.Timestamp == nil || !m.Timestamp.Plain() }

// IsParallelSafe reports whether messages can be read apart and in any order. A whole mapping may count
// its calls, or look at other messages of the batch.
func (m *FieldMapping) IsParallelSafe() bool { return !m.needsMessage }
