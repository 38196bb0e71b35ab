package cluster

import (
	"slices"
	"time"
)

// replacementGrace is how long a workload of unknown size gets to create a pod
// before it is taken to have shrunk or gone.
const replacementGrace = time.Minute

// offer matches a new pod with the oldest move that still lacks a replacement.
func (w *Workload) offer(pod *Pod) {
	for _, move := range w.moves {
		if move.awaits(pod) {
			move.replacement, move.replacedOnce = pod, true
			return
		}
	}
}

// Answered returns the move whose replacement the pod is, or nil.
func (w *Workload) Answered(pod *Pod) *Move {
	for _, move := range w.moves {
		if move.replacement == pod {
			return move
		}
	}
	return nil
}

func (m *Move) awaits(pod *Pod) bool {
	switch {
	case m.replacement != nil || m.stage == rehearsed:
		return false
	case m.Method == Soft && m.stage != evicted:
		return false // its victim still runs, so a new pod is for something else
	case m.presumed():
		return true
	case pod.OwnedBy(KindStatefulSet):
		return pod.Key == m.Victim.Key
	default:
		return pod.NamedNode == m.Victim.NamedNode
	}
}

// sawVictimGo is called when the watch shows a pod terminating or deleted.
func (s *State) sawVictimGo(pod *Pod) {
	move := pod.move
	if move == nil {
		return
	}
	move.left = s.clock.Now()
	switch move.stage {
	case rehearsed:
		s.end(move)
	case evicted:
		s.endIfUnreplaced(move)
	}
}

// follow looks at a move whose eviction has just become certain.
func (s *State) follow(move *Move) {
	if move.stage == rehearsed && move.Victim.Terminating {
		s.end(move)
	}
	s.endIfUnreplaced(move)
	s.settle(move.workload)
}

// endIfUnreplaced ends a move that has nothing to wait for but its victim.
func (s *State) endIfUnreplaced(move *Move) {
	if !move.Replaced && move.stage == evicted && s.pods[move.Victim.Key] != move.Victim {
		s.end(move)
	}
}

// settle brings a workload's moves up to date after any change to it.
func (s *State) settle(w *Workload) {
	if w == nil {
		return
	}
	for _, move := range slices.Clone(w.moves) {
		s.trackReplacement(move)
	}
	if len(w.moves) > 0 {
		warming, nextAvailable := s.Warming(w)
		for _, move := range w.moves {
			move.nextAvailable = nextAvailable
		}
		s.endUnwanted(w, w.ready-warming)
	}
	s.emit(WorkloadChanged, w.ID)
	if len(w.pods) == 0 && len(w.moves) == 0 && s.workloads[w.ID] == w {
		delete(s.workloads, w.ID)
	}
}

func (s *State) trackReplacement(move *Move) {
	pod := move.replacement
	switch {
	case pod == nil:
		return
	case pod.move != nil && pod.move.stage == evicted && pod.move.Replaced && move.stage == evicted:
		// We moved the replacement on. One new pod will answer both moves.
		pod.move.takeOver(move)
		s.end(move)
		return
	case pod.move != nil && pod.move.stage == requested:
		return
	case pod.Terminating || pod.Phase == Failed || s.Workload(pod) != move.workload:
		// Its successor may have come first, as in a rolling update.
		move.replacement, move.placed = nil, false
		if next := move.workload.guessReplacement(move); next != nil && !next.Ready && next != pod && next.created >= pod.created {
			move.replacement = next
			s.trackReplacement(move)
		}
		return
	}
	if pod.Node != "" && !move.placed {
		move.placed, move.To, pod.sent = true, pod.Node, move.Optional
		if node := s.nodes[pod.Node]; pod.sent {
			node.lastSent = max(node.lastSent, pod.created)
		}
		s.release(move)
		s.emitMove(MovePlaced, move)
	}
	if move.stage == evicted && (s.IsAvailable(pod) || pod.Phase == Succeeded) {
		s.end(move)
	}
}

func (m *Move) takeOver(earlier *Move) {
	m.readySlots, m.unreadySlots = max(m.readySlots, earlier.readySlots), max(m.unreadySlots, earlier.unreadySlots)
}

func unfinished(pod *Pod) bool { return !pod.Finished() }

// endUnwanted ends the moves whose replacement the workload no longer needs.
func (s *State) endUnwanted(w *Workload, available int) {
	replicas, declared := s.declaredReplicas(w)
	waiting := slices.DeleteFunc(slices.Clone(w.moves), func(m *Move) bool { return m.stage != evicted })
	for _, move := range waiting {
		// A replacement that has never appeared may be failing a quota. It is
		// waited for as long as the workload has pods to lose.
		vanished := !declared && move.replacement == nil && (move.replacedOnce || !slices.ContainsFunc(w.pods, unfinished))
		if !vanished {
			move.deadline = time.Time{}
		} else if move.deadline.IsZero() {
			move.deadline = s.clock.Now().Add(replacementGrace)
		}
	}
	if !declared {
		return
	}
	surplus := len(waiting) - max(replicas-available, 0)
	// Moves with no replacement yet are the first to give up their slot.
	for _, hasReplacement := range []bool{false, true} {
		for _, move := range slices.Backward(waiting) {
			if surplus > 0 && (move.replacement != nil) == hasReplacement {
				s.end(move)
				surplus--
			}
		}
	}
}
