package render

import (
	"bytes"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

var fullAnnotation = detect.Annotation{
	Status: detect.Scored, N: 1, Prediction: 2, Variance: 3, Lower: 4, Upper: 5, Order: 6, Gamma: 7, Alpha: math.Inf(1), Beta: 8,
	LogEvidence: 9, Residual: 10, ZScore: 11, PValue: 0.5, Score: 12, Anomaly: true,
	Episode: "e1", Reason: "spike", Resolved: true, Resolution: "recovered",
	Expected: 13, HasExpected: true, CumulativeResidual: 14, HasCumulativeResidual: true,
	Forecast: []detect.ForecastStep{{Time: 1_500_000_000, Prediction: 15, Lower: 16, Upper: 17}},
	Detail:   &model.Detail{Basis: model.Basis{Type: "linear", Transform: "log", Offset: 20}, Inputs: []model.InputDetail{{Name: `a"b`, Gamma: 18, Contribution: 19}}},
}

func TestJSONHasEveryFieldThatIsSet(t *testing.T) {
	assert.JSONEq(t, `{"status":"scored","n":1,"prediction":2,"variance":3,"lower":4,"upper":5,"order":6,"gamma":7,"alpha":null,
		"beta":8,"log_evidence":9,"residual":10,"z_score":11,"p_value":0.5,"score":12,"anomaly":true,"alert":false,
		"episode":"e1","reason":"spike","resolved":true,"resolution":"recovered","expected":13,"cumulative_residual":14,
		"forecast":[{"timestamp":"1970-01-01T00:00:01.5Z","prediction":15,"lower":16,"upper":17}],
		"detail":{"basis":{"type":"linear","transform":"log","offset":20,"terms":[]},"weights":[],"determined":[],"orders":[],
			"inputs":[{"name":"a\"b","gamma":18,"contribution":19}]}}`, string(FieldSet{}.AppendJSON(nil, &fullAnnotation)))
	assert.Equal(t, `x{"status":"warming","n":3,"anomaly":false,"alert":false}`,
		string(FieldSet{}.AppendJSON([]byte("x"), &detect.Annotation{Status: detect.Warming, N: 3})))
}

func TestSelectFieldsKeepsMandatoryFields(t *testing.T) {
	fields, err := SelectFields([]string{"gamma", "prediction", "gamma"})
	require.NoError(t, err)
	assert.Equal(t, `{"status":"scored","prediction":2,"gamma":7,"anomaly":true,"alert":false}`, string(fields.AppendJSON(nil, &fullAnnotation)))
	assert.Equal(t, `{"status":"event","anomaly":false,"alert":false,"episode":"e1","reason":"missing","resolved":false}`,
		string(fields.AppendJSON(nil, &detect.Annotation{Status: detect.Event, Episode: "e1", Reason: "missing"})))
	fields, err = SelectFields(nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"status", "anomaly", "alert"}, fields.Names())
	_, err = SelectFields([]string{"predicton"})
	assert.ErrorContains(t, err, `"predicton" is not an annotation field`)
}

func TestTextIsEmptyForAbsentAndNullFields(t *testing.T) {
	fields, err := SelectFields([]string{"alpha", "beta", "score"})
	require.NoError(t, err)
	predicted := detect.Annotation{Status: detect.Predicted, Alpha: math.Inf(1), Beta: 0.25}
	var row []byte
	for _, field := range fields.Fields() {
		row = append(field.AppendText(row, &predicted), ',')
	}
	assert.Equal(t, "predicted,,0.25,,false,false,", string(row))
}

func TestObjectEqualsDecodedJSON(t *testing.T) {
	selected, err := SelectFields([]string{"alpha", "n", "reason"})
	require.NoError(t, err)
	for _, fields := range []FieldSet{{}, selected} {
		decoder := json.NewDecoder(bytes.NewReader(fields.AppendJSON(nil, &fullAnnotation)))
		decoder.UseNumber()
		var expected map[string]any
		require.NoError(t, decoder.Decode(&expected))
		assert.Equal(t, expected, fields.ToObject(&fullAnnotation))
	}
}
