package kafka

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka/statestore"
)

// OpenStateStore opens a state topic from outside a pipeline. inputConfig is the decoded config of a
// redpanda input, whose connection fields it uses.
func OpenStateStore(ctx context.Context, inputConfig any, topic string) (*statestore.Store, error) {
	text, err := yaml.Marshal(inputConfig)
	if err != nil {
		return nil, err
	}
	parsed, err := service.NewConfigSpec().Fields(connectionFields()...).ParseYAML(string(text), nil)
	if err != nil {
		return nil, err
	}
	r := newConfigReader(parsed)
	connection := parseConnection(r)
	if err := r.Err(); err != nil {
		return nil, err
	}
	if err := connection.ping(ctx); err != nil {
		return nil, err
	}
	client, err := connection.newClient()
	if err != nil {
		return nil, err
	}
	cluster := &statestore.Cluster{NewClient: connection.newClient}
	return cluster.NewStore(client, topic), nil
}
