package payload

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect-evidence/connect-evidence/internal/detect"
)

const warming = `{"status":"warming","n":0,"anomaly":false,"alert":false}`

func newExpression(t testing.TB, field, source string) *Expression {
	mapping, err := bloblang.Parse(source)
	require.NoError(t, err)
	return &Expression{Field: field, Source: source, Mapping: mapping}
}

func newMapping(t testing.TB, x, target, result string) *FieldMapping {
	m := &FieldMapping{X: []*Expression{newExpression(t, "x", x)}, T: newExpression(t, "t", target), Result: result}
	require.NoError(t, m.Prepare())
	return m
}

// annotate reads a message and, if it can be used, writes a warming annotation.
func annotate(m *FieldMapping, msg *service.Message) (o detect.Observation, body string, err error) {
	r := m.NewReader()
	r.Begin(service.MessageBatch{msg})
	position, err := r.Read(0, &o)
	if err == nil {
		m.NewWriter().Write(msg, position, &detect.Annotation{})
	}
	out, _ := msg.AsBytes()
	return o, string(out), err
}

func newTextMessage(body string) *service.Message { return service.NewMessage([]byte(body)) }

func TestSpliceKeepsOtherBytes(t *testing.T) {
	for _, c := range []struct{ result, in, expected string }{
		{"evidence", ` { "x" : 1.50, "id":12345678901234567890 } `, ` { "x" : 1.50, "id":12345678901234567890 ,"evidence":@} `},
		{"evidence", `{"evidence":{"a":[1]},"x":1}`, `{"evidence":@,"x":1}`},
		{"evidence", `{"x":1,"\u0065vidence":null}`, `{"x":1,"\u0065vidence":@}`},
		{"evidence", `{"x":1,"in":{"evidence":2}}`, `{"x":1,"in":{"evidence":2},"evidence":@}`},
		{"a.b.c", `{"x":1}`, `{"x":1,"a":{"b":{"c":@}}}`},
		{"a.b.c", `{"a":{ },"x":1}`, `{"a":{ "b":{"c":@}},"x":1}`},
		{"root.a.b", `{"a":{"z":1},"x":1}`, `{"a":{"z":1,"b":@},"x":1}`},
		{`say "é"`, `{"x":1}`, `{"x":1,"say \"é\"":@}`},
		{"@evidence", `{"x":1}`, `{"x":1}`},
	} {
		_, actual, err := annotate(newMapping(t, "this.x", "this.t", c.result), newTextMessage(c.in))
		require.NoError(t, err)
		assert.Equal(t, strings.Replace(c.expected, "@", warming, 1), actual)
	}
}

func TestErrorsNameFieldAndCause(t *testing.T) {
	m := newMapping(t, "this.x", "this.t", "out.evidence")
	for body, expected := range map[string]string{
		``:                           "the message is empty",
		`{"x":1,"t":2`:               "the message is not valid JSON: unexpected end",
		`{"x":1} {}`:                 "the message is not valid JSON",
		`[1,2]`:                      "the message is not a JSON object",
		`{"x":1,"out":3}`:            "out is not an object",
		`{"t":1}`:                    "x (this.x) is missing",
		`{"x":"abc"}`:                `x (this.x) is "abc", which is not a number`,
		`{"x":[1,null]}`:             "x (this.x) item 1 is missing",
		`{"x":1,"t":true}`:           "t (this.t) is true, which is not a number",
		`{"x":1,"t":"NaN"}`:          "not a finite number",
		`{"x":1,"t":1e999}`:          "not a finite number",
		`{"x":1,"t":1e200}`:          "the limit is ±1e+100",
		`{"x":1,"t":"2024-01-02"}`:   "times belong in `timestamp`",
		strings.Repeat("[", 100_000): "nested more than 1000 levels",
	} {
		_, actual, err := annotate(m, newTextMessage(body))
		assert.ErrorContains(t, err, expected)
		assert.Equal(t, body, actual)
	}
}

func TestEveryReadPathAgrees(t *testing.T) {
	const body = `{"a":{"x y":[1," 2.5"]},"t":"3","meta":0}`
	decoded := newTextMessage(body)
	_, err := decoded.AsStructuredMut()
	require.NoError(t, err)
	for _, msg := range []*service.Message{newTextMessage(body), decoded} {
		for _, m := range []*FieldMapping{
			newMapping(t, `this.a."x y"`, "this.t", "evidence"),
			newMapping(t, `[this.a."x y".0, 5 / 2]`, "this.t.number()", "evidence"),
			newMapping(t, "let v = this.a.\"x y\"\nroot = $v", "@t", "evidence"),
		} {
			msg := msg.Copy()
			msg.MetaSetMut("t", int64(3))
			o, actual, err := annotate(m, msg)
			require.NoError(t, err)
			assert.Equal(t, detect.Observation{X: []float64{1, 2.5}, T: 3, HasT: true, Learn: true}, o)
			assert.JSONEq(t, body[:len(body)-1]+`,"evidence":`+warming+"}", actual)
		}
	}
}

func TestExpressionWithoutResultIsAbsent(t *testing.T) {
	for _, source := range []string{"if this.ok { this.t }", "null", "deleted()", "this.none"} {
		o, _, err := annotate(newMapping(t, "this.x", source, "evidence"), newTextMessage(`{"x":1,"t":2,"ok":false}`))
		require.NoError(t, err, source)
		assert.False(t, o.HasT, source)
	}
}

