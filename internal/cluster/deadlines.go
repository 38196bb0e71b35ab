package cluster

import (
	"slices"
	"time"
)

// due is when the move becomes overdue, or the zero time.
func (m *Move) due() time.Time {
	if m.stuck || m.Timeout == 0 || m.stage != asked && m.stage != evicted {
		return time.Time{}
	}
	return m.Started.Add(m.Allowed())
}

// NextDeadline returns when Expire next has something to do, or the zero time.
func (s *State) NextDeadline() time.Time {
	var next time.Time
	for _, move := range s.moves {
		next = Earliest(next, Earliest(move.deadline, move.due()))
		next = Earliest(next, move.nextAvailable)
	}
	return next
}

// Earliest returns the earlier of two deadlines, where the zero time is none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Expire marks the moves that are overdue, and gives up on those for which the
// watch has shown nothing in time.
func (s *State) Expire() {
	now := s.clock.Now()
	passed := func(t time.Time) bool { return !t.IsZero() && !t.After(now) }
	for _, move := range slices.Clone(s.moves) {
		if move.stage != ended && passed(move.nextAvailable) {
			s.settle(move.workload)
		}
		switch {
		case move.stage == ended:
		case passed(move.deadline) && move.stage == rehearsed:
			s.undo(move)
		case passed(move.deadline) && move.stage == asked:
			s.withdraw(move)
		case passed(move.deadline):
			s.end(move)
			s.settle(move.workload)
		case passed(move.due()):
			move.stuck = true
			s.emitMove(MoveOverdue, move)
			s.settle(move.workload)
		}
	}
}
