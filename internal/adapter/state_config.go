package adapter

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/checkpoint"
	"github.com/connect-evidence/connect-evidence/internal/configcheck"
	"github.com/connect-evidence/connect-evidence/internal/payload"
	"github.com/connect-evidence/connect-evidence/internal/pipelineconfig"
)

func stateField() *service.ConfigField {
	return service.NewObjectField("state",
		service.NewStringField("path").Optional().Example("/var/lib/connect-evidence/state.db").
			Description("A file to keep the models in, for one instance with any input. It is created if it is missing."),
		service.NewStringField("topic").Optional().Example("readings-state").
			Description("A compacted topic to keep the models in, for any number of instances with the `redpanda` input, whose connection it uses. It is created if it is missing."),
		service.NewStringField("name").Optional().
			Description("Distinguishes processors that share a store and read the same fields. The default is `default`."),
		service.NewDurationField("interval").Optional().
			Description("How often the keys that have changed are saved. The default is `5s`."),
	).Optional().Description("Where models are saved, so that they survive a restart. Without it they are only in memory.").
		LintRule(configcheck.ReloadRule)
}

type stateSettings struct {
	path, topic, name string
	interval          time.Duration
}

func (s *stateSettings) enabled() bool { return s.path != "" || s.topic != "" }

var stateName = regexp.MustCompile(`^[\w.-]{1,64}$`)

func (f *configReader) readStateSettings() stateSettings {
	if !f.Has("state") {
		return stateSettings{}
	}
	s := stateSettings{
		path: f.String("state.path"), topic: f.String("state.topic"),
		name: pipelineconfig.Read(f.Reader, f.Config.FieldString, "state.name", "default"), interval: cmp.Or(f.Duration("state.interval"), 5*time.Second),
	}
	f.Require((s.path == "") != (s.topic == ""), "state", "needs either a `path` or a `topic`")
	f.Require(stateName.MatchString(s.name), "state.name", "must be 1 to 64 letters, digits, dots, hyphens or underscores, not %q", s.name)
	if s.topic != "" {
		err := checkpoint.ValidateInputSupport()
		f.Require(err == nil, "state.topic", "%v", err)
	}
	return s
}

// describeInputs returns the expressions that rows are read with. Rows from other expressions must never mix
// with them, so this text is part of each record's name, and its form is part of the stored format.
func describeInputs(l *payload.FieldMapping) string {
	var parts []string
	add := func(name string, e *payload.Expression) {
		if e != nil {
			parts = append(parts, name+": "+e.Source)
		}
	}
	add("key", l.Key)
	if len(l.X) == 0 {
		add("timestamp", l.Timestamp)
	}
	for _, x := range l.X {
		add("x", x)
	}
	add("t", l.T)
	return strings.Join(parts, "; ")
}
