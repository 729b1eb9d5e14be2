package state

import (
	"bytes"
	"slices"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// keyAdapter turns saved keys into entries for a processor's config. It is not safe for concurrent use.
type keyAdapter struct {
	keyLoader
	snapshotter *Snapshotter
	detector    *detect.Detector
}

// adaptedKey is a saved key under a processor's config.
type adaptedKey struct {
	entry *keystore.Entry // nil if the key has no model for the config
	err   error

	migrated    bool     // its snapshot has other model settings, so no row may be logged after it
	needsSave   bool     // it needs a snapshot even if it gets no row
	records     []Record // to write with that snapshot
	deactivated bool     // its model did not carry over whole, and is in records
}

func newKeyAdapter(snapshotter *Snapshotter) *keyAdapter {
	return &keyAdapter{snapshotter: snapshotter, detector: detect.NewDetector(snapshotter.keys.Config())}
}

// adapt returns the key's current model if it has the config's model settings, or else an inactive one
// that has, or else what carries over from the current one.
func (a *keyAdapter) adapt(saved *savedKey) adaptedKey {
	current, err := a.loadCurrent(saved)
	if err != nil {
		return adaptedKey{err: err}
	}
	if current != nil && a.hasSameSettings(current) {
		return adaptedKey{entry: current.entry, needsSave: current.version < Version}
	}
	for _, record := range saved.inactive {
		// An unreadable one stays in the store, where `state` lists its error.
		if inactive, err := a.loadInactive(record, current); err == nil && a.hasSameSettings(inactive) {
			records := append(a.encodeInactive(saved.key, current), Record{Name: record.Name})
			return adaptedKey{entry: inactive.entry, needsSave: true, records: records}
		}
	}
	if current == nil {
		return adaptedKey{}
	}
	hadRows := current.detector.Rows(&current.entry.State) > 0
	carriedOver := a.detector.Migrate(&current.entry.State, current.detector.Detector)
	// A model may carry over its baseline or level, and still lose its fit or a season.
	losesFit := hadRows && a.detector.Rows(&current.entry.State) == 0
	if carriedOver && !losesFit && !dropsSeason(current.detector.Config().Series, a.detector.Config().Series) {
		return adaptedKey{entry: current.entry, migrated: true, needsSave: current.version < Version}
	}
	original, err := a.loadCurrent(saved) // Migrate has consumed the first copy
	if err != nil {
		return adaptedKey{err: err}
	}
	records := a.encodeInactive(saved.key, original)
	return adaptedKey{entry: current.entry, needsSave: true, records: records, deactivated: len(records) > 0}
}

// dropsSeason reports whether a time series may have a season under saved that it cannot have under config.
func dropsSeason(saved, config *detect.TimeSeriesConfig) bool {
	if saved == nil || config == nil {
		return false
	}
	listPeriods := func(c *detect.TimeSeriesConfig) []time.Duration {
		if c.AutoPeriods {
			return []time.Duration{24 * time.Hour, 7 * 24 * time.Hour} // for rows less than a day apart
		}
		return c.Periods
	}
	return slices.ContainsFunc(listPeriods(saved), func(period time.Duration) bool { return !slices.Contains(listPeriods(config), period) })
}

func (a *keyAdapter) hasSameSettings(loaded *loadedModel) bool {
	return bytes.Equal(loaded.detector.modelSettings, a.snapshotter.modelSettings)
}

// loadInactive restores an inactive model with the episode and times of current, which may be nil. The key
// has not been idle meanwhile, and the pipeline's receivers know the current episode.
func (a *keyAdapter) loadInactive(record Record, current *loadedModel) (*loadedModel, error) {
	decoded, err := DecodeKey(record.Name, record.Value)
	if err != nil {
		return nil, err
	}
	delete(decoded.Sections, detect.EpisodeSection)
	if current != nil {
		decoded.LastEventTime, decoded.LastUsedTime = current.entry.LastEventTime, current.entry.LastUsedTime
		if episode, ok := current.detector.Snapshot(&current.entry.State)[detect.EpisodeSection]; ok && decoded.Sections != nil {
			decoded.Sections[detect.EpisodeSection] = MarshalBody(episode)
		}
	}
	return a.restoreSnapshot(decoded)
}

// encodeInactive returns the record that keeps a model for its own settings, or none for a nil or empty model.
func (a *keyAdapter) encodeInactive(key string, loaded *loadedModel) []Record {
	if loaded == nil || loaded.detector.Rows(&loaded.entry.State) == 0 {
		return nil
	}
	name := formatKeyName(a.snapshotter.identity, formatInactiveKind(loaded.detector.modelSettings), key)
	return []Record{{name, EncodeKey(name, loaded.inputs, loaded.detector.modelSettings, loaded.detector.Detector, loaded.entry)}}
}

func formatInactiveKind(modelSettings []byte) string {
	return kindInactivePrefix + computeDigest(modelSettings)
}
