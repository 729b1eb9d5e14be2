package score

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSaveStateTakesTheKeyFromAColumn(t *testing.T) {
	store := filepath.Join(t.TempDir(), "state.db")
	t.Setenv("TEST_STORE", store)
	config := writeFile(t, "pipeline.yaml", `pipeline: {processors: [{evidence: {key: '@site', x: this.wind, t: this.power, state: {path: ${TEST_STORE}}}}]}`)
	_, summary := requireScore(t, options{configPath: config, key: "site", saveState: true}, string(generateTurbineCSV(100, 2)))
	assert.Contains(t, summary, "Models saved in "+store+": 2.")
	assert.NotContains(t, summary, "Warning")
}

func TestSaveStateRefusesFlagsThatChangeTheModel(t *testing.T) {
	for expected, c := range map[string]struct {
		x       string
		options options
	}{
		"number of key columns is 1, but the pipeline has 0":       {"this.wind", options{key: "site"}},
		"number of timestamp columns is 1, but the pipeline has 0": {"this.wind", options{timestamp: "time"}},
		"number of x columns is 2, but the pipeline has 1":         {"this.wind", options{x: repeatedFlag{"wind", "time"}}},
		"--x cannot replace the pipeline's named inputs":           {"{b: this.wind, a: this.time}", options{x: repeatedFlag{"wind", "time"}}},
	} {
		store := filepath.Join(t.TempDir(), "state.db")
		c.options.saveState = true
		c.options.configPath = writeFile(t, "pipeline.yaml", "evidence: {x: "+c.x+", t: this.power, state: {path: "+store+"}}")
		_, _, err := scoreText(t, c.options, string(generateTurbineCSV(10, 2)))
		assert.ErrorContains(t, err, expected)
		assert.NoFileExists(t, store)
	}
}
