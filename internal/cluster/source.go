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
}
