package state

import (
	"fmt"
	"sync"
)

// FilePool shares open files among the processors of one process, since a file's lock would refuse
// the second. Its zero value is empty, and it is safe for concurrent use.
type FilePool struct {
	mu    sync.Mutex
	files map[string]*pooledFile // by absolute path
}

type pooledFile struct {
	store      *FileStore
	identities map[string]bool
}

// Open returns the writable store at path for the exclusive use of one identity's records. The file
// stays open until every Store of it is closed.
func (p *FilePool) Open(path, identity string) (Store, error) {
	path, err := resolveFilePath(path)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.files[path]
	if file == nil {
		store, err := OpenFileStore(path, true)
		if err != nil {
			return nil, err
		}
		if p.files == nil {
			p.files = map[string]*pooledFile{}
		}
		file = &pooledFile{store, map[string]bool{}}
		p.files[path] = file
	}
	if file.identities[identity] {
		return nil, fmt.Errorf("two evidence processors with the same inputs keep their state in %s; give each its own state.name", path)
	}
	file.identities[identity] = true
	return &fileLease{file.store, sync.OnceValue(func() error { return p.release(file, identity) })}, nil
}

func (p *FilePool) release(file *pooledFile, identity string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(file.identities, identity)
	if len(file.identities) > 0 {
		return nil
	}
	delete(p.files, file.store.path)
	return file.store.Close()
}

type fileLease struct {
	*FileStore
	release func() error
}

func (l *fileLease) Close() error { return l.release() }
