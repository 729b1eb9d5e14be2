package adapter

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/state"
)

func formatFrozenPath(version int, name string) string {
	return filepath.Join("testdata", fmt.Sprintf("format%d", version), name)
}

func copyFrozenFile(t testing.TB, version int) stateFile {
	data, err := os.ReadFile(formatFrozenPath(version, "state.db"))
	require.NoError(t, err)
	file := newStateFile(t)
	require.NoError(t, os.WriteFile(string(file), data, 0o600))
	return file
}

func readGzippedLines[T any](t testing.TB, path string) (rows []T) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	require.NoError(t, err)
	for decoder := json.NewDecoder(reader); decoder.More(); {
		var row T
		require.NoError(t, decoder.Decode(&row))
		rows = append(rows, row)
	}
	return rows
}

// readFrozenMessages returns the messages that follow each case's saved ones, with their frozen annotations.
func readFrozenMessages(t testing.TB, version int) map[string][]string {
	messages := map[string][]string{}
	for _, row := range readGzippedLines[frozenRow](t, formatFrozenPath(version, "next.jsonl.gz")) {
		messages[row.Name] = append(messages[row.Name], string(row.Message))
	}
	return messages
}

// annotationPair is the frozen and the present annotation of one message.
type annotationPair struct{ frozen, actual gjson.Result }

// findDifferences lists the ways in which the present annotations fail to continue the frozen ones. The
// models and the scorer may improve between releases, so only a regression's fit must be the same.
func findDifferences(version int, c frozenCase, frozenMessages, actualMessages []string) (differences []string) {
	byKey := map[string][]annotationPair{}
	for i, message := range frozenMessages {
		key := gjson.Get(message, "k").Str
		byKey[key] = append(byKey[key], annotationPair{gjson.Get(message, "evidence"), gjson.Get(actualMessages[i], "evidence")})
	}
	for key, pairs := range byKey {
		check := func(ok bool, format string, args ...any) {
			if !ok {
				differences = append(differences, fmt.Sprintf("%s, key %s: ", c.Name, key)+fmt.Sprintf(format, args...))
			}
		}
		first := pairs[0]
		checkEqual := func(field string) {
			check(first.frozen.Get(field).Raw == first.actual.Get(field).Raw, "%s is %s, expected %s", field, first.actual.Get(field), first.frozen.Get(field))
		}
		checkRatio := func(name string, actual, frozen, lower, upper float64) {
			check(actual/frozen >= lower && actual/frozen <= upper, "%s is %g, expected about %g", name, actual, frozen)
		}
		checkEqual("status")
		checkEqual("episode")
		if key == "warming" {
			checkEqual("n")
			continue
		}
		for i, pair := range pairs {
			isSpike := key == "steady" && i == len(pairs)-1
			// A 48-hour window has never seen a weekend, so it may alert at the start of one.
			mayAlert := isSpike || c.Name == "series-sliding" && i > 2
			check(mayAlert || !pair.actual.Get("alert").Bool(), "row %d alerts", i)
			if isSpike || key == "episode" && i < 2 {
				check(pair.actual.Get("anomaly").Bool(), "row %d is no anomaly; its score is %s", i, pair.actual.Get("score"))
			}
		}
		if key == "episode" && version > 1 { // the scorer of format 1 had another scale
			checkRatio("score", first.actual.Get("score").Num, first.frozen.Get("score").Num, 0.6, math.Inf(1))
		}
		if strings.HasPrefix(c.Name, "series") {
			if key == "steady" {
				frozenError, actualError := computeMeanErrors(pairs[:len(pairs)-1])
				checkRatio("mean error", actualError, frozenError, 0, 1.25)
			}
			continue
		}
		checkEqual("n")
		checkEqual("order")
		for i, pair := range pairs {
			// Only the saved scorer knows that such spikes are usual for the key.
			score := pair.actual.Get("score").Num
			check(key != "spiky" || score < 0.7, "row %d scores %g, near the threshold", i, score)
		}
		// Another kind of CPU rounds differently.
		for _, field := range []string{"prediction", "variance"} {
			checkRatio(field, first.actual.Get(field).Num, first.frozen.Get(field).Num, 1-1e-6, 1+1e-6)
		}
		checkRatio("interval width", computeIntervalWidth(first.actual), computeIntervalWidth(first.frozen), 0.95, 1.05)
	}
	return differences
}

