package state

import (
	"bytes"
	"cmp"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
	"github.com/connect-evidence/connect-evidence/internal/rowlog"
)

// keyLoader turns saved keys into entries. It is not safe for concurrent use.
type keyLoader struct {
	// By encoded detect.ModelSettings and detect.StepSettings.
	snapshotDetectors, logDetectors map[string]*savedDetector
	// The row being replayed.
	observation detect.Observation
	annotation  detect.Annotation
}

// savedDetector is a detector with stored settings.
type savedDetector struct {
	*detect.Detector
	modelSettings []byte // as this release encodes them, so that they can be compared
}

// loadedModel is a key's entry under the settings that it was saved with.
type loadedModel struct {
	detector *savedDetector
	entry    *keystore.Entry
	inputs   string
	version  uint16
}

// getDetector returns the detector of encoded settings, which are a *S.
func getDetector[S any, P interface {
	*S
	Restore() (*detect.Config, error)
}](cache *map[string]*savedDetector, encoded []byte) (*savedDetector, error) {
	if detector := (*cache)[string(encoded)]; detector != nil {
		return detector, nil
	}
	settings := P(new(S))
	if err := UnmarshalBody(encoded, settings); err != nil {
		return nil, err
	}
	config, err := settings.Restore()
	if err != nil {
		return nil, markCorrupt(err)
	}
	if *cache == nil {
		*cache = map[string]*savedDetector{}
	}
	detector := &savedDetector{detect.NewDetector(config), EncodeSettings(config)}
	(*cache)[string(encoded)] = detector
	return detector, nil
}

func (l *keyLoader) loadSnapshot(record Record) (*loadedModel, error) {
	decoded, err := DecodeKey(record.Name, record.Value)
	if err != nil {
		return nil, err
	}
	return l.restoreSnapshot(decoded)
}

func (l *keyLoader) restoreSnapshot(decoded *KeyRecord) (*loadedModel, error) {
	detector, err := getDetector[detect.ModelSettings](&l.snapshotDetectors, decoded.Settings)
	if err != nil {
		return nil, err
	}
	entry, err := decoded.Restore(detector.Detector)
	return &loadedModel{detector, entry, decoded.Inputs, decoded.StoredVersion}, err
}

// loadCurrent restores a key's snapshot, and replays its logged rows under the settings that they were
// learned with.
func (l *keyLoader) loadCurrent(saved *savedKey) (loaded *loadedModel, err error) {
	if saved.snapshot.Value != nil {
		loaded, err = l.loadSnapshot(saved.snapshot)
		if err != nil {
			return nil, err
		}
	}
	for _, run := range saved.runs {
		detector, err := getDetector[detect.StepSettings](&l.logDetectors, run.firstLog.Settings)
		if err != nil {
			return nil, err
		}
		if loaded == nil {
			loaded = &loadedModel{detector: detector, inputs: run.firstLog.Inputs, version: Version}
		}
		// New model settings force a snapshot, so these rows precede it, and an unreadable record discarded them.
		if !bytes.Equal(detector.modelSettings, loaded.detector.modelSettings) {
			continue
		}
		if err := l.replay(loaded, detector.Detector, saved.key, run.rows); err != nil {
			return nil, markCorrupt(err)
		}
	}
	return loaded, nil
}

func (l *keyLoader) replay(loaded *loadedModel, detector *detect.Detector, key string, rows []byte) error {
	l.observation.Key = key
	for len(rows) > 0 {
		wallTime, remaining, err := rowlog.Decode(rows, &l.observation)
		if err != nil {
			return err
		}
		if loaded.entry == nil {
			loaded.entry = keystore.NewEntry(&l.observation)
		}
		// A row that was refused when it was received is refused again.
		_ = loaded.entry.Apply(detector, &l.observation, wallTime, &l.annotation)
		rows = remaining
	}
	return nil
}

func compareKeys(a, b *savedKey) int { return cmp.Compare(a.key, b.key) }
