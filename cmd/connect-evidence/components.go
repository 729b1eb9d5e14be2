package main

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect-evidence/connect-evidence/internal/connector/kafka"
	"github.com/connect-evidence/connect-evidence/internal/connector/mqtt"
	"github.com/connect-evidence/connect-evidence/internal/connector/prometheus"
	"github.com/connect-evidence/connect-evidence/internal/connector/schemaregistry"
)

// A full Redpanda Connect build has components with these names, and registering a name again
// replaces it silently. So only this binary registers them.
func init() {
	env := service.GlobalEnvironment()
	if err := errors.Join(kafka.Register(env), mqtt.Register(env), prometheus.Register(env), schemaregistry.Register(env)); err != nil {
		panic(err)
	}
}
