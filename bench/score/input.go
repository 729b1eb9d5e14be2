package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// row is an hourly reading of a turbine, whose wind has a daily cycle.
type row struct {
	time        time.Time
	site        int
	wind, power float64
}

// format is a way to write rows to a file.
type format struct {
	fileName, header string
	formatRow        func(row) string
}

func formatCSVRow(r row) string {
	return fmt.Sprintf("%s,site-%d,%.2f,%.1f\n", r.time.Format(time.RFC3339), r.site, r.wind, r.power)
}

var (
	plainCSV   = format{"plain.csv", "time,site,wind,power\n", formatCSVRow}
	gzippedCSV = format{"plain.csv.gz", plainCSV.header, formatCSVRow}
	germanCSV  = format{"german.csv", "time;site;wind;power\r\n", func(r row) string {
		numbers := strings.ReplaceAll(fmt.Sprintf("%.2f;%.1f", r.wind, r.power), ".", ",")
		return fmt.Sprintf("%s;\"site-%d\";%s\r\n", r.time.Format("02.01.2006 15:04"), r.site, numbers)
	}}
	jsonLines = format{"rows.jsonl", "", func(r row) string {
		return fmt.Sprintf(`{"time":%q,"site":"site-%d","wind":%.2f,"power":%.1f}`+"\n", r.time.Format(time.RFC3339), r.site, r.wind, r.power)
	}}
)

// writeInput writes rowsPerKey rows for each of keyCount sites.
func writeInput(path string, f format, keyCount int) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var destination io.Writer = file
	if strings.HasSuffix(path, ".gz") {
		compressor := gzip.NewWriter(file)
		defer func() { err = errors.Join(err, compressor.Close()) }()
		destination = compressor
	}
	out, random := bufio.NewWriter(destination), rand.New(rand.NewPCG(1, 2))
	fmt.Fprint(out, f.header)
	for hour := range rowsPerKey {
		for site := range keyCount {
			wind := 8 + 3*math.Sin(2*math.Pi*float64(hour)/24) + random.NormFloat64()
			power := 2000/(1+math.Exp((8.5-wind)/1.5)) + 50*random.NormFloat64()
			fmt.Fprint(out, f.formatRow(row{time.Date(2024, 1, 1, hour, 0, 0, 0, time.UTC), site, wind, power}))
		}
	}
	return out.Flush()
}
