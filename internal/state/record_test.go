package state

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGoldenLogRecord(t *testing.T) {
	const golden = "43455653" + "0200" + // magic number and version
		"a5" + "016169" + "02a0" + "0347" + "016b02aabb" + "0000" + "046172" + "0507" + // the fields of logBody
		"c7493815"
	name := formatLogName("default/0123456789abcdef", 26)
	require.Equal(t, "default/0123456789abcdef#log-000000000000001a", name)
	body := &logBody{
		Inputs: "i", Settings: []byte{0xa0}, RotationKey: "r", RotationBudget: 7,
		Entries: appendLogEntry(appendLogEntry(nil, "k", []byte{0xaa, 0xbb}), "", nil),
	}
	assert.Equal(t, golden, hex.EncodeToString(encodeValue(name, body)))

	value, err := hex.DecodeString(golden)
	require.NoError(t, err)
	decoded, err := decodeLog(Record{name, value})
	require.NoError(t, err)
	assert.Equal(t, body, decoded)
}

func TestTruncatedLogEntryIsRefused(t *testing.T) {
	entries := appendLogEntry(nil, "key", []byte{1, 2, 3})
	for length := 1; length < len(entries); length++ {
		_, err := decodeLog(Record{"name", encodeValue("name", &logBody{Entries: entries[:length]})})
		assert.ErrorIs(t, err, ErrCorrupt, length)
	}
}

func TestAnyChangeToARecordIsDetected(t *testing.T) {
	value := EncodeRecord(nil, "name", Version, []byte("body"))
	_, _, err := DecodeRecord("other", value, Version)
	assert.ErrorIs(t, err, ErrCorrupt)
	for i := range value {
		_, _, err = DecodeRecord("name", value[:i], Version)
		assert.ErrorIs(t, err, ErrCorrupt, i)
		value[i] ^= 1
		_, _, err = DecodeRecord("name", value, Version)
		assert.Error(t, err, i)
		value[i] ^= 1
	}
}

func TestParseName(t *testing.T) {
	for name, expected := range map[string]recordName{
		"n/d":                 {identity: "n/d"},
		"n/d/":                {identity: "n/d", hasKey: true},
		"n/d/a#log-1/b":       {identity: "n/d", key: "a#log-1/b", hasKey: true},
		"n/d#log-01":          {identity: "n/d", kind: "log-01"},
		"n/d#inactive-ab/a/b": {identity: "n/d", kind: "inactive-ab", key: "a/b", hasKey: true},
	} {
		assert.Equal(t, expected, parseName(name))
	}
}
