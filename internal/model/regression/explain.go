package regression

import (
	"math"
	"slices"

	"github.com/connect-evidence/connect-evidence/internal/evidence"
	"github.com/connect-evidence/connect-evidence/internal/model"
)

// Explain implements model.Model.
func (e *Engine) Explain(state model.State, row *model.Row) *model.Detail {
	if row == nil {
		stats := &state.(*State).stats
		if !stats.isBuilt() || !e.solve(stats) {
			return nil
		}
	}
	fit := &e.Fit
	// The contributions come first, since they must average the orders as the prediction did.
	detail := &model.Detail{Inputs: e.explainInputs(row), Determined: fit.Determined(fit.Best)}
	detail.Basis, detail.Weights = e.explainFormula()
	fit.SolveSkipped()
	detail.Orders = make([]model.OrderDetail, len(fit.Models))
	for i := range fit.Models {
		m := &fit.Models[i]
		likelihood := fit.LogLikelihood(m)
		detail.Orders[i] = model.OrderDetail{
			Order: m.Order, LogEvidence: m.LogEvidence, Fit: likelihood, Occam: m.LogEvidence - likelihood, Probability: m.Probability,
		}
	}
	return detail
}

// explainFormula returns the chosen order's mean, as weights on the terms of a basis.
func (e *Engine) explainFormula() (basis model.Basis, weights []float64) {
	stats, l := e.solved, e.layout
	weights = e.Fit.Weights(e.Fit.Best)
	basis = model.Basis{
		Type:   l.bases[0].Basis.String(),
		Centre: make([]float64, len(l.inputs)), Scale: make([]float64, len(l.inputs)),
		Terms: slices.Clip(l.listTerms()[:len(weights)]),
	}
	l.resetTransform(&e.transform)
	for input, scaler := range stats.scalers {
		basis.Centre[input], basis.Scale[input] = scaler.centre, scaler.scale
		if l.bases[input].Basis != l.bases[0].Basis {
			basis.Type = "mixed"
		}
		switch {
		case l.bases[input].Basis != evidence.Polynomial:
		case l.usesPowers:
			basis.Centre[input], basis.Scale[input] = e.computePowerFrame(stats, input)
		default:
			e.transform.SetPowers(input, 0, 1)
		}
	}
	if !l.usesPowers {
		e.transform.ToPowers(weights)
	}
	for i := range weights {
		weights[i] = replaceNonFinite(weights[i])
	}
	return basis, weights
}

// explainInputs returns each input's part of γ and, unless row is nil, of the prediction.
func (e *Engine) explainInputs(row *model.Row) []model.InputDetail {
	gammas := e.Fit.ColumnGammas(e.Fit.Best)
	var contributions []float64
	if row != nil {
		contributions = e.Fit.Contributions(e.computeFeatures(e.solved, row.X))
	}
	details := make([]model.InputDetail, len(e.layout.inputs))
	for input := range details {
		var gamma, contribution float64
		for _, column := range e.layout.inputs[input].Columns {
			if column < len(gammas) {
				gamma += gammas[column]
			}
			if column < len(contributions) {
				contribution += contributions[column]
			}
		}
		details[input] = model.InputDetail{Gamma: replaceNonFinite(gamma), Contribution: replaceNonFinite(contribution)}
	}
	return details
}

// replaceNonFinite returns 0 for an overflow, which the powers of an extreme x can cause.
func replaceNonFinite(value float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return value
}
