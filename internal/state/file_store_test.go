package state

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openTestFile(t testing.TB) *FileStore {
	store, err := OpenFileStore(filepath.Join(t.TempDir(), "state.db"), true)
	require.NoError(t, err)
	store.db.NoSync = true
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func loadValues(t testing.TB, store Store, partition, prefix string) map[string]string {
	values := map[string]string{}
	require.NoError(t, store.Load(t.Context(), partition, prefix, func(record Record) { values[record.Name] = string(record.Value) }))
	return values
}

func TestFileStoreSeparatesPartitionsAndPrefixes(t *testing.T) {
	store := openTestFile(t)
	require.NoError(t, store.Write(t.Context(), "p", []Record{{"b/1", []byte("x")}, {"a/1", []byte("y")}, {"a/2", []byte("z")}}))
	require.NoError(t, store.Write(t.Context(), "q", []Record{{"a/3", []byte("w")}}))
	require.NoError(t, store.Write(t.Context(), "p", []Record{{Name: "a/2"}}))
	assert.Equal(t, map[string]string{"a/1": "y"}, loadValues(t, store, "p", "a"))
	partitions, err := store.Partitions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"p", "q"}, partitions)
}

func TestFailedWriteAppliesNoRecord(t *testing.T) {
	store := openTestFile(t)
	tooLongName := "b" + string(make([]byte, 1<<16))
	require.Error(t, store.Write(t.Context(), "p", []Record{{"a", []byte("x")}, {tooLongName, []byte("y")}}))
	assert.Empty(t, loadValues(t, store, "p", ""))
}

func TestFormat1PartitionMovesToFirstGroup(t *testing.T) {
	store := openTestFile(t)
	require.NoError(t, store.Write(t.Context(), "readings/3", []Record{{"a", []byte("x")}}))
	first, second := FormatPartition("a:b", "readings", 3), FormatPartition("c", "readings", 3)
	assert.Equal(t, map[string]string{"a": "x"}, loadValues(t, store, first, ""))
	assert.Empty(t, loadValues(t, store, second, ""))
	assert.Equal(t, map[string]string{"a": "x"}, loadValues(t, store, first, ""))
}

func TestParsePartition(t *testing.T) {
	group, topic, number, ok := ParsePartition("a:b/c:readings/12")
	assert.Equal(t, []any{"a:b/c", "readings", int32(12), true}, []any{group, topic, number, ok})
	for _, name := range []string{Unpartitioned, "readings/1", "g:readings", "g:readings/-1"} {
		_, _, _, ok := ParsePartition(name)
		assert.False(t, ok, name)
	}
}

func TestTruncatedFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	store, err := OpenFileStore(path, true)
	require.NoError(t, err)
	var records []Record
	for i := range 100 {
		records = append(records, Record{strconv.Itoa(i), make([]byte, 3000)})
	}
	require.NoError(t, store.Write(t.Context(), Unpartitioned, records))
	require.NoError(t, store.Close())
	require.NoError(t, os.Truncate(path, 5*int64(os.Getpagesize())))

	store, err = OpenFileStore(path, true)
	if err == nil {
		defer store.Close()
		err = store.Load(t.Context(), Unpartitioned, "", func(Record) {})
	}
	assert.ErrorContains(t, err, "the state in "+path)
}

func TestFilePoolSharesAFileButNotAnIdentity(t *testing.T) {
	var pool FilePool
	directory := t.TempDir()
	first, err := pool.Open(directory, "a")
	require.NoError(t, err)
	second, err := pool.Open(filepath.Join(directory, "state.db"), "b")
	require.NoError(t, err)
	_, err = pool.Open(directory, "a")
	assert.ErrorContains(t, err, "state.name")

	require.NoError(t, first.Close())
	require.NoError(t, second.Write(t.Context(), "p", []Record{{"b", []byte("x")}}))
	require.NoError(t, second.Close())
	unlocked, err := OpenFileStore(directory, true)
	require.NoError(t, err)
	assert.NoError(t, unlocked.Close())
}
