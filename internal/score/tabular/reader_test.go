package tabular

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// init makes the property tests deterministic. Pass -rapid.seed=0 for a random seed.
func init() { _ = flag.Set("rapid.seed", "1") }

var columnUses = map[string]Kind{"site": Text, "time": Time, "power": Number}

// readRows returns each row's message, or its line and error.
func readRows(in io.Reader, options Options) (rows []string, err error) {
	r, err := Open(in, options)
	if err != nil {
		return nil, err
	}
	for name, use := range columnUses {
		if c := r.Find(name); c != nil {
			c.Use, c.jsonKey = use, []byte(`"`+name+`":`)
		}
	}
	if err := r.Start(); err != nil {
		return nil, err
	}
	for {
		row, err := r.ReadRow()
		switch {
		case errors.Is(err, io.EOF):
			return rows, nil
		case err != nil:
			return rows, err
		case row.Err != nil:
			rows = append(rows, fmt.Sprintf("line %d: %v", row.Line, row.Err))
		default:
			rows = append(rows, string(r.AppendMessage(nil, &row, false)))
		}
	}
}

func requireRows(t *testing.T, text string, options Options) []string {
	t.Helper()
	rows, err := readRows(strings.NewReader(text), options)
	require.NoError(t, err)
	piped, err := readRows(iotest.OneByteReader(strings.NewReader(text)), options)
	require.NoError(t, err)
	require.Equal(t, rows, piped, "a pipe gives what a file does")
	return rows
}

func TestFormatVariantsGiveTheSameRows(t *testing.T) {
	const clean = "site,time,power\nZürich,2024-01-02T10:00:00,1234.5\n007,2024-01-31T22:30:00,-0.25\n"
	expected := []string{
		`{"site":"Zürich","time":"2024-01-02T10:00:00","power":1234.5}`,
		`{"site":"007","time":"2024-01-31T22:30:00","power":-0.25}`,
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	replaceDates := func(first, second string) string {
		return replace("2024-01-02T10:00:00", first, "2024-01-31T22:30:00", second)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))
	require.NoError(t, err)

	for name, text := range map[string]string{
		"clean":                  clean,
		"byte-order mark":        "\ufeff" + clean,
		"UTF-16":                 utf16,
		"CRLF":                   replace("\n", "\r\n"),
		"CR":                     replace("\n", "\r"),
		"no last line end":       strings.TrimSpace(clean),
		"tabs":                   replace(",", "\t"),
		"pipes":                  replace(",", "|"),
		"semicolons":             replace(",", ";"),
		"decimal commas":         replace(",", ";", ".", ","),
		"thousands points":       replace(",", ";", "1234.5", "1.234,5", ".", ","),
		"thousands spaces":       replace(",", ";", "1234.5", "1\u00a0234,5", ".", ","),
		"thousands commas":       replace("1234.5", `"1,234.5"`),
		"parenthesized negative": replace("-0.25", "(.25)"),
		"minus sign":             replace("-0.25", "−0.25"),
		"title":                  "Output, by site\n,,\n" + clean,
		"export details":         "\n# by: logger\nRows,2\nsep=,\n" + clean,
		"groups over header":     "Where,,What\n" + clean,
		"header spelling":        replace("site,time,power", " Site ,TIME,Po_wer"),
		"empty rows":             replace("\n", "\n\n , ,\n"),
		"spaces":                 replace(",", ", ", "007", `"007"`),
		"trailing separator":     replace("\n", ",\n"),
		"omitted last column":    replace("power", "power,notes", "1234.5", `1234.5,5" pipe`),
		"line in a cell":         replace("power", "power,notes", "1234.5", "1234.5,\"a\n\n\"\"b\"\"\""),
		"combining accent":       replace("ü", "u\u0308"),
		"day first":              replaceDates("02/01/2024 10:00", "31/01/2024 22:30"),
		"month first":            replaceDates("1/2/24 10:00:00 AM", "1/31/24 10:30 pm"),
		"dots":                   replaceDates("2.1.2024 10:00", "31.01.2024 22:30"),
		"year first":             replaceDates("2024/01/02 10:00", "2024-1-31T22:30"),
		"month names":            replaceDates("02-Jan-24 10:00", `"Wed, January 31st, 2024 at 10:30 PM"`),
		"basic ISO dates":        replaceDates("20240102T100000", "20240131 2230"),
		"gzip":                   compress(t, clean),
		"gzip in two parts":      compress(t, clean[:30]) + compress(t, clean[30:]),
		"gzipped UTF-16":         compress(t, utf16),
		"invisible padding":      replace("Zürich", "\u200bZürich\x00"),
		"compact dates":          replaceDates("20240102100000", "202401312230"),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, expected, requireRows(t, text, Options{})) })
	}
}

