package adapter

import (
	"encoding/json"
	"errors"

	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

// StateTarget is where a configured evidence processor saves its models.
type StateTarget struct {
	Path, Topic    string // one is set
	MaxRecordBytes int

	name, inputs string
}

// ParseStateTarget reads the decoded config of an evidence processor, which must have `state`.
func ParseStateTarget(evidenceConfig any) (*StateTarget, error) {
	text, err := json.Marshal(evidenceConfig)
	if err != nil {
		return nil, err
	}
	conf, err := EvidenceSpec().ParseYAML(string(text), nil)
	if err != nil {
		return nil, err
	}
	s, err := parseSettings(conf, false)
	if err != nil {
		return nil, err
	}
	if !s.state.enabled() {
		return nil, errors.New("the evidence processor has no state.path or state.topic to save the models in")
	}
	target := &StateTarget{Path: s.state.path, Topic: s.state.topic, name: s.state.name, inputs: describeInputs(&s.mapping)}
	target.MaxRecordBytes = state.NewSnapshotter(keystore.New(&s.detect, false), target.name, target.inputs).MaxRecordBytes(len(s.mapping.X))
	return target, nil
}

// NewSnapshotter returns a snapshotter that saves the keys of e under the target's record names.
func (t *StateTarget) NewSnapshotter(e *Evidence) *state.Snapshotter {
	return state.NewSnapshotter(e.keys, t.name, t.inputs)
}
