package detect

import (
	"errors"

	"github.com/connect-evidence/connect-evidence/internal/alert"
	"github.com/connect-evidence/connect-evidence/internal/anomaly"
	"github.com/connect-evidence/connect-evidence/internal/calibration"
)

// Section identifies one part of a stored State. A number is never reused.
type Section uint8

// The sections.
const (
	ModelSection       Section = 1
	CalibrationSection Section = 2
	ScorerSection      Section = 3
	EpisodeSection     Section = 4
	DeviationSection   Section = 5
	DriftSection       Section = 6
	SignSection        Section = 7
	CounterSection     Section = 8
	SilenceSection     Section = 9
)

// Sections is the stored form of a State: a plain value for each part that the key has.
type Sections map[Section]any

// SectionDecoder gives access to encoded Sections.
type SectionDecoder interface {
	Has(section Section) bool
	Decode(section Section, snapshot any) error
}

// Snapshot returns the stored form of s. It may alias s.
func (d *Detector) Snapshot(s *State) Sections {
	sections := Sections{SignSection: int8(s.sign)}
	if s.model != nil {
		sections[ModelSection] = d.model.Snapshot(s.model)
	}
	if s.counter != nil {
		sections[CounterSection] = s.counter.snapshot()
	}
	if s.silence != nil {
		sections[SilenceSection] = s.silence.snapshot()
	}
	if scoring := s.scoring; scoring != nil {
		sections[CalibrationSection] = scoring.calibration.Snapshot()
		sections[ScorerSection] = scoring.scorer.Snapshot()
		sections[EpisodeSection] = scoring.episodes.Snapshot()
		sections[DeviationSection] = scoring.deviation.snapshot()
		sections[DriftSection] = scoring.drift.snapshot()
	}
	return sections
}

// Restore validates sections that were saved under the detector's config, and returns their State.
// The part of an absent section has no rows.
func (d *Detector) Restore(sections SectionDecoder) (State, error) {
	var s State
	var modelErr error
	if sections.Has(ModelSection) {
		s.model, modelErr = d.model.Restore(func(snapshot any) error { return sections.Decode(ModelSection, snapshot) })
	}
	err := errors.Join(
		modelErr,
		restoreSection(sections, CalibrationSection, func(saved *calibration.Snapshot) error { return s.ensureScoring().calibration.Restore(saved) }),
		restoreSection(sections, ScorerSection, func(saved *anomaly.Snapshot) error { return s.ensureScoring().scorer.Restore(saved) }),
		restoreSection(sections, EpisodeSection, func(saved *alert.Snapshot) error { return s.ensureScoring().episodes.Restore(saved) }),
		restoreSection(sections, DeviationSection, func(saved *deviationSnapshot) error { return s.ensureScoring().deviation.restore(saved) }),
		restoreSection(sections, DriftSection, func(saved *driftSnapshot) error { return s.ensureScoring().drift.restore(saved) }),
		restoreSection(sections, SilenceSection, func(saved *silenceSnapshot) error { return s.ensureSilence().restore(saved) }),
		restoreSection(sections, SignSection, func(saved *int8) error {
			s.sign = signHistory(*saved)
			return nil
		}),
		restoreSection(sections, CounterSection, func(saved *counterSnapshot) error {
			s.counter = saved.restore()
			return nil
		}),
	)
	return s, err
}

// restoreSection passes a section to restore, unless it is absent.
func restoreSection[S any](sections SectionDecoder, section Section, restore func(*S) error) error {
	if !sections.Has(section) {
		return nil
	}
	snapshot := new(S)
	if err := sections.Decode(section, snapshot); err != nil {
		return err
	}
	return restore(snapshot)
}
