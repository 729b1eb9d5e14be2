package payload

import (
	"bytes"
	"errors"
	"maps"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// InsertPosition is where an annotation goes in a body that came as text.
type InsertPosition struct {
	replace span
	step    int // of the result's path: the first that must be written
	comma   bool
	inText  bool

	// HasUnusedX says that the body has a field x, though the mapping has no inputs.
	HasUnusedX bool
}

func (m *FieldMapping) newNotObjectError(step int) error {
	if step == 0 {
		return &Error{"the message", CauseNotObject, errors.New("is not a JSON object")}
	}
	return &Error{strings.Join(m.resultPath[:step], "."), CauseNotObject, errors.New("is not an object, so it cannot hold the result")}
}

func (m *FieldMapping) findInsertPosition(body []byte, spans []span) (InsertPosition, error) {
	step := len(m.resultPath)
	for spans[m.resultNodes[step].slot].end == 0 {
		step--
	}
	at := spans[m.resultNodes[step].slot]
	switch {
	case step > 0 && step == len(m.resultPath):
		return InsertPosition{replace: at, step: step, inText: true}, nil
	case body[at.start] != '{':
		return InsertPosition{}, m.newNotObjectError(step)
	}
	empty := len(bytes.TrimSpace(body[at.start+1:at.end-1])) == 0
	return InsertPosition{replace: span{at.end - 1, at.end - 1}, step: step, comma: !empty, inText: true}, nil
}

// checkTree returns an error if a decoded body cannot hold the result.
func (m *FieldMapping) checkTree(tree any) error {
	for step := 0; ; step++ {
		object, ok := tree.(map[string]any)
		if !ok {
			return m.newNotObjectError(step)
		}
		if step >= len(m.resultPath)-1 {
			return nil
		}
		tree, ok = object[m.resultPath[step]]
		if !ok {
			return nil
		}
	}
}

// Writer puts annotations into messages. It is not safe for concurrent use.
type Writer struct {
	mapping *FieldMapping
	text    []byte // the latest annotation
	block   []byte // new bodies share blocks, to save allocations
}

// NewWriter returns a writer for a prepared mapping.
func (m *FieldMapping) NewWriter() *Writer { return &Writer{mapping: m} }

const blockSize = 32 << 10

// Write annotates a message at the position that Read returned.
func (w *Writer) Write(msg *service.Message, position InsertPosition, annotation *detect.Annotation) {
	m := w.mapping
	switch {
	case m.resultMeta != "":
		msg.MetaSetMut(m.resultMeta, m.Fields.ToObject(annotation))
	case !position.inText:
		tree, _ := msg.AsStructured()
		msg.SetStructured(withField(tree, m.resultPath, m.Fields.ToObject(annotation)))
	default:
		w.text = m.Fields.AppendJSON(w.text[:0], annotation)
		body, _ := msg.AsBytes()
		msg.SetBytes(w.splice(body, position))
	}
}

func (w *Writer) splice(body []byte, position InsertPosition) []byte {
	var prefix []byte
	if position.step < len(w.mapping.resultPrefixes) {
		prefix = w.mapping.resultPrefixes[position.step]
	}
	if size := len(body) + len(prefix) + len(w.text) + len(w.mapping.resultPrefixes); size > cap(w.block) {
		if size < blockSize/4 {
			size = blockSize
		}
		w.block = make([]byte, 0, size)
	}
	out := w.block
	out = append(out, body[:position.replace.start]...)
	if position.comma {
		out = append(out, ',')
	}
	out = append(append(out, prefix...), w.text...)
	for range len(w.mapping.resultPrefixes) - position.step - 1 {
		out = append(out, '}')
	}
	out = append(out, body[position.replace.end:]...)
	w.block = out[len(out):]
	return out[:len(out):len(out)]
}

// withField copies only the objects along the path, since the tree may be shared.
func withField(tree any, path []string, field any) any {
	if len(path) == 0 {
		return field
	}
	object, _ := tree.(map[string]any)
	out := make(map[string]any, len(object)+1)
	maps.Copy(out, object)
	out[path[0]] = withField(object[path[0]], path[1:], field)
	return out
}
