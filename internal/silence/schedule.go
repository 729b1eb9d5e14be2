package silence

import "time"

const (
	hour        = int64(time.Hour)
	hoursPerDay = 24
	// hoursPerWeek is the longest period of a schedule.
	hoursPerWeek = 7 * hoursPerDay
	// historyHours is two weeks, rounded up to whole words.
	historyHours = 384
)

// schedule records the hours in which a key was inactive, such as nights and weekends. Hours are
// counted from the Unix epoch.
type schedule struct {
	inactive            [historyHours / 64]uint64 // a ring of bits
	firstHour, lastHour int64
}

func (s *schedule) start(eventTime int64) {
	s.firstHour = max(eventTime, 0) / hour
	s.lastHour = s.firstHour
}

// advance records the hours from the last message to one at eventTime.
func (s *schedule) advance(eventTime int64, wasInactive bool) {
	now := max(eventTime, 0) / hour
	for h := max(s.lastHour, now-historyHours+1); h <= now; h++ {
		word, bit := &s.inactive[h%historyHours/64], uint64(1)<<(h%64)
		if wasInactive {
			*word |= bit
		} else if h > s.lastHour {
			*word &^= bit
		}
	}
	s.lastHour = max(s.lastHour, now)
}

// isUsuallyInactive reports whether the key was inactive at the last two occurrences of an hour of the
// week, so that one outage is no schedule. In its first week, it compares hours of the day.
func (s *schedule) isUsuallyInactive(h int64) bool {
	period := int64(hoursPerWeek)
	if s.lastHour-s.firstHour < hoursPerWeek {
		period = hoursPerDay
	}
	// The hour of the last message is incomplete.
	occurrence := s.lastHour - 1 - ((s.lastHour-1-h)%period+period)%period
	if occurrence < s.firstHour {
		return false
	}
	return s.wasInactive(occurrence) && (occurrence-period < s.firstHour || s.wasInactive(occurrence-period))
}

func (s *schedule) wasInactive(h int64) bool { return s.inactive[h%historyHours/64]>>(h%64)&1 == 1 }

// measureActiveTime returns the part of an interval in which the key usually sends. An hour next to an
// inactive one does not count, which allows for a change of clocks. Beyond a week, all time counts.
func (s *schedule) measureActiveTime(from, to int64) time.Duration {
	scheduledTo := min(to, from+hoursPerWeek*hour)
	active := to - scheduledTo
	for h := from / hour; h*hour < scheduledTo; h++ {
		if !s.isUsuallyInactive(h-1) && !s.isUsuallyInactive(h) && !s.isUsuallyInactive(h+1) {
			active += min((h+1)*hour, scheduledTo) - max(h*hour, from)
		}
	}
	return time.Duration(active)
}
