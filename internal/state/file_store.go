package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileStore is a Store in one bbolt file, with a bucket for each partition.
type FileStore struct {
	path string
	db   *bbolt.DB
}

const (
	bucketPrefix = "partition:"
	// lockTimeout lets a process that is shutting down finish.
	lockTimeout = time.Second
)

// resolveFilePath returns an absolute path, which is state.db inside path if that is a directory.
func resolveFilePath(path string) (string, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() || strings.HasSuffix(path, "/") {
		path = filepath.Join(path, "state.db")
	}
	return filepath.Abs(path)
}

// OpenFileStore opens a store, which no other process may have open for writing. If writable is set,
// it creates the file and its directories if they are missing.
func OpenFileStore(path string, writable bool) (*FileStore, error) {
	path, err := resolveFilePath(path)
	if err != nil {
		return nil, err
	}
	f := &FileStore{path: path}
	err = f.runWithRecover("open", func() (err error) {
		if writable {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				return err
			}
		}
		f.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout, ReadOnly: !writable, FreelistType: bbolt.FreelistMapType})
		if errors.Is(err, bolterrors.ErrTimeout) {
			return errors.New("another process is using it")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// runWithRecover adds the path to an error of operation. bbolt does not validate its mapped pages, so
// a corrupt or truncated file causes a panic or a memory fault.
func (f *FileStore) runWithRecover(verb string, operation func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("corrupt file: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("cannot %s the state in %s: %w", verb, f.path, err)
		}
	}()
	return operation()
}

// Close implements Store.
func (f *FileStore) Close() error { return f.db.Close() }

// Partitions implements Store.
func (f *FileStore) Partitions(context.Context) (partitions []string, err error) {
	err = f.runWithRecover("read", func() error {
		return f.db.View(func(tx *bbolt.Tx) error {
			return tx.ForEach(func(bucket []byte, _ *bbolt.Bucket) error {
				if partition, ok := strings.CutPrefix(string(bucket), bucketPrefix); ok {
					partitions = append(partitions, partition)
				}
				return nil
			})
		})
	})
	return partitions, err
}

// Load implements Store.
func (f *FileStore) Load(_ context.Context, partition, prefix string, visit func(Record)) error {
	if err := f.runWithRecover("migrate", func() error { return f.assignGroup(partition) }); err != nil {
		return err
	}
	return f.runWithRecover("read", func() error {
		return f.db.View(func(tx *bbolt.Tx) error {
			bucket := tx.Bucket([]byte(bucketPrefix + partition))
			if bucket == nil {
				return nil
			}
			cursor, start := bucket.Cursor(), []byte(prefix)
			for name, value := cursor.Seek(start); name != nil && bytes.HasPrefix(name, start); name, value = cursor.Next() {
				visit(Record{string(name), value})
			}
			return nil
		})
	})
}

// assignGroup moves a format 1 bucket, whose name has no consumer group, to the first group that
// loads its partition.
func (f *FileStore) assignGroup(partition string) error {
	group, _, _, ok := ParsePartition(partition)
	if !ok || f.db.IsReadOnly() {
		return nil
	}
	sourceName, targetName := []byte(bucketPrefix+partition[len(group)+1:]), []byte(bucketPrefix+partition)
	needed := false
	err := f.db.View(func(tx *bbolt.Tx) error {
		needed = tx.Bucket(sourceName) != nil && tx.Bucket(targetName) == nil
		return nil
	})
	if err != nil || !needed {
		return err
	}
	return f.db.Update(func(tx *bbolt.Tx) error {
		source := tx.Bucket(sourceName)
		if source == nil {
			return nil // another group was first
		}
		target, err := tx.CreateBucket(targetName)
		if err != nil {
			return err
		}
		if err := source.ForEach(target.Put); err != nil {
			return err
		}
		return tx.DeleteBucket(sourceName)
	})
}

// Write implements Store. It sorts the records, which bbolt needs to insert many in linear time.
func (f *FileStore) Write(_ context.Context, partition string, records []Record) error {
	if len(records) == 0 {
		return nil
	}
	slices.SortStableFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
	return f.runWithRecover("save", func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte(bucketPrefix + partition))
			for i := 0; i < len(records) && err == nil; i++ {
				if record := records[i]; record.Value == nil {
					err = bucket.Delete([]byte(record.Name))
				} else {
					err = bucket.Put([]byte(record.Name), record.Value)
				}
			}
			return err
		})
	})
}