func TestTimeNormalization(t *testing.T) {
	for cell, expected := range map[string]string{
		"2024-03":                       `"2024-03-01"`,
		"2024-03-05":                    `"2024-03-05"`,
		"Mar 2024":                      `"2024-03-01"`,
		"05.03.2024":                    `"2024-03-05"`,
		"03/03/99 12:05 AM":             `"1999-03-03T00:05:00"`,
		"2024-02-29 24:00:00":           `"2024-03-01T00:00:00"`,
		"2024/03/05 10:00:00,25 +0530":  `"2024-03-05T10:00:00.25+05:30"`,
		"2024-03-05 10:00:00-07":        `"2024-03-05 10:00:00-07"`,
		"2024-03-05 10:00:00 UTC":       `"2024-03-05T10:00:00Z"`,
		"Tue, 05 Mar 2024 10:00:00 GMT": `"2024-03-05T10:00:00Z"`,
		"2024-03-05 10:00:00.5-07:00":   `"2024-03-05 10:00:00.5-07:00"`,
		"1709632800,5":                  `1709632800.5`,
		"20240305":                      `"2024-03-05T00:00:00"`,
		"20240305102030250":             `"2024-03-05T10:20:30.250"`,
		"20240305102030.25":             `"2024-03-05T10:20:30.25"`,
		"20240305T102030+0530":          `"2024-03-05T10:20:30+05:30"`,
		"30 Feb 2024":                   `"30 Feb 2024"`,
		"2024-03-05 10:00 EST":          `"2024-03-05 10:00 EST"`,
	} {
		rows := requireRows(t, "time;power\n"+cell+";1\n", Options{})
		assert.Equal(t, []string{`{"time":` + expected + `,"power":1}`}, rows)
	}
}

func TestAmbiguityErrorNamesTheFlag(t *testing.T) {
	for _, c := range []struct {
		text, message string
		options       Options
		first         string
	}{
		{"time\n01/02/2024\n", `line 2: column "time": "01/02/2024" may have the day or the month first; pass --dates day-first`,
			Options{DateFormat: MonthFirst}, `{"time":"2024-01-02"}`},
		{"time\n45322.4375\n", "pass --dates serial", Options{DateFormat: Serial}, `{"time":"2024-01-31T10:30:00"}`},
		{"site,power\na,\"1,234\"\n", "pass --decimal comma", Options{DecimalSeparator: '.'}, `{"site":"a","power":1234}`},
		{"site;power\na;1.234\n", "pass --decimal comma", Options{DecimalSeparator: '.'}, `{"site":"a","power":1.234}`},
		{"site;power\na;987\na;1,194\n", `line 3: column "power": "1,194" may have a decimal or a thousands separator`,
			Options{DecimalSeparator: '.'}, `{"site":"a","power":987}`},
		{"site,power\na,1.194\na,987\n", "pass --decimal comma", Options{DecimalSeparator: ','}, `{"site":"a","power":1194}`},
		{"site,power\n" + strings.Repeat("a,987\n", 3*sampleRowCount) + "a,1.194\n", "line 3002", Options{DecimalSeparator: ','}, `{"site":"a","power":987}`},
		{"site,power\n" + strings.Repeat("a,1.194\n", 3*sampleRowCount) + "a,987\n", "line 2", Options{DecimalSeparator: '.'}, `{"site":"a","power":1.194}`},
		{"time\n2024013012\n2024013013\n", "2024013012 may be a date (YYYYMMDDhh) or a number of seconds; pass --dates compact or --dates epoch",
			Options{DateFormat: Compact}, `{"time":"2024-01-30T12:00:00"}`},
		{"time\n2024012800\n2024012900\n2024013000\n", "pass --dates compact", Options{DateFormat: Epoch}, `{"time":2024012800}`},
		{"time\n202401\n202402\n", "(YYYYMM)", Options{DateFormat: Compact}, `{"time":"2024-01-01T00:00:00"}`},
		{"site\tpower\na\t1.234\na\t987\n", "pass --decimal comma", Options{DecimalSeparator: ','}, `{"site":"a","power":1234}`},
	} {
		_, err := readRows(strings.NewReader(c.text), Options{})
		assert.ErrorContains(t, err, c.message)
		assert.Equal(t, c.first, requireRows(t, c.text, c.options)[0])
	}
}

