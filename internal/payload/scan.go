// Package payload reads a message's inputs and writes its annotation, without decoding the
// message where it can.
package payload

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"unsafe"

	"github.com/connect-evidence/connect-evidence/internal/literal"
)

// MaxDepth is the deepest nesting of JSON that is read.
const MaxDepth = 1000

var errTooDeep = fmt.Errorf("is nested more than %d levels deep", MaxDepth)

// node is a step along the paths that a scan looks for. The root is the whole document.
type node struct {
	name     string
	slot     int
	children []*node
}

// add returns the nodes along a path, root first, making the ones that are missing.
func (n *node) add(path []string, slots *int) []*node {
	nodes := []*node{n}
	for _, name := range path {
		child := n.child(name, new(int))
		if child == nil {
			child = &node{name: name, slot: *slots}
			n.children = append(n.children, child)
			*slots++
		}
		n, nodes = child, append(nodes, child)
	}
	return nodes
}

// child starts looking after the last match, since members mostly come in the config's order.
func (n *node) child(name string, next *int) *node {
	for range n.children {
		if *next >= len(n.children) {
			*next = 0
		}
		c := n.children[*next]
		*next++
		if c.name == name {
			return c
		}
	}
	return nil
}

// span is where a value lies in the document. It is empty for one that is missing.
type span struct{ start, end int }

// scanner validates a document and finds every requested path in one pass. Of repeated members the
// last counts, as in encoding/json.
type scanner struct {
	data    []byte
	spans   []span // by slot
	escaped bool   // the last string had a backslash
	tooDeep bool
}

// invalid is the position that a method returns for bad JSON.
const invalid = literal.Invalid

func (s *scanner) scan(data []byte, root *node) error {
	s.data, s.tooDeep = data, false
	clear(s.spans)
	end := s.scanValue(s.skipSpace(0), root, 0)
	switch {
	case s.tooDeep:
		return errTooDeep
	case len(data) == 0:
		return errors.New("is empty")
	case end == invalid || s.skipSpace(end) < len(data):
		// The standard decoder has the better error messages.
		var nothing struct{}
		return fmt.Errorf("is not valid JSON: %w", json.Unmarshal(data, &nothing))
	}
	return nil
}

func (s *scanner) skipSpace(i int) int {
	for i < len(s.data) && s.data[i] <= ' ' && (s.data[i] == ' ' || s.data[i] == '\n' || s.data[i] == '\t' || s.data[i] == '\r') {
		i++
	}
	return i
}

func (s *scanner) hasByte(i int, c byte) bool { return uint(i) < uint(len(s.data)) && s.data[i] == c }

// scanValue returns the end of the value at i. n is nil if no path leads into it.
func (s *scanner) scanValue(i int, n *node, depth int) (end int) {
	if i >= len(s.data) {
		return invalid
	}
	switch s.data[i] {
	case '"':
		end = s.scanString(i)
	case '{', '[':
		if depth >= MaxDepth {
			s.tooDeep = true
			return invalid
		}
		end = s.scanMembers(i, n, depth+1)
	case 't':
		end = s.scanKeyword(i, "true")
	case 'f':
		end = s.scanKeyword(i, "false")
	case 'n':
		end = s.scanKeyword(i, "null")
	default:
		end = literal.ScanNumber(s.data, i)
	}
	if n != nil {
		s.spans[n.slot] = span{i, end}
	}
	return end
}

// scanMembers skips an object or an array.
func (s *scanner) scanMembers(i int, n *node, depth int) int {
	closingByte, next := s.data[i]+2, 0 // in ASCII, } and ] follow { and [ by two
	i = s.skipSpace(i + 1)
	if s.hasByte(i, closingByte) {
		return i + 1
	}
	for {
		var child *node
		if closingByte == '}' {
			if !s.hasByte(i, '"') {
				return invalid
			}
			end := s.scanString(i)
			if end == invalid {
				return invalid
			}
			if n != nil {
				child = n.child(unquote(s.data[i:end], s.escaped), &next)
				if child != nil {
					s.clearSpans(child.children)
				}
			}
			i = s.skipSpace(end)
			if !s.hasByte(i, ':') {
				return invalid
			}
			i = s.skipSpace(i + 1)
		}
		i = s.scanValue(i, child, depth)
		if i == invalid {
			return invalid
		}
		i = s.skipSpace(i)
		if s.hasByte(i, closingByte) {
			return i + 1
		}
		if !s.hasByte(i, ',') {
			return invalid
		}
		i = s.skipSpace(i + 1)
	}
}

// clearSpans drops what an earlier member of the same name held.
func (s *scanner) clearSpans(nodes []*node) {
	for _, n := range nodes {
		s.spans[n.slot] = span{}
		s.clearSpans(n.children)
	}
}

func (s *scanner) scanKeyword(i int, scanKeyword string) int {
	if end := i + len(scanKeyword); end <= len(s.data) && string(s.data[i:end]) == scanKeyword {
		return end
	}
	return invalid
}

func (s *scanner) scanString(i int) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	data := s.data
	s.escaped = false
	for start := i; ; {
		i++
		// In a long string, skip eight bytes at once if none is a control, a quote or a backslash.
		for i-start > 8 && i+8 <= len(data) {
			w := binary.LittleEndian.Uint64(data[i:])
			if ((w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&^w&tops != 0 {
				break
			}
			i += 8
		}
		switch {
		case i >= len(data) || data[i] < ' ':
			return invalid
		case data[i] == '"':
			return i + 1
		case data[i] == '\\':
			s.escaped, i = true, s.scanEscape(i+1)
			if i == invalid {
				return invalid
			}
		}
	}
}

// scanEscape returns the last byte of the escape whose letter is at i.
func (s *scanner) scanEscape(i int) int {
	if i >= len(s.data) {
		return invalid
	}
	switch s.data[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i
	case 'u':
		if i+4 >= len(s.data) {
			return invalid
		}
		for _, c := range s.data[i+1 : i+5] {
			if c-'0' > 9 && c|0x20-'a' > 5 {
				return invalid
			}
		}
		return i + 4
	}
	return invalid
}

// unquote returns the text of a valid JSON string.
func unquote(quoted []byte, escaped bool) string {
	if !escaped {
		return unsafeString(quoted[1 : len(quoted)-1])
	}
	return unescape(quoted)
}

func unescape(quoted []byte) (text string) {
	_ = json.Unmarshal(quoted, &text) // the scan has validated it
	return text
}

// unsafeString shares the bytes of a message, which Benthos never changes in place.
func unsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
