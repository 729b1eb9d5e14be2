package prometheus

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// samplesPerScrape is the approximate number of timings per scrape interval from which quantiles
// are estimated. Benthos times every unbatched message at each stage, and the client library
// spends microseconds on each observation. The count and the sum stay exact.
const samplesPerScrape = 1000

// summaryVec is a family of summaries.
type summaryVec struct{ *prometheus.MetricVec }

func newSummaryVec(name string, labels []string, objectives map[float64]float64) summaryVec {
	const help = "A Benthos timing, in nanoseconds."
	quantiles := prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: name, Help: help, Objectives: objectives}, labels)
	return summaryVec{prometheus.NewMetricVec(prometheus.NewDesc(name, help, labels, nil), func(values ...string) prometheus.Metric {
		return &summary{Summary: quantiles.WithLabelValues(slices.Clone(values)...).(prometheus.Summary)}
	})}
}

func (s summaryVec) GetMetricWithLabelValues(values ...string) (*summary, error) {
	metric, err := s.MetricVec.GetMetricWithLabelValues(values...)
	typed, _ := metric.(*summary)
	return typed, err
}

type summary struct {
	prometheus.Summary // nil if the summary is not exported
	count, sum         atomic.Int64
	// countAtScrape is count at the last scrape, and countPerScrape its increase since the one before.
	countAtScrape, countPerScrape atomic.Int64
}

func (s *summary) Timing(nanoseconds int64) {
	s.sum.Add(nanoseconds)
	count := s.count.Add(1)
	expected := max(count-s.countAtScrape.Load(), s.countPerScrape.Load(), 1)
	if s.Summary != nil && rand.Int64N(expected) < samplesPerScrape {
		s.Observe(float64(nanoseconds))
	}
}

func (s *summary) Write(out *dto.Metric) error {
	if err := s.Summary.Write(out); err != nil {
		return err
	}
	count := s.count.Load()
	previous := s.countAtScrape.Swap(count)
	s.countPerScrape.Store(count - previous)
	out.Summary.SampleCount, out.Summary.SampleSum = new(uint64(count)), new(float64(s.sum.Load()))
	return nil
}