func TestRowAfterTheSampleResolvesAmbiguity(t *testing.T) {
	text := "time;power\n" + strings.Repeat("01/02/2024;1.234\n", 3*sampleRowCount) + "01/13/2024;0,5\n"
	assert.Equal(t, `{"time":"2024-01-02","power":1234}`, requireRows(t, text, Options{})[0])
}

func TestThreeDecimalsThroughoutNeedNoFlag(t *testing.T) {
	for _, text := range []string{"site,power\na,1.194\na,987.000\n", "site;power\na;1,194\na;987,000\n", "site,power\na,1.194\na,987\na,2.5\n"} {
		assert.Equal(t, `{"site":"a","power":1.194}`, requireRows(t, text, Options{})[0])
	}
}

func TestCompactDatesAreDistinguishedFromEpochSeconds(t *testing.T) {
	for cells, expected := range map[string][]string{
		"2024013022 2024013023 2024013100": {`"2024-01-30T22:00:00"`, `"2024-01-30T23:00:00"`, `"2024-01-31T00:00:00"`},
		"2024013023 2024013024 2024013101": {`"2024-01-30T23:00:00"`, `"2024-01-31T00:00:00"`, `"2024-01-31T01:00:00"`},
		"202311 202312 202401":             {`"2023-11-01T00:00:00"`, `"2023-12-01T00:00:00"`, `"2024-01-01T00:00:00"`},
		"2024013012 2024013072 2024013132": {"2024013012", "2024013072", "2024013132"},
		"1706616000 1706619600":            {"1706616000", "1706619600"},
	} {
		rows := requireRows(t, "time\n"+strings.ReplaceAll(cells, " ", "\n"), Options{})
		require.Len(t, rows, len(expected))
		for i, row := range rows {
			assert.Equal(t, `{"time":`+expected[i]+"}", row)
		}
	}
}

func TestInvalidCompactDateRejectsOnlyItsRow(t *testing.T) {
	assert.Equal(t, []string{
		`{"time":"2024-01-30T00:00:00"}`,
		`{"time":"2024-01-31T00:00:00"}`,
		`line 4: column "time": "20240132" is not a valid date in the column's format, compact`,
	}, requireRows(t, "time\n20240130\n20240131\n20240132\n", Options{}))
}

func TestNoBreakSpaceDoesNotSplitAKey(t *testing.T) {
	assert.Equal(t, []string{`{"site":"a b","power":1}`}, requireRows(t, "site,power\na\u00a0b,1\n", Options{}))
}

func compress(t *testing.T, text string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(text))
	require.NoError(t, errors.Join(err, writer.Close()))
	return compressed.String()
}

func TestTruncatedGzipYieldsOnlyCompleteRows(t *testing.T) {
	text := "site,power\n"
	for i := range 8 * sampleRowCount {
		text += fmt.Sprintf("s,%d.125\n", 1000+i)
	}
	compressed := compress(t, text)
	rows, err := readRows(strings.NewReader(compressed[:len(compressed)*3/4]), Options{})
	require.ErrorContains(t, err, "the gzip data is truncated")
	require.Greater(t, len(rows), sampleRowCount)
	for i, row := range rows {
		require.Equal(t, fmt.Sprintf(`{"site":"s","power":%d.125}`, 1000+i), row)
	}
}

func TestAnotherColumnDeterminesTheDecimalSeparator(t *testing.T) {
	assert.Equal(t, []string{`{"power":1234}`}, requireRows(t, "wind,power\n0.5,\"1,234\"\n", Options{}))
}

func TestInvalidRowDoesNotAffectOtherRows(t *testing.T) {
	text := "site,time,power\n" +
		"a,31/01/2024,1\n" +
		"\"a,31/01/2024,2\n" +
		"a,31/01/2024,3,5\n" +
		"\n" +
		"a,4\n" +
		"M\xfcller,31/01/2024,5\n" +
		"a,01/31/2024,6\n" +
		"\"a\",31/01/2024,\n" +
		"Total,,21\n"
	assert.Equal(t, []string{
		`{"site":"a","time":"2024-01-31","power":1}`,
		"line 3: a quote is never closed",
		"line 4: the header has 3 fields and this row has 4",
		"line 6: the header has 3 fields and this row has 2",
		"line 7: not UTF-8 text; save the file as UTF-8",
		`line 8: column "time": "01/31/2024" is not a valid date in the column's format, day-first`,
		`{"site":"a","time":"2024-01-31","power":null}`,
		"line 10: a row of totals",
	}, requireRows(t, text, Options{}))
}

