package state

import (
	"github.com/connect-evidence/connect-evidence/internal/detect"
	"github.com/connect-evidence/connect-evidence/internal/model"
	"github.com/connect-evidence/connect-evidence/internal/model/regression"
	v1 "github.com/connect-evidence/connect-evidence/internal/state/v1"
)

// migrateRegression adds the model section of a format 1 regression to sections, and returns its settings.
func migrateRegression(key *v1.Key, sections detect.Sections) (*detect.ModelSettings, error) {
	old := key.Regression
	snapshot := &regression.Snapshot{
		Window: model.WindowSnapshot{
			Width: old.Rows.Width, Values: old.Rows.Values, Weights: old.Rows.Weights, Times: old.Rows.Times,
			Watermark: old.Watermark.Now, Started: old.Watermark.Started, LateRowCount: old.Watermark.LateRowCount,
		},
		LastTime: key.LastEventTime, ExemptResidual: old.ExemptResidual, ExemptRowCount: old.ExemptRowCount,
		DimensionMismatchCount: old.DimensionMismatchCount,
	}
	if old.Stats != nil {
		snapshot.Stats = migrateStats(old.Stats)
	}
	for _, c := range old.OutlierCandidates {
		snapshot.OutlierCandidates = append(snapshot.OutlierCandidates, regression.OutlierSnapshot{
			Row: c.Row, Weight: c.Weight, ZScore: c.ZScore, Residual: c.Residual, Distance: c.Distance, Novel: c.Novel,
		})
	}
	if key.Scoring != nil {
		b := &key.Scoring.Binner
		snapshot.Binner = regression.BinnerSnapshot{Centre: b.Centre, Deviation: b.Deviation, Last: b.Last, RepeatCount: b.RepeatCount}
	}
	sections[detect.ModelSection] = snapshot

	c := &key.RegressionConfig
	return &detect.ModelSettings{Regression: &regression.ConfigSnapshot{
		Window: migratePolicy(&c.Window), Basis: uint8(c.Basis), Period: c.Period, MinOrder: c.MinOrder, MaxOrder: c.MaxOrder,
		Features: uint8(c.Features), Alpha: c.Alpha, Beta: c.Beta, Plugin: c.Plugin, KeepOutliers: c.KeepOutliers,
	}}, nil
}

func migrateStats(old *v1.Stats) *regression.StatsSnapshot {
	stats := &regression.StatsSnapshot{
		Factor:        model.FactorSnapshot{Width: old.Factor.Width, Rows: old.Factor.Rows, Data: old.Factor.Data},
		DiagonalPeaks: old.DiagonalPeaks, Offset: old.Offset, MinTarget: old.MinTarget, MaxTarget: old.MaxTarget,
		RangeIsStale: old.RangeIsStale, RowCount: old.RowCount, RemovalCount: old.RemovalCount,
	}
	for _, scaler := range old.Scalers {
		stats.Scalers = append(stats.Scalers, regression.ScalerSnapshot(scaler))
	}
	return stats
}
