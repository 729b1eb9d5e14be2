package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

type partitionID struct {
	topic  string
	number int32
}

func (id partitionID) String() string { return id.topic + "/" + strconv.Itoa(int(id.number)) }

func (id partitionID) metricLabels() []string {
	return []string{id.topic, strconv.Itoa(int(id.number))}
}

func topicsOf(ids []partitionID) []string {
	topics := map[string]bool{}
	for _, id := range ids {
		topics[id.topic] = true
	}
	return slices.Collect(maps.Keys(topics))
}

// setPartition sets an entry of a map in franz-go's topic and partition layout.
func setPartition[T any](byTopic map[string]map[int32]T, id partitionID, value T) {
	if byTopic[id.topic] == nil {
		byTopic[id.topic] = map[int32]T{}
	}
	byTopic[id.topic][id.number] = value
}

// topicPattern matches topic, topic:partition, topic:first-last, and those with :offset.
// Six digits bound the partitions that a mistyped range can request.
var topicPattern = regexp.MustCompile(`^([\w.-]+)(?::(\d{1,6})(?:-(\d{1,6}))?(?::(\d{1,18}))?)?$`)

// subscription is what an input reads: topics and partitions by name, or topics by pattern.
type subscription struct {
	topics           []string
	partitions       map[string]map[int32]bool
	offsets          map[partitionID]int64 // of the partitions that have an explicit start
	include, exclude []*regexp.Regexp
}

func parseSubscription(r configReader) subscription {
	s := subscription{
		partitions: map[string]map[int32]bool{},
		offsets:    map[partitionID]int64{},
		include:    parsePatterns(r, "regexp_topics_include"),
		exclude:    parsePatterns(r, "regexp_topics_exclude"),
	}
	items := r.readCommaList("topics")
	for _, item := range items {
		err := s.addItem(item)
		r.Require(err == nil, "topics", "%v", err)
	}
	r.Require((len(items) > 0) != s.usesPatterns(), "topics", "set either this or regexp_topics_include")
	r.Require(len(s.exclude) == 0 || s.usesPatterns(), "regexp_topics_exclude", "needs regexp_topics_include")
	r.Require(len(s.partitions) == 0 || r.String("consumer_group") == "", "topics", "explicit partitions cannot be used with a consumer_group")
	return s
}

func parsePatterns(r configReader, path string) (patterns []*regexp.Regexp) {
	for _, text := range r.readStrings(path) {
		pattern, err := regexp.Compile(text)
		r.Require(err == nil, path, "%v", err)
		if err == nil {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func (s *subscription) addItem(item string) error {
	match := topicPattern.FindStringSubmatch(item)
	if match == nil {
		return fmt.Errorf("%q is none of topic, topic:0, topic:0-5 and topic:0:offset; patterns go in regexp_topics_include", item)
	}
	topic := match[1]
	if match[2] == "" {
		s.topics = append(s.topics, topic)
		return nil
	}
	// The pattern admits only numbers that parse.
	first, _ := strconv.Atoi(match[2])
	last, _ := strconv.Atoi(cmp.Or(match[3], match[2]))
	offset, _ := strconv.ParseInt(match[4], 10, 64)
	if last < first {
		return fmt.Errorf("the range in %q ends before it starts", item)
	}
	for number := first; number <= last; number++ {
		id := partitionID{topic, int32(number)}
		setPartition(s.partitions, id, true)
		if match[4] != "" {
			s.offsets[id] = offset
		}
	}
	return nil
}

func (s subscription) usesPatterns() bool { return len(s.include) > 0 }

// topicNames is empty with patterns, which makes kadm list every topic.
func (s subscription) topicNames() []string {
	names := slices.AppendSeq(slices.Clone(s.topics), maps.Keys(s.partitions))
	slices.Sort(names)
	return slices.Compact(names)
}

func (s subscription) groupOpts() []kgo.Opt {
	if !s.usesPatterns() {
		return []kgo.Opt{kgo.ConsumeTopics(s.topics...)}
	}
	return []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(sourcesOf(s.include)...), kgo.ConsumeExcludeTopics(sourcesOf(s.exclude)...)}
}

func sourcesOf(patterns []*regexp.Regexp) (sources []string) {
	for _, pattern := range patterns {
		sources = append(sources, pattern.String())
	}
	return sources
}

func (s subscription) includesTopic(topic string) bool {
	matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(topic) }
	return slices.Contains(s.topics, topic) || s.partitions[topic] != nil ||
		slices.ContainsFunc(s.include, matches) && !slices.ContainsFunc(s.exclude, matches)
}

// selectPartitions returns the subscribed partitions that exist in topics.
func (s subscription) selectPartitions(topics kadm.TopicDetails) (ids []partitionID) {
	for name, topic := range topics {
		if !s.includesTopic(name) {
			continue
		}
		wholeTopic := s.partitions[name] == nil || slices.Contains(s.topics, name)
		for number := range topic.Partitions {
			if wholeTopic || s.partitions[name][number] {
				ids = append(ids, partitionID{name, number})
			}
		}
	}
	return ids
}

// checkMissing names the subscribed topics and partitions that are not in topics. franz-go would
// wait for them without an error.
func (s subscription) checkMissing(topics kadm.TopicDetails) (missing error) {
	if s.usesPatterns() && !slices.ContainsFunc(topics.Names(), s.includesTopic) {
		return fmt.Errorf("no topic matches %q yet", sourcesOf(s.include))
	}
	for _, name := range s.topicNames() {
		topic, numbers := topics[name], slices.Sorted(maps.Keys(s.partitions[name]))
		switch {
		case errors.Is(topic.Err, kerr.UnknownTopicOrPartition):
			missing = errors.Join(missing, fmt.Errorf("topic %q does not exist; waiting for it", name))
		case topic.Err != nil:
			missing = errors.Join(missing, fmt.Errorf("topic %q: %w", name, topic.Err))
		case len(numbers) > 0 && int(numbers[len(numbers)-1]) >= len(topic.Partitions):
			missing = errors.Join(missing, fmt.Errorf("topic %q has no partition %d; waiting for it", name, numbers[len(numbers)-1]))
		}
	}
	return missing
}
