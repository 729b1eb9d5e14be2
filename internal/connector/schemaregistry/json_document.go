package schemaregistry

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// maxNumberMagnitude limits a number's length and exponent, and so the cost of the validator's
// arbitrary-precision arithmetic.
const maxNumberMagnitude = 1000

// documentParser builds the tree that the validator takes, and enforces the limits on nesting and numbers.
type documentParser struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

var documentParsers = sync.Pool{New: func() any { return new(documentParser) }}

func parseDocument(text []byte) (any, error) {
	p := documentParsers.Get().(*documentParser)
	defer documentParsers.Put(p)
	p.input = *bytes.NewBuffer(text) // the decoder reads a bytes.Buffer without copying it
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true))
	document, err := p.parseValue()
	if err != nil {
		return nil, err
	}
	if _, err := p.decoder.ReadToken(); err != io.EOF { //nolint:errorlint // io.EOF is never wrapped
		return nil, fmt.Errorf("text follows the value at offset %d", p.decoder.InputOffset())
	}
	return document, nil
}

func (p *documentParser) parseValue() (any, error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if p.decoder.StackDepth() > maxNestingDepth {
		return nil, fmt.Errorf("nesting exceeds the limit of %d levels", maxNestingDepth)
	}
	switch token.Kind() {
	case '{':
		return p.parseObject()
	case '[':
		return p.parseArray()
	case '"':
		return token.String(), nil
	case '0':
		return parseNumber(token.String())
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func (p *documentParser) parseObject() (any, error) {
	object := map[string]any{}
	for {
		token, err := p.decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		object[name], err = p.parseValue()
		if err != nil {
			return nil, err
		}
	}
}

func (p *documentParser) parseArray() (any, error) {
	items := []any{}
	for p.decoder.PeekKind() != ']' {
		item, err := p.parseValue()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.decoder.ReadToken()
	return items, err
}

func parseNumber(text string) (any, error) {
	exponent := 0
	if index := strings.IndexAny(text, "eE"); index >= 0 {
		exponent, _ = strconv.Atoi(text[index+1:]) // saturates on overflow
	}
	if len(text) > maxNumberMagnitude || exponent > maxNumberMagnitude || exponent < -maxNumberMagnitude {
		return nil, fmt.Errorf("number %.40s exceeds the limit of %d on length and exponent", text, maxNumberMagnitude)
	}
	return json.Number(text), nil
}
