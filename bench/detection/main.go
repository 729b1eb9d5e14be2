// Detection fits the anomaly scorer and measures it. It exports features with the product's own code,
// fits a classifier and its threshold without each of five folds, and scores each series with the
// classifier that has not seen it. It needs Python 3.11 or later.
//
//	go run ./bench/detection [-quick | [-write] [-web]] DATA
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"sync"

	"github.com/connect-evidence/connect-evidence/bench/detection/corpus"
	"github.com/connect-evidence/connect-evidence/bench/detection/synthetic"
	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
)

const (
	classifierPath = "internal/anomaly/classifier.json"

	trainingSeed         = 1
	generatedSeriesCount = 360
	noiseRowCount        = 30000 // long enough to show the rare rows of a heavy tail
)

type options struct{ quick, write, web bool }

func main() {
	var o options
	flag.BoolVar(&o.quick, "quick", false, "only cross-validate, and choose no threshold; for experiments")
	flag.BoolVar(&o.write, "write", false, "write the classifier, and the tables and the figure in docs/")
	flag.BoolVar(&o.web, "web", false, "also score the web corpus, which nothing may be fitted or chosen on")
	flag.Parse()
	if err := run(flag.Args(), o); err != nil {
		log.Fatal(err)
	}
}

func run(args []string, o options) error {
	if len(args) != 1 || o.quick && (o.write || o.web) {
		return errors.New("usage: detection [-quick | [-write] [-web]] DATA, the directory of the corpora")
	}
	corpora, err := corpus.Load(args[0], corpus.NAB, corpus.Cloud, corpus.KPI, corpus.SMD)
	if err != nil {
		return err
	}
	generated := synthetic.Generate(trainingSeed, generatedSeriesCount)
	for _, pair := range synthetic.GenerateNoise(trainingSeed, noiseRowCount) {
		generated.Series = append(generated.Series, pair[:]...)
	}
	corpora = append(corpora, generated)
	training := make([]tracedCorpus, len(corpora))
	for i := range corpora {
		training[i] = traceCorpus(&corpora[i])
	}
	classifiers, err := fitFolds(training, o.quick)
	if err != nil {
		return err
	}
	var results []result
	for _, c := range training {
		results = append(results, result{c, c.measureCurve(func(fold int) *anomaly.Classifier { return classifiers[fold] })})
	}
	if o.quick {
		fmt.Println(describeResults(results))
		return nil
	}
	final := classifiers[corpus.FoldCount]
	if o.web {
		web, err := corpus.Load(args[0], corpus.Web)
		if err != nil {
			return err
		}
		c := traceCorpus(&web[0])
		results = append(results, result{c, c.measureCurve(func(int) *anomaly.Classifier { return final })})
	}
	return publish(final, results, o.write)
}

// fitFolds returns the classifier without each fold and then, unless quick is set, that of all series.
func fitFolds(training []tracedCorpus, quick bool) ([]*anomaly.Classifier, error) {
	var folds []int
	for fold := range corpus.FoldCount {
		folds = append(folds, fold)
	}
	if quick {
		return fitClassifiers(training, folds)
	}
	folds = append(folds, noFold)
	classifiers, err := fitClassifiers(training, folds)
	if err != nil {
		return nil, err
	}
	var group sync.WaitGroup
	for i, fold := range folds {
		group.Go(func() { chooseThreshold(classifiers[i], training, fold) })
	}
	group.Wait()
	return classifiers, nil
}

// publish prints the tables. If write is set, it also writes them, the figure and the classifier.
func publish(classifier *anomaly.Classifier, results []result, write bool) error {
	var errs []error
	for _, part := range []struct {
		path, name string
		table      markdown.Table
	}{
		{"docs/detection.md", "results", describeResults(results)},
		{"docs/detection.md", "noise", describeNoise(classifier)},
		{"docs/detection.md", "predictions", describePredictions(results)},
		{"docs/method-scorer.md", "thresholds", describeThresholds(results)},
	} {
		fmt.Println(part.table)
		if write {
			errs = append(errs, markdown.Replace(part.path, part.name, part.table.String()))
		}
	}
	if write {
		errs = append(errs, writeClassifier(classifier), saveFigure("docs/figures/thresholds.png", results))
	}
	return errors.Join(errs...)
}

func writeClassifier(classifier *anomaly.Classifier) error {
	data, err := json.Marshal(classifier)
	if err != nil {
		return err
	}
	return os.WriteFile(classifierPath, append(data, '\n'), 0o644)
}
