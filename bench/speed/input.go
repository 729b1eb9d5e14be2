package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
)

// The processor's settings for the two kinds of stream.
const (
	regression = "key: this.key"
	timeSeries = "key: this.key, timestamp: this.time, t: this.value"

	seriesWithInputs = timeSeries + ", x: this.x, model: {type: time_series}"
	fourFields       = ", fields: [prediction, variance, order, gamma]"
)

const (
	defaultKeyCount = 700
	windowSize      = 256
	firstTime       = 1_700_000_000 // Unix seconds
	rowInterval     = 300           // seconds between a key's rows
)

func evidenceProcessor(settings string) string { return "{evidence: {" + settings + "}}" }

// stream describes generated messages, whose keys are in round-robin order.
type stream struct {
	rows, keys   int
	series       bool // a daily wave with unit noise, in `value`; otherwise t is a noisy sine of x
	inputs       int  // above 1, x is an array
	size         int  // each message is padded to this many bytes
	isCumulative bool // `value` is the running total of a series
	firstQuery   int  // if above 0, rows from this index on have no t, and follow the last row that has
}

type row struct {
	key               int
	time              int64
	x                 []float64
	t                 float64
	isSeries, isQuery bool
}

// values yields the same rows on every call. It reuses x.
func (s stream) values() iter.Seq[row] {
	return func(yield func(row) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		x, totals := make([]float64, s.inputs), make([]float64, s.keys)
		if !s.series {
			x = make([]float64, max(s.inputs, 1))
		}
		for i := range s.rows {
			r := row{key: i % s.keys, x: x, isSeries: s.series, isQuery: s.firstQuery > 0 && i >= s.firstQuery}
			if r.isQuery {
				i = s.firstQuery
			}
			r.time = firstTime + rowInterval*int64(i/s.keys)
			if s.series {
				r.t = 50 + 10*math.Sin(2*math.Pi*float64(r.time)/86400) + random.NormFloat64()
			} else {
				r.t = 0.3 * random.NormFloat64()
			}
			for j := range x {
				x[j] = random.Float64()
				r.t += math.Sin(2 * math.Pi * x[j])
			}
			if s.isCumulative {
				totals[r.key] += r.t
				r.t = totals[r.key]
			}
			if !yield(r) {
				return
			}
		}
	}
}

// appendUnclosedJSON appends a row as a JSON object that lacks its closing brace.
func (r row) appendUnclosedJSON(line []byte) []byte {
	number := func(line []byte, v float64) []byte { return strconv.AppendFloat(line, v, 'g', 6, 64) }
	line = strconv.AppendInt(append(line, `{"key":"device-`...), int64(r.key), 10)
	line = strconv.AppendInt(append(line, `","time":`...), r.time, 10)
	switch len(r.x) {
	case 0:
	case 1:
		line = number(append(line, `,"x":`...), r.x[0])
	default:
		line = append(line, `,"x":[`...)
		for _, x := range r.x {
			line = append(number(line, x), ',')
		}
		line[len(line)-1] = ']'
	}
	switch {
	case r.isQuery:
		return line
	case r.isSeries:
		return strconv.AppendFloat(append(line, `,"value":`...), r.t, 'f', 4, 64)
	}
	return number(append(line, `,"t":`...), r.t)
}

// writeRows writes JSON Lines, padded to size with short fields as a real large message would be.
func writeRows(w io.Writer, rows iter.Seq[row], size int) error {
	var padding strings.Builder
	for i := 0; padding.Len() < size-70; i++ {
		fmt.Fprintf(&padding, `,"field%d":"some text %d"`, i, i)
	}
	out := bufio.NewWriterSize(w, 1<<16)
	var line []byte
	for r := range rows {
		line = append(append(r.appendUnclosedJSON(line[:0]), padding.String()...), "}\n"...)
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

func (s stream) write(w io.Writer) error { return writeRows(w, s.values(), s.size) }

// file returns the path of the stream as JSON Lines.
func (b *bench) file(s stream) (string, error) {
	return b.generate(strings.Trim(fmt.Sprint(s), "{}")+".jsonl", s.write)
}

// generate writes a temporary file, unless an earlier case did.
func (b *bench) generate(name string, write func(io.Writer) error) (string, error) {
	path := b.Path(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	// Syncing now keeps the write-back out of the timings.
	return path, errors.Join(write(file), file.Sync(), file.Close())
}
