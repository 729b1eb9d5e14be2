package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// A record's name is `<identity>[#<kind>][/<key>]`. docs/state-format.md describes the kinds.
const (
	// kindCurrent is a key's snapshot or, without a key, the partition's checkpoint.
	kindCurrent        = ""
	kindLogPrefix      = "log-"      // and the sequence number
	kindInactivePrefix = "inactive-" // and the digest of the model settings
	kindHistory        = "history"
	kindSeedRemoved    = "seed-removed"
	kindSeedStart      = "seed-start"
)

// recordName is a parsed Record.Name.
type recordName struct {
	identity, kind, key string
	hasKey              bool
}

// FormatIdentity returns the prefix of the records of a processor with this `state.name`. inputs is the
// text of its expressions, since rows of different expressions must never mix.
func FormatIdentity(name, inputs string) string { return name + "/" + computeDigest([]byte(inputs)) }

func computeDigest(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:8])
}

func parseName(name string) (parsed recordName) {
	// state.name has no slash, so the second one starts the key.
	firstSlash := strings.IndexByte(name, '/')
	digestAndKind, key, hasKey := strings.Cut(name[firstSlash+1:], "/")
	parsed.identity, parsed.kind, _ = strings.Cut(name[:firstSlash+1+len(digestAndKind)], "#")
	parsed.key, parsed.hasKey = key, hasKey
	return parsed
}

func formatName(identity, kind string) string {
	if kind == kindCurrent {
		return identity
	}
	return identity + "#" + kind
}

func formatKeyName(identity, kind, key string) string { return formatName(identity, kind) + "/" + key }

func formatLogName(identity string, sequence uint64) string {
	return formatName(identity, fmt.Sprintf("%s%016x", kindLogPrefix, sequence))
}

// logSequence reports false unless n is the name of a log record.
func (n recordName) logSequence() (uint64, bool) {
	digits, isLog := strings.CutPrefix(n.kind, kindLogPrefix)
	if !isLog {
		return 0, false
	}
	sequence, err := strconv.ParseUint(digits, 16, 63)
	return sequence, err == nil
}

func (n recordName) isInactive() bool { return strings.HasPrefix(n.kind, kindInactivePrefix) }
