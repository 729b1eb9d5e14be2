package configcheck

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Jeffail/gabs/v2"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// fileSet is the configs that one command reads.
type fileSet struct {
	env              *service.Environment
	streamPatterns   []string
	resourcePatterns []string
	overrides        []string // path=value, from --set
	checksTypes      bool     // needless at start-up, when constructors report such errors
}

func (f *fileSet) validate() error {
	var errs []error
	resourceFiles := []object{}
	for _, path := range expandPatterns(f.resourcePatterns) {
		root, err := f.readFile(path)
		resourceFiles, errs = append(resourceFiles, root), append(errs, wrapWithPath(path, err))
	}
	var streams []*stream
	for _, path := range expandPatterns(f.streamPatterns) {
		root, err := f.readFile(path)
		if err == nil && root != nil {
			f.applyOverrides(root)
			s := newStream(root, resourceFiles)
			streams, err = append(streams, s), s.validate()
		}
		errs = append(errs, wrapWithPath(path, err))
	}
	return cmp.Or(errors.Join(errs...), validateEvents(streams))
}

// expandPatterns returns the regular files that match. A pipe or a device can be read only once.
func expandPatterns(patterns []string) []string {
	var globs []string
	for _, pattern := range patterns {
		// service.GlobsAndSuperPaths always fails in v4.60.0.
		if directory, ok := strings.CutSuffix(pattern, "..."); ok {
			globs = append(globs, filepath.Join(directory, "**", "*.yaml"), filepath.Join(directory, "**", "*.yml"))
		} else {
			globs = append(globs, pattern)
		}
	}
	paths, _ := service.Globs(service.OSFS(), globs...) // Benthos reports the error
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/")
	})
}

// readFile returns nil and no error for a file that is not YAML or cannot be read, which Benthos reports.
func (f *fileSet) readFile(path string) (root object, _ error) {
	text, err := pipelineconfig.ReadFile(path)
	if filepath.Ext(path) == ".md" || err != nil || yaml.Unmarshal([]byte(text), &root) != nil {
		return nil, nil //nolint:nilerr // see above
	}
	if !f.checksTypes {
		return root, nil
	}
	return root, validateFieldTypes(f.env, text)
}

func (f *fileSet) applyOverrides(root object) {
	for _, override := range f.overrides {
		path, text, _ := strings.Cut(override, "=")
		var value any
		if yaml.Unmarshal([]byte(text), &value) == nil {
			_, _ = gabs.Wrap(root).SetP(value, path) // Benthos reports a bad path
		}
	}
}

func wrapWithPath(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}
