// Method redraws the figures and tables of docs/method.md. It runs from the repository's root.
//
//	go run ./bench/method
package main

import (
	"errors"
	"log"

	"github.com/connect-evidence/connect-evidence/bench/internal/markdown"
)

const page = "docs/method.md"

func main() {
	for _, experiment := range []struct {
		name string
		run  func() (figure, markdown.Table)
	}{
		{"orders", compareOrders},
		{"re-estimation", traceReEstimation},
		{"validation", compareWithCrossValidation},
		{"predictives", comparePredictives},
	} {
		figure, table := experiment.run()
		err := errors.Join(figure.save("docs/figures/"+experiment.name+".png"), markdown.Replace(page, experiment.name, table.String()))
		if err != nil {
			log.Fatal(err)
		}
	}
}
