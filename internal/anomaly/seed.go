package anomaly

// Seed is what is known of a key's residuals before the Scorer has learned a row.
type Seed struct {
	RowCount int64 `cbor:"1,keyasint"`
	// RMS is that of the one-step residual in units of t, or 0 if it is unknown.
	RMS float64 `cbor:"2,keyasint"`
	// LogPeaks are the logarithms of the daily peaks of that residual over its RMS, oldest first:
	// those above the prediction, and those below.
	LogPeaks [sideCount][]float32 `cbor:"3,keyasint"`
}

// initialize takes the scales from the seed and from the model's noise, until rows replace them.
func (s *Scorer) initialize(in *Input) {
	seed := s.seed
	if seed == nil {
		seed = &Seed{}
	}
	var m measurement
	s.measure(in, &m)
	for signal := range signalCount {
		deviation := 1.0
		if signal >= firstRawSignal {
			deviation = max(m.deviation, seed.RMS)
		}
		s.scales[signal].initialize(deviation, &seed.LogPeaks)
	}
	s.values.initialize(in.Expected, NormalLimit*m.deviation)
	s.smoothedValues.initialize(in.Expected, NormalLimit*m.deviation)
	s.filters.smoothedValue, s.filters.volatility = in.Expected, m.deviation
	if s.filters.runLength == 0 {
		s.filters.value = in.Expected
	}
	s.blockCount, s.seed = max(seed.RowCount/blockRowCount, 0), nil
}
