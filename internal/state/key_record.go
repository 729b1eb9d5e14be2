package state

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/keystore"
)

// Version is the format of the key records that this release writes.
const Version = 2

// keyBody is the body of a key's record. S is a snapshot when encoding, and its bytes when decoding.
type keyBody[S any] struct {
	Inputs        string               `cbor:"1,keyasint"` // the expressions that were read, for people
	Settings      cbor.RawMessage      `cbor:"2,keyasint"` // a detect.ModelSettings
	LastEventTime int64                `cbor:"3,keyasint"`
	LastUsedTime  int64                `cbor:"4,keyasint"`
	Sections      map[detect.Section]S `cbor:"5,keyasint"`
}

// EncodeSettings returns the stored form of the settings that shape a model. Configs with equal results
// can use each other's state without migration.
func EncodeSettings(config *detect.Config) []byte { return MarshalBody(config.ModelSettings()) }

// EncodeKey returns the value of the record called name. settings is EncodeSettings of the detector's config.
func EncodeKey(name, inputs string, settings []byte, detector *detect.Detector, entry *keystore.Entry) []byte {
	body := MarshalBody(&keyBody[any]{
		Inputs: inputs, Settings: settings, LastEventTime: entry.LastEventTime, LastUsedTime: entry.LastUsedTime,
		Sections: detector.Snapshot(&entry.State),
	})
	return EncodeRecord(make([]byte, 0, headerBytes+len(body)+checksumBytes), name, Version, body)
}

// KeyRecord is a key's record in the current format, with its sections still encoded.
type KeyRecord struct {
	keyBody[encodedSection]
	// StoredVersion is the format that the record was read in.
	StoredVersion uint16 `cbor:"-"`
}

// DecodeKey reads a key's record of any version. The result aliases value.
func DecodeKey(name string, value []byte) (*KeyRecord, error) {
	version, body, err := DecodeRecord(name, value, Version)
	if err != nil {
		return nil, err
	}
	if version == 1 {
		body, err = migrateV1(body)
		if err != nil {
			return nil, markCorrupt(err)
		}
	}
	record := &KeyRecord{StoredVersion: version}
	return record, UnmarshalBody(body, &record.keyBody)
}

// Restore returns the key's entry. The detector must have the record's Settings.
func (r *KeyRecord) Restore(detector *detect.Detector) (*keystore.Entry, error) {
	keyState, err := detector.Restore(sectionDecoder(r.Sections))
	if err != nil {
		return nil, markCorrupt(err)
	}
	return &keystore.Entry{State: keyState, LastEventTime: r.LastEventTime, LastUsedTime: r.LastUsedTime}, nil
}

// encodedSection is cbor.RawMessage without its copy, which costs a tenth of a load.
type encodedSection []byte

func (s encodedSection) MarshalCBOR() ([]byte, error) { return s, nil }

func (s *encodedSection) UnmarshalCBOR(data []byte) error {
	*s = data
	return nil
}

type sectionDecoder map[detect.Section]encodedSection

func (d sectionDecoder) Has(section detect.Section) bool { return d[section] != nil }

func (d sectionDecoder) Decode(section detect.Section, snapshot any) error {
	return UnmarshalBody(d[section], snapshot)
}

func markCorrupt(err error) error {
	if errors.Is(err, ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}
