package cluster

import "time"

// followAsked looks at a victim that has been asked to leave, after a change from
// what it was before.
func (s *State) followAsked(move *Move, before *Pod) {
	pod := move.Victim
	switch {
	case move.stage != asked:
	case move.Method == Background && (pod.Terminating || pod.Phase == Succeeded):
		// The controller moved the work before it let the pod go.
		s.Confirm(move)
		if move.stage != ended {
			s.end(move)
			s.settle(move.workload)
		}
	case pod.Terminating || pod.Finished() && move.Method == Soft:
		s.Confirm(move)
	case move.Method == Background && (pod.Phase == Failed || !pod.Marks.RequestOnly),
		before.AskedBy() == move.Method && pod.AskedBy() != move.Method:
		s.withdraw(move)
	case pod.AskedBy() == Background:
		move.deadline = time.Time{}
	}
}

func (s *State) withdraw(move *Move) {
	move.Outcome = Withdrawn
	if move.stuck {
		move.Outcome = Stuck
	}
	s.Cancel(move)
}

// Unclaimed reports whether the pod shows that it was asked to leave, and no move
// accounts for that.
func (p *Pod) Unclaimed() bool {
	return p.move == nil && p.AskedBy() != "" && p.Node != "" && !p.Terminating && (!p.Finished() || p.Release != nil)
}

// Adopt makes a move of an Unclaimed pod: one that a former Reflex, or someone
// else, set under way.
func (s *State) Adopt(pod *Pod, timeout time.Duration) *Move {
	move := &Move{
		Victim: pod, Release: pod.Release, Replaced: s.Workload(pod) != nil, stage: asked, Adopted: true,
		Terms: Terms{Method: pod.AskedBy(), Started: s.clock.Now(), Timeout: timeout},
	}
	if move.Replaced {
		move.To = pod.Node // unknown, and not to be taken for homeless
	}
	s.Assume(move)
	s.release(move)
	s.emitMove(MoveAdopted, move)
	return move
}

// Relieved reports whether the victim's workload can do without it.
func (s *State) Relieved(move *Move) bool {
	if move.replacement != nil && s.IsAvailable(move.replacement) {
		return true
	}
	// An owner that is being deleted wants no replicas, but it may be leaving its pods to run on.
	owner := s.owners[move.workload.ID]
	if owner == nil || owner.Deleting || !owner.hasReplicas {
		return false
	}
	warming, _ := s.Warming(move.workload)
	return move.workload.ready-warming >= owner.replicas
}
