package state

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
)

// contents is one identity's records in one partition, with the log sorted by key.
type contents struct {
	checkpoint []byte
	keys       map[string]*savedKey
	logs       []*savedLog // the readable ones, oldest first
	// nextSequence is above that of every log record, readable or not.
	nextSequence uint64
	logErrors    []error

	seedStart    Record
	removedSeeds map[string]bool
}

// savedKey is what a partition holds of one key.
type savedKey struct {
	key      string
	snapshot Record   // Value is nil if the key is only in the log
	runs     []rowRun // logged after the snapshot
	inactive []Record // models that did not apply to a later config
}

func (k *savedKey) hasCurrentModel() bool { return k.snapshot.Value != nil || len(k.runs) > 0 }

// rowRun is consecutive rows of a key that were learned under the same settings.
type rowRun struct {
	firstLog *savedLog
	rows     []byte
}

func (k *savedKey) appendRows(log *savedLog, rows []byte) {
	if len(k.runs) == 0 || !bytes.Equal(k.runs[len(k.runs)-1].firstLog.Settings, log.Settings) {
		k.runs = append(k.runs, rowRun{firstLog: log})
	}
	run := &k.runs[len(k.runs)-1]
	run.rows = append(run.rows, rows...)
}

type savedLog struct {
	sequence uint64
	*logBody
}

func newContents() *contents {
	return &contents{keys: map[string]*savedKey{}, removedSeeds: map[string]bool{}}
}

func readContents(ctx context.Context, store Store, partition, identity string) (*contents, error) {
	c := newContents()
	if err := store.Load(ctx, partition, identity, func(record Record) { c.add(parseName(record.Name), record) }); err != nil {
		return nil, err
	}
	c.indexLogs()
	return c, nil
}

// add ignores the kinds of record that it does not know.
func (c *contents) add(name recordName, record Record) {
	if sequence, isLog := name.logSequence(); isLog {
		c.addLog(sequence, record)
		return
	}
	record.Value = bytes.Clone(record.Value)
	switch {
	case name.kind == kindCurrent && name.hasKey:
		c.getKey(name.key).snapshot = record
	case name.kind == kindCurrent:
		c.checkpoint = record.Value
	case name.isInactive():
		saved := c.getKey(name.key)
		saved.inactive = append(saved.inactive, record)
	case name.kind == kindSeedStart:
		c.seedStart = record
	case name.kind == kindSeedRemoved:
		c.removedSeeds[name.key] = true
	}
}

func (c *contents) addLog(sequence uint64, record Record) {
	c.nextSequence = max(c.nextSequence, sequence+1)
	body, err := decodeLog(record)
	if err != nil {
		c.logErrors = append(c.logErrors, fmt.Errorf("read log record %q: %w", record.Name, err))
		return
	}
	c.logs = append(c.logs, &savedLog{sequence, body})
}

func (c *contents) getKey(key string) *savedKey {
	saved := c.keys[key]
	if saved == nil {
		saved = &savedKey{key: key}
		c.keys[key] = saved
	}
	return saved
}

// indexLogs moves the rows of the log records to their keys.
func (c *contents) indexLogs() {
	slices.SortFunc(c.logs, func(a, b *savedLog) int { return cmp.Compare(a.sequence, b.sequence) })
	for _, log := range c.logs {
		for key, rows := range log.entries() {
			saved := c.keys[string(key)] // does not allocate, unlike getKey
			if saved == nil {
				saved = c.getKey(string(key))
			}
			if len(rows) == 0 {
				saved.runs = saved.runs[:0]
			} else {
				saved.appendRows(log, rows)
			}
		}
		log.Entries = nil
	}
}