func TestFormulasAgreeWithWholeMappings(t *testing.T) {
	const body = `{"a":6,"b":"4","c":{"d":[1,2.5]},"e f":true,"this":1,"n":null}`
	for source, formula := range map[string]bool{
		`this.a / this.b.number()`: true, `[this.c.d.1, this.c.d.sum() * -1.5]`: true, `this.n | this.none.or(this.a)`: true,
		`(this."e f" && this.b == "this.a").number()`: true, `this.c.d.map_each(this.a | 3)`: true, `this.a + this.b`: true,
		`this.a + a`: false, `this.length() + this.a`: false, `this.a.from(0)`: false, `this.a + json("a")`: false, `this.a * @m`: false,
	} {
		short, whole := newMapping(t, source, "this.t", "evidence"), newMapping(t, "root = "+source, "this.t", "evidence")
		assert.Equal(t, formula, short.IsParallelSafe(), source)
		actual, _, err := annotate(short, newTextMessage(body))
		expected, _, wantErr := annotate(whole, newTextMessage(body))
		assert.Equal(t, expected, actual, source)
		assert.Equal(t, wantErr == nil, err == nil, source)
	}
}

func TestBinaryPayloadsWorkThroughMetadata(t *testing.T) {
	msg := newTextMessage("\xff\x00{")
	msg.MetaSetMut("x", "1")
	_, actual, err := annotate(newMapping(t, "@x", `metadata("t")`, "@evidence"), msg)
	require.NoError(t, err)
	assert.Equal(t, "\xff\x00{", actual)
	annotation, _ := msg.MetaGet("evidence")
	assert.JSONEq(t, warming, annotation)
}

func TestKeys(t *testing.T) {
	m := &FieldMapping{Key: newExpression(t, "key", "this.k"), T: newExpression(t, "t", "this.t"), Result: "evidence"}
	require.NoError(t, m.Prepare())
	for raw, expected := range map[string]string{`""`: "", `"\u00e9"`: "é", `7`: "7", `true`: "true", `{"b":1, "a":2}`: `{"a":2,"b":1}`} {
		o, _, err := annotate(m, newTextMessage(`{"k":`+raw+`}`))
		require.NoError(t, err)
		assert.Equal(t, expected, o.Key)
	}
	_, _, err := annotate(m, newTextMessage(`{"k":null}`))
	assert.ErrorContains(t, err, "key (this.k) is missing or null")
	_, _, err = annotate(m, newTextMessage(`{"k":"`+strings.Repeat("k", 1025)+`"}`))
	assert.ErrorContains(t, err, "the limit is 1024")
}

func decodeStandard(body []byte) (tree any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	ok = json.Valid(body) && decoder.Decode(&tree) == nil
	return tree, ok
}

// checkAgainstStandard holds the text path to what encoding/json makes of the same body.
func checkAgainstStandard(t *testing.T, m *FieldMapping, body []byte) {
	actual, out, err := annotate(m, service.NewMessage(body))
	tree, _ := decodeStandard(body)
	if tree == nil {
		require.Error(t, err, "%q", body)
		require.Equal(t, string(body), out)
		return
	}
	if err != nil && strings.Contains(err.Error(), "levels deep") {
		return
	}
	decoded := service.NewMessage(nil)
	decoded.SetStructured(tree)
	expected, wantOut, wantErr := annotate(m, decoded)
	require.Equal(t, wantErr == nil, err == nil, "%q: %v, %v", body, err, wantErr)
	if err == nil {
		require.Equal(t, expected, actual, "%q", body)
		spliced, valid := decodeStandard([]byte(out))
		require.True(t, valid, "%q", out)
		wantTree, _ := decoded.AsStructured()
		require.Equal(t, wantTree, spliced, wantOut)
	}
}

var bodies = []string{
	`{"a":{"x":1.5e-3,"e":[]},"t":-0}`,
	` {"t":"2","a":{"x":[1, 2]},"a":{"x":0,"e":{"v":null}}} `,
	`{"\u0061":{"x":"7"},"note":"a long string with \"quotes\", \\ and \u00e9 é in it","m":[true,false,null,{}]}`,
}

func FuzzReadAndSplice(f *testing.F) {
	for _, body := range bodies {
		f.Add([]byte(body))
	}
	m := newMapping(f, "this.a.x", "this.t", "a.e.v")
	f.Fuzz(func(t *testing.T, body []byte) { checkAgainstStandard(t, m, body) })
}

func TestMutatedBodiesAgreeWithEncodingJSON(t *testing.T) {
	const alphabet = "{}[]\",:\\ \n\x00\xffeEu01-+.atx"
	m, random := newMapping(t, "this.a.x", "this.t", "a.e.v"), rand.New(rand.NewPCG(1, 1))
	for range 30_000 {
		body := []byte(bodies[random.IntN(len(bodies))])
		for range random.IntN(3) {
			at, c := random.IntN(len(body)), alphabet[random.IntN(len(alphabet))]
			body = append(append(bytes.Clone(body[:at]), []byte{c}[:random.IntN(2)]...), body[at+random.IntN(2):]...)
		}
		checkAgainstStandard(t, m, body)
	}
}
