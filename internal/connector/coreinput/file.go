package coreinput

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/redpanda-data/benthos/v4/public/service/codec"

	"github.com/connect-evidence/connect-evidence/internal/exitstatus"
)

// fileInput scans files one after another, or standard input. These two are implemented here
// because wrapping would add a channel to the path of every message.
type fileInput struct {
	creator         codec.DeprecatedFallbackCodec
	open            func(path string) (*source, error)
	reportAbandoned service.AckFunc

	mu      sync.Mutex // Close may run while ReadBatch is blocked
	paths   []string   // not yet opened
	current *source
}

// source is an open file.
type source struct {
	path    string
	reader  io.ReadCloser
	ack     service.AckFunc  // called once, for the whole file
	header  *service.Message // the metadata of its messages; may be nil
	scanner codec.DeprecatedFallbackStream
}

func newScannerInput(creator codec.DeprecatedFallbackCodec, open func(string) (*source, error), paths []string, res *service.Resources) *fileInput {
	return &fileInput{creator: creator, open: open, paths: paths, reportAbandoned: newAbandonmentReporter(res.Logger())}
}

func newStdinInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	creator, err := codec.DeprecatedCodecFromParsed(conf)
	open := func(string) (*source, error) {
		return &source{reader: io.NopCloser(os.Stdin), ack: func(context.Context, error) error { return nil }}, nil
	}
	return newScannerInput(creator, open, []string{"standard input"}, res), err
}

func newFileInput(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	patterns, patternsErr := conf.FieldStringList("paths")
	deleteOnFinish, deleteErr := conf.FieldBool("delete_on_finish")
	creator, creatorErr := codec.DeprecatedCodecFromParsed(conf)
	paths, globErr := service.Globs(res.FS(), patterns...)
	open := func(path string) (*source, error) { return openFile(res.FS(), path, deleteOnFinish) }
	return newScannerInput(creator, open, paths, res), errors.Join(patternsErr, deleteErr, creatorErr, globErr)
}

func openFile(fs *service.FS, path string, deleteOnFinish bool) (*source, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	header := service.NewMessage(nil)
	header.MetaSetMut("path", path)
	header.MetaSetMut("mod_time_unix", info.ModTime().Unix())
	header.MetaSetMut("mod_time", info.ModTime().UTC().Format(time.RFC3339))
	ack := func(_ context.Context, err error) error {
		if err == nil && deleteOnFinish {
			return fs.Remove(path)
		}
		return nil
	}
	return &source{path: path, reader: file, ack: ack, header: header}, nil
}

func (f *fileInput) Connect(context.Context) error { return nil }

func (f *fileInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		src, path, err := f.getSource()
		if err != nil {
			return nil, nil, err
		}
		batch, ack, err := f.scan(ctx, src)
		switch {
		case err == nil && len(batch) == 0:
			_ = ack(ctx, nil)
		case err == nil:
			src.addMetadata(batch)
			return batch, func(ctx context.Context, err error) error {
				return errors.Join(f.reportAbandoned(ctx, err), ack(ctx, err))
			}, nil
		case ctx.Err() != nil:
			return nil, nil, ctx.Err()
		case errors.Is(err, io.EOF):
			f.closeSource(ctx, 1)
		default:
			f.closeSource(ctx, 1)
			err = fmt.Errorf("%s was not read to its end: %w", path, err)
			exitstatus.Fail(err)
			return nil, nil, err
		}
	}
}

// getSource returns the source of the first remaining path, which it opens if necessary.
func (f *fileInput) getSource() (src *source, path string, err error) {
	f.mu.Lock()
	src, paths := f.current, f.paths
	f.mu.Unlock()
	if len(paths) == 0 {
		return nil, "", service.ErrEndOfInput
	}
	if src == nil {
		src, err = f.open(paths[0]) // blocks on a named pipe
	}
	return src, paths[0], err
}

func (f *fileInput) scan(ctx context.Context, src *source) (service.MessageBatch, service.AckFunc, error) {
	if src.scanner == nil {
		details := service.NewScannerSourceDetails()
		details.SetName(src.path)
		scanner, err := f.creator.Create(src.reader, src.ack, details)
		if err != nil {
			_ = src.reader.Close()
			return nil, nil, err
		}
		f.mu.Lock()
		src.scanner, f.current = scanner, src
		f.mu.Unlock()
	}
	return src.scanner.NextBatch(ctx)
}

// closeSource closes the current source and discards up to pathCount paths.
func (f *fileInput) closeSource(ctx context.Context, pathCount int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current != nil {
		_ = f.current.scanner.Close(ctx) // the file was only read
	}
	f.current, f.paths = nil, f.paths[min(pathCount, len(f.paths)):]
}

func (f *fileInput) Close(ctx context.Context) error {
	f.closeSource(ctx, math.MaxInt)
	return f.creator.Close(ctx)
}

// addMetadata gives the messages the file's metadata. Those that are only bytes share the header's
// copy-on-write map, which saves building one for each.
func (s *source) addMetadata(batch service.MessageBatch) {
	if s.header == nil {
		return
	}
	for i, msg := range batch {
		if msg.HasStructured() || msg.GetError() != nil || hasMetadata(msg) {
			_ = s.header.MetaWalkMut(func(name string, value any) error {
				msg.MetaSetMut(name, value)
				return nil
			})
			continue
		}
		body, _ := msg.AsBytes()
		batch[i] = s.header.Copy()
		batch[i].SetBytes(body)
	}
}

func hasMetadata(msg *service.Message) bool {
	return msg.MetaWalkMut(func(string, any) error { return io.EOF }) != nil
}