func computeIntervalWidth(annotation gjson.Result) float64 {
	return annotation.Get("upper").Num - annotation.Get("lower").Num
}

func computeMeanErrors(pairs []annotationPair) (frozen, actual float64) {
	for _, pair := range pairs {
		frozen += math.Abs(pair.frozen.Get("residual").Num) / float64(len(pairs))
		actual += math.Abs(pair.actual.Get("residual").Num) / float64(len(pairs))
	}
	return frozen, actual
}

func continueFrozenCase(t *testing.T, file stateFile, c frozenCase, messages []string) []string {
	p := newStreamProcessor(t, file.formatConfig(c.Name, c.Settings))
	defer p.close()
	output := p.processBodies(messages...)
	require.NotContains(t, p.log.String(), "level=ERROR")
	require.NotContains(t, p.log.String(), "do not carry over")
	return output
}

func TestFrozenStoresOpenWhole(t *testing.T) {
	for version := 1; version <= state.Version; version++ {
		file, messages := copyFrozenFile(t, version), readFrozenMessages(t, version)
		for _, c := range frozenCases {
			require.NotEmpty(t, messages[c.Name])
			assert.Empty(t, findDifferences(version, c, messages[c.Name], continueFrozenCase(t, file, c, messages[c.Name])), "format %d", version)
		}
	}
}

func isSnapshotName(name string) bool { return !strings.Contains(name, "#") }

// editSections returns a key's record in the current format, after edit has changed its sections.
func editSections(t testing.TB, record state.Record, edit func(*state.KeyRecord)) state.Record {
	decoded, err := state.DecodeKey(record.Name, record.Value)
	require.NoError(t, err)
	edit(decoded)
	return state.Record{Name: record.Name, Value: state.EncodeRecord(nil, record.Name, state.Version, state.MarshalBody(decoded))}
}

func TestFrozenStoreTestFailsWithoutASection(t *testing.T) {
	for version := 1; version <= state.Version; version++ {
		records, messages := copyFrozenFile(t, version).readRecords(t), readFrozenMessages(t, version)
		for _, section := range []detect.Section{detect.ModelSection, detect.CalibrationSection, detect.ScorerSection, detect.EpisodeSection} {
			erased := slices.Clone(records)
			for i, record := range records {
				if isSnapshotName(record.Name) {
					erased[i] = editSections(t, record, func(decoded *state.KeyRecord) { delete(decoded.Sections, section) })
				}
			}
			file, intact := newStateFile(t), copyFrozenFile(t, version)
			file.writeRecords(t, erased...)
			assert.True(t, slices.ContainsFunc(frozenCases, func(c frozenCase) bool {
				passes := func(file stateFile) bool {
					return len(findDifferences(version, c, messages[c.Name], continueFrozenCase(t, file, c, messages[c.Name]))) == 0
				}
				return !passes(file) && passes(intact)
			}), "format %d without section %d", version, section)
		}
	}
}

// Each key's record is replaced atomically, so a crash leaves a store that has some records of each format.
func TestFormat1IsWrittenBackAndSurvivesACrashMeanwhile(t *testing.T) {
	messages := readFrozenMessages(t, 1)
	original, migrated, mixed := copyFrozenFile(t, 1), copyFrozenFile(t, 1), copyFrozenFile(t, 1)
	for _, c := range frozenCases {
		newStreamProcessor(t, migrated.formatConfig(c.Name, c.Settings)).close()
	}
	records := migrated.readRecords(t)
	require.Len(t, records, len(original.readRecords(t)))
	var writtenRecords []state.Record
	for i, record := range records {
		decoded, err := state.DecodeKey(record.Name, record.Value)
		require.NoError(t, err)
		require.EqualValues(t, state.Version, decoded.StoredVersion, record.Name)
		if i%2 == 0 {
			writtenRecords = append(writtenRecords, record)
		}
	}
	mixed.writeRecords(t, writtenRecords...)
	for _, c := range frozenCases {
		expected := continueFrozenCase(t, original, c, messages[c.Name])
		require.Equal(t, expected, continueFrozenCase(t, migrated, c, messages[c.Name]), c.Name)
		require.Equal(t, expected, continueFrozenCase(t, mixed, c, messages[c.Name]), c.Name)
	}
}
