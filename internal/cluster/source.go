package cluster

import "time"

// Availability says how far the state's records of one kind can be trusted.
type Availability uint8

const (
	// Unavailable means that the kind is not watched: RBAC denies it, or the
	// server does not have it.
	Unavailable Availability = iota
	// Syncing means that the first list is still under way.
	Syncing
	Synced
)

// Source returns the availability of a kind.
func (s *State) Source(kind Kind) Availability { return s.sources[kind] }

// SetSource records the availability of a kind.
func (s *State) SetSource(kind Kind, availability Availability) {
	s.sources[kind] = availability
	s.emit(SourceChanged, kind.String())
}

// catchUp is how long a watch that was down gets to deliver what it missed. One
// that was down for less has only been renewed.
const catchUp = time.Second

// gap is the last time that a kind was not being watched. until is zero while it
// lasts.
type gap struct{ since, until time.Time }

// SetWatching records whether changes to a kind are arriving.
func (s *State) SetWatching(kind Kind, watching bool) {
	now := s.clock.Now()
	last, known := s.gaps[kind]
	switch open := known && last.until.IsZero(); {
	case !watching && !open:
		if !last.until.After(now) {
			last.since = now
		}
		s.gaps[kind] = gap{since: last.since}
	case watching && open:
		if last.until = now; now.Sub(last.since) > catchUp {
			last.until = now.Add(catchUp)
		}
		s.gaps[kind] = last
		s.emit(WatchResumed, kind.String())
	}
}

// Stale reports whether the records of a kind may be behind the API server, and
// until when if that is known.
func (s *State) Stale(kind Kind, now time.Time) (stale bool, until time.Time) {
	last, known := s.gaps[kind]
	return known && (last.until.IsZero() || last.until.After(now)), last.until
}
