package score

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/connect-evidence/connect-evidence/internal/stateadmin"
)

// openWarmStart opens the store of the pipeline as it is written, whatever the flags override.
func (j *job) openWarmStart(ctx context.Context) (*stateadmin.WarmStart, error) {
	root, err := loadSubstitutedConfig(j.configPath)
	if err != nil {
		return nil, err
	}
	config, err := selectProcessor(root, j.processor)
	if err != nil {
		return nil, err
	}
	if err := j.validateWarmStartColumns(config.settings); err != nil {
		return nil, err
	}
	return stateadmin.OpenWarmStart(ctx, root, object(config.settings))
}

// validateWarmStartColumns allows the column flags to say where the pipeline's values are in the file,
// but not to change the model that the pipeline will load.
func (j *job) validateWarmStartColumns(pipeline settings) error {
	if _, isMap := pipeline["x"].(object); isMap && j.x != nil {
		return errors.New("--x cannot replace the pipeline's named inputs; give the file's columns the names that its expressions read")
	}
	withDefaults := maps.Clone(pipeline)
	withDefaults.setDefaultColumns()
	for _, field := range []string{"key", "x", "timestamp"} {
		expected, actual := len(withDefaults.listColumnNames(field)), len(j.settings.listColumnNames(field))
		if actual != expected {
			return fmt.Errorf("the number of %s columns is %d, but the pipeline has %d, so it could not use the models", field, actual, expected)
		}
	}
	return nil
}
