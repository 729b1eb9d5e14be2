package kafka

import (
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// maxByteSize is the largest size that franz-go accepts for any option.
const maxByteSize = 1 << 30

// configReader adds Kafka's field types to pipelineconfig.Reader.
type configReader struct{ *pipelineconfig.Reader }

func newConfigReader(config *service.ParsedConfig) configReader {
	return configReader{pipelineconfig.NewReader(config)}
}

func (r configReader) readBool(path string) bool {
	return pipelineconfig.Read(r.Reader, r.Config.FieldBool, path, false)
}

func (r configReader) readStrings(path string) []string {
	return pipelineconfig.Read(r.Reader, r.Config.FieldStringList, path, nil)
}

func (r configReader) readByteSize(path string) int32 {
	size, err := humanize.ParseBytes(r.String(path))
	r.Require(err == nil && size >= 1 && size <= maxByteSize, path, "%q is not a size from 1B to 1GiB", r.String(path))
	return int32(min(size, maxByteSize))
}

// readCommaList reads a list whose items may each hold several, separated by commas.
func (r configReader) readCommaList(path string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(r.readStrings(path), ","), ",") {
		if item := strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// readOption returns the value that options has for an enum field.
func readOption[T any](r configReader, path string, options map[string]T) T {
	names := slices.Sorted(maps.Keys(options))
	return options[names[r.Enum(path, names...)]]
}
