package score

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

func TestRepeatedFlagsAreRefused(t *testing.T) {
	for _, flag := range Command().Flags {
		generic, _ := flag.(*cli.GenericFlag)
		if generic == nil || generic.Name == "x" || generic.Name == "fields" || generic.Name == "set" {
			continue
		}
		name := "--" + generic.Name
		for _, args := range [][]string{{name, "a", name, "b", "absent.csv"}, {name, "a", "absent.csv", name, "b"}} {
			app := cli.App{Commands: []*cli.Command{Command()}}
			assert.ErrorContains(t, app.Run(append([]string{"test", "score"}, args...)), name+` takes one value, but got "a" and "b"`)
		}
	}
}

func TestConflictingSettingsAreRefused(t *testing.T) {
	for expected, o := range map[string]options{
		`--x names the column "x" twice`:         {x: repeatedFlag{"x", "x"}},
		"another flag already sets t":            {t: "t", overrides: repeatedFlag{"t=this.x"}},
		"another flag already sets coverage":     {overrides: repeatedFlag{"coverage=0.5", "coverage=0.9"}},
		"another flag already sets window.size":  {overrides: repeatedFlag{"window.size=50", "window={}"}},
		"must be PATH=VALUE":                     {overrides: repeatedFlag{"counter"}},
		"not valid YAML":                         {overrides: repeatedFlag{"model={"}},
		"field windw":                            {overrides: repeatedFlag{"windw.size=5"}},
		`"predicton" is not an annotation field`: {fields: repeatedFlag{"predicton"}},
	} {
		_, _, err := scoreText(t, o, "x,t\n1,2\n")
		assert.ErrorContains(t, err, expected)
	}
}

func TestSetOverridesOneFieldOfTheConfig(t *testing.T) {
	o := options{
		configPath:  writeFile(t, "pipeline.yaml", "evidence: {window: {size: 40, min_size: 25}}"),
		overrides:   repeatedFlag{"window.size=30", "model.features=standardised"},
		printConfig: true,
	}
	config, _ := requireScore(t, o, "")
	assert.Regexp(t, `model:\s+features: standardised\s+window:\s+min_size: 25\s+size: 30\n`, config)
}

func TestFieldsSelectTheColumns(t *testing.T) {
	o := turbineOptions
	o.fields = repeatedFlag{"gamma,prediction", "score"}
	table, _ := requireScore(t, o, string(generateTurbineCSV(50, 1))+"1,a,b,c\n")
	rows := readCSV(t, table)
	assert.Equal(t, []string{
		"time", "site", "wind", "power", "evidence_status", "evidence_prediction", "evidence_gamma", "evidence_score",
		"evidence_anomaly", "evidence_alert", "evidence_error",
	}, rows[0])
	assert.NotContains(t, rows[50][:10], "")
	assert.Equal(t, "rejected", rows[51][4])
}

func TestDetailNamesInputsByColumn(t *testing.T) {
	input := "wind speed,air,power\n"
	for i := range 60 {
		input += fmt.Sprintf("%d,%d,%d\n", i%13, i%7, 10*(i%13)+i%3)
	}
	o := options{x: repeatedFlag{"Wind Speed", "air"}, format: formatJSONL, overrides: repeatedFlag{"detail=true"}}
	text, _ := requireScore(t, o, input)
	var message struct {
		Evidence struct {
			Detail struct{ Inputs []struct{ Name string } }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(strings.Split(text, "\n")[59]), &message))
	assert.Equal(t, []struct{ Name string }{{"wind speed"}, {"air"}}, message.Evidence.Detail.Inputs)
}

func TestCounterCoverageIsOfTheRate(t *testing.T) {
	input, total := "time,requests\n", 0
	for i := range 1000 {
		total += 6000 + i*i%97
		input += fmt.Sprintf("%d,%d\n", 1_700_000_000+60*i, total)
	}
	_, summary := requireScore(t, options{overrides: repeatedFlag{"counter=true"}}, input)
	assert.Regexp(t, `Coverage of 95% +(9\d|100)\.\d%`, summary)
}
