package silence

import (
	"fmt"
	"time"

	"github.com/connect-evidence/connect-evidence/internal/packed"
)

// Snapshot is the stored form of an Activity.
type Snapshot struct {
	LastWallTime   int64                `cbor:"1,keyasint"`
	LastEventTime  int64                `cbor:"2,keyasint"`
	GapCount       int64                `cbor:"3,keyasint"`
	LongestGap     int64                `cbor:"4,keyasint"`
	RecurringGap   int64                `cbor:"5,keyasint"`
	LastGapWasLong bool                 `cbor:"6,keyasint"`
	InactiveHours  packed.Slice[uint64] `cbor:"7,keyasint"`
	FirstHour      int64                `cbor:"8,keyasint"`
	LastHour       int64                `cbor:"9,keyasint"`
}

// Snapshot returns the stored form of a, which aliases it.
func (a *Activity) Snapshot() Snapshot {
	return Snapshot{
		LastWallTime: a.lastWallTime, LastEventTime: a.lastEventTime, GapCount: a.gapCount,
		LongestGap: int64(a.longestGap), RecurringGap: int64(a.recurringGap), LastGapWasLong: a.lastGapWasLong,
		InactiveHours: a.schedule.inactive[:], FirstHour: a.schedule.firstHour, LastHour: a.schedule.lastHour,
	}
}

// Restore validates s and sets a to it.
func (a *Activity) Restore(s *Snapshot) error {
	if len(s.InactiveHours) != len(a.schedule.inactive) || s.FirstHour < 0 || s.LastHour < s.FirstHour {
		return fmt.Errorf("schedule has %d words for hours %d to %d, expected %d words",
			len(s.InactiveHours), s.FirstHour, s.LastHour, len(a.schedule.inactive))
	}
	*a = Activity{
		lastWallTime: s.LastWallTime, lastEventTime: s.LastEventTime, gapCount: s.GapCount,
		longestGap: time.Duration(s.LongestGap), recurringGap: time.Duration(s.RecurringGap), lastGapWasLong: s.LastGapWasLong,
		schedule: schedule{firstHour: s.FirstHour, lastHour: s.LastHour},
	}
	copy(a.schedule.inactive[:], s.InactiveHours)
	return nil
}
