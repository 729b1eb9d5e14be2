package model

// Detail explains a fit. The fitted curve is the sum of Weights times Basis's terms.
type Detail struct {
	Basis      Basis         `json:"basis"`
	Weights    []float64     `json:"weights"`
	Determined []float64     `json:"determined"`
	Orders     []OrderDetail `json:"orders"`
	Inputs     []InputDetail `json:"inputs,omitempty"`
}

// InputDetail is one input's part of a fit.
type InputDetail struct {
	Name         string  `json:"name"`
	Gamma        float64 `json:"gamma"`        // its part of γ
	Contribution float64 `json:"contribution"` // to the prediction, in units of t
}

// Basis describes the terms that the weights multiply. Each is a function of
// u = (x − centre) / scale for one input.
type Basis struct {
	Type   string    `json:"type"`
	Centre []float64 `json:"centre,omitempty"`
	Scale  []float64 `json:"scale,omitempty"`
	// Transform is sqrt or log, of t + Offset, where the weights are in those units.
	Transform string   `json:"transform,omitempty"`
	Offset    float64  `json:"offset,omitempty"`
	Terms     []string `json:"terms"`
}

// OrderDetail is one candidate model's evidence, which is Fit plus Occam.
type OrderDetail struct {
	Order       int     `json:"order"`
	LogEvidence float64 `json:"log_evidence"`
	Fit         float64 `json:"fit"`
	Occam       float64 `json:"occam"`
	Probability float64 `json:"probability"`
}
