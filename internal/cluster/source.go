package cluster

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
	// A deletion that the watch has shown is believed only while the kind is synced.
	for id, workload := range s.workloads {
		if workload.ownerDeleted && workload.Kind == kind {
			s.emit(WorkloadChanged|OwnerChanged, id)
		}
	}
}

// SetWatching records whether the records of a kind are keeping up with the API server.
func (s *State) SetWatching(kind Kind, watching bool) {
	if s.stale[kind] = !watching; watching {
		s.emit(WatchResumed, kind.String())
	}
}

// Stale reports whether the records of a kind may be behind the API server.
func (s *State) Stale(kind Kind) bool { return s.stale[kind] }

// Watches says, for each kind that is watched, whether its records are up to date.
func (s *State) Watches() map[Kind]bool {
	upToDate := map[Kind]bool{}
	for kind, availability := range s.sources {
		if availability != Unavailable {
			upToDate[kind] = availability == Synced && !s.stale[kind]
		}
	}
	return upToDate
}
