package cluster

import "slices"

func (s *State) reserve(move *Move) {
	if move.To != "" {
		move.reservation = standIn(move.Victim, move.To)
		move.reservation.Template = move.ExpectedTemplate()
		s.attach(move.reservation)
		s.emitPlacement(move.reservation)
	}
}

func (s *State) release(move *Move) {
	if move.reservation != nil {
		s.detach(move.reservation)
		s.emitVacated(move.reservation)
		move.reservation = nil
	}
}

// Redirect moves a move's reservation, if it still has one, to the node that
// predict names, or with "" gives it up. predict sees the state without that reservation.
func (s *State) Redirect(move *Move, predict func() string) {
	if move.reservation == nil {
		return
	}
	s.detach(move.reservation)
	move.reservation.Terminating = true // or it would count among its siblings
	node := predict()
	move.reservation.Terminating = false
	s.attach(move.reservation)
	if node != move.To {
		s.release(move)
		move.To = node
		s.reserve(move)
		s.settle(move.workload)
	}
}

// ReservedOn returns the moves that hold room on a node.
func (s *State) ReservedOn(name string) []*Move {
	if node := s.nodes[name]; node == nil || node.assumed == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.moves), func(move *Move) bool { return move.reservation == nil || move.To != name })
}
