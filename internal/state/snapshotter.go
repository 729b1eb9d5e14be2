package state

import (
	"context"
	"math"
	"sync"
	"weak"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// Snapshotter converts between the keys of a keystore.Store and the records of any Store.
// It is safe for concurrent use.
type Snapshotter struct {
	keys     *keystore.Store
	inputs   string
	identity string
	// The encoded detect.ModelSettings and detect.StepSettings of the config.
	modelSettings, stepSettings []byte

	// beforePartitionLoad, if set, is called before each Load of a partition other than Unpartitioned.
	beforePartitionLoad func()

	mu      sync.Mutex
	writers map[string]*partitionWriter

	seedsMu sync.Mutex
	seeds   weak.Pointer[seedSet] // freed with the last partition that uses it
}

// NewSnapshotter returns the snapshotter of a processor with this `state.name`. inputs is the text of
// its expressions: records of other expressions have another identity, and are not modified.
func NewSnapshotter(keys *keystore.Store, name, inputs string) *Snapshotter {
	return &Snapshotter{
		keys: keys, inputs: inputs, identity: FormatIdentity(name, inputs),
		modelSettings: EncodeSettings(keys.Config()), stepSettings: MarshalBody(keys.Config().StepSettings()),
		writers: map[string]*partitionWriter{},
	}
}

// Identity is the name of the snapshotter's checkpoint, and the prefix of its other records' names.
func (s *Snapshotter) Identity() string { return s.identity }

// MaxRecordBytes bounds the name and value of a record, for a model with inputCount inputs.
func (s *Snapshotter) MaxRecordBytes(inputCount int) int {
	const framingBytes = 128 // the kind, header, checksum, lengths and times
	metadataBytes := framingBytes + len(s.identity) + 2*detect.MaxKeyLength + len(s.inputs) + len(s.stepSettings)
	return metadataBytes + max(logRecordBytes, s.keys.Config().MaxStateBytes(inputCount))
}

// Load replaces a partition's keys with those in store, and returns its checkpoint, whose Value is nil
// if there is none. report receives an error for each unreadable record, and a *NotMigratedError if
// models do not apply to the config.
func (s *Snapshotter) Load(ctx context.Context, store Store, partition string, report func(error)) (checkpoint Record, err error) {
	if partition != Unpartitioned && s.beforePartitionLoad != nil {
		s.beforePartitionLoad()
	}
	contents, err := readContents(ctx, store, partition, s.identity)
	if err != nil {
		return Record{}, err
	}
	var seeds *partitionSeeds
	if partition != Unpartitioned {
		seeds, err = s.loadSeeds(ctx, store, contents, report)
		if err != nil {
			return Record{}, err
		}
	}
	s.getWriter(partition).restore(contents, seeds, report)
	return Record{Name: s.identity, Value: contents.checkpoint}, nil
}

// Changes returns the records that save what has changed in a partition since the last call. Each result
// depends on the earlier ones, so the caller must write them all, in order, or else call Drop.
func (s *Snapshotter) Changes(partition string) (records []Record) {
	// With no limit on a batch there is at most one, and this write cannot fail.
	_ = s.getWriter(partition).save(math.MaxInt, func(batch []Record) error {
		records = batch
		return nil
	})
	return records
}

// MarkAllDirty makes the next Changes hold a snapshot of every key of a partition whose records are lost.
func (s *Snapshotter) MarkAllDirty(partition string) {
	shard := s.keys.Shard(partition)
	shard.Lock()
	defer shard.Unlock()
	shard.MarkAllChanged()
}

// Drop discards a partition's keys without deleting their records.
func (s *Snapshotter) Drop(partition string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys.Drop(partition)
	delete(s.writers, partition)
}

func (s *Snapshotter) getWriter(partition string) *partitionWriter {
	s.mu.Lock()
	defer s.mu.Unlock()
	writer := s.writers[partition]
	if writer == nil {
		writer = newPartitionWriter(s, s.keys.Shard(partition))
		s.writers[partition] = writer
	}
	return writer
}

func (s *Snapshotter) encodeKey(key string, detector *detect.Detector, entry *keystore.Entry) Record {
	name := formatKeyName(s.identity, kindCurrent, key)
	return Record{name, EncodeKey(name, s.inputs, s.modelSettings, detector, entry)}
}
