// Compare scores other anomaly detectors on the labelled series in a directory, by the measures of
// bench/detection. Their scores are cached, since computing them takes most of an hour.
//
//	go run ./bench/compare [-only REGEXP] [-write] DATA
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
)

func main() {
	only := flag.String("only", "", "run only the detectors whose names match this `regexp`")
	write := flag.Bool("write", false, "write the table to docs/detection.md")
	flag.Parse()
	if err := run(flag.Args(), *only, *write); err != nil {
		log.Fatal(err)
	}
}

func run(args []string, only string, write bool) error {
	if len(args) != 1 {
		return errors.New("usage: compare [-only REGEXP] [-write] DATA, the directory of the corpora")
	}
	namePattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	corpora, err := corpus.Load(args[0], corpus.Names...)
	if err != nil {
		return err
	}
	table := markdown.Table{{"Detector", "Threshold", "NAB score", "Cloud F1", "KPI F1", "SMD F1", "Web F1"}}
	for _, d := range listDetectors() {
		if !namePattern.MatchString(d.name) {
			continue
		}
		defaultRow, bestRow := []string{d.name, "default"}, []string{d.name, "best"}
		for _, c := range corpora {
			log.Printf("running %s on %s", d.name, c.Name)
			scores, err := d.computeScores(&c)
			if err != nil {
				return err
			}
			defaultRow = append(defaultRow, c.Format(measureScores(&c, scores, d.threshold)))
			bestRow = append(bestRow, c.Format(measureBestThreshold(&c, scores)))
		}
		if d.threshold > 0 {
			table.Add(defaultRow...)
		}
		table.Add(bestRow...)
	}
	fmt.Print(table)
	if !write {
		return nil
	}
	return markdown.Replace("docs/detection.md", "peers", table.String())
}