func TestKeyNamedTotalIsNotATotalsRow(t *testing.T) {
	assert.Equal(t, []string{`{"site":"total","power":1}`, `{"site":"total","power":2}`},
		requireRows(t, "site,power\ntotal,1\ntotal,2\n", Options{}))
}

func TestColumnNames(t *testing.T) {
	for text, expected := range map[string]string{
		"2024-01-01,5\n2024-01-02,6\n":    `"column1", "column2"`,
		",value\n2024-01-01,5\n":          `"column1", "value"`,
		"a,a,b\n1,2,3\n":                  `"a", "a_2", "b"`,
		"Time,Power\ns,kW\n1,2\n3,4\n":    `"Time", "Power"`,
		`{"a":{"b":1},"c":[1]}` + "\n{\n": `"a.b", "c"`,
	} {
		r, err := Open(strings.NewReader(text), Options{ExpectedColumns: []string{"power"}})
		require.NoError(t, err)
		assert.Equal(t, expected, r.ListColumns())
	}
}

func TestJSONLinesChangeOnlyInTheTimestamp(t *testing.T) {
	text := "\ufeff{\"power\": 1.50, \"time\": \"2024-01-31 10:00:00\"}\r\n\r\n{\"time\": \"31/01/2024\", \"power\": \"2\"}\r\nbroken\r\n"
	assert.Equal(t, []string{
		`{"power": 1.50, "time": "2024-01-31 10:00:00"}`,
		`{"time": "2024-01-31", "power": "2"}`,
		"broken",
	}, requireRows(t, text, Options{}))
}

func TestUnreadableFileErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"\n\n":                    "the file is empty",
		`""`:                      "only empty rows",
		"time,power\n":            "a header but no rows",
		"PK\x03\x04\x14\x00":      "not UTF-8 text",
		"time,Gr\xf6\xdfe\n1,2\n": "line 1: not UTF-8 text",
		"[\n  {\"a\": 1}\n]\n":    "one JSON array",
		"{\n  \"a\": 1\n}\n":      "one whole object on each line",
		repeatPastColumnLimit("a,") + repeatPastColumnLimit("1.5,"): "limit of 10000 columns",
	} {
		_, err := readRows(strings.NewReader(text), Options{})
		assert.ErrorContains(t, err, expected)
	}
}

func repeatPastColumnLimit(cell string) string { return strings.Repeat(cell, MaxColumns+1) + "\n" }

// repeatingReader repeats its text without end, and counts the bytes read.
type repeatingReader struct {
	text      string
	bytesRead int
}

func (e *repeatingReader) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.bytesRead+i)%len(e.text)]
	}
	e.bytesRead += len(p)
	return len(p), nil
}

func TestPipeBufferingIsBounded(t *testing.T) {
	for text, expected := range map[string]string{
		"1": "line 2 is longer than the limit of 4 MiB",
		"01/02/2024," + strings.Repeat("x", 2000) + "\n": "day or the month first",
	} {
		rest := &repeatingReader{text: text}
		_, err := readRows(io.MultiReader(strings.NewReader("time,note\n"), rest), Options{})
		assert.ErrorContains(t, err, expected)
		assert.Less(t, rest.bytesRead, MaxLookahead+MaxRowBytes)
	}
}

func TestCSVRoundTripPreservesText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sites := rapid.SliceOfN(rapid.StringMatching(`a[a-c,;"'\t\n {]{0,8}z`), 1, 8).Draw(t, "sites")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(separators)).Draw(t, "separator")
		require.NoError(t, w.Write([]string{"site", "power"}))
		for _, site := range sites {
			require.NoError(t, w.Write([]string{site, "1.5"}))
		}
		w.Flush()

		rows, err := readRows(&text, Options{})
		require.NoError(t, err)
		require.Len(t, rows, len(sites))
		for i, row := range rows {
			var actual struct{ Site string }
			require.NoError(t, json.Unmarshal([]byte(row), &actual), row)
			require.Equal(t, sites[i], actual.Site)
		}
	})
}

func FuzzRowsAreJSONOrRejected(f *testing.F) {
	f.Add("site;time;power\n\"a\nb\";1.2.24 3:04 pm;(1.234,5e3)\nTotal;;\n")
	f.Add("x\n,\n\"\n1,2\n")
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := readRows(strings.NewReader(text), Options{})
		for _, row := range rows {
			if !strings.Contains(text, "{") && !strings.HasPrefix(row, "line ") && !strings.HasPrefix(text, "\xff\xfe") && !strings.HasPrefix(text, "\xfe\xff") {
				require.True(t, json.Valid([]byte(row)), row)
			}
		}
	})
}
