package timeseries

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// summary describes a stage's last fit.
type summary struct {
	order        int // index of the chosen model in orders
	gamma, alpha float64
	orders       []orderSummary
}

// orderSummary is one of a stage's nested models.
type orderSummary struct{ logEvidence, fit, probability float64 }

func newSummary() summary {
	return summary{gamma: 1, alpha: math.Inf(1), orders: []orderSummary{{probability: 1}}}
}

// set describes fit, with offset added to each log evidence.
func (s *summary) set(fit *evidence.Fit, offset float64) {
	s.gamma, s.alpha, s.orders = fit.Best.Gamma, fit.Best.Alpha(), s.orders[:0]
	for i := range fit.Models {
		candidate := &fit.Models[i]
		if candidate == fit.Best {
			s.order = i
		}
		s.orders = append(s.orders, orderSummary{candidate.LogEvidence + offset, fit.LogLikelihood(candidate) + offset, candidate.Probability})
	}
}

// Explain implements model.Model. Its weights are in units of the transformed value.
func (m *Model) Explain(key model.State, row *model.Row) *model.Detail {
	s := key.(*keyState).started
	if s == nil || !m.isWarm(s) {
		return nil
	}
	b, a, l := &s.baseline, &s.recent, &s.layout
	detail := &model.Detail{
		Basis:      model.Basis{Type: "series", Terms: []string{"level"}},
		Weights:    []float64{b.computeCurrentLevel()},
		Determined: []float64{1},
		Orders:     combineOrders(&b.summary, &a.summary),
	}
	if s.transform.Kind != model.Identity {
		detail.Basis.Transform, detail.Basis.Offset = transformNames[s.transform.Kind], s.transform.Offset
	}
	weights := slices.Clone(b.weights)
	weights[trendColumn] /= l.levelSeconds()
	share := appendTerms(detail, weights, l.nameColumn, b.summary.gamma)
	weights = slices.Concat(a.weights[:meanCount], a.stepWeights[:])
	appendTerms(detail, weights, l.nameRecentColumn, a.summary.gamma)
	if carried := s.carry.outlierShare(); carried != 0 {
		appendTerms(detail, []float64{carried}, func(int) string { return "outlier" }, 1)
	}
	for i := range s.inputs {
		detail.Basis.Centre = append(detail.Basis.Centre, s.inputs[i].origin)
		detail.Basis.Scale = append(detail.Basis.Scale, s.inputs[i].unit)
		detail.Inputs = append(detail.Inputs, m.explainInput(s, i, share, row != nil))
	}
	return detail
}

// appendTerms adds the weights that are not 0. They share gamma − 1 equally, and it returns each one's share.
func appendTerms(detail *model.Detail, weights []float64, nameColumn func(int) string, gamma float64) float64 {
	firstTerm := len(detail.Weights)
	for column, weight := range weights {
		if weight != 0 {
			detail.Basis.Terms = append(detail.Basis.Terms, nameColumn(column))
			detail.Weights = append(detail.Weights, weight)
		}
	}
	termCount := len(detail.Weights) - firstTerm
	share := (gamma - 1) / float64(max(termCount, 1))
	for range termCount {
		detail.Determined = append(detail.Determined, share)
	}
	return share
}

// explainInput returns an input's part of γ and, if hasRow, how far it moves the current row's
// prediction from that for its recent mean effect.
func (m *Model) explainInput(s *state, index int, share float64, hasRow bool) model.InputDetail {
	var detail model.InputDetail
	weights, hingeCount := s.baseline.weights, countHinges(s.layout.inputCount)
	hinges := weights[s.layout.hingeColumn+index*hingeCount:][:hingeCount]
	for _, weight := range append(slices.Clone(hinges), weights[inputColumn+index]) {
		if weight != 0 {
			detail.Gamma += share
		}
	}
	if hasRow {
		effect := m.computeInputDeviation(s, index)
		detail.Contribution = s.transform.Invert(m.row.mean) - s.transform.Invert(m.row.mean-effect)
	}
	return detail
}

func (l *layout) nameColumn(column int) string {
	switch {
	case column == trendColumn:
		return "trend"
	case column < l.meanColumn:
		return fmt.Sprintf("x%d", column-inputColumn+1)
	case column < l.lastColumn:
		return fmt.Sprintf("profile(%s)", formatPeriod(l.seasons[column-l.meanColumn].period))
	case column < l.hingeColumn:
		return fmt.Sprintf("last(%s)", formatPeriod(l.seasons[column-l.lastColumn].period))
	case column < l.harmonicColumn:
		hingeCount := countHinges(l.inputCount)
		return fmt.Sprintf("hinge%d(x%d)", (column-l.hingeColumn)%hingeCount+1, (column-l.hingeColumn)/hingeCount+1)
	}
	season := l.seasons[slices.IndexFunc(l.seasons, func(s season) bool { return column < s.harmonicColumn+2*s.harmonicCount })]
	column -= season.harmonicColumn
	return fmt.Sprintf("%s(%d/%s)", [2]string{"cos", "sin"}[column%2], column/2+1, formatPeriod(season.period))
}

func (l *layout) nameRecentColumn(column int) string {
	if column < meanCount {
		return fmt.Sprintf("recent(%g)", computeMeanRows(l)[column])
	}
	return [stepCount]string{"step", "echo", "echo(short)"}[column-meanCount]
}

var transformNames = [transformCount]string{model.SquareRoot: "sqrt", model.Logarithm: "log"}

var periodReplacer = strings.NewReplacer("h0m0s", "h", "m0s", "m")

// formatPeriod writes 24h for 24h0m0s.
func formatPeriod(period time.Duration) string {
	if period == year {
		return "1y"
	}
	return periodReplacer.Replace(period.String())
}

// combineOrders gives each total order its most probable pair of stages. A pair's evidence is the
// autoregression's, plus what its baseline gains or loses against the chosen one.
func combineOrders(baseline, recent *summary) []model.OrderDetail {
	orders := make([]model.OrderDetail, len(baseline.orders)+len(recent.orders)-1)
	for i := range orders {
		orders[i].LogEvidence = math.Inf(-1)
	}
	chosen := baseline.orders[baseline.order]
	for i, b := range baseline.orders {
		for j, r := range recent.orders {
			pair := model.OrderDetail{
				Order: i + j, LogEvidence: r.logEvidence + (b.logEvidence - chosen.logEvidence),
				Fit: r.fit + (b.fit - chosen.fit), Probability: b.probability * r.probability,
			}
			pair.Occam = pair.LogEvidence - pair.Fit
			best := &orders[i+j]
			if pair.Probability > best.Probability || best.Probability == 0 && pair.LogEvidence > best.LogEvidence {
				*best = pair
			}
		}
	}
	total := 0.0
	for _, order := range orders {
		total += order.Probability
	}
	for i := range orders {
		orders[i].Probability /= total
	}
	return orders
}
