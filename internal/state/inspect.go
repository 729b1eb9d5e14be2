package state

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/model"
)

// Model describes one saved model, with its logged rows replayed.
type Model struct {
	Key, Name, Partition string
	Inactive             bool  // it is kept for an earlier config
	Err                  error // why it cannot be read; the fields below are then unset

	Inputs   string
	LastUsed time.Time
	RowCount int

	loaded *loadedModel
}

// Explain returns the model's fit, or nil if it is warming or unreadable.
func (m *Model) Explain() *model.Detail {
	if m.Err != nil {
		return nil
	}
	return m.loaded.detector.Explain(&m.loaded.entry.State)
}

// VisitModels visits the models of one key, or of all if key is nil, in order of partition, identity and
// key. An unreadable log record is a Model with an Err and no Key, and is visited only if key is nil.
func VisitModels(ctx context.Context, store Store, key *string, visit func(*Model)) error {
	var loader keyLoader
	return forEachPartition(ctx, store, func(partition string) error {
		byIdentity := map[string]*contents{}
		err := store.Load(ctx, partition, "", func(record Record) {
			name := parseName(record.Name)
			if key != nil && name.hasKey && name.key != *key {
				return
			}
			if byIdentity[name.identity] == nil {
				byIdentity[name.identity] = newContents()
			}
			byIdentity[name.identity].add(name, record)
		})
		if err != nil {
			return err
		}
		for _, identity := range slices.Sorted(maps.Keys(byIdentity)) {
			stateName, _, _ := strings.Cut(identity, "/")
			loader.visitContents(byIdentity[identity], key, func(m *Model) {
				m.Name, m.Partition = stateName, partition
				visit(m)
			})
		}
		return nil
	})
}

func (l *keyLoader) visitContents(c *contents, key *string, visit func(*Model)) {
	c.indexLogs()
	for _, saved := range slices.SortedFunc(maps.Values(c.keys), compareKeys) {
		if key != nil && saved.key != *key {
			continue
		}
		if saved.hasCurrentModel() {
			loaded, err := l.loadCurrent(saved)
			visit(describeModel(saved.key, false, loaded, err))
		}
		for _, record := range saved.inactive {
			loaded, err := l.loadSnapshot(record)
			visit(describeModel(saved.key, true, loaded, err))
		}
	}
	if key == nil {
		for _, err := range c.logErrors {
			visit(&Model{Inactive: true, Err: err})
		}
	}
}

func describeModel(key string, inactive bool, loaded *loadedModel, err error) *Model {
	m := &Model{Key: key, Inactive: inactive, Err: err, loaded: loaded}
	if err == nil {
		m.Inputs, m.LastUsed, m.RowCount = loaded.inputs, loaded.entry.LastUsed(), loaded.detector.Rows(&loaded.entry.State)
	}
	return m
}
