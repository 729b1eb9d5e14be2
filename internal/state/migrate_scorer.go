package state

import (
	"math"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/detect"
	v1 "github.com/connect-evidence/connect-evidence/internal/state/v1"
)

// migrateScorer adds the scorer and episode sections of a format 1 key that has scored rows.
func migrateScorer(key *v1.Key, sections detect.Sections) {
	e := &key.Scoring.Episodes
	sections[detect.EpisodeSection] = &alert.Snapshot{
		ID: e.ID, Reason: uint8(e.Reason), ReasonLead: e.ReasonLead, NormalRunLength: e.NormalRunLength,
		AnomalyCount: int64(key.Scoring.Scorer.AnomalyCount), OnsetRow: e.RowCount,
		RowCount: e.RowCount, AlertRow: e.AlertRow, AlertTime: e.AlertTime,
	}
	sections[detect.ScorerSection] = &anomaly.Snapshot{Seed: buildScorerSeed(key), Repeats: migrateRepeats(&key.Resolution)}
}

// buildScorerSeed takes the RMS and the daily peaks of the local residual.
func buildScorerSeed(key *v1.Key) *anomaly.Seed {
	scorer := &key.Scoring.Scorer
	residual := &scorer.Signals[0]
	seed := &anomaly.Seed{RowCount: scorer.RowCount}
	if !(residual.RMS > 0) {
		return seed
	}
	// A regression's residuals were z-scores.
	if key.Series != nil {
		seed.RMS = residual.RMS
	}
	for side, tail := range []*v1.Tail{&residual.Positive, &residual.Negative} {
		peaks := tail.LogDailyPeaks
		for day := max(scorer.DayCount-len(peaks), 0); day < scorer.DayCount; day++ {
			seed.LogPeaks[side] = append(seed.LogPeaks[side], peaks[day%len(peaks)]-float32(math.Log(residual.RMS)))
		}
	}
	return seed
}

func migrateRepeats(r *v1.Resolution) anomaly.RepeatSnapshot {
	changeRate, rowCount := r.ChangeRate[0], r.ChangeRate[1]
	changeCount, longest := changeRate*rowCount, float64(r.MaxRepeatCount+1)
	if !(changeCount >= 1) {
		return anomaly.RepeatSnapshot{}
	}
	return anomaly.RepeatSnapshot{
		Resolution: r.MinChange, RunCount: changeCount, MeanLength: 1 / changeRate, Longest: [2]float64{longest, longest},
	}
}
