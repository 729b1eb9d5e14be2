package kafka

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

// metadataReference matches an interpolation that is one metadata value and nothing else.
var metadataReference = regexp.MustCompile(`^\$\{!\s*(?:@(\w+)|meta(?:data)?\("(\w+)"\))\s*\}$`)

// noTimestamp is the timestamp of a record that has none.
const noTimestamp = -1

// template is an interpolated field of the output.
type template struct {
	expression *service.InterpolatedString
	// metadata is set for a plain reference. Reading it directly keeps a null key null, where
	// interpolation would write "null".
	metadata string
}

// parseTemplate returns nil for a field that is absent or empty.
func parseTemplate(r configReader, name string) *template {
	if r.String(name) == "" {
		return nil
	}
	t := &template{expression: pipelineconfig.Read(r.Reader, r.Config.FieldInterpolatedString, name, nil)}
	if match := metadataReference.FindStringSubmatch(r.String(name)); match != nil {
		t.metadata = match[1] + match[2]
	}
	return t
}

// evaluator gives a template's value for one message of a batch.
type evaluator func(i int) ([]byte, error)

func (t *template) bindBatch(batch service.MessageBatch) evaluator {
	switch {
	case t == nil:
		return nil
	case t.metadata == "":
		return batch.InterpolationExecutor(t.expression).TryBytes
	}
	return func(i int) ([]byte, error) {
		if value, ok := batch[i].MetaGetMut(t.metadata); ok {
			return encodeMetadata(value), nil
		}
		return nil, nil
	}
}

// bindKey is bindBatch with a null key in place of an empty or null result, which would send all such
// records to one partition. The input's own key is copied as it is.
func (t *template) bindKey(batch service.MessageBatch) evaluator {
	evaluate := t.bindBatch(batch)
	if t == nil || t.metadata == metaKey {
		return evaluate
	}
	_, isStatic := t.expression.Static()
	return func(i int) ([]byte, error) {
		key, err := evaluate(i)
		if len(key) == 0 || string(key) == "null" && !isStatic {
			return nil, err
		}
		return key, err
	}
}

func (e evaluator) parseBool(i int) (bool, error) {
	text, err := e(i)
	if err != nil {
		return false, err
	}
	switch string(text) {
	case "true":
		return true, nil
	case "false", "null", "":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}

func (e evaluator) parseInt(i, bits int, minimum int64) (int64, error) {
	text, err := e(i)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(string(text), 10, bits)
	if err != nil || n < minimum {
		return 0, fmt.Errorf("%.40q is not an integer of at least %d", text, minimum)
	}
	return n, nil
}

func encodeMetadata(value any) []byte {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return value
	case string:
		return []byte(value)
	case int64:
		return strconv.AppendInt(nil, value, 10)
	}
	return []byte(bloblang.ValueToString(value))
}

// recordTemplates says how a message becomes a record.
type recordTemplates struct {
	topic, key, partition, timestamp, tombstone *template
	headers                                     *service.MetadataFilter
}

func parseRecordTemplates(r configReader) recordTemplates {
	r.Require(r.String("topic") != "", "topic", "must not be empty")
	return recordTemplates{
		topic:     parseTemplate(r, "topic"),
		key:       parseTemplate(r, "key"),
		partition: parseTemplate(r, "partition"),
		timestamp: parseTemplate(r, "timestamp_ms"),
		tombstone: parseTemplate(r, "tombstone"),
		headers:   pipelineconfig.Read(r.Reader, r.Config.FieldMetadataFilter, "metadata", nil),
	}
}

// recordBuilder is recordTemplates bound to one batch.
type recordBuilder struct {
	batch                                       service.MessageBatch
	topic, key, partition, timestamp, tombstone evaluator
	headers                                     *service.MetadataFilter
	lastTopic                                   string
	now                                         time.Time
}

func (t recordTemplates) bindBatch(batch service.MessageBatch) *recordBuilder {
	b := &recordBuilder{
		batch:     batch,
		key:       t.key.bindKey(batch),
		partition: t.partition.bindBatch(batch),
		timestamp: t.timestamp.bindBatch(batch),
		tombstone: t.tombstone.bindBatch(batch),
		headers:   t.headers,
		now:       time.Now(),
	}
	if topic, isStatic := t.topic.expression.Static(); isStatic {
		b.lastTopic = topic
	} else {
		b.topic = t.topic.bindBatch(batch)
	}
	return b
}

func (b *recordBuilder) build(i int, r *kgo.Record) (err error) {
	if b.topic != nil {
		topic, err := b.topic(i)
		if err == nil && len(topic) == 0 {
			err = errors.New("is empty")
		}
		if err != nil {
			return fmt.Errorf("topic: %w", err)
		}
		if string(topic) != b.lastTopic {
			b.lastTopic = string(topic)
		}
	}
	r.Topic, r.Timestamp = b.lastTopic, b.now
	if b.key != nil {
		r.Key, err = b.key(i)
		if err != nil {
			return fmt.Errorf("key: %w", err)
		}
	}
	if b.partition != nil {
		n, err := b.partition.parseInt(i, 32, 0)
		if err != nil {
			return fmt.Errorf("partition: %w", err)
		}
		r.Partition = int32(n)
	}
	if b.timestamp != nil {
		millis, err := b.timestamp.parseInt(i, 64, noTimestamp)
		if err != nil {
			return fmt.Errorf("timestamp_ms: %w", err)
		}
		r.Timestamp = time.UnixMilli(millis)
	}
	if !b.headers.IsEmpty() {
		r.Headers = buildHeaders(b.batch[i], b.headers)
	}
	if b.tombstone != nil {
		isTombstone, err := b.tombstone.parseBool(i)
		if err != nil {
			return fmt.Errorf("tombstone: %w", err)
		}
		if isTombstone {
			return nil
		}
	}
	r.Value, err = readValue(b.batch[i])
	return err
}

func buildHeaders(msg *service.Message, filter *service.MetadataFilter) []kgo.RecordHeader {
	var headers []kgo.RecordHeader
	_ = filter.WalkMut(msg, func(key string, value any) error {
		headers = append(headers, kgo.RecordHeader{Key: key, Value: encodeMetadata(value)})
		return nil
	})
	slices.SortFunc(headers, func(a, b kgo.RecordHeader) int { return strings.Compare(a.Key, b.Key) })
	return headers
}

// readValue uses the metadata to distinguish a tombstone from an empty value, since copying a message
// can turn one into the other.
func readValue(msg *service.Message) ([]byte, error) {
	value, err := msg.AsBytes()
	if len(value) > 0 || err != nil {
		return value, err
	}
	switch tombstone, _ := msg.MetaGet(metaTombstone); tombstone {
	case "true":
		return nil, nil
	case "false":
		return []byte{}, nil
	}
	return value, nil
}
