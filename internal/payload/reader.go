package payload

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

// Reader reads the messages of one batch at a time. It is not safe for concurrent use.
type Reader struct {
	mapping *FieldMapping
	scanner scanner

	batch     service.MessageBatch
	executors map[*Expression]*service.MessageBatchBloblangExecutor
	numbers   []float64 // the batch's inputs, which observations point into

	operands map[string]any // replaces the body in a formula
	index    int
	tree     any // the message's body, if it came decoded
}

// NewReader returns a reader for a prepared mapping.
func (m *FieldMapping) NewReader() *Reader {
	return &Reader{
		mapping:   m,
		scanner:   scanner{spans: make([]span, m.slots)},
		operands:  map[string]any{},
		executors: map[*Expression]*service.MessageBatchBloblangExecutor{},
	}
}

// Begin starts on a batch. Begin(nil) releases the last one.
func (r *Reader) Begin(batch service.MessageBatch) {
	r.batch, r.numbers, r.tree, r.scanner.data = batch, nil, nil, nil
	if len(r.executors) > 0 {
		clear(r.executors)
	}
}

// Read fills o from message i, and returns where its annotation will go. The observation's key
// may share the message's bytes.
func (r *Reader) Read(i int, o *detect.Observation) (position InsertPosition, err error) {
	m := r.mapping
	r.index = i
	if m.needsBody {
		position, err = r.parseBody(r.batch[i])
		if err != nil {
			return position, err
		}
	}
	var v value
	if m.Key != nil {
		v, err = r.evaluate(m.Key)
		if err == nil {
			o.Key, err = v.toKey()
		}
		if err != nil {
			return position, newFieldError(m.Key, CauseKey, err)
		}
	}
	if m.Timestamp != nil {
		v, err = r.evaluate(m.Timestamp)
		if err == nil {
			o.Time, err = v.toTimestamp(m.Zone)
		}
		if err != nil {
			return position, newFieldError(m.Timestamp, CauseTimestamp, err)
		}
	}
	o.X, err = r.readInputs()
	if err != nil {
		return position, err
	}
	v, err = r.evaluate(m.T)
	if err == nil && !v.isNull() {
		o.HasT = true
		o.T, err = v.toNumber()
	}
	if err != nil {
		return position, newFieldError(m.T, CauseNumber, err)
	}
	o.Learn, err = r.readCondition(m.LearnWhen, true)
	if err == nil {
		o.Reset, err = r.readCondition(m.ResetWhen, false)
	}
	return position, err
}

// mappingError is a failure inside a Bloblang expression.
type mappingError struct{ error }

func newFieldError(e *Expression, cause string, err error) error {
	if errors.Is(err, errMissing) {
		cause = CauseMissing
	} else if errors.As(err, new(mappingError)) {
		cause = CauseExpression
	}
	return &Error{e.String(), cause, err}
}

// WrapInputError returns the error for a message whose inputs its model cannot take.
func (m *FieldMapping) WrapInputError(err error) error {
	field := "x"
	if len(m.X) == 1 {
		field = m.X[0].String()
	}
	return &Error{field, CauseInputs, err}
}

func (r *Reader) parseBody(msg *service.Message) (InsertPosition, error) {
	if msg.HasStructured() && !msg.HasBytes() {
		r.tree, _ = msg.AsStructured()
		var position InsertPosition
		if object, ok := r.tree.(map[string]any); ok && r.mapping.unusedX != nil {
			_, position.HasUnusedX = object["x"]
		}
		return position, r.mapping.checkTree(r.tree)
	}
	body, _ := msg.AsBytes()
	r.tree = nil
	if err := r.scanner.scan(body, r.mapping.root); err != nil {
		return InsertPosition{}, &Error{"the message", CauseJSON, err}
	}
	position, err := r.mapping.findInsertPosition(body, r.scanner.spans)
	position.HasUnusedX = r.mapping.unusedX != nil && r.scanner.spans[r.mapping.unusedX.slot].end > 0
	return position, err
}

func (r *Reader) readInputs() ([]float64, error) {
	if len(r.mapping.X) == 0 {
		return nil, nil
	}
	if r.numbers == nil {
		r.numbers = make([]float64, 0, (len(r.batch)-r.index)*len(r.mapping.X))
	}
	numbers := r.numbers
	for _, e := range r.mapping.X {
		v, err := r.evaluate(e)
		if err == nil {
			numbers, err = v.appendNumbers(numbers)
		}
		if err != nil {
			return nil, newFieldError(e, CauseNumber, err)
		}
	}
	x := numbers[len(r.numbers):len(numbers):len(numbers)]
	r.numbers = numbers
	return x, nil
}

// readCondition takes a plain field that is absent as false, so `!this.flag` holds without the field.
func (r *Reader) readCondition(e *Expression, unset bool) (bool, error) {
	if e == nil {
		return unset, nil
	}
	v, err := r.evaluate(e)
	flag := false
	if err == nil {
		flag, err = v.toBool()
	}
	if err != nil {
		return false, newFieldError(e, CauseExpression, err)
	}
	return flag != e.negate, nil
}

func (r *Reader) evaluate(e *Expression) (value, error) {
	switch {
	case e.path != nil && r.tree == nil:
		at := r.scanner.spans[e.slot]
		return rawValue(r.scanner.data[at.start:at.end]), nil
	case e.path != nil:
		tree := r.tree
		for _, name := range e.path {
			object, _ := tree.(map[string]any)
			tree = object[name]
		}
		return value{decoded: tree}, nil
	case e.meta != "":
		if meta, ok := r.batch[r.index].MetaGetMut(e.meta); ok {
			return value{decoded: meta}, nil
		}
		return value{}, nil
	case e.operands != nil:
		return r.evaluateFormula(e)
	}
	return r.runMapping(e)
}

func (r *Reader) evaluateFormula(e *Expression) (value, error) {
	this := r.tree
	if this == nil {
		for _, operand := range e.operands {
			at := r.scanner.spans[operand.slot]
			r.operands[operand.name] = rawValue(r.scanner.data[at.start:at.end]).toTree()
		}
		this = r.operands
	}
	result, err := e.Mapping.Query(this)
	if err != nil {
		return value{}, newMappingError(err)
	}
	return value{decoded: result}, nil
}

func newMappingError(err error) error { return mappingError{fmt.Errorf("failed: %.300s", err.Error())} }

func (r *Reader) runMapping(e *Expression) (value, error) {
	executor := r.executors[e]
	if executor == nil {
		executor = r.batch.BloblangExecutor(e.Mapping)
		r.executors[e] = executor
	}
	// QueryValue would leave `this` undefined.
	result, err := executor.Query(r.index)
	switch {
	case err != nil:
		return value{}, newMappingError(err)
	case result == nil:
		return value{}, nil
	case result.HasStructured():
		tree, _ := result.AsStructured()
		return value{decoded: tree}, nil
	}
	if text, _ := result.AsBytes(); string(text) != "null" {
		return value{decoded: string(text)}, nil
	}
	return value{}, nil
}
